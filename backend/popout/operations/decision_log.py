"""The record of what a restore decides."""

from collections import Counter
from typing import Any

from sqlalchemy.orm import Session

from popout.accounts import audit

ENDED = {
    "sign_in": "sign-ins ended",
    "api_token": "API tokens revoked",
    "password_reset": "reset links ended",
}


class DecisionLog:
    """Each decision is counted by its kind, and entered in the audit log."""

    def __init__(self, db: Session) -> None:
        self._db, self.counts = db, Counter[str]()

    def __call__(self, kind: str, study_id: int | None = None, **details: Any) -> None:
        self.counts[kind] += 1
        audit.record(self._db, None, "restore.decision", study_id, decision=kind, **details)
