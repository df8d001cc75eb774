"""Who has opened a study's link: someone with a session, or a newcomer. This precedes consent."""

from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.credentials import digest
from popout.sessions import links
from popout.sessions.outcomes import exit_of
from popout.sessions.protocol import Arrival, Exit, TurnedAway
from popout.sessions.recruiters import RefusedError, identities, way_back
from popout.sessions.tokens import gave_consent, issue_token
from popout.storage.tables.recruiting import LinkKey, Recruit
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.studies.invitation import recruiting_of

_ALREADY_STARTED = "Someone with this ID has already started."


@dataclass(frozen=True)
class Visitor:
    session: StudySession | None
    link: LinkKey | None = None


def recognise(db: Session, study: Study, arrival: Arrival) -> Visitor:
    """An ID can be guessed, so it leads back to a session only together with a secret."""
    if arrival.key:
        link = links.find_key(db, study, arrival.key)
        return Visitor(db.get(StudySession, link.session_id) if link.session_id else None, link)
    # Every way in is tried, since the study's may have changed after they began.
    for identity in identities(recruiting_of(study).entry, arrival):
        person = identity.person(study.code)
        if known := db.scalar(sa.select(Recruit).filter_by(study_id=study.id, person=person)):
            session = db.get_one(StudySession, known.session_id)
            proofs = {digest(secret) for secret in (arrival.client_key, identity.secret) if secret}
            # A laboratory's browser is shared, so it vouches for nobody who has left the room.
            has_left = known.entry == "laboratory" and session.status != SessionStatus.ACTIVE
            if has_left or proofs.isdisjoint(known.proofs):
                raise RefusedError("already_taken_part", _ALREADY_STARTED)
            return Visitor(session)
    return Visitor(None)


def readmit(db: Session, session: StudySession, link: LinkKey | None, arrival: Arrival) -> str:
    """A token for someone who has come back."""
    is_own = gave_consent(db, session.id, arrival.client_key)
    if link:
        links.record_use(db, link, session, "resume")
    elif not is_own:
        audit.record(db, None, "session.resume", session.study_id, participant=session.participant)
    return issue_token(db, session.id, is_own=is_own, link=link)


def turn_away(db: Session, study: Study, arrival: TurnedAway) -> Exit:
    """A session has one outcome, so its participant never gets a newcomer's code as well."""
    visitor, recruiting = recognise(db, study, arrival), recruiting_of(study)
    if visitor.session is None:
        return Exit() if visitor.link else way_back(recruiting, recruiting.entry, arrival.reason)
    if own := exit_of(db, visitor.session):
        return own
    raise RefusedError("already_taken_part", _ALREADY_STARTED)
