"""A render's finished images, kept in the database for whichever worker carries on."""

import secrets
import time
from pathlib import Path

import orjson

from popout.jobs import service as jobs
from popout.jobs.claims import Claim
from popout.stimulus_sets import image_store
from popout.storage.tables.jobs import FileRole
from popout_stimuli.render import CONTACT_SHEET

INTERVAL_S = 10.0


class Checkpoints:
    """The images go where the finished set will want them, and a step of the job lists them."""

    def __init__(self, claim: Claim, folder: Path) -> None:
        self._claim, self._folder = claim, folder
        self._saved = {CONTACT_SHEET}
        self._saved_at = time.monotonic()

    def restore(self) -> None:
        """Put earlier runs' images into the folder. The renderer checks each before keeping it."""
        self._folder.mkdir()
        job_id = self._claim.job.id
        with self._claim.storage.session() as db:
            for step in jobs.file_names(db, job_id, FileRole.STEP):
                digests = orjson.loads(jobs.read_file(db, job_id, FileRole.STEP, step))
                stored = image_store.sizes_of(db, list(digests.values()))
                for name, digest in digests.items():
                    if digest in stored:  # After a day, it may have been taken for abandoned.
                        (self._folder / name).write_bytes(image_store.read_image(db, digest))
                        self._saved.add(name)

    def save_if_due(self) -> None:
        if time.monotonic() - self._saved_at < INTERVAL_S:
            return
        if new := {path.name for path in self._folder.glob("*.png")} - self._saved:
            with self._claim.storage.session() as db:
                digests = image_store.save_images(db, new, self._read)
            with self._claim.writing() as (db, job):
                step = {secrets.token_hex(8): orjson.dumps(digests)}
                jobs.add_files(db, job.id, FileRole.STEP, step)
            self._saved |= new
        self._saved_at = time.monotonic()

    def _read(self, name: str) -> bytes:
        return (self._folder / name).read_bytes()
