"""A stimulus set's images as models take them, decoded once however many models there are."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from weakref import WeakKeyDictionary

from popout_analysis.models import decoding
from popout_analysis.models.decoding import Picture
from popout_stimuli.images import Colour
from popout_stimuli.sets import THREADS, StimulusSet

KEPT_BYTES = 450 << 20  # 3,100 images at 224 px; any beyond those are decoded again.
_AHEAD_BYTES = 128 << 20
PROCESSES_FROM_IMAGES, PROCESSES_FROM_CORES = 1000, 8


@dataclass
class _Kept:
    pictures: dict[tuple[str, int], Future[Picture]] = field(default_factory=dict)
    size_bytes: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


_kept: WeakKeyDictionary[StimulusSet, _Kept] = WeakKeyDictionary()


def pictures(
    stimuli: StimulusSet, names: Sequence[str], size_px: int, *, keep: bool = True
) -> Iterator[Picture]:
    """The items' pictures in order, decoded by threads that work ahead of the caller.

    With `keep`, they stay for the next caller for as long as the set lives.
    """
    kept = _kept.setdefault(stimuli, _Kept())
    processes, finding_background = decoding.Processes(), threading.Lock()
    many = len(names) >= PROCESSES_FROM_IMAGES and THREADS >= PROCESSES_FROM_CORES
    picture_of = processes.picture if many else decoding.picture
    background: Colour | None = None

    def decode(name: str) -> Picture:
        nonlocal background
        while not (found := picture_of(stimuli.read(name), name, size_px, background)):
            with finding_background:  # That decodes the whole set, so it waits until it is needed.
                background = stimuli.background
        return found

    threads = ThreadPoolExecutor(THREADS)

    def start(name: str) -> Future[Picture]:
        with kept.lock:
            future = kept.pictures.get((name, size_px))
            if future is None:
                future = threads.submit(decode, name)
                if keep and kept.size_bytes < KEPT_BYTES:
                    kept.pictures[name, size_px] = future
                    kept.size_bytes += 3 * size_px**2
        return future

    try:
        started = map(start, names)
        ahead = deque(islice(started, max(THREADS, _AHEAD_BYTES // (3 * size_px**2))))
        for name in names:
            ahead.extend(islice(started, 1))
            try:
                picture = ahead.popleft().result()
            except CancelledError:  # The network that asked for it first has stopped.
                picture = decode(name)
            yield picture
    finally:
        threads.shutdown(cancel_futures=True)
        processes.close()
