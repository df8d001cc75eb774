"""A set is its uploader's. The members of any study that uses it may see it.

Its editors may use it in other studies too. An analyst may not, or a study of their own would keep
them the images after their removal.
"""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.accounts.roles import visible_to
from popout.errors import ForbiddenError, NotFoundError
from popout.storage.tables.accounts import Account
from popout.storage.tables.stimulus_sets import StoredSet
from popout.storage.tables.studies import Role, Study
from popout.web.dependencies import Database, Id


def visible_sets(account: Account, role: Role = Role.ANALYST) -> sa.Select[StoredSet]:
    """The account's own sets, and those of the studies in which it has at least the role."""
    if account.is_admin:
        return sa.select(StoredSet)
    in_use = StoredSet.id.in_(sa.select(Study.stimulus_set_id).where(visible_to(account, role)))
    return sa.select(StoredSet).where((StoredSet.owner_id == account.id) | in_use)


def usable_sets(account: Account) -> sa.Select[StoredSet]:
    return visible_sets(account, Role.EDITOR)


def find_set(db: Session, account: Account, stimulus_set_id: int) -> StoredSet:
    """A set that the account may give to a study."""
    stored = _readable(stimulus_set_id, account, db)
    if not db.scalar(usable_sets(account).where(StoredSet.id == stored.id)):
        raise ForbiddenError(
            f'"{stored.name}" is shared with you as an analyst. To use it in another study, ask '
            "to be made an editor."
        )
    return stored


def owns(account: Account, stored: StoredSet) -> bool:
    return account.is_admin or stored.owner_id == account.id


def _readable(stimulus_set_id: Id, account: CurrentAccount, db: Database) -> StoredSet:
    if stored := db.scalar(visible_sets(account).where(StoredSet.id == stimulus_set_id)):
        return stored
    raise NotFoundError(
        f"There is no stimulus set {stimulus_set_id}, or it is not shared with you."
    )


ReadableSet = Annotated[StoredSet, Depends(_readable)]


def _owned(stored: ReadableSet, account: CurrentAccount) -> StoredSet:
    if not owns(account, stored):
        raise ForbiddenError("Only the set's uploader or an administrator may change it.")
    return stored


OwnedSet = Annotated[StoredSet, Depends(_owned)]
