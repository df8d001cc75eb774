"""A stimulus set's images as networks take them, decoded once however many networks there are."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from popout_stimuli import images
from popout_stimuli.sets import StimulusSet

_KEPT_BYTES = 512 << 20  # 3,500 images at 224 px; any beyond those are decoded again.


@dataclass(frozen=True)
class Picture:
    """A square image. Equal `fingerprint`s mean equal pixels, even from different files."""

    pixels: NDArray[np.uint8]
    fingerprint: bytes


@dataclass
class _Kept:
    pictures: dict[tuple[str, int], Picture] = field(default_factory=dict)
    size_bytes: int = 0
    keys: dict[str, str] = field(default_factory=dict)


_kept: WeakKeyDictionary[StimulusSet, _Kept] = WeakKeyDictionary()


def pictures(stimuli: StimulusSet, names: Iterable[str], size_px: int) -> Iterator[Picture]:
    """The items' pictures in order, decoded by threads that work ahead of the caller."""
    kept = _kept.setdefault(stimuli, _Kept())

    def decode(name: str) -> Picture:
        pixels = stimuli.square(name, size_px)
        return Picture(pixels, hashlib.sha256(pixels.data).digest())

    found = [(name, kept.pictures.get((name, size_px))) for name in names]
    fresh = stimuli.map(decode, [name for name, picture in found if picture is None])
    for name, picture in found:
        if picture is None:
            picture = next(fresh)
            if kept.size_bytes < _KEPT_BYTES:
                kept.pictures[name, size_px] = picture
                kept.size_bytes += picture.pixels.nbytes
        yield picture


def picture_keys(stimuli: StimulusSet) -> dict[str, str]:
    """For each item, what decides its picture: its file, and the background if that shows."""
    kept = _kept.setdefault(stimuli, _Kept())

    def identify(name: str) -> tuple[str, bool]:
        data = stimuli.read(name)
        shows = images.shows_background(images.open_header(data, name))
        return hashlib.sha256(data).hexdigest(), shows

    kept.keys = kept.keys or {
        name: digest + (images.colour_hex(stimuli.background) if shows else "")
        for name, (digest, shows) in zip(stimuli.names, stimuli.map(identify), strict=True)
    }
    return kept.keys
