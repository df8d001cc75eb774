"""Which studies an account belongs to, and as what."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.storage.base import now
from popout.storage.tables.accounts import Account
from popout.storage.tables.recruiting import LinkKey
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


def end_links_beyond_rights(db: Session, maker: Account) -> None:
    """Revoke the participants' links that the account could no longer make, for good."""
    still_editor = visible_to(maker, Role.EDITOR) if maker.is_active else sa.false()
    links = sa.update(LinkKey).filter_by(maker_id=maker.id, revoked_at=None)
    elsewhere = LinkKey.study_id.not_in(sa.select(Study.id).where(still_editor))
    db.execute(links.where(elsewhere).values(revoked_at=now()))
