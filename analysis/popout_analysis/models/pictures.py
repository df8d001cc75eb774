"""A stimulus set's images as models take them, decoded once however many models there are."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from weakref import WeakKeyDictionary

from popout_analysis.models import decoding
from popout_analysis.models.decoding import Picture
from popout_stimuli.images import Colour
from popout_stimuli.sets import THREADS, StimulusSet

KEPT_BYTES = 450 << 20  # 3,100 images at 224 px; any beyond those are decoded again.
_AHEAD_BYTES = 128 << 20
PROCESSES_FROM_IMAGES, PROCESSES_FROM_CORES = 1000, 8
_IMAGES_AT_ONCE = 8  # for a process, which stands idle while its thread waits to give it more

Decoded = Future[dict[str, Picture]]


class _Decoder:
    """The threads, processes and kept pictures that all the readers of one set share."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._readers = 0
        self._threads, self._processes = ThreadPoolExecutor(THREADS), decoding.Processes()
        self._kept: dict[tuple[str, int], Decoded] = {}
        self._kept_bytes = 0
        self._background: Colour | None = None
        self._finding_background = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The last reader to leave stops the threads and the processes."""
        with self._lock:
            self._readers += 1
        try:
            yield
        finally:
            with self._lock:
                self._readers -= 1
                if not self._readers:
                    self._threads.shutdown(cancel_futures=True)
                    self._processes.close()
                    self._threads = ThreadPoolExecutor(THREADS)
                    self._processes = decoding.Processes()

    def start(
        self, stimuli: StimulusSet, names: Sequence[str], size_px: int, keep: bool, many: bool
    ) -> list[Decoded]:
        """For each name, the work that gives its picture."""
        with self._lock:
            kept = ((name, self._kept.get((name, size_px))) for name in names)
            work = {name: future for name, future in kept if future and not future.cancelled()}
            if new := [name for name in names if name not in work]:
                future = self._threads.submit(self.decode, stimuli, new, size_px, many)
                work |= dict.fromkeys(new, future)
                if keep and self._kept_bytes < KEPT_BYTES:
                    self._kept |= {(name, size_px): future for name in new}
                    self._kept_bytes += len(new) * 3 * size_px**2
        return [work[name] for name in names]

    def decode(
        self, stimuli: StimulusSet, names: Sequence[str], size_px: int, by_process: bool
    ) -> dict[str, Picture]:
        def jobs() -> Iterator[decoding.Job]:
            return ((stimuli.read(name), name, size_px, self._background) for name in names)

        while True:
            found = self._processes.pictures(jobs()) if by_process else None
            found = found or [decoding.picture(*job) for job in jobs()]
            if all(found):
                return dict(zip(names, filter(None, found), strict=True))
            with self._finding_background:  # That decodes the whole set, so it waits until needed.
                self._background = stimuli.background


_decoders: WeakKeyDictionary[StimulusSet, _Decoder] = WeakKeyDictionary()


def pictures(
    stimuli: StimulusSet, names: Sequence[str], size_px: int, *, keep: bool = True
) -> Iterator[Picture]:
    """The items' pictures in order, decoded by threads that work ahead of the caller.

    With `keep`, they stay for the next caller for as long as the set lives.
    """
    decoder = _decoders.setdefault(stimuli, _Decoder())
    many = len(names) >= PROCESSES_FROM_IMAGES and THREADS >= PROCESSES_FROM_CORES
    step = _IMAGES_AT_ONCE if many else 1
    started = (
        work
        for first in range(0, len(names), step)
        for work in decoder.start(stimuli, names[first : first + step], size_px, keep, many)
    )
    with decoder.reading():
        ahead = deque(islice(started, max(THREADS * step, _AHEAD_BYTES // (3 * size_px**2))))
        for name in names:
            ahead.extend(islice(started, 1))
            work = ahead.popleft()
            if work.exception():  # The fault may lie in another of its images.
                yield decoder.decode(stimuli, [name], size_px, by_process=False)[name]
            else:
                yield work.result()[name]
