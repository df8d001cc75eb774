"""What an account may do with a study: typed dependencies for routes with a `{study_id}`."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends, Request
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.accounts.roles import role_in
from popout.errors import ForbiddenError, NotFoundError
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Role, Study
from popout.studies import members
from popout.web.dependencies import Database, Id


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
        members.accept_invitation(db, found, account)
        return found

    return study


ReadableStudy = Annotated[Study, Depends(_study_for(Role.ANALYST))]
EditableStudy = Annotated[Study, Depends(_study_for(Role.EDITOR))]
OwnedStudy = Annotated[Study, Depends(_study_for(Role.OWNER))]


async def _role(_: ReadableStudy, request: Request) -> Role:
    return Role(request.state.role)


StudyRole = Annotated[Role, Depends(_role)]
