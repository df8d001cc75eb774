import socket

import huggingface_hub
import numpy as np
import pytest
import timm
import torch
import torchvision

from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks import SHORT_NAMES, Network
from popout_analysis.models.networks.catalogue import CATALOGUE
from tests.analysis.models.networks import small
from tests.analysis.models.networks.small import all_pairs, noise_set


@pytest.mark.parametrize(
    "architecture",
    [
        "test_convnext",
        "test_efficientnet",
        "test_nfnet",
        "deit_tiny_distilled_patch16_224",
        "pit_ti_224",
    ],
)
def test_any_timm_family_gives_its_stages_and_the_input_of_its_classifier(tmp_path, architecture):
    module, name = small.checkpoint(tmp_path, architecture)
    config, stimuli = module.pretrained_cfg, noise_set(2)
    found = Network(name).distances(stimuli, all_pairs(2))
    assert list(found.layers) == [
        *(stage["module"] for stage in module.feature_info),
        "penultimate",
    ]
    module.reset_classifier(0)
    with torch.no_grad():
        a, b = module(
            small.as_input(stimuli, config["input_size"][1], config["mean"], config["std"])
        )
    assert found.layers["penultimate"][0] == pytest.approx((a - b).norm().item(), rel=0.01)


def test_googlenet_takes_torchvisions_file_with_its_input_transform(tmp_path):
    module = torchvision.models.googlenet(transform_input=True, init_weights=False).eval()
    torch.save(module.state_dict(), tmp_path / "googlenet.pth")
    stimuli, network = noise_set(1), Network(f"googlenet:{tmp_path / 'googlenet.pth'}")
    (found,) = network.activations(
        [stimuli.square("0.png", 224)], ["pool1", "penultimate", "logits"]
    )
    images = small.as_input(stimuli, 224, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    with torch.no_grad():
        first = module.maxpool1(module.conv1(module._transform_input(images)))
        np.testing.assert_allclose(found["pool1"], first, atol=1e-4)
        np.testing.assert_allclose(found["logits"], module(images), atol=1e-5)
    assert found["penultimate"].shape == (1, 1024)


def test_alexnets_fc7_comes_after_its_relu(monkeypatch):
    state = torchvision.models.alexnet().state_dict()
    monkeypatch.setattr(torchvision.models.WeightsEnum, "get_state_dict", lambda *_, **__: state)
    network = Network("alexnet")
    features = network.features(noise_set(1))
    assert (network.headline, features.shape, features.min()) == ("fc7", (1, 4096), 0)
    np.testing.assert_allclose(network.head(features), network.logits(noise_set(1)), atol=1e-5)


@pytest.mark.parametrize("classes", [0, 10])
def test_a_checkpoint_with_another_head_has_features_but_no_imagenet_answers(tmp_path, classes):
    module, _ = small.checkpoint(tmp_path, num_classes=classes)
    state = {f"module.{key}": value for key, value in module.state_dict().items()}
    torch.save({"epoch": 90, "state_dict": state}, tmp_path / "trained.pth")
    network = Network(f"test_resnet:{tmp_path / 'trained.pth'}")
    assert network.features(noise_set(2)).shape == (2, module.num_features)
    with pytest.raises(ModelError, match="no ImageNet classifier"):
        network.logits(noise_set(2))


def test_a_checkpoint_of_another_architecture_is_refused(tmp_path):
    path = small.checkpoint(tmp_path)[1].partition(":")[2]
    with pytest.raises(ModelError, match="does not fit test_vit"):
        Network(f"test_vit:{path}").features(noise_set(1))


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class Touches:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"weight": Touches()}, tmp_path / "pickled.pth")
    with pytest.raises(ModelError, match="holds Python objects"):
        Network(f"test_resnet:{tmp_path / 'pickled.pth'}").features(noise_set(1))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resnet5O", 'no model "resnet5O". The nearest is "resnet50"'),
        ("resnet18.nonsense", "no weights for .* It has .*resnet18.a1_in1k"),
        ("resnet18:absent.pth", "absent.pth is not a file"),
    ],
)
def test_a_wrong_name_says_what_is_wrong(name, message):
    with pytest.raises(ModelError, match=message):
        Network(name).features(noise_set(1))


def test_without_a_connection_the_error_says_so(tmp_path, monkeypatch):
    with socket.socket() as deaf:  # Bound, but not listening, so it refuses connections.
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/weights"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_: address)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        with pytest.raises(ModelError, match=r"not on this machine.*no connection to Hugging Face"):
            Network("resnet18").features(noise_set(1))


def test_the_catalogue_spans_the_designs_and_agrees_with_timm():
    facts = CATALOGUE.values()
    assert len(facts) >= 30
    assert [len({getattr(f, n) for f in facts}) for n in ("architecture", "objective")] == [2, 3]
    assert {*CATALOGUE, *SHORT_NAMES.values()} - set(timm.list_pretrained()) == {
        "alexnet",
        "googlenet",
    }
    for model in facts:
        with torch.device("meta"):
            module = timm.create_model(model.name)
        assert sum(p.numel() for p in module.parameters()) / 1e6 == pytest.approx(
            model.million_parameters, abs=0.05
        )
        attends = any("attn" in name for name, _ in module.named_modules())
        assert attends == (model.architecture == "transformer")


@pytest.mark.parametrize("architecture", ["test_vit", "test_vit2", "test_vit3"])
def test_a_transformer_answers_alike_with_and_without_its_blocks(tmp_path, architecture):
    module, name = small.checkpoint(tmp_path, architecture)
    config, stimuli, network = module.pretrained_cfg, noise_set(2), Network(name)
    images = small.as_input(stimuli, network.size_px, config["mean"], config["std"])
    with torch.no_grad():
        logits = module(images)
        (last_block,) = module.forward_intermediates(
            images, 1, output_fmt="NLC", intermediates_only=True
        )
    assert network.logits(stimuli) == pytest.approx(logits.numpy(), abs=1e-5)
    pictures = (stimuli.square(item, network.size_px) for item in stimuli.names)
    (found,) = network.activations(pictures)
    tokens = found[network.layers[-2]][:, module.num_prefix_tokens :]
    assert tokens == pytest.approx(last_block.numpy(), abs=1e-4)
