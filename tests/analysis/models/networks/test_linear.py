import pytest
import torch
from torch.nn import functional

from popout_analysis.models.networks.linear import quick_linear_layers


@pytest.mark.parametrize("leading", [(7,), (3, 7), (0, 7)])
@pytest.mark.parametrize("bias", ["none", "plain", "strided", "one number", "for each row"])
@pytest.mark.parametrize("strided", [False, True])
@torch.inference_mode()
def test_any_layout_gives_torchs_own_product(leading, bias, strided):
    torch.manual_seed(0)
    rows, weight = torch.randn(*leading, 20)[..., ::2], torch.randn(10, 12).T[::2]
    if not strided:
        rows, weight = rows.contiguous(), weight.contiguous()
    biases = {
        "none": None,
        "plain": torch.randn(6),
        "strided": torch.randn(12)[::2],
        "one number": torch.tensor(1.0),
        "for each row": torch.randn(7, 6),
    }
    expected = functional.linear(rows, weight, biases[bias])
    with quick_linear_layers():
        torch.testing.assert_close(functional.linear(rows, weight, bias=biases[bias]), expected)
