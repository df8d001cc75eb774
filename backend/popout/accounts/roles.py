"""Which studies an account belongs to, and as what."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Member, MemberInvitation, Role, Study


def visible_to(account: Account, at_least: Role = Role.ANALYST) -> sa.ColumnElement[bool]:
    """A filter on studies: those of which the account is a member, or is invited to be."""
    if account.is_admin:
        return sa.true()
    roles = [role for role in Role if role.includes(at_least)]
    joined = sa.select(Member.study_id).where(
        Member.account_id == account.id, Member.role.in_(roles)
    )
    invited = sa.select(MemberInvitation.study_id).where(
        MemberInvitation.email == account.email, MemberInvitation.role.in_(roles)
    )
    return Study.id.in_(joined.union(invited))


def role_in(db: Session, study_id: int, account: Account) -> Role | None:
    """Administrators own every study."""
    if account.is_admin:
        return Role.OWNER
    given = db.get(Member, (study_id, account.id)) or invitation_to(db, study_id, account.email)
    return given.role if given else None


def invitation_to(db: Session, study_id: int, email: str) -> MemberInvitation | None:
    return db.scalar(sa.select(MemberInvitation).filter_by(study_id=study_id, email=email))
