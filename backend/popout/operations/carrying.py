"""Carrying over what participants did after a backup, from the old database.

The rule: in a study that the backup holds, each session becomes what it is there, with its rows in
every table that refers to sessions. What cannot be carried over is counted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.service import COMMAND_LINE_EMAIL
from popout.errors import ConflictError
from popout.operations.installation import in_turn
from popout.operations.old_database import OldDatabase, counterpart
from popout.storage.base import now
from popout.storage.tables import METADATA
from popout.storage.tables.accounts import Account, AuditEntry
from popout.storage.tables.imports import Import, ImportState
from popout.storage.tables.recruiting import LinkKey
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.studies.designs import design_digest

Work = Counter[str]
"""Real participants' "sessions", "completions" and "trials", and any "imported trials"."""

_NOT_HELD = "the backup does not hold it"
_REDESIGNED = "its design has changed since the backup"
_UNREADABLE = "they cannot be read"
_CONFLICTING = "they conflict with the backup's"
_IMPORTED = "import their files again"

_OF_SESSIONS = [
    key.parent
    for table in METADATA.sorted_tables
    for key in table.foreign_keys
    if key.column is METADATA.tables["sessions"].c.id
]


@dataclass(frozen=True)
class LeftBehind:
    study_id: int
    name: str
    reason: str
    work: Work

    @property
    def needs_pause(self) -> bool:
        return self.reason == _REDESIGNED or self.work["sessions"] > 0


def carry_log(db: Session, old: OldDatabase) -> None:
    """With the accounts that it names, which keep their ids but get no rights."""
    for account in in_turn(old.db, Account):
        taken = (Account.id == account.id) | (Account.email == account.email)
        if not db.scalar(sa.select(Account.id).where(taken)):
            acts = account.email == COMMAND_LINE_EMAIL
            _insert(db, account, is_active=acts, is_admin=acts)
    for entry in in_turn(old.db, AuditEntry):
        if not db.get(AuditEntry, entry.id):
            _insert(db, entry, account_id=_id_here(db, entry.account))


def carry_sessions(db: Session, old: OldDatabase) -> tuple[Work, list[LeftBehind]]:
    """What was carried over, and what was not. Withdrawals must have been repeated already."""
    carried, left_behind = Work(), []
    for there in in_turn(old.db, Study):
        left, study = defaultdict[str, Work](Work), counterpart(db, there)
        obstacle: str | None = _NOT_HELD
        if study:
            obstacle = None if design_digest(study) == design_digest(there) else _REDESIGNED
            _carry_links(db, old, study)
        for session in in_turn(old.db, StudySession, StudySession.study_id == there.id):
            before = _work(counterpart(db, session))
            reason = _carry(db, old, session, obstacle)
            here = counterpart(db, session)
            carried += _work(here) - before
            if reason:
                left[reason] += _work_left(db, old, here, session)
        if study:
            _end_spent_links(db, old, study)
        for batch in in_turn(old.db, Import, Import.study_id == there.id):
            if batch.state is ImportState.STORED and not _is_stored(counterpart(db, batch)):
                left[_IMPORTED if study else _NOT_HELD]["imported trials"] += batch.trials
        if obstacle:  # which is worth saying even if nobody has taken part
            left.setdefault(obstacle, Work())
        left_behind += [
            LeftBehind(there.id, there.name, why, work)
            for why, work in left.items()
            if work or why == obstacle
        ]
    _forget_reasons_of_the_absent(db)
    return carried, left_behind


def may_lack_sessions(db: Session, old: OldDatabase, study: Study) -> bool:
    """Whether the old database may have given out a name that the study does not have."""
    sessions = in_turn(old.db, StudySession, StudySession.study_id == study.id)
    unknown = bool(old.unreadable) or not old.same_as(study)
    return unknown or not all(counterpart(db, session) for session in sessions)


def _carry(db: Session, old: OldDatabase, there: StudySession, obstacle: str | None) -> str | None:
    """Carry a session over, and say why if any of it stays behind."""
    here = counterpart(db, there)
    if here is None and obstacle:
        return obstacle
    if here is None and not old.could_read("session_records", there.id):
        return _UNREADABLE
    if here and here.status is SessionStatus.WITHDRAWN and there.status is not here.status:
        return None
    values, reason = _values(there), None
    if not old.could_read("trials", there.id):
        # Its totals must stay those of the trials that it has. One under way runs the rest again.
        values["tally"] = here.tally if here else {}
        values["slots"] = here.slots if here else bytes(len(there.slots))
        reason = _UNREADABLE
    if here and _knows_more(db, old, here, there):
        return _CONFLICTING
    if here and here.excluded_reason and old.parted_at:
        values |= {"excluded_reason": here.excluded_reason, "has_place": False}
    try:
        with db.begin_nested():
            if here is None:
                db.execute(sa.insert(StudySession).values(values))
            elif values != _values(here):
                db.execute(sa.update(StudySession).filter_by(id=here.id).values(values))
            for column in _OF_SESSIONS:
                _carry_rows(db, old, column, there.id)
    except sa.exc.IntegrityError, ConflictError:
        return _CONFLICTING
    return reason


def _knows_more(db: Session, old: OldDatabase, here: StudySession, there: StudySession) -> bool:
    """Whether the backup has an outcome or a trial that the old database never had."""
    if here.outcome not in (None, SessionStatus.WITHDRAWN, there.outcome):
        return True
    if here.tally == there.tally or not old.could_read("trials", there.id):
        return False
    return not _trials(db, here) <= _trials(old.db, there)


def _trials(db: Session, session: StudySession) -> set[Any]:
    own = sa.select(Trial.run, Trial.seq, Trial.received_at).filter_by(session_id=session.id)
    return set(db.execute(own))


def _carry_rows(db: Session, old: OldDatabase, column: sa.Column[Any], session_id: int) -> None:
    """Add a session's missing rows to one table, and bring the others up to date."""
    table = column.table
    own = table.select().where(column == session_id)
    rows = list(map(dict, old.db.execute(own).mappings()))
    if "link_id" in table.c:  # a token ends with its link
        rows = [row for row in rows if not row["link_id"] or _has_link(db, old, row["link_id"])]
    if table.name == "link_keys":  # which are here already, and only need tying to their session
        rows = [{"id": row["id"], column.name: session_id} for row in rows]
        rows = [row for row in rows if _has_link(db, old, row["id"])]
        own = table.select().where(table.c.id.in_([row["id"] for row in rows]))
    if not rows:
        return
    keys = table.primary_key.columns.keys()
    present = {tuple(row[key] for key in keys): row for row in db.execute(own).mappings()}
    missing = []
    for row in rows:
        here = present.get(tuple(row[key] for key in keys))
        if here is None:
            missing.append(row)
        elif here[column.name] not in (None, session_id):
            raise ConflictError("The link belongs to another session.")
        elif not row.items() <= dict(here).items():
            db.execute(table.update().filter_by(**{key: row[key] for key in keys}).values(row))
    if missing:
        db.execute(table.insert(), missing)


def _has_link(db: Session, old: OldDatabase, link_id: int) -> bool:
    link = old.db.get(LinkKey, link_id)
    return link is not None and counterpart(db, link) is not None


def _links(old: OldDatabase, study: Study) -> Iterator[LinkKey]:
    return in_turn(old.db, LinkKey, LinkKey.study_id == study.id)


def _carry_links(db: Session, old: OldDatabase, study: Study) -> None:
    """Those made since may be in participants' hands. One with no maker would never end."""
    for link in _links(old, study):
        taken = (LinkKey.id == link.id) | (LinkKey.digest == link.digest)
        maker_id = _id_here(db, link.maker)
        if bool(maker_id) == bool(link.maker) and not db.scalar(sa.select(LinkKey.id).where(taken)):
            _insert(db, link, session_id=None)


def _end_spent_links(db: Session, old: OldDatabase, study: Study) -> None:
    """A link whose session stays behind must not start another."""
    for link in _links(old, study):
        if link.session_id:
            untied = sa.update(LinkKey).filter_by(
                digest=link.digest, session_id=None, revoked_at=None
            )
            db.execute(untied.values(revoked_at=now()))


def _forget_reasons_of_the_absent(db: Session) -> None:
    """An exclusion's reason may name the person, and only their session's withdrawal erases it."""
    for entry in in_turn(db, AuditEntry, AuditEntry.action.startswith("session.")):
        if "reason" in entry.details:
            who = {"participant": entry.details["participant"]}
            own = sa.select(StudySession.id).filter_by(study_id=entry.study_id, **who)
            if not db.scalar(own.where(StudySession.status != SessionStatus.WITHDRAWN)):
                entry.details = who


def _work(session: StudySession | None) -> Work:
    if session is None or session.kind is not Kind.REAL:
        return Work()
    completed = int(session.outcome is SessionStatus.COMPLETE)
    return Work(sessions=1, completions=completed, trials=session.tally.get("trials", 0))


def _work_left(
    db: Session, old: OldDatabase, here: StudySession | None, there: StudySession
) -> Work:
    left = _work(there) - _work(here)
    if here and here.kind is Kind.REAL and old.could_read("trials", there.id):
        left["trials"] = len(_trials(old.db, there) - _trials(db, here))
    return left


def _is_stored(batch: Import | None) -> bool:
    return batch is not None and batch.state is ImportState.STORED


def _id_here(db: Session, account: Account | None) -> int | None:
    return account.id if account and counterpart(db, account) else None


def _values(row: Any) -> dict[str, Any]:
    return {column.name: getattr(row, column.name) for column in row.__table__.columns}


def _insert(db: Session, row: Any, **instead: Any) -> None:
    db.execute(row.__table__.insert(), _values(row) | instead)
