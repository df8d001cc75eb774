"""A study's collected and imported trials, as the tables that analyses read."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

from popout.paradigms.registry import get_paradigm
from popout.sessions.queries import TRIAL_COUNT, of_kind
from popout.sessions.totals import SessionTotals
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.studies.designs import design_digest, design_of
from popout.trials.imports.stored import imported_frame, imported_version
from popout.trials.participants import Participants
from popout_analysis.reading.table import TrialTable, join
from popout_stimuli.errors import InputError

KINDS: dict[Participants, tuple[Kind, ...]] = {
    "real": (Kind.REAL,),
    "simulated": (Kind.SIMULATED,),
    "all": (Kind.REAL, Kind.SIMULATED),
}
CHUNK_TRIALS = 20_000
_ANALYSED = (
    *("session_id", "phase", "item", "foil", "expected", "response"),
    *("correct", "rt_ms", "spoiled", "overlap"),
)
_ARROW = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), str: pa.string()}


def study_trials(db: Session, study: Study, participants: Participants = "real") -> TrialTable:
    """Never previews. Overlaps are marked as spoiled; what is not here is counted by reason."""
    sessions = sessions_of(db, study, participants)
    left_out: Counter[str] = Counter()
    for session in sessions:
        if reason := reason_left_out(session):
            left_out[reason] += SessionTotals(**session.tally).trials
    tables = []
    if kept := [session for session in sessions if not reason_left_out(session)]:
        stored = pa.concat_tables(read_trials(db, chunk, _ANALYSED) for chunk in chunked(kept))
        rows = stored.to_pandas(strings_to_categorical=True)
        baseline = rows["phase"] == "baseline"
        left_out["motor baseline"] += int(baseline.sum())
        tables.append(TrialTable(frame=analysis_frame(db, study, kept, rows[~baseline])))
    if (imported := imported_frame(db, study.id, participants)) is not None:
        tables.append(TrialTable(frame=imported, warnings=_clashes(study, kept, imported)))
    whole = join(tables) if tables else TrialTable(frame=_empty(db, study))
    return replace(whole, left_out=dict(+left_out))


def fingerprint(db: Session, study_id: int, participants: Participants = "real") -> str:
    """Changes when `study_trials` would, and is found without reading a trial."""
    columns = StudySession.id, StudySession.excluded_reason, StudySession.status
    holding = _holding_trials(db.get_one(Study, study_id), participants)
    found = db.execute(sa.select(*columns, TRIAL_COUNT).where(holding).order_by(StudySession.id))
    state = [(key, trials, _reason(excluded, status)) for key, excluded, status, trials in found]
    return hashlib.sha256(repr([state, imported_version(db, study_id)]).encode()).hexdigest()


def count_trials(db: Session, study: Study, participants: Participants) -> int:
    """Those collected, including any that analyses leave out."""
    total = sa.select(sa.func.sum(TRIAL_COUNT)).where(_holding_trials(study, participants))
    return db.scalar(total) or 0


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
        return "excluded participant"
    return "screened out in practice" if status == SessionStatus.SCREENED_OUT else None


def chunked(sessions: Sequence[StudySession]) -> Iterator[list[StudySession]]:
    """Whole sessions, in groups whose rows fit in memory as Python objects."""
    chunk, size = [], 0
    for session in sessions:
        chunk.append(session)
        size += max(session.tally.get("trials", 0), 20)
        if size >= CHUNK_TRIALS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def read_trials(db: Session, sessions: Sequence[StudySession], names: Sequence[str]) -> pa.Table:
    """Columns of the sessions' trials, in the order they were run."""
    columns = [Trial.__table__.c[name] for name in names]
    query = sa.select(*columns).where(Trial.session_id.in_([session.id for session in sessions]))
    with db.connection().execute(query.order_by(Trial.session_id, Trial.run, Trial.seq)) as result:
        rows = result.cursor.fetchall()  # the driver's own tuples, at half the cost of `Row`s
    wanted = pa.schema({column.name: _ARROW[column.type.python_type] for column in columns})
    flag = pa.int8() if db.get_bind().dialect.name == "sqlite" else pa.bool_()
    given = pa.struct({f.name: flag if f.type == pa.bool_() else f.type for f in wanted})
    return pa.table(pa.array(rows, given).flatten(), names=list(names)).cast(wanted)


def analysis_frame(
    db: Session, study: Study, sessions: Sequence[StudySession], rows: pd.DataFrame
) -> pd.DataFrame:
    """The paradigm's columns for stored rows, whose text is categorical."""
    place = pd.Index([session.id for session in sessions]).get_indexer(pd.Index(rows["session_id"]))
    stored = pd.DataFrame(
        {
            "participant": pd.Categorical([session.participant for session in sessions])[place],
            **{name: _filled(rows[name]) for name in ("item", "foil", "expected", "response")},
            "correct": rows["correct"],
            "rt_s": rows["rt_ms"] / 1000,
            "practice": rows["phase"] != "main",
            "spoiled": (rows["spoiled"] != "") | rows["overlap"],
            "simulated": np.array([one.kind == Kind.SIMULATED for one in sessions], bool)[place],
        }
    )
    return _tidied(design_of(db, study).analysis_frame(stored))


def _filled(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.cat.set_categories(column.cat.categories.union([""])).fillna("")


def _tidied(frame: pd.DataFrame) -> pd.DataFrame:
    """With categories as a file of the same trials would give them: those used, as text."""
    frame = frame.reset_index(drop=True)
    for name in frame.select_dtypes("category"):
        used = frame[name].cat.remove_unused_categories()
        frame[name] = pd.Categorical.from_codes(used.cat.codes, used.cat.categories.astype("str"))
    return frame


def _empty(db: Session, study: Study) -> pd.DataFrame:
    if study.stimulus_set_id is None:
        return pd.DataFrame()
    rows = read_trials(db, [], _ANALYSED).to_pandas(strings_to_categorical=True)
    return analysis_frame(db, study, [], rows)


def _clashes(
    study: Study, collected: list[StudySession], imported: pd.DataFrame
) -> tuple[str, ...]:
    if collected and "dissimilarity" in imported:
        raise InputError(
            "This study has both trials and imported dissimilarities, which cannot be pooled. "
            "Delete the import, and give it a study of its own."
        )
    names = imported[get_paradigm(study.paradigm).participant_column].unique()
    return tuple(
        f"{name} has both collected and imported trials, which are taken to be one person's."
        for name in sorted({session.participant for session in collected} & set(names))
    )
