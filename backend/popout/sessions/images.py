"""A block's images as one download, in which they have places and no names."""

import threading
from functools import partial

from cachetools import LRUCache, cached

from popout.errors import NotFoundError
from popout.sessions.seats import Seat
from popout.stimulus_sets.store import load_set
from popout.storage.database import Storage
from popout_stimuli.images import encode_png

CACHE_BYTES = 256 * 2**20
CACHED_SETS = 8


class BlockImages:
    """Each picture is encoded once, however many participants ask for it at the same moment."""

    def __init__(self, storage: Storage, cache_bytes: int = CACHE_BYTES) -> None:
        self.stimuli = cached(LRUCache(CACHED_SETS), condition=threading.Condition())(
            partial(load_set, storage)
        )
        self._file = cached(
            LRUCache(cache_bytes, getsizeof=len),
            key=lambda seat, image: (seat.design_digest, image),
            condition=threading.Condition(),
        )(self._encode)

    def bundle(self, seat: Seat, block: int) -> bytes:
        if block >= seat.plan.blocks:
            raise NotFoundError(f"This session has no block {block}.")
        return b"".join(self._file(seat, image) for image in seat.plan.images(block))

    def _encode(self, seat: Seat, image: int) -> bytes:
        png = encode_png(seat.design.picture(self.stimuli(seat.stimulus_set_id), image))
        return len(png).to_bytes(4, "little") + png
