"""Exporting a study: who may have what, in which layout, with a line in the audit log."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import get_args

from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import ConflictError, ForbiddenError
from popout.paradigms.exports import Files
from popout.paradigms.registry import get_paradigm
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Role, Study
from popout.studies.access import authorise
from popout.trials.exports import datasets, frames
from popout.trials.exports.options import ExportOptions, Layout, TableFormat
from popout.trials.exports.source import TrialSource
from popout.trials.query import holds_simulated, study_trials
from popout_analysis.analysis import Dataset
from popout_analysis.reading.pooling import people_apart
from popout_stimuli.errors import InputError

_ARCHIVES: dict[str, Callable[[TrialSource], Files]] = {
    "tidy": datasets.tidy,
    "bids": datasets.bids,
    "psych-ds": datasets.psych_ds,
}


@dataclasses.dataclass(frozen=True)
class Export:
    filename: str
    content: Iterable[bytes]


def offers(study: Study, layout: str) -> bool:
    """Whether a layout suits the study's paradigm."""
    return layout in (*get_args(TableFormat), *_ARCHIVES, *get_paradigm(study.paradigm).exports)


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
        raise InputError(f"A {study.paradigm} study cannot be exported for {layout}.")
    as_read = snapshot.get_one(Study, study.id)
    suffix, content = _content(snapshot, as_read, layout, options)
    audit.record(db, account, "trials.export", study.id, layout=layout, **options.model_dump())
    marked = "-simulated" if holds_simulated(snapshot, as_read, options.participants) else ""
    return Export(f"{study.name[:60]}{marked}-{suffix}", content)


def _content(
    db: Session, study: Study, layout: Layout, options: ExportOptions
) -> tuple[str, Iterable[bytes]]:
    paradigm = get_paradigm(study.paradigm)
    if tool := paradigm.exports.get(layout):
        trials = study_trials(db, study, options.participants).frame
        if trials.empty:
            raise ConflictError(f"This study has no such trials to export for {layout}.")
        made = tool.write(Dataset(trials=people_apart(trials, paradigm.format).frame), options)
        return tool.filename, [made] if isinstance(made, bytes) else frames.zipped(made)
    source = TrialSource(db, study, options.participants, recruiter_ids=options.recruiter_ids)
    if layout in ("csv", "jsonl", "parquet"):
        return f"trials.{layout}", frames.encode(source.chunks(), layout)
    return f"{layout}.zip", frames.zipped(_ARCHIVES[layout](source))
