"""Storing many sessions' uploads in one transaction, each trial exactly once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from popout.errors import NotSignedInError
from popout.sessions.assignments import Assignment
from popout.sessions.places import NEEDS_PLACE
from popout.sessions.protocol import MAX_RUNS
from popout.sessions.scoring import Refused, Scored, refuse
from popout.sessions.tokens import UNKNOWN_TOKEN
from popout.sessions.totals import SessionTotals
from popout.storage.base import UtcDateTime, now
from popout.storage.database import begin_writing, dump_json
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.trials import RefusedUpload, Trial
from popout_stimuli.errors import LimitError, PopoutError

SPARE_TRIALS = 500  # beyond every attempt at every slot: room for overlaps
SPARE_REFUSALS = 100
REFUSED_BYTES, REFUSED_BYTES_A_SLOT = 2**16, 2**11  # a real record has about a thousand

# Rows are locked in one order, so that the writers of several processes cannot deadlock.
_LOCK = (
    sa.select(
        StudySession.id,
        StudySession.status,
        NEEDS_PLACE,
        StudySession.runs,
        StudySession.tally,
        StudySession.slots,
        StudySession.source,
    )
    .where(StudySession.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(StudySession.id)
    .with_for_update(key_share=True)
)
# These go straight to the driver, as SQLAlchemy takes longer over a row than SQLite does.
_TRIAL_COLUMNS = Trial.__table__.columns.keys()
_SQLITE_INSERT = (
    f"INSERT INTO trials ({', '.join(_TRIAL_COLUMNS)}) VALUES (:{', :'.join(_TRIAL_COLUMNS)})"
)
_SQLITE_UPDATE = """
    UPDATE sessions
    SET runs = :runs, tally = :tally, slots = :slots, last_seen_at = :last_seen_at, source = :source
    WHERE id = :session
"""
# psycopg spends tens of microseconds on each row of parameters, and next to nothing on one text.
_POSTGRES_WRITE = sa.text("""
    WITH saved AS (INSERT INTO trials SELECT * FROM json_populate_recordset(NULL::trials, :trials))
    UPDATE sessions
    SET runs = new.runs, tally = new.tally, slots = new.slots, last_seen_at = new.last_seen_at,
        source = new.source
    FROM json_to_recordset(:changes)
        AS new(session integer, runs integer, tally json, slots bytea, last_seen_at timestamptz,
            source integer)
    WHERE id = new.session AND id = ANY(:ids)
""")


class Upload(NamedTuple):
    assignment: Assignment
    trials: Sequence[Scored | Refused]


Outcome = dict[str, Any] | PopoutError  # a `Receipt`, or why there is none


@dataclass
class _LockedSession:
    """One locked session, and what this transaction adds to it."""

    status: SessionStatus
    needs_place: bool
    runs: int
    tally: SessionTotals
    slots: bytearray
    source: int | None
    trials: dict[tuple[int, int], dict[str, Any]] = field(default_factory=dict)
    refused: dict[str, dict[str, Any]] = field(default_factory=dict)


def store_uploads(db: sa.Connection, uploads: Sequence[Upload]) -> list[Outcome]:
    """The outcomes hold once the caller commits.

    The sessions' locks put this in a definite order with withdrawal, closing and other writers.
    """
    begin_writing(db)
    found = db.execute(_LOCK, {"ids": list({upload.assignment.session_id for upload in uploads})})
    sessions = {
        key: _LockedSession(
            status, needs_place, runs, SessionTotals(**tally), bytearray(slots), source
        )
        for key, status, needs_place, runs, tally, slots, source in found
    }
    outcomes = [
        _enter(db, sessions.get(upload.assignment.session_id), upload) for upload in uploads
    ]
    if changed := {key: own for key, own in sessions.items() if own.trials or own.refused}:
        _write(db, changed)
    return outcomes


def _write(db: sa.Connection, sessions: dict[int, _LockedSession]) -> None:
    received = _stored_time(db.dialect)(now())
    trials = [
        row | {"received_at": received} for own in sessions.values() for row in own.trials.values()
    ]
    changes = [
        {
            "session": key,
            "runs": own.runs,
            "tally": vars(own.tally),
            "slots": own.slots,
            "last_seen_at": received,
            "source": None if own.tally.trials else own.source,
        }
        for key, own in sessions.items()
    ]
    if refused := [row for own in sessions.values() for row in own.refused.values()]:
        db.execute(sa.insert(RefusedUpload), refused)
    if db.dialect.name == "postgresql":
        texts = {"trials": _json(trials), "changes": _json(changes)}
        db.execute(_POSTGRES_WRITE, {**texts, "ids": list(sessions)})
        return
    if trials:
        db.exec_driver_sql(_SQLITE_INSERT, trials)
    db.exec_driver_sql(
        _SQLITE_UPDATE, [one | {"tally": dump_json(one["tally"])} for one in changes]
    )


def _stored_time(dialect: sa.Dialect) -> Callable[[datetime], Any]:
    """From an instant to what the driver takes for it."""
    return UtcDateTime().dialect_impl(dialect).bind_processor(dialect) or (lambda time: time)


def _json(rows: list[dict[str, Any]]) -> str:
    return orjson.dumps(rows, default=lambda data: f"\\x{data.hex()}").decode()


def _enter(db: sa.Connection, session: _LockedSession | None, upload: Upload) -> Outcome:
    if session is None:
        return NotSignedInError(UNKNOWN_TOKEN)
    assignment, refused = upload.assignment, []
    limit = 2 * len(assignment.plan) * assignment.design.max_attempts + SPARE_TRIALS
    if session.tally.trials > limit:
        return LimitError(f"This session is past its limit of {limit:,} trials.")
    trials = () if session.status == SessionStatus.WITHDRAWN else upload.trials
    for index, trial in enumerate(trials):
        if isinstance(trial, Scored) and not 1 <= trial.row["run"] <= MAX_RUNS:
            trial = refuse(assignment.session_id, trial.row, f"there was no run {trial.row['run']}")
        if isinstance(trial, Scored):
            _enter_trial(db, session, trial)
        else:
            _enter_refusal(db, session, trial.row)
            refused.append({"index": index, "reason": trial.row["reason"]})
    status = "full" if session.needs_place else session.status
    return {"refused": refused, "newest_run": session.runs, "status": status}


def _enter_trial(db: sa.Connection, session: _LockedSession, trial: Scored) -> None:
    row = trial.row
    run, seq = key = row["run"], row["seq"]
    # A trial numbered past all that its run has sent is new, so the table is rarely asked.
    may_be_stored = seq < session.tally.made.get(str(run), 0)
    if key in session.trials or (may_be_stored and _holds(db, Trial, row, "run", "seq")):
        return
    session.tally.add(trial, session.slots)
    session.trials[key] = row
    session.runs = max(session.runs, run)  # a restore forgets the runs begun since its backup


def _enter_refusal(db: sa.Connection, session: _LockedSession, row: dict[str, Any]) -> None:
    """There is room for every trial of a faulty page. Past that, less is kept, and then nothing."""
    totals, slots = session.tally, len(session.slots)
    if totals.refused >= slots + SPARE_REFUSALS or row["digest"] in session.refused:
        return
    if _holds(db, RefusedUpload, row, "digest"):
        return
    if totals.refused_bytes + len(row["content"]) > REFUSED_BYTES + REFUSED_BYTES_A_SLOT * slots:
        row = row | {"content": ""}
    session.refused[row["digest"]] = row
    totals.refused += 1
    totals.refused_bytes += len(row["content"])
    if row["run"] in range(1, session.runs + 1) and row["seq"] is not None:
        totals.expect(row["run"], row["seq"] + 1)


def _holds(
    db: sa.Connection, table: type[Trial | RefusedUpload], row: dict[str, Any], *key: str
) -> bool:
    query = sa.select(table.session_id).filter_by(**{k: row[k] for k in ("session_id", *key)})
    return db.scalar(query) is not None
