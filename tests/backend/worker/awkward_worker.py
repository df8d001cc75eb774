"""`popout`, with models that wait, die or run out of memory. Each notes its runs in a folder."""

import os
import sys
import time
from functools import partial
from pathlib import Path

from popout.cli import main
from popout_analysis.models.interface import Model
from popout_analysis.models.lookup import load_model, register_model
from popout_analysis.models.networks import Network

FOLDER = Path(os.environ["MODEL_NOTES"])


class Awkward(Model):
    """The model `pixels`, once `first` has returned."""

    family = "pixels"
    provenance = property(lambda self: {"source": "a test"})

    def __init__(self, name, first=lambda: None):
        self.name, self.first = name, first

    def distances(self, stimuli, pairs, metric="euclidean"):
        with (FOLDER / self.name).open("a") as notes:
            print(os.getpid(), file=notes)
        return (self.first() or load_model("pixels")).distances(stimuli, pairs, metric)


def wait_for_gate(gate="open"):
    while not (FOLDER / gate).exists():
        time.sleep(0.05)


def network_with_room_for(images):
    import torch

    class Cramped(torch.nn.Module):
        def forward(self, batch):
            if len(batch) > images:
                raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
            return batch

    return Network.from_module(Cramped(), "cramped", size_px=16, mean=(0, 0, 0), std=(1, 1, 1))


register_model(Awkward("quick"))
register_model(Awkward("gated", wait_for_gate))
for name in ("a1", "a2", "a3", "a4", "b1", "b2"):
    register_model(Awkward(name, partial(wait_for_gate, f"open-{name}")))
register_model(Awkward("fatal", lambda: os._exit(9)))
register_model(Awkward("roomy", lambda: network_with_room_for(100)))
register_model(Awkward("tight", lambda: network_with_room_for(1)))
register_model(Awkward("full", lambda: network_with_room_for(0)))
sys.exit(main())
