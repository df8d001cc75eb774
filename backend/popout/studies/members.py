"""Who may work on a study."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.service import account_by_email
from popout.errors import ConflictError, NotFoundError
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Member, Role, Study
from popout.studies.schemas import MemberIn, MemberOut
from popout.web.paging import Page, PageRequest


def list_members(db: Session, study: Study, paging: PageRequest) -> Page[MemberOut]:
    query = sa.select(Member).where(Member.study_id == study.id)
    return paging.fetch(db, query, Member.account_id, MemberOut.model_validate)


def set_member(db: Session, by: Account, study: Study, wanted: MemberIn) -> Member:
    account = account_by_email(db, wanted.email)
    lock(db, study)
    member = db.merge(Member(study_id=study.id, account_id=account.id, role=wanted.role))
    _require_an_owner(db, study)
    audit.record(db, by, "member.set", study.id, email=account.email, role=wanted.role)
    return member


def remove_member(db: Session, by: Account, study: Study, account_id: int) -> None:
    lock(db, study)
    member = db.get(Member, (study.id, account_id))
    if member is None:
        raise NotFoundError(f"Account {account_id} is not a member of this study.")
    audit.record(db, by, "member.remove", study.id, email=member.account.email)
    db.delete(member)
    _require_an_owner(db, study)


def _require_an_owner(db: Session, study: Study) -> None:
    if not db.scalar(
        sa.select(sa.exists().where(Member.study_id == study.id, Member.role == Role.OWNER))
    ):
        raise ConflictError("A study needs an owner. Make someone else one first.")
