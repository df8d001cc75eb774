"""The record of who exported, excluded, deleted or granted what."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.schemas import AuditEntryOut
from popout.storage.tables.accounts import Account, AuditEntry
from popout.web.paging import Page, PageRequest


def record(
    db: Session, account: Account | None, action: str, study_id: int | None = None, **details: Any
) -> None:
    """Add an entry that commits or rolls back with the action itself.

    `action` is `noun.verb`, such as `trials.export`. Analysts may not learn recruiters' IDs, and a
    withdrawal must leave none behind, so keep them out of `details`.
    """
    db.add(
        AuditEntry(
            account_id=account.id if account else None,
            action=action,
            study_id=study_id,
            details=details,
        )
    )


def latest_for(db: Session, account: Account, action: str) -> list[str]:
    """The emails for which this account was the last to take the action."""
    query = sa.select(AuditEntry.details, AuditEntry.account_id).where(AuditEntry.action == action)
    last = {details["email"]: by for details, by in db.execute(query.order_by(AuditEntry.id))}
    return [email for email, by in last.items() if by == account.id]


def entries(
    db: Session, paging: PageRequest, study_id: int | None = None, action: str | None = None
) -> Page[AuditEntryOut]:
    """Newest first."""
    query = sa.select(AuditEntry)
    if study_id is not None:
        query = query.where(AuditEntry.study_id == study_id)
    if action:
        query = query.where(AuditEntry.action.contains(action, autoescape=True))
    return paging.fetch(db, query, AuditEntry.id, AuditEntryOut.model_validate, newest_first=True)
