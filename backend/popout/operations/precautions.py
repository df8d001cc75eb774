"""What a restore shuts when it cannot know what happened after the backup."""

from collections import Counter

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.operations.decision_log import ENDED, DecisionLog
from popout.operations.installation import in_turn
from popout.storage.base import now
from popout.storage.tables.accounts import Credential, Invitation
from popout.storage.tables.recruiting import LinkKey
from popout.storage.tables.studies import Status, Study


def end_all_access(db: Session) -> Counter[str]:
    """Without the old database, any secret that an account holds may have been revoked since."""
    log = DecisionLog(db)
    for credential in in_turn(db, Credential):
        log(ENDED[credential.kind], email=credential.account.email)
        db.delete(credential)
    for invitation in in_turn(db, Invitation):
        log("invitations ended", email=invitation.email)
        db.delete(invitation)
    for link in in_turn(db, LinkKey, LinkKey.revoked_at.is_(None)):
        log("links revoked", link.study_id, link_id=link.id)
        link.revoked_at = now()
    return log.counts


def pause(db: Session, which: sa.ColumnElement[bool]) -> Counter[str]:
    """A study that has lost sessions would let the same people in again, and pass its cap."""
    log = DecisionLog(db)
    for study in in_turn(db, Study, which, Study.status == Status.OPEN):
        study.status = Status.PAUSED
        log("studies paused", study.id)
    return log.counts
