"""A study's collected and imported trials, as the tables that analyses read."""

import hashlib
from collections import Counter
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from popout.sessions.queries import TRIAL_COUNT, of_kind
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.studies.designs import design_digest
from popout.trials import collected
from popout.trials.import_store import (
    excluded_rows,
    imported_count,
    imported_frame,
    imported_simulated,
    imported_version,
    is_ready_made,
)
from popout.trials.items import StudyItems
from popout.trials.participants import Participants
from popout_analysis.reading import TrialTable
from popout_analysis.reading.sheet import EXCLUDED
from popout_analysis.reading.table import kept_rows
from popout_stimuli.errors import InputError

KINDS: dict[Participants, tuple[Kind, ...]] = {
    "real": (Kind.REAL,),
    "simulated": (Kind.SIMULATED,),
    "all": (Kind.REAL, Kind.SIMULATED),
}


def study_trials(db: Session, study: Study, participants: Participants = "real") -> TrialTable:
    """Never previews. Overlaps are marked as spoiled; what is not here is counted by reason."""
    sessions, items = sessions_of(db, study, participants), StudyItems(db, study)
    left_out: Counter[str] = Counter()
    for session in sessions:
        if reason := reason_left_out(session):
            left_out[reason] += session.tally["trials"]
    kept = [session for session in sessions if not reason_left_out(session)]
    imported = imported_frame(db, study, participants)
    if imported is not None and (excluded := excluded_rows(db, study, imported)).any():
        left_out[EXCLUDED] += int(excluded.sum())
        imported = None if excluded.all() else kept_rows(imported, ~excluded).reset_index(drop=True)
    if imported is not None and sessions:
        imported = items.respelled(imported)
    if kept:
        own, left_out["motor baseline"] = _collected(db, study, kept)
        table = TrialTable(frame=own) if imported is None else _pooled(study, items, own, imported)
    else:
        table = TrialTable(frame=pd.DataFrame() if imported is None else imported)
    return replace(table, frame=items.with_facts(table.frame), left_out=dict(+left_out))


def fingerprint(db: Session, study_id: int, participants: Participants = "real") -> str:
    """Changes with `study_trials` or the stimulus set, and is found without reading a trial."""
    study = db.get_one(Study, study_id)
    columns = StudySession.id, StudySession.excluded_reason, StudySession.status
    holding = _holding_trials(study, participants)
    found = db.execute(sa.select(*columns, TRIAL_COUNT).where(holding).order_by(StudySession.id))
    state = [(key, trials, _reason(excluded, status)) for key, excluded, status, trials in found]
    digest = hashlib.sha256(repr([state, imported_version(db, study_id)]).encode()).hexdigest()
    return f"{digest}:{study.stimulus_set_id}"


def count_trials(db: Session, study: Study, participants: Participants) -> int:
    """Those collected, including any that analyses leave out."""
    total = sa.select(sa.func.sum(TRIAL_COUNT)).where(_holding_trials(study, participants))
    return db.scalar(total) or 0


def holds_real(db: Session, study: Study) -> bool:
    imported = imported_count(db, study.id) - imported_simulated(db, study.id)
    return imported + count_trials(db, study, "real") > 0


def holds_simulated(db: Session, study: Study, participants: Participants) -> bool:
    """Whether any trial of these participants is simulated."""
    if participants == "real":
        return False
    return count_trials(db, study, "simulated") + imported_simulated(db, study.id) > 0


def sessions_of(db: Session, study: Study, participants: Participants) -> list[StudySession]:
    """The sessions that hold trials. A simulation of settings since changed is no longer one."""
    query = sa.select(StudySession).where(_holding_trials(study, participants))
    query = query.options(defer(StudySession.slots)).order_by(StudySession.id)
    return list(db.scalars(query.execution_options(populate_existing=True)))


def _holding_trials(study: Study, participants: Participants) -> sa.ColumnElement[bool]:
    return sa.and_(of_kind(study.id, *KINDS[participants]), current(study), TRIAL_COUNT > 0)


def current(study: Study) -> sa.ColumnElement[bool]:
    """A filter for the sessions that ran under the study's present settings."""
    return (StudySession.kind == Kind.REAL) | (StudySession.design == design_digest(study))


def reason_left_out(session: StudySession) -> str | None:
    return _reason(session.excluded_reason, session.status)


def _reason(excluded_reason: str | None, status: SessionStatus) -> str | None:
    if excluded_reason is not None:
        return EXCLUDED
    return "screened out" if status == SessionStatus.SCREENED_OUT else None


def _collected(db: Session, study: Study, sessions: list[StudySession]) -> tuple[pd.DataFrame, int]:
    """The sessions' trials without the motor baseline, and how many trials that had."""
    chunks, columns = collected.chunked(sessions), collected.analysed_columns(study)
    stored = pa.concat_tables(collected.read_rows(db, one, columns) for one in chunks)
    rows = stored.to_pandas(strings_to_categorical=True)
    baseline = rows["phase"] == "baseline"
    return collected.analysis_frame(db, study, sessions, rows[~baseline]), int(baseline.sum())


def _pooled(
    study: Study, items: StudyItems, own: pd.DataFrame, imported: pd.DataFrame
) -> TrialTable:
    if is_ready_made(study, imported):
        raise InputError(
            "This study has both trials and imported values, which cannot be pooled. "
            "Delete the import, and give it a study of its own."
        )
    table, person = items.reconciled([own, imported]), items.format.person
    both = set(own[person].unique()) & set(imported[person].unique())
    clashes = (
        f"{name} has both collected and imported trials, which are taken to be one person's."
        for name in sorted(both)
    )
    return replace(table, warnings=(*table.warnings, *clashes))
