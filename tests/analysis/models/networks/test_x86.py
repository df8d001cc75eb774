import pytest
import torch
from torch import nn
from torch.nn import functional

from popout_analysis.models.networks import x86


@pytest.mark.parametrize("leading", [(7,), (3, 7), (0, 7)])
@pytest.mark.parametrize("bias", ["none", "plain", "strided", "one number", "for each row"])
@pytest.mark.parametrize("strided", [False, True])
@pytest.mark.parametrize("parameter", [False, True])
@torch.inference_mode()
def test_any_layout_gives_torchs_own_product(leading, bias, strided, parameter):
    torch.manual_seed(0)
    rows, weight = torch.randn(*leading, 20)[..., ::2], torch.randn(10, 12).T[::2]
    if not strided:
        rows, weight = rows.contiguous(), weight.contiguous()
    weight = nn.Parameter(weight, requires_grad=False) if parameter else weight
    biases = {
        "none": None,
        "plain": torch.randn(6),
        "strided": torch.randn(12)[::2],
        "one number": torch.tensor(1.0),
        "for each row": torch.randn(7, 6),
    }
    expected = functional.linear(rows, weight, biases[bias])
    with x86.quick_layers(fixed_weights=True):
        torch.testing.assert_close(functional.linear(rows, weight, bias=biases[bias]), expected)


def convolution(*sizes, **settings):
    torch.manual_seed(0)
    return nn.Conv2d(*sizes, **settings).requires_grad_(False).to(memory_format=torch.channels_last)


def feature_maps(*shape):
    return torch.randn(shape).contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("size", [(16, 16), (13, 18), (1, 67), (3, 3)])
@pytest.mark.parametrize(
    "settings",
    [
        {"kernel_size": 3, "padding": 1},
        {"kernel_size": 3, "padding": 1, "bias": False},
        {"kernel_size": 3, "padding": 1, "stride": 2},
        {"kernel_size": 3, "padding": 1, "groups": 2},
        {"kernel_size": 3, "padding": 2, "dilation": 2},
        {"kernel_size": 3, "padding": 1, "padding_mode": "circular"},
        {"kernel_size": 1},
        {"kernel_size": 1, "padding": 1},
    ],
)
@pytest.mark.parametrize("channels", [6, 128])
@torch.inference_mode()
def test_convolutions_equal_torchs_own_in_float64(size, settings, channels, monkeypatch):
    monkeypatch.setattr(x86, "_VALUES_AT_ONCE", 70_000)
    layer, images = convolution(channels, 130, **settings), feature_maps(3, channels, *size)
    with x86.quick_layers(fixed_weights=True):
        found = layer(images)
    torch.testing.assert_close(found, layer.double()(images.double()).float(), atol=2e-5, rtol=0)


@torch.inference_mode()
def test_a_response_that_is_still_in_use_is_not_overwritten():
    layer, images = convolution(128, 128, 3, padding=1), feature_maps(2, 128, 16, 16)
    expected, quick = layer(images)[1], x86.quick_layers(fixed_weights=True)
    with quick:
        kept = layer(images)[1].numpy()
    with quick:
        layer(layer(-images))
    torch.testing.assert_close(torch.from_numpy(kept), expected, atol=2e-5, rtol=0)


@torch.inference_mode()
def test_weights_that_are_not_fixed_are_read_anew():
    layer, rows = nn.Linear(4, 3, bias=False), torch.ones(2, 4)
    with x86.quick_layers(fixed_weights=False):
        layer(rows)
        layer.weight.fill_(2)
        assert layer(rows).tolist() == [[8, 8, 8]] * 2
