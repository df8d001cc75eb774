"""From PNG files to networks' distances: Popout against the usual PyTorch loops.

    python -m benchmarks.networks [--images N] [--model ARCHITECTURE:CHECKPOINT]...

It runs offline, with random weights unless models are named. Loading the weights is not timed, on
either side. With a GPU the default is the paper's 2,801 images, and after a pass that chooses the
kernels, Popout and the DataLoader each get the median of three. Without one it is 100 images, once.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image
from torchvision import transforms

from benchmarks.drawing import PAPER_IMAGES, draw_images, draw_pairs
from benchmarks.measuring import timed
from popout_analysis.models.interface import Pairs
from popout_analysis.models.metrics import pair_distances
from popout_analysis.models.networks import Network
from popout_analysis.models.networks.devices import computing, default_device
from popout_analysis.models.networks.loading import named
from popout_analysis.models.runs import run_each
from popout_analysis.stats.arrays import Floats
from popout_analysis.steps import Steps, StepValue
from popout_stimuli.sets import StimulusSet

ARCHITECTURES = ("vgg16.tv_in1k", "resnet50.tv_in1k", "vit_base_patch16_224")


def random_checkpoint(architecture: str, folder: Path) -> str:
    """The name of a model with that architecture and random weights."""
    torch.manual_seed(0)
    path = folder / f"{architecture}.safetensors"
    safetensors.torch.save_file(timm.create_model(architecture).state_dict(), path)
    return f"{architecture}:{path}"


class Peer(torch.utils.data.Dataset[torch.Tensor]):
    """The usual way, as in thingsvision: torchvision's transforms, a DataLoader, float32."""

    def __init__(self, name: str, files: Sequence[Path]) -> None:
        backbone = named(name)
        self.files, self.device = files, default_device()
        self.module: Any = backbone.module.eval().to(self.device)
        resize = transforms.Resize((backbone.size_px, backbone.size_px))
        normalise = transforms.Normalize(backbone.mean, backbone.std)
        self.transform = transforms.Compose([resize, transforms.ToTensor(), normalise])

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        return self.transform(Image.open(self.files[index]).convert("RGB"))

    @torch.inference_mode()
    def distances(self, pairs: Pairs, workers: int) -> Floats:
        """The penultimate layer's distances."""
        cuda = self.device.startswith("cuda")
        features = []
        # Python's default way to start workers would slow the peer by sending each the network.
        start = "fork" if workers else None
        for images in torch.utils.data.DataLoader(
            self,
            64 if cuda else 16,
            num_workers=workers,
            pin_memory=cuda,
            multiprocessing_context=start,
        ):
            maps = self.module.forward_features(images.to(self.device, non_blocking=cuda))
            features.append(self.module.forward_head(maps, pre_logits=True))
        return pair_distances(torch.cat(features).cpu().numpy(), pairs, "euclidean")


def popout(networks: Sequence[Network], files: Sequence[Path], pairs: Pairs) -> list[Floats]:
    """Each network's penultimate distances, from the files, run as an analysis runs them."""
    stimuli = StimulusSet.from_files({file.name: file for file in files})
    by_name = {network.name: network for network in networks}

    def distances(name: str) -> StepValue:
        found = by_name[name].distances(stimuli, pairs)
        return {"distances": found.layers[found.headline]}

    names = list(by_name)
    values = (value for _, value in run_each(names, distances, Steps(), (0, 1), names))
    return [
        sys.exit(value["error"]) if "error" in value else value["distances"] for value in values
    ]


def compare(models: Sequence[str], files: Sequence[Path], count: int, folder: Path) -> bool:
    """Print the times and the agreement; return whether the results agree."""
    pairs = draw_pairs(count)
    more_pairs = np.concatenate([pairs, [(0, new) for new in range(count, len(files))]])
    networks = [Network(name, all_layers=False) for name in models]
    peers = [Peer(name, files[:count]) for name in models]
    workers = min(12, os.cpu_count() or 1)

    print(
        "Networks:", ", ".join(network.provenance["source"].split(",")[0] for network in networks)
    )
    times_s = []
    for turn in range(1 if default_device() == "cpu" else 4):
        os.environ["POPOUT_CACHE_DIR"] = str(folder / f"empty cache {turn}")
        found, ours_s = timed(lambda: popout(networks, files[:count], pairs))
        _, loader_s = timed(lambda: [peer.distances(pairs, workers) for peer in peers])
        times_s.append((ours_s, loader_s))
    ours_s, loader_s = np.median(times_s[-3:], axis=0)
    precisions = [network.provenance["precision"] for network in networks]
    _, again_s = timed(lambda: popout(networks, files, more_pairs))
    _, serial_s = timed(lambda: [peer.distances(pairs, 0) for peer in peers])
    print(f"{'':<44}{'seconds':>9}{'times as fast as: serial':>26}{'DataLoader':>12}")

    def row(label: str, seconds: float) -> None:
        print(f"{label:<44}{seconds:9.2f}{serial_s / seconds:26.1f}{loader_s / seconds:12.1f}")

    row("A serial loader", serial_s)
    row(f"A DataLoader with {workers} workers", loader_s)
    row("Popout, with an empty cache", ours_s)
    row("Popout, after adding 1% more images", again_s)
    if default_device() == "cpu":
        sweeps = [Network(name) for name in models]
        label = f"Popout, with all {sum(len(network.layers) for network in sweeps)} main layers"
        row(label, timed(lambda: popout(sweeps, files[:count], pairs))[1])

    agree = True
    for name, precision, ours, peer in zip(models, precisions, found, peers, strict=True):
        with computing():  # The reference is true float32.
            exact = peer.distances(pairs, workers)
        people = exact + np.random.default_rng(0).normal(0, exact.std(), len(exact))
        moved = np.abs(ours / exact - 1).max()
        r_moved = abs(np.corrcoef(ours, people)[0, 1] - np.corrcoef(exact, people)[0, 1])
        print(
            f"{name.partition(':')[0]} in {precision}: distances within {moved:.3%} of float32's, "
            f"r with simulated people within {r_moved:.6f}"
        )
        agree &= bool(moved < 0.01 and r_moved < 0.001)
    return agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--images", type=int, default=100 if default_device() == "cpu" else PAPER_IMAGES
    )
    parser.add_argument("--model", action="append", help="instead of the three with random weights")
    chosen = parser.parse_args()
    print(f"{chosen.images:,} images on {default_device()}, with {os.cpu_count()} processor cores")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = [folder / f"{n}.png" for n in range(chosen.images + max(1, chosen.images // 100))]
        draw_images(files)
        models = chosen.model or [random_checkpoint(each, folder) for each in ARCHITECTURES]
        if not compare(models, files, chosen.images, folder):
            sys.exit("The distances differ from float32's.")


if __name__ == "__main__":
    main()
