"""The record of who exported, excluded, deleted or granted what."""

from typing import Any

from sqlalchemy.orm import Session

from popout.accounts.tables import Account, AuditEntry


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
