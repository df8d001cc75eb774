"""Classifiers whose architecture, size, objective and training set are known.

The objective and the training set are those of pre-training. Most of these were then fine-tuned
on ImageNet-1k with labels; those that were not have no classifier, and get a linear read-out.
"""

from dataclasses import dataclass

from popout_analysis.models.networks.names import SHORT_NAMES

TRAINING_IMAGES = {
    "ImageNet-1k": 1.28e6,
    "ImageNet-21k": 14e6,
    "YFCC100M": 100e6,
    "LVD-142M": 142e6,
    "JFT-300M": 300e6,
    "Instagram-1B": 940e6,
}


@dataclass(frozen=True)
class Facts:
    """What is known of one set of weights, which `name` gives in timm's spelling."""

    name: str
    architecture: str
    million_parameters: float
    objective: str
    training_set: str

    @property
    def training_images(self) -> float:
        """The size of the training set."""
        return TRAINING_IMAGES[self.training_set]


_CONV, _TRANSFORMER = "convolutional", "transformer"
_LABELS, _SEMI, _SELF = "supervised", "semi-supervised", "self-supervised"

_ALL = (
    Facts("vgg16.tv_in1k", _CONV, 138.4, _LABELS, "ImageNet-1k"),
    Facts("resnet18.a1_in1k", _CONV, 11.7, _LABELS, "ImageNet-1k"),
    Facts("resnet50.tv_in1k", _CONV, 25.6, _LABELS, "ImageNet-1k"),
    Facts("resnet50.a1_in1k", _CONV, 25.6, _LABELS, "ImageNet-1k"),
    Facts("resnet152.tv_in1k", _CONV, 60.2, _LABELS, "ImageNet-1k"),
    Facts("densenet121.tv_in1k", _CONV, 8.0, _LABELS, "ImageNet-1k"),
    Facts("efficientnet_b0.ra_in1k", _CONV, 5.3, _LABELS, "ImageNet-1k"),
    Facts("convnext_tiny.fb_in1k", _CONV, 28.6, _LABELS, "ImageNet-1k"),
    Facts("convnext_base.fb_in1k", _CONV, 88.6, _LABELS, "ImageNet-1k"),
    Facts("convnext_tiny.fb_in22k_ft_in1k", _CONV, 28.6, _LABELS, "ImageNet-21k"),
    Facts("convnext_base.fb_in22k_ft_in1k", _CONV, 88.6, _LABELS, "ImageNet-21k"),
    Facts("mobilenetv3_large_100.miil_in21k_ft_in1k", _CONV, 5.5, _LABELS, "ImageNet-21k"),
    Facts("resnet18.fb_ssl_yfcc100m_ft_in1k", _CONV, 11.7, _SEMI, "YFCC100M"),
    Facts("resnet50.fb_ssl_yfcc100m_ft_in1k", _CONV, 25.6, _SEMI, "YFCC100M"),
    Facts("resnet18.fb_swsl_ig1b_ft_in1k", _CONV, 11.7, _SEMI, "Instagram-1B"),
    Facts("resnet50.fb_swsl_ig1b_ft_in1k", _CONV, 25.6, _SEMI, "Instagram-1B"),
    Facts("resnext101_32x8d.fb_swsl_ig1b_ft_in1k", _CONV, 88.8, _SEMI, "Instagram-1B"),
    Facts("tf_efficientnet_b0.ns_jft_in1k", _CONV, 5.3, _SEMI, "JFT-300M"),
    Facts("tf_efficientnet_b3.ns_jft_in1k", _CONV, 12.2, _SEMI, "JFT-300M"),
    Facts("convnextv2_atto.fcmae_ft_in1k", _CONV, 3.7, _SELF, "ImageNet-1k"),
    Facts("convnextv2_tiny.fcmae_ft_in1k", _CONV, 28.6, _SELF, "ImageNet-1k"),
    Facts("convnextv2_base.fcmae_ft_in1k", _CONV, 88.7, _SELF, "ImageNet-1k"),
    Facts("deit_tiny_patch16_224.fb_in1k", _TRANSFORMER, 5.7, _LABELS, "ImageNet-1k"),
    Facts("deit_small_patch16_224.fb_in1k", _TRANSFORMER, 22.1, _LABELS, "ImageNet-1k"),
    Facts("deit_base_patch16_224.fb_in1k", _TRANSFORMER, 86.6, _LABELS, "ImageNet-1k"),
    Facts("swin_tiny_patch4_window7_224.ms_in1k", _TRANSFORMER, 28.3, _LABELS, "ImageNet-1k"),
    Facts(
        "swin_base_patch4_window7_224.ms_in22k_ft_in1k", _TRANSFORMER, 87.8, _LABELS, "ImageNet-21k"
    ),
    Facts("vit_tiny_patch16_224.augreg_in21k_ft_in1k", _TRANSFORMER, 5.7, _LABELS, "ImageNet-21k"),
    Facts(
        "vit_small_patch16_224.augreg_in21k_ft_in1k", _TRANSFORMER, 22.1, _LABELS, "ImageNet-21k"
    ),
    Facts(
        "vit_base_patch16_224.augreg2_in21k_ft_in1k", _TRANSFORMER, 86.6, _LABELS, "ImageNet-21k"
    ),
    Facts(
        "vit_large_patch16_224.augreg_in21k_ft_in1k", _TRANSFORMER, 304.3, _LABELS, "ImageNet-21k"
    ),
    Facts("beit_base_patch16_224.in22k_ft_in22k_in1k", _TRANSFORMER, 86.5, _SELF, "ImageNet-21k"),
    Facts("vit_base_patch16_224.mae", _TRANSFORMER, 85.8, _SELF, "ImageNet-1k"),
    Facts("vit_small_patch16_224.dino", _TRANSFORMER, 21.7, _SELF, "ImageNet-1k"),
    Facts("vit_base_patch16_224.dino", _TRANSFORMER, 85.8, _SELF, "ImageNet-1k"),
    Facts("vit_small_patch14_dinov2.lvd142m", _TRANSFORMER, 22.1, _SELF, "LVD-142M"),
)
CATALOGUE = {facts.name: facts for facts in _ALL}


def facts_of(name: str) -> Facts | None:
    """The catalogue's entry for a timm name or a short one, if it has one."""
    return CATALOGUE.get(SHORT_NAMES.get(name.lower(), name))
