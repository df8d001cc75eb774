"""Runs a network after each way of lowering torch's precision, and prints what it found."""

import copy
import json

import numpy as np
import torch

from popout_analysis.models.networks import Network
from tests.analysis.models.networks import small

backends = torch.backends
SETTINGS = (
    "pass",
    "backends.fp32_precision = 'tf32'",
    "backends.fp32_precision = 'none'; torch.set_float32_matmul_precision('high')",
    "torch.set_float32_matmul_precision('medium')",
    "backends.cudnn.conv.fp32_precision = 'tf32'; backends.cudnn.rnn.fp32_precision = 'ieee'",
)
during = []


def precisions():
    levels = backends.cuda.matmul, backends.cudnn.conv, backends.mkldnn.matmul, backends.mkldnn.conv
    return [level.fp32_precision for level in levels]


def precisions_and_what_follows_the_parent():
    now, parent = precisions(), backends.fp32_precision
    backends.fp32_precision = "ieee"
    following = precisions()
    backends.fp32_precision = parent
    return now, following


torch.manual_seed(0)
nn, stimuli = torch.nn, small.noise_set(16)
module = nn.Sequential(nn.Conv2d(3, 64, 3), nn.Conv2d(64, 64, 3), nn.Flatten(), nn.Linear(9216, 64))
images = small.as_input(stimuli, 16, **small.PLAIN).double()
exact = copy.deepcopy(module).double()(images).detach().numpy()
module.register_forward_hook(lambda *_: during.extend(precisions()))
network, found = Network.from_module(module, "mine", size_px=16, **small.PLAIN), {}
for setting in SETTINGS:
    exec(setting)
    during.clear()
    before = precisions_and_what_follows_the_parent()
    error = np.linalg.norm(network.features(stimuli) - exact) / np.linalg.norm(exact)
    after = precisions_and_what_follows_the_parent()
    found[setting] = {"before": before, "during": list(during), "after": after, "error": error}
print(json.dumps(found))
