"""The worker's side of a render."""

import tempfile
from pathlib import Path

from popout.jobs import service as jobs
from popout.jobs.claims import Claim
from popout.stimulus_sets.rendering.checkpoints import Checkpoints
from popout.stimulus_sets.rendering.schemas import RenderIn
from popout.stimulus_sets.store import MAX_ITEMS, save_set
from popout.storage.tables.jobs import FileRole
from popout.web.schemas import validated
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.images import parse_colour
from popout_stimuli.render import builtin_objects, mesh_objects, render_rotations
from popout_stimuli.sets import StimulusSet


def run(claim: Claim) -> None:
    with tempfile.TemporaryDirectory(prefix="popout-") as scratch:
        try:
            _render(claim, Path(scratch))
        except InputError as error:
            raise InputError(_as_uploaded(str(error), Path(scratch))) from error


def _render(claim: Claim, scratch: Path) -> None:
    wanted = validated(RenderIn, claim.job.request)
    meshes, out = scratch / "meshes", scratch / "images"
    _write_inputs(claim, meshes)
    solids = mesh_objects(meshes) if meshes.exists() else builtin_objects(variants=wanted.variants)
    if (count := len(solids) * len(wanted.options.views())) > MAX_ITEMS:
        raise LimitError(f"That is {count:,} images; the limit is {MAX_ITEMS:,} in a set.")
    checkpoints = Checkpoints(claim, out)
    checkpoints.restore()

    def progress(done: int, total: int) -> None:
        claim.progress(done / total, f"{done:,} of {total:,} images")
        checkpoints.save_if_due()

    report = render_rotations(solids, out, wanted.options, progress=progress)
    if not (report.rendered or report.reused):
        raise InputError(" ".join(report.errors))
    stimuli = StimulusSet.from_folder(out, background=parse_colour(wanted.options.background))
    kind = "uploaded meshes" if meshes.exists() else "built-in objects"
    source = f"Rendered from {len(solids) - len(report.errors)} {kind}."
    with claim.storage.transaction() as db:
        stored = save_set(db, stimuli, name=wanted.name, owner_id=claim.job.owner_id, source=source)
        errors = [_as_uploaded(error, scratch) for error in report.errors]
        claim.finish(db, {"stimulus_set_id": stored.id, "errors": errors})


def _write_inputs(claim: Claim, folder: Path) -> None:
    """The upload's names were checked as it arrived: none is absolute or goes up a folder."""
    with claim.storage.session() as db:
        for name in jobs.file_names(db, claim.job.id, FileRole.INPUT):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(jobs.read_file(db, claim.job.id, FileRole.INPUT, name))


def _as_uploaded(message: str, scratch: Path) -> str:
    """A message with files named as the user knows them."""
    meshes = str(scratch / "meshes")
    return message.replace(f"{meshes}/", "").replace(meshes, "The upload")
