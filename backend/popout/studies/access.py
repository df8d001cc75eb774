"""What an account may do with a study: typed dependencies for routes with a `{study_id}`."""

from collections.abc import Callable
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends, Request
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.accounts.tables import Account
from popout.errors import ForbiddenError, NotFoundError
from popout.studies.tables import Member, Role, Study
from popout.web.dependencies import Database, Id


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


def authorise(db: Session, study_id: int, account: Account, needed: Role) -> tuple[Study, Role]:
    """The study and the account's role. To someone with no role, the study does not exist."""
    study, role = db.get(Study, study_id), role_in(db, study_id, account)
    if study is None or role is None:
        raise NotFoundError(f"There is no study {study_id}, or you are not a member of it.")
    if not role.includes(needed):
        raise ForbiddenError(f"This takes an {needed} of the study, and you are an {role}.")
    return study, role


def _study_for(needed: Role) -> Callable[..., Study]:
    def study(study_id: Id, account: CurrentAccount, db: Database, request: Request) -> Study:
        found, request.state.role = authorise(db, study_id, account, needed)
        return found

    return study


ReadableStudy = Annotated[Study, Depends(_study_for(Role.ANALYST))]
EditableStudy = Annotated[Study, Depends(_study_for(Role.EDITOR))]
OwnedStudy = Annotated[Study, Depends(_study_for(Role.OWNER))]


async def _role(_: ReadableStudy, request: Request) -> Role:
    return Role(request.state.role)


StudyRole = Annotated[Role, Depends(_role)]
