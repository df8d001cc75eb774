"""Repeating, in a restored database, the later decisions that took something away.

The rule: nothing has more than the old database gives it. A row that is gone from there is deleted,
and a right that is lower there is lowered. A study recruits as it does there.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.analyses import erasing
from popout.erasure import withdraw
from popout.jobs import service as jobs
from popout.operations.decision_log import ENDED, DecisionLog
from popout.operations.installation import in_turn
from popout.operations.old_database import OldDatabase
from popout.stimulus_sets import image_store
from popout.storage.base import now
from popout.storage.tables import METADATA
from popout.storage.tables.accounts import Account, AuditEntry, Credential, Invitation
from popout.storage.tables.imports import Import, ImportExclusion, ImportState
from popout.storage.tables.jobs import UNFINISHED, Job, JobStatus
from popout.storage.tables.recruiting import FormerConsent, LinkKey
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.stimulus_sets import StoredItem, StoredModelTable, StoredSet
from popout.storage.tables.studies import Member, MemberInvitation, Status, Study
from popout.studies.designs import design_digest
from popout.trials import roster


def repeat(db: Session, old: OldDatabase, bring_back: Collection[int] = ()) -> Counter[str]:
    """How many decisions of each kind were repeated. The studies to bring back are not deleted."""
    later = _LaterDecisions(db, old, bring_back)
    for step in (
        later.of_accounts,
        later.of_studies,
        later.of_members,
        later.of_links,
        later.of_sessions,
        later.of_log,
        later.of_imports,
        later.of_imported_people,
        later.of_jobs,
        later.of_sets,
    ):
        step()
        db.flush()
    return later.log.counts


class _LaterDecisions:
    """Where the old database cannot be read, access is ended, but nothing is deleted."""

    def __init__(self, db: Session, old: OldDatabase, bring_back: Collection[int]) -> None:
        self._db, self._old, self._bring_back, self.log = db, old, bring_back, DecisionLog(db)

    def of_accounts(self) -> None:
        for account, there in self._kept(Account):
            if account.is_active and not there.is_active:
                account.is_active = False
                self.log("accounts deactivated", email=account.email)
            if account.is_admin and not there.is_admin:
                account.is_admin = False
                self.log("administrators demoted", email=account.email)
            if account.password_hash != there.password_hash:
                account.password_hash = there.password_hash
                self.log("passwords changed", email=account.email)
        for credential in self._gone(Credential, or_unreadable=True):
            self.log(ENDED[credential.kind], email=credential.account.email)
            self._delete(credential)
        for invitation in self._gone(Invitation, or_unreadable=True):
            self.log("invitations ended", email=invitation.email)
            self._delete(invitation)

    def of_studies(self) -> None:
        for study in self._gone(Study):
            if study.id in self._bring_back:
                study.status = Status.ARCHIVED  # as it was when it was deleted
            else:
                erasing.erase_results_of_study(self._db, study.id)
                self.log("studies deleted", study.id, name=study.name)
                self._delete(study)
        for study, there in self._kept(Study):
            same_design = design_digest(study) == design_digest(there)
            may_open = same_design or there.status is not Status.OPEN
            if study.status != there.status and may_open and self._is_later(study, "status"):
                study.status = there.status
                done = "opened" if there.status is Status.OPEN else there.status
                self.log(f"studies {done}", study.id)
            if study.recruiting != there.recruiting and self._is_later(study, "recruiting"):
                changed = [k for k, v in there.recruiting.items() if study.recruiting.get(k) != v]
                study.recruiting = there.recruiting
                self.log("changes to recruiting", study.id, changed=changed)
            for form in self._old.db.scalars(sa.select(FormerConsent).filter_by(study_id=study.id)):
                self._db.merge(
                    FormerConsent(study_id=study.id, version=form.version, text=form.text)
                )

    def of_members(self) -> None:
        """By email, since someone who was only invited may since have become a member."""
        for study in in_turn(self._db, Study):
            if not (self._old.same_as(study) or self._old.is_gone(study)):
                continue
            roles = {email: one.role for one, email in _members(self._old.db, study.id)}
            for member, email in _members(self._db, study.id):
                if email not in roles:
                    self._db.delete(member)
                    self.log("members removed", study.id, email=email)
                elif not roles[email].includes(member.role):
                    member.role = roles[email]
                    self.log("members demoted", study.id, email=email, role=member.role)

    def of_links(self) -> None:
        """Revision 0001 deleted a link to revoke it."""
        for link in in_turn(self._db, LinkKey, LinkKey.revoked_at.is_(None)):
            there = self._old.same_as(link)
            if there.revoked_at if there else self._old.is_gone(link, or_unreadable=True):
                link.revoked_at = there.revoked_at if there else now()
                self.log("links revoked", link.study_id, link_id=link.id)

    def of_sessions(self) -> None:
        """Withdrawals are in the audit log too, which outlives a study that is brought back."""
        for session in in_turn(self._db, StudySession):
            there, who = self._old.same_as(session), {"participant": session.participant}
            if session.status is SessionStatus.WITHDRAWN:
                continue
            if there.status is SessionStatus.WITHDRAWN if there else self._withdrew(session):
                withdraw(self._db, session.id)
                self.log("withdrawals", session.study_id, **who)
            elif there and there.excluded_reason and not session.excluded_reason:
                session.excluded_reason, session.has_place = there.excluded_reason, False
                self.log("exclusions", session.study_id, **who)

    def of_log(self) -> None:
        """Deleting a study clears the reasons for its exclusions, which may name people."""
        for entry, there in self._kept(AuditEntry, AuditEntry.action.startswith("session.")):
            if "reason" in entry.details and "reason" not in there.details:
                entry.details = there.details
                self.log("reasons for exclusions erased", entry.study_id, **entry.details)

    def of_imports(self) -> None:
        for batch in in_turn(self._db, Import):
            there = self._old.same_as(batch)
            discarded = there and there.state is ImportState.DISCARDED
            if discarded or self._deleted_alone(batch, "import.delete", "import_id"):
                if batch.state is ImportState.STORED:
                    erasing.erase_results_of_import(self._db, batch)
                    self.log("imports deleted", batch.study_id, import_id=batch.id)
                self._delete(batch)

    def of_imported_people(self) -> None:
        """Even if the backup lacks their import, for when its files are sent again."""
        for study, _ in self._kept(Study):
            here, there = (roster.exclusions(db, study.id) for db in (self._db, self._old.db))
            for who, exclusion in here.items():
                if self._old.is_gone(exclusion):
                    self._delete(exclusion)
                    if who not in there:
                        self.log("exclusions ended", study.id)
            for who, exclusion in there.items():
                if who not in here or self._old.is_gone(here[who]):
                    kept = {"reason": exclusion.reason, "created_at": exclusion.created_at}
                    key = None if self._db.get(ImportExclusion, exclusion.id) else exclusion.id
                    self._db.add(
                        ImportExclusion(id=key, study_id=study.id, **who._asdict(), **kept)
                    )
                    self.log("exclusions", study.id)

    def of_jobs(self) -> None:
        for job in in_turn(self._db, Job):
            there = self._old.same_as(job)
            if self._deleted_alone(job, "analysis.delete", "analysis_id"):
                self.log("results deleted", job.study_id, analysis_id=job.id)
                self._delete(job)
            elif job.status in UNFINISHED and there and there.status is JobStatus.CANCELLED:
                jobs.cancel(self._db, job)
                self.log("jobs cancelled", job.study_id, job_id=job.id)

    def of_sets(self) -> None:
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
            self.log("stimulus sets deleted", name=stored.name)
            self._delete(stored)
            image_store.erase_unused(self._db, digests)
        for table in self._gone(StoredModelTable):
            if self._old.db.get(StoredSet, table.stimulus_set_id):
                self.log("model tables deleted", model=table.model)
                self._delete(table)

    def _kept(self, model: Any, *where: sa.ColumnElement[bool]) -> Iterator[tuple[Any, Any]]:
        """Each restored row that the old database still has, beside what it has."""
        pairs = ((row, self._old.same_as(row)) for row in in_turn(self._db, model, *where))
        return ((row, there) for row, there in pairs if there)

    def _gone(self, model: Any, *, or_unreadable: bool = False) -> Iterator[Any]:
        rows = in_turn(self._db, model)
        return (row for row in rows if self._old.is_gone(row, or_unreadable=or_unreadable))

    def _deleted_alone(self, row: Any, action: str, id_name: str) -> bool:
        """Whether it is gone, unless it only went with a study that is brought back."""
        return self._old.is_gone(row) and (
            row.study_id not in self._bring_back
            or any(entry.details[id_name] == row.id for entry in self._logged(row.study_id, action))
        )

    def _withdrew(self, session: StudySession) -> bool:
        unknown = session.study_id in self._bring_back or "sessions" in self._old.unreadable
        entries = self._logged(session.study_id, "session.withdraw") if unknown else ()
        return any(entry.details["participant"] == session.participant for entry in entries)

    def _is_later(self, study: Study, column: str) -> bool:
        """An old database that lacks some of the backup's past may have the earlier setting."""
        if self._old.parted_at is None:
            return True
        latest = sa.select(sa.func.max(AuditEntry.created_at))
        latest = latest.filter_by(study_id=study.id, action=f"study.{column}")
        here, there = self._db.scalar(latest), self._old.db.scalar(latest)
        return there is not None and (here is None or there >= here)

    def _logged(self, study_id: int, action: str) -> Iterator[AuditEntry]:
        which = AuditEntry.study_id == study_id, AuditEntry.action == action
        return in_turn(self._old.db, AuditEntry, *which)

    def _delete(self, row: Any) -> None:
        self._db.flush()
        self._db.expunge(row)
        _delete_with_dependants(self._db, row.__table__, row.__table__.c.id == row.id)


def _members(db: Session, study_id: int) -> list[tuple[Member | MemberInvitation, str]]:
    joined = db.scalars(sa.select(Member).filter_by(study_id=study_id)).all()
    invited = db.scalars(sa.select(MemberInvitation).filter_by(study_id=study_id)).all()
    return [*((one, one.account.email) for one in joined), *((one, one.email) for one in invited)]


def _delete_with_dependants(db: Session, table: sa.Table, which: sa.ColumnElement[bool]) -> None:
    """SQLite's foreign keys are off during a restore, and so do not cascade."""
    for other in METADATA.sorted_tables:
        for key in other.foreign_keys:
            if key.column.table is table and key.ondelete == "CASCADE":
                referring = key.parent.in_(sa.select(key.column).where(which))
                _delete_with_dependants(db, other, referring)
    db.execute(table.delete().where(which))
