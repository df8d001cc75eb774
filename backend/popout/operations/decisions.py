"""Repeating, in a restored database, the later decisions that took something away.

The rule: nothing has more than the old database gives it. A row that is gone from there is deleted,
and a right or state that is lower there is lowered. What was added or granted later stays lost.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.analyses import erasing
from popout.erasure import withdraw
from popout.jobs import service as jobs
from popout.operations.old_database import OldDatabase, Row
from popout.stimulus_sets import image_store
from popout.storage.base import now
from popout.storage.tables import METADATA
from popout.storage.tables.accounts import Account, AuditEntry, Credential, Invitation
from popout.storage.tables.imports import Import, ImportState
from popout.storage.tables.jobs import UNFINISHED, Job, JobStatus
from popout.storage.tables.recruiting import LinkKey
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.stimulus_sets import StoredItem, StoredSet
from popout.storage.tables.studies import Member, MemberInvitation, Role, Status, Study

_CREDENTIALS = {
    "sign_in": "sign-ins ended",
    "api_token": "API tokens revoked",
    "password_reset": "reset links ended",
}


def is_same_installation(db: Session, old: OldDatabase) -> bool:
    """An installation shares its first account with its backups alone."""
    first = db.scalar(sa.select(Account).order_by(Account.id).limit(1))
    return first is None or old.same_as("accounts", first.id, first.created_at) is not None


def end_all_access(db: Session) -> Counter[str]:
    """Without the old database, any secret that an account holds may have been revoked since."""
    kinds = db.scalars(sa.delete(Credential).returning(Credential.kind))
    ended = Counter(_CREDENTIALS[kind] for kind in kinds)
    ended["invitations ended"] = len(
        db.scalars(sa.delete(Invitation).returning(Invitation.id)).all()
    )
    revoking = sa.update(LinkKey).filter_by(revoked_at=None).values(revoked_at=now())
    ended["links revoked"] = len(db.scalars(revoking.returning(LinkKey.id)).all())
    return +ended


def repeat(db: Session, old: OldDatabase, bring_back: Collection[int] = ()) -> Counter[str]:
    """How many decisions of each kind were repeated. The studies to bring back are not deleted."""
    later = _LaterDecisions(db, old, bring_back)
    repeated = Counter[str]()
    for step in (
        later.of_accounts,
        later.of_studies,
        later.of_members,
        later.of_links,
        later.of_sessions,
        later.of_log,
        later.of_imports,
        later.of_jobs,
        later.of_sets,
    ):
        repeated.update(step())
        db.flush()
    return repeated


class _LaterDecisions:
    """Each method repeats some, and yields a name for each."""

    def __init__(self, db: Session, old: OldDatabase, bring_back: Collection[int]) -> None:
        self._db, self._old, self._bring_back = db, old, bring_back
        self._parted_at = self._when_histories_parted()

    def of_accounts(self) -> Iterator[str]:
        for account, there in self._kept(Account):
            if account.is_active and not there["is_active"]:
                account.is_active = False
                yield "accounts deactivated"
            if account.is_admin and not there["is_admin"]:
                account.is_admin = False
                yield "administrators demoted"
            if account.password_hash != there["password_hash"]:
                account.password_hash = there["password_hash"]
                yield "passwords changed"
        for credential in self._gone(Credential):
            self._delete(credential)
            yield _CREDENTIALS[credential.kind]
        for invitation in self._gone(Invitation):
            self._delete(invitation)
            yield "invitations ended"

    def of_studies(self) -> Iterator[str]:
        for study in self._gone(Study):
            if study.id in self._bring_back:
                study.status = Status.ARCHIVED  # as it was when it was deleted
            else:
                erasing.erase_results_of_study(self._db, study.id)
                self._delete(study)
                yield "studies deleted"
        order = list(Status)
        for study, there in self._kept(Study):
            status = Status(there["status"])
            if status is not Status.OPEN and order.index(status) > order.index(study.status):
                study.status = status
                yield f"studies {status}"
            cap = there["recruiting"].get("max_participants")
            if cap and cap < (study.recruiting.get("max_participants") or cap + 1):
                study.recruiting = study.recruiting | {"max_participants": cap}
                yield "caps on participants lowered"

    def of_members(self) -> Iterator[str]:
        """By email, since someone who was only invited may since have become a member."""
        rows = self._old.rows
        roles = {
            (
                row["study_id"],
                row.get("email") or rows["accounts"][row["account_id"]]["email"],
            ): Role(row["role"])
            for row in (*rows["members"].values(), *rows["member_invitations"].values())
        }
        studies = {study.id for study, _ in self._kept(Study)} | {s.id for s in self._gone(Study)}
        given: list[tuple[Member | MemberInvitation, str]] = [
            *((member, member.account.email) for member in self._all(Member)),
            *((invited, invited.email) for invited in self._all(MemberInvitation)),
        ]
        for member, email in given:
            role = roles.get((member.study_id, email))
            if member.study_id in studies and role is None:
                self._db.delete(member)
                yield "members removed"
            elif member.study_id in studies and role and not role.includes(member.role):
                member.role = role
                yield "members demoted"

    def of_links(self) -> Iterator[str]:
        """Revision 0001 deleted a link to revoke it."""
        revoked = [link for link, there in self._kept(LinkKey) if there.get("revoked_at")]
        for link in (*revoked, *self._gone(LinkKey)):
            if link.revoked_at is None:
                link.revoked_at = now()
                yield "links revoked"

    def of_sessions(self) -> Iterator[str]:
        """Withdrawals are in the audit log, which outlives a study that is brought back."""
        withdrew = {
            (entry["study_id"], entry["details"]["participant"])
            for entry in self._old.rows["audit_entries"].values()
            if entry["action"] == "session.withdraw"
        }
        for session in self._all(StudySession):
            there = self._old.same_as("sessions", session.id, session.started_at)
            if session.status is SessionStatus.WITHDRAWN:
                continue
            if (session.study_id, session.participant) in withdrew and (
                there or session.study_id in self._bring_back
            ):
                withdraw(self._db, session.id)
                yield "withdrawals"
            elif there and there["excluded_reason"] and not session.excluded_reason:
                session.excluded_reason, session.has_place = there["excluded_reason"], False
                yield "exclusions"

    def of_log(self) -> Iterator[str]:
        """Deleting a study clears the reasons for its exclusions, which may name people."""
        for entry, there in self._kept(AuditEntry):
            if "reason" in entry.details and "reason" not in there["details"]:
                entry.details = there["details"]
                yield "reasons for exclusions erased"

    def of_imports(self) -> Iterator[str]:
        discarded = [
            batch for batch, there in self._kept(Import) if there["state"] == ImportState.DISCARDED
        ]
        for batch in (*discarded, *self._deleted_alone(Import, "import.delete", "import_id")):
            if batch.state is ImportState.STORED:
                erasing.erase_results_of_import(self._db, batch)
                yield "imports deleted"
            self._delete(batch)

    def of_jobs(self) -> Iterator[str]:
        for job in self._deleted_alone(Job, "analysis.delete", "analysis_id"):
            self._delete(job)
            yield "results deleted"
        for job, there in self._kept(Job):
            if job.status in UNFINISHED and there["status"] == JobStatus.CANCELLED:
                jobs.cancel(self._db, job)
                yield "jobs cancelled"

    def of_sets(self) -> Iterator[str]:
        for stored in self._gone(StoredSet):
            users = self._db.scalars(sa.select(Study).filter_by(stimulus_set_id=stored.id)).all()
            if any(study.id in self._bring_back for study in users):
                continue
            for study in users:  # which were given other stimuli before anyone took part
                study.stimulus_set_id = None
                if study.status in (Status.OPEN, Status.PAUSED):
                    study.status = Status.CLOSED
            items = sa.select(StoredItem.digest).filter_by(stimulus_set_id=stored.id)
            digests = self._db.scalars(items).all()
            self._delete(stored)
            image_store.erase_unused(self._db, digests)
            yield "stimulus sets deleted"

    def _all(self, model: Any) -> list[Any]:
        return list(self._db.scalars(sa.select(model)))

    def _kept(self, model: Any) -> list[tuple[Any, Row]]:
        """Each restored row that the old database still has, beside what it has."""
        table = model.__tablename__
        pairs = (
            (row, self._old.same_as(table, row.id, row.created_at)) for row in self._all(model)
        )
        return [(row, there) for row, there in pairs if there]

    def _gone(self, model: Any) -> list[Any]:
        """The restored rows that the old database once had, and no longer has."""
        table = model.__tablename__
        return [
            row
            for row in self._all(model)
            if row.id not in self._old.rows[table]
            and row.id <= self._old.last_ids[table]
            and (self._parted_at is None or row.created_at <= self._parted_at)
        ]

    def _deleted_alone(self, model: Any, action: str, id_name: str) -> list[Any]:
        """Those that are gone, unless they only went with a study that is brought back."""
        entries = self._old.rows["audit_entries"].values()
        logged = {entry["details"][id_name] for entry in entries if entry["action"] == action}
        gone = self._gone(model)
        return [row for row in gone if row.study_id not in self._bring_back or row.id in logged]

    def _when_histories_parted(self) -> datetime | None:
        """None, unless the old database was itself restored from an earlier backup than this."""
        entries = self._db.execute(sa.select(AuditEntry.id, AuditEntry.created_at)).all()
        shared = [at for number, at in entries if self._old.same_as("audit_entries", number, at)]
        if len(shared) == len(entries):
            return None
        return max(shared or [min(at for _, at in entries)])

    def _delete(self, row: Any) -> None:
        self._db.flush()
        self._db.expunge(row)
        _delete_with_dependants(self._db, row.__table__, row.__table__.c.id == row.id)


def _delete_with_dependants(db: Session, table: sa.Table, which: sa.ColumnElement[bool]) -> None:
    """SQLite's foreign keys are off during a restore, and so do not cascade."""
    for other in METADATA.sorted_tables:
        for key in other.foreign_keys:
            if key.column.table is table and key.ondelete == "CASCADE":
                referring = key.parent.in_(sa.select(key.column).where(which))
                _delete_with_dependants(db, other, referring)
    db.execute(table.delete().where(which))
