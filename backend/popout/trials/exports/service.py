"""Exporting a study: who may have what, in which layout, with a line in the audit log."""

import dataclasses
from collections.abc import Callable, Iterable

from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import ConflictError, ForbiddenError
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Role, Study
from popout.studies.access import authorise
from popout.trials.exports import datasets, dissimilarities, frames, model_vs_human
from popout.trials.exports.options import ExportOptions, Layout
from popout.trials.exports.source import TrialSource
from popout.trials.query import study_trials
from popout_stimuli.errors import InputError

_ARCHIVES: dict[str, Callable[[TrialSource], datasets.Files]] = {
    "tidy": datasets.tidy,
    "bids": datasets.bids,
    "psych-ds": datasets.psych_ds,
    "model-vs-human": model_vs_human.files,
}
_ONLY_FOR = {"rsatoolbox": "search", "model-vs-human": "recognition"}


@dataclasses.dataclass(frozen=True)
class Export:
    filename: str
    content: Iterable[bytes]


def offers(study: Study, layout: str) -> bool:
    """Whether a layout suits the study's paradigm."""
    return _ONLY_FOR.get(layout, study.paradigm) == study.paradigm


def export(
    db: Session,
    snapshot: Session,
    account: Account,
    study_id: int,
    layout: Layout,
    options: ExportOptions,
) -> Export:
    """Check and record an export. Its content is read from `snapshot` as it is consumed."""
    study, role = authorise(db, study_id, account, Role.ANALYST)
    if options.recruiter_ids and not role.includes(Role.EDITOR):
        raise ForbiddenError("Analysts may not see recruiters' IDs. Export without them.")
    if not offers(study, layout):
        raise InputError(f"Only a {_ONLY_FOR[layout]} study can be exported for {layout}.")
    suffix, content = _content(snapshot, snapshot.get_one(Study, study.id), layout, options)
    audit.record(db, account, "trials.export", study.id, layout=layout, **options.model_dump())
    marked = "" if options.participants == "real" else "-simulated"
    return Export(f"{study.name[:60]}{marked}-{suffix}", content)


def _content(
    db: Session, study: Study, layout: Layout, options: ExportOptions
) -> tuple[str, Iterable[bytes]]:
    if layout == "rsatoolbox":
        trials = study_trials(db, study, options.participants).frame
        if trials.empty:
            raise ConflictError("This study has no such trials, so it has no dissimilarities.")
        each = options.each_participant
        return "rdms.h5", [dissimilarities.rdms(trials, options.outliers, each_participant=each)]
    source = TrialSource(db, study, options.participants, recruiter_ids=options.recruiter_ids)
    if layout in ("csv", "jsonl", "parquet"):
        return f"trials.{layout}", frames.encode(source.chunks(), layout)
    return f"{layout}.zip", frames.zipped(_ARCHIVES[layout](source))
