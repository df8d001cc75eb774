"""Which studies an account belongs to, and as what."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Member, Role, Study


def visible_to(account: Account) -> sa.ColumnElement[bool]:
    """A filter on studies."""
    if account.is_admin:
        return sa.true()
    return Study.id.in_(sa.select(Member.study_id).where(Member.account_id == account.id))


def role_in(db: Session, study_id: int, account: Account) -> Role | None:
    """Administrators own every study."""
    if account.is_admin:
        return Role.OWNER
    member = db.get(Member, (study_id, account.id))
    return member.role if member else None
