"""An analysis's trials as they were at one moment, so that all its workers see the same ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from pyarrow import feather
from sqlalchemy.orm import Session

from popout.analyses import inputs, service
from popout.analyses.steps import pack, unpack
from popout.jobs import parts
from popout.jobs.attempts import Attempt
from popout.storage.tables.imports import Import
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.trials import query
from popout.trials.import_store import stored_in
from popout.trials.participants import Participants
from popout_analysis.reading import TrialTable

_NAME = "trials"


@dataclass(frozen=True, kw_only=True)
class FrozenTrials:
    """A table and a fingerprint for each study, and the sessions and imports with rows in them."""

    tables: Sequence[TrialTable]
    fingerprints: list[str]
    sources: list[str]


def read(attempt: Attempt) -> FrozenTrials:
    """The copy that was kept or, if there is none, the studies' trials as they are now."""
    if stored := parts.kept(attempt, _NAME):
        value = unpack(stored)
        value["tables"] = [_table(**one) for one in value["tables"]]
        return FrozenTrials(**value)
    study_ids, participants = service.study_ids(attempt.job), attempt.job.request["participants"]
    while True:
        with attempt.storage.snapshot() as db:
            trials = FrozenTrials(
                tables=inputs.read(db, study_ids, participants),
                fingerprints=[query.fingerprint(db, one, participants) for one in study_ids],
                sources=[name for one in study_ids for name in _sources(db, one, participants)],
            )
        # Erasing takes this lock too. So either it is seen here, or it will see these sources.
        with attempt.writing() as (db, job):
            if _unerased(db, study_ids).issuperset(trials.sources):
                # Steps may remain from what a lost worker had read.
                job.sources = sorted({*trials.sources, *(job.sources or ())})
                return trials


def keep(attempt: Attempt, trials: FrozenTrials) -> None:
    if _NAME not in parts.kept_names(attempt):
        value = vars(trials) | {"tables": [_stored_form(table) for table in trials.tables]}
        parts.keep(attempt, _NAME, pack(value))


def _sources(db: Session, study_id: int, participants: Participants) -> list[str]:
    sessions = query.sessions_of(db, db.get_one(Study, study_id), participants)
    imports = db.scalars(sa.select(Import).where(stored_in(study_id)))
    analysed = [one for one in sessions if not query.reason_left_out(one)]
    imported = [one for one in imports if service.has_rows_of(one, participants)]
    sources: list[StudySession | Import] = [*analysed, *imported]
    return [service.source_name(type(one), one.id) for one in sources]


def _unerased(db: Session, study_ids: Sequence[int]) -> set[str]:
    sessions = sa.select(StudySession.id).where(
        StudySession.study_id.in_(study_ids), StudySession.status != SessionStatus.WITHDRAWN
    )
    imports = sa.select(Import.id).where(sa.or_(*map(stored_in, study_ids)))
    return {
        *(service.source_name(StudySession, key) for key in db.scalars(sessions)),
        *(service.source_name(Import, key) for key in db.scalars(imports)),
    }


def _stored_form(table: TrialTable) -> dict[str, Any]:
    file = pa.BufferOutputStream()
    feather.write_feather(table.frame, file, compression="zstd")
    notes = {name: note for name, note in vars(table).items() if name != "frame" and note}
    return {"frame": np.frombuffer(file.getvalue(), np.uint8), **notes}


def _table(frame: Any, **stored: Any) -> TrialTable:
    notes: dict[str, Any] = {
        name: tuple(note) if isinstance(note, list) else note for name, note in stored.items()
    }
    return TrialTable(frame=feather.read_table(pa.BufferReader(frame)).to_pandas(), **notes)
