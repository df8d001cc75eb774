"""The worker's side of distorting a set."""

import itertools
from functools import partial

from popout.jobs.attempts import Attempt
from popout.stimulus_sets import image_store, store
from popout.stimulus_sets.access import find_set
from popout.stimulus_sets.distorting.schemas import DistortionIn
from popout.storage.tables.accounts import Account
from popout.web.schemas import validated
from popout_stimuli.distortions import distorted_files, item_table
from popout_stimuli.sets import StimulusSet

_IMAGES_AT_ONCE = 16


def run(attempt: Attempt) -> None:
    request, storage, owner_id = dict(attempt.job.request), attempt.storage, attempt.job.owner_id
    with storage.session() as db:
        original = find_set(db, db.get_one(Account, owner_id), request.pop("source_id"))
        items = store.item_table(db, original)
    wanted = validated(DistortionIn, request)
    items = item_table(items, wanted.options)
    files = distorted_files(store.load_set(storage, original.id), wanted.options)
    digests: dict[str, str] = {}
    for made in map(dict, itertools.batched(files, _IMAGES_AT_ONCE, strict=False)):
        with storage.session() as db:
            digests |= image_store.save_images(db, made, made.__getitem__)
        attempt.progress(len(digests) / len(items), f"{len(digests):,} of {len(items):,} images")

    def read(digest: str) -> bytes:
        with storage.session() as db:
            return image_store.read_image(db, digest)

    stored_files = {name: partial(read, digest) for name, digest in digests.items()}
    stimuli = StimulusSet.from_files(stored_files, items=items)
    source = f'Distorted from "{original.name}": {", ".join(wanted.options.levels())}.'
    with storage.transaction() as db:
        stored = store.save_set(db, stimuli, name=wanted.name, owner_id=owner_id, source=source)
        attempt.finish(db, {"stimulus_set_id": stored.id})
