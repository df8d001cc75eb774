"""Training a timm architecture on labelled images, with or without mirror augmentation.

Every draw depends on the seed and the epoch alone. So two runs that differ in `flips` see the same
weights, order and crops, and a run that is resumed ends where an unbroken one would.
"""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import timm
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks.devices import computing, default_device
from popout_analysis.models.networks.engine import Normaliser
from popout_analysis.models.symmetry.scores import Progress
from popout_analysis.provenance import images_digest
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.symmetry.labels import Labels, deal
from popout_analysis.symmetry.options import TrainingOptions
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.sets import StimulusSet

History = list[dict[str, float]]
Pixels = NDArray[np.uint8]

_HELD_OUT_ONE_IN = 10
_SMALLEST_CROP = 0.7  # of the side
_WARM_UP = 0.05  # of the run


def train(
    architecture: str,
    images: StimulusSet,
    labels: Labels,
    options: TrainingOptions,
    *,
    flips: bool,
    path: Path,
    progress: Progress,
) -> History:
    """Train to the checkpoint `path`, and give each epoch's loss and held-out accuracy.

    The state after each epoch is kept beside `path`, so calling again carries on from there.
    """
    identity = {
        "architecture": architecture,
        "flips": flips,
        "images": images_digest(images),
        "labels": hashlib.sha256(repr(labels.category.tolist()).encode()).hexdigest(),
        "background": list(images.background),
        **options.model_dump(),
    }
    if path.exists():
        return _recorded(path, identity)
    unfinished = path.with_suffix(".unfinished")
    device = torch.device(default_device())
    # Left to itself, this would start every CUDA device, even one that was passed over as unusable.
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        history = _recorded(unfinished, identity) if unfinished.exists() else []
        with computing():
            run = _Run(architecture, images, labels, options, flips, device)
            if history:
                # `load_file` would keep the file mapped, and Windows then refuses to replace it.
                run.restore(safetensors.torch.load(unfinished.read_bytes()))
        facts = {"identity": identity, "categories": labels.names, "history": history}
        for epoch in range(len(history), options.epochs):
            loss = run.learn(epoch, progress)
            history.append({"epoch": epoch + 1, "loss": loss, "accuracy": run.accuracy()})
            _write(unfinished, run.state(), facts)
    _write(path, run.module.state_dict(), facts)
    unfinished.unlink()
    return history


class _Run:
    def __init__(
        self,
        name: str,
        images: StimulusSet,
        labels: Labels,
        options: TrainingOptions,
        flips: bool,
        device: torch.device,
    ) -> None:
        self.images, self.labels, self.options, self.flips = images, labels, options, flips
        self.device = device
        torch.manual_seed(options.seed)
        self.module = timm.create_model(name, num_classes=len(labels.names)).to(self.device)
        self.optimiser = torch.optim.AdamW(
            self.module.parameters(), weight_decay=options.weight_decay
        )
        config = self.module.pretrained_cfg
        self.size_px = max(config["input_size"][1:])
        self._normalised = Normaliser(config["mean"], config["std"], device)
        rng = np.random.default_rng(options.seed)
        held = deal(labels.group, labels.category, _HELD_OUT_ONE_IN, rng) == 0
        self.training, self.held_out = np.flatnonzero(~held), np.flatnonzero(held)
        if len(self.training) < 2:
            raise InputError(f"{len(images)} images are too few to train on.")

    def learn(self, epoch: int, progress: Progress) -> float:
        rng = np.random.default_rng([self.options.seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        rows, total, seen = rng.permutation(self.training), 0.0, 0
        self.module.train()
        for pixels, categories in self._batches(rows, rng.random((len(rows), 4))):
            done = (epoch + (seen + len(pixels) / 2) / len(rows)) / self.options.epochs
            progress(done, f"Epoch {epoch + 1} {'with' if self.flips else 'without'} flips")
            share = min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            self.optimiser.param_groups[0]["lr"] = share * self.options.learning_rate
            total += self._step(pixels, categories) * len(pixels)
            seen += len(pixels)
            if not math.isfinite(total):
                raise ModelError(
                    f"Training diverged in epoch {epoch + 1}. Lower {mention('learning_rate')}."
                )
        return total / seen

    @computing()
    def _step(self, pixels: Pixels, categories: Ints) -> float:
        with torch.autocast("cuda", torch.bfloat16) if has_bfloat16(self.device) else nullcontext():
            logits = self.module(self._normalised(torch.from_numpy(pixels)))
            loss = torch.nn.functional.cross_entropy(
                logits, torch.from_numpy(categories).to(self.device)
            )
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()

    @torch.no_grad()
    def accuracy(self) -> float:
        self.module.eval()
        right = 0
        for pixels, categories in self._batches(self.held_out, None):
            with computing():
                logits = self.module(self._normalised(torch.from_numpy(pixels))).cpu().numpy()
            right += int((logits.argmax(axis=1) == categories).sum())
        return right / len(self.held_out)

    def _batches(self, rows: Ints, draws: Floats | None) -> Iterator[tuple[Pixels, Ints]]:
        """Batches of near-equal size, since batch normalisation fails on a last one of 1."""
        names = [self.images.names[row] for row in rows]
        place = {name: number for number, name in enumerate(names)}

        def picture(name: str) -> Pixels:
            whole = self.images.square(name, self.size_px)
            return whole if draws is None else augmented(whole, draws[place[name]], self.flips)

        pictures = self.images.map(picture, names)
        count = min(math.ceil(len(rows) / self.options.batch_size), max(1, len(rows) // 2))
        for batch in np.array_split(rows, count):
            yield np.stack(list(islice(pictures, len(batch)))), self.labels.category[batch]

    def state(self) -> dict[str, Tensor]:
        moments = self.optimiser.state_dict()["state"]
        flat = {f"{n}/{key}": value for n, own in moments.items() for key, value in own.items()}
        return {**self.module.state_dict(), **flat}

    def restore(self, state: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for name in [name for name in state if "/" in name]:
            number, key = name.split("/")
            moments.setdefault(int(number), {})[key] = state.pop(name)
        self.module.load_state_dict(state)
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": moments})


def has_bfloat16(device: torch.device) -> bool:
    """Cards before Ampere only emulate it, slowly, which `is_bf16_supported` counts as support."""
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def augmented(pixels: Pixels, draws: Floats, flips: bool) -> Pixels:
    """A square crop at the picture's size, mirrored half of the time if `flips`."""
    size, (scale, x, y, mirror) = len(pixels), draws
    side = size * (_SMALLEST_CROP + (1 - _SMALLEST_CROP) * scale)
    left, top = (size - side) * x, (size - side) * y
    box = left, top, min(left + side, size), min(top + side, size)
    crop = np.asarray(Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR, box))
    return crop[:, ::-1] if flips and mirror < 0.5 else crop


def _write(path: Path, state: dict[str, Tensor], facts: dict[str, Any]) -> None:
    """By renaming, so that an interruption leaves the last epoch whole."""
    partial = path.with_suffix(".partial")
    with computing():
        tensors = {name: one.detach().cpu().contiguous().clone() for name, one in state.items()}
    safetensors.torch.save_file(tensors, partial, {"popout": json.dumps(facts)})
    partial.replace(path)


def _recorded(path: Path, identity: dict[str, Any]) -> History:
    try:
        with safetensors.safe_open(path, "pt") as file:
            facts = json.loads(file.metadata()["popout"])
        changed = [key for key, value in identity.items() if facts["identity"][key] != value]
        history: History = facts["history"]
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is corrupt, or is not from this command. Move it.") from error
    if changed:
        raise InputError(
            f"{path} is from a run that differs in {', '.join(changed)}. Write to another folder."
        )
    return history
