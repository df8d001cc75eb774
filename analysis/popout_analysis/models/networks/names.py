"""The names of networks and of their layers."""

PENULTIMATE = "penultimate"
LOGITS = "logits"

SHORT_NAMES = {
    "alexnet": "alexnet",
    "googlenet": "googlenet",
    "vgg16": "vgg16.tv_in1k",
    "resnet50": "resnet50.tv_in1k",
    "convnext": "convnext_tiny.fb_in1k",
    "vit": "vit_base_patch16_224.augreg2_in21k_ft_in1k",
    "dinov2": "vit_small_patch14_dinov2.lvd142m",
}
