"""A block's images as one download, in which they have places and no names."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from cachetools import LRUCache, cached

from popout.errors import NotFoundError
from popout.sessions.assignments import Assignment
from popout.stimulus_sets.store import load_set
from popout.storage.database import Storage
from popout_stimuli.images import encode_png, flatten
from popout_stimuli.sets import THREADS, StimulusSet

CACHE_BYTES = 256 * 2**20
SET_CACHE_BYTES = 128 * 2**20
_ITEM_BYTES = 1024  # a name, a digest and a way to fetch the file


class BlockImages:
    """Each picture is encoded once, however many participants ask for it at the same moment."""

    def __init__(self, storage: Storage, cache_bytes: int = CACHE_BYTES) -> None:
        sets = LRUCache[object, StimulusSet](SET_CACHE_BYTES, getsizeof=_bytes_in)
        self.stimuli = cached(sets, condition=threading.Condition())(partial(load_set, storage))
        self._files = LRUCache[tuple[str, int], bytes](
            cache_bytes, getsizeof=lambda png: len(png) + 512
        )
        self._lock = threading.Condition()
        self._file = cached(self._files, key=_key, condition=self._lock)(self._encode)
        self._threads = ThreadPoolExecutor(THREADS, "block-images")

    def bundle(self, assignment: Assignment, block: int) -> bytes:
        if block >= assignment.plan.blocks:
            raise NotFoundError(f"This session has no block {block}.")
        images = assignment.plan.images(block)
        with self._lock:
            ready = [self._files.get(_key(assignment, image)) for image in images]
        # Only new pictures queue for the threads, so a block that is ready waits for nobody's.
        new = [image for image, file in zip(images, ready, strict=True) if file is None]
        made = self._threads.map(partial(self._file, assignment), new)
        return b"".join(file or next(made) for file in ready)

    def close(self) -> None:
        self._threads.shutdown()

    def _encode(self, assignment: Assignment, image: int) -> bytes:
        stimuli = self.stimuli(assignment.stimulus_set_id)
        # The page decodes PNGs itself, and knows only RGB.
        png = encode_png(flatten(assignment.design.picture(stimuli, image), stimuli.background))
        return len(png).to_bytes(4, "little") + png


def _bytes_in(stimuli: StimulusSet) -> int:
    """A set that is larger than the cache is kept alone."""
    table = 0 if stimuli.items is None else int(stimuli.items.memory_usage(deep=True).sum())
    return min(len(stimuli) * _ITEM_BYTES + table, SET_CACHE_BYTES)


def _key(assignment: Assignment, image: int) -> tuple[str, int]:
    return assignment.design_digest, image
