"""The worker's side of a render: chunks of views as its parts, and then the set."""

import re
import shutil
import tempfile
import weakref
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from popout.jobs import parts
from popout.jobs import service as jobs
from popout.jobs.attempts import Attempt
from popout.stimulus_sets import image_store
from popout.stimulus_sets.rendering.schemas import RenderIn
from popout.stimulus_sets.rendering.service import check_size
from popout.stimulus_sets.store import save_set
from popout.storage.tables.jobs import FileRole
from popout.web.schemas import validated
from popout_stimuli.errors import InputError
from popout_stimuli.images import parse_colour
from popout_stimuli.paths import write_files
from popout_stimuli.render import builtin_objects, item_table, mesh_objects, render_views
from popout_stimuli.sets import StimulusSet

PIXELS_IN_A_CHUNK = 32 * 224**2  # a few seconds' work, beside which loading the mesh is little
MOST_VIEWS_IN_A_CHUNK = 32


def run(attempt: Attempt) -> None:
    render = _Render(attempt)
    chunks = {name: render.finished_chunk(name) for name in render.chunks}
    if missing := [name for name, chunk in chunks.items() if not chunk]:
        raise parts.PartsNeeded({name: partial(render.make_chunk, name) for name in missing})
    render.store(chunks)


class _Render:
    """A chunk is some views of one object. It leaves its images' digests, or the object's fault."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._wanted = wanted = validated(RenderIn, attempt.job.request)
        self._folder = Path(tempfile.mkdtemp(prefix="popout-"))
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self._uploaded = self._write_upload()
        try:
            solids = (
                mesh_objects(self._folder)
                if self._uploaded
                else builtin_objects(variants=wanted.variants)
            )
        except InputError as error:
            raise InputError(self._as_uploaded(error)) from error
        check_size(len(solids), wanted.options)
        self._items = item_table(solids, wanted.options)
        views = wanted.options.views()
        size = min(max(PIXELS_IN_A_CHUNK // wanted.options.size_px**2, 1), MOST_VIEWS_IN_A_CHUNK)
        self.chunks = {
            f"object {number}, views {at} to {at + size}": (solid, views[at : at + size])
            for number, solid in enumerate(solids)
            for at in range(0, len(views), size)
        }

    def make_chunk(self, name: str) -> None:
        solid, views = self.chunks[name]
        made, total = {}, len(self._items)
        before = total * list(self.chunks).index(name) // len(self.chunks)
        chunk: dict[str, Any]
        try:
            for done, (item, png) in enumerate(render_views(solid, views, self._wanted.options)):
                made[item] = png
                images = min(before + done + 1, total)
                self._attempt.progress(images / total, f"{images:,} of {total:,} images")
        except InputError as error:
            chunk = {"error": self._as_uploaded(error), "digests": {}}
        else:
            with self._attempt.storage.session() as db:
                chunk = {"digests": image_store.save_images(db, made, made.__getitem__)}
        parts.keep(self._attempt, name, orjson.dumps(chunk))

    def finished_chunk(self, name: str) -> dict[str, Any]:
        """Empty if it is still to do. After a day, its images may have been taken for abandoned."""
        chunk: dict[str, Any] = orjson.loads(parts.kept(self._attempt, name) or b"{}")
        if digests := set(chunk.get("digests", {}).values()):
            with self._attempt.storage.session() as db:
                present = image_store.sizes_of(db, list(digests))
            if present.keys() != digests:
                parts.forget(self._attempt, name)
                return {}
        return chunk

    def store(self, chunks: dict[str, dict[str, Any]]) -> None:
        """An object with a fault is left out whole, so that all have the same views."""
        errors: dict[str, str] = {}
        files: dict[str, partial[bytes]] = {}
        for name, chunk in chunks.items():
            files |= {item: partial(self._image, one) for item, one in chunk["digests"].items()}
            if "error" in chunk:
                errors.setdefault(self.chunks[name][0].name, chunk["error"])
        items = self._items[~self._items["object"].isin(errors)].reset_index(drop=True)
        if items.empty:
            raise InputError(" ".join(errors.values()))
        background = parse_colour(self._wanted.options.background)
        stimuli = StimulusSet.from_files(files, items=items, background=background)
        kind = "uploaded meshes" if self._uploaded else "built-in objects"
        source = f"Rendered from {items['object'].nunique()} {kind}."
        name, owner_id = self._wanted.name, self._attempt.job.owner_id
        with self._attempt.storage.transaction() as db:
            stored = save_set(db, stimuli, name=name, owner_id=owner_id, source=source)
            self._attempt.finish(db, {"stimulus_set_id": stored.id, "errors": [*errors.values()]})

    def _image(self, digest: str) -> bytes:
        with self._attempt.storage.session() as db:
            return image_store.read_image(db, digest)

    def _write_upload(self) -> bool:
        """Its names were checked as it arrived: none is absolute or goes up a folder."""
        job_id = self._attempt.job.id
        with self._attempt.storage.session() as db:
            names = jobs.file_names(db, job_id, FileRole.INPUT)
            files = ((name, jobs.read_file(db, job_id, FileRole.INPUT, name)) for name in names)
            write_files(self._folder, files)
        return bool(names)

    def _as_uploaded(self, error: InputError) -> str:
        """The message, with files named as the user knows them."""
        folder = str(self._folder)
        inside = re.sub(re.escape(folder) + r"[/\\](\S*)", _with_slashes, str(error))
        return inside.replace(folder, "The upload")


def _with_slashes(path: re.Match[str]) -> str:
    return path[1].replace("\\", "/")
