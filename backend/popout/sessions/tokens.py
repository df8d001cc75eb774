"""The tokens that reach a session, and which of them may erase it or give it up.

Members may know or make whatever else leads to a session: recruiters' IDs, laboratory IDs and
links. So those let someone carry on, and only the browser that gave consent may withdraw
or leave.
"""

import secrets

import sqlalchemy as sa
from fastapi import Request
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.errors import NotSignedInError
from popout.sessions import links
from popout.storage.tables.recruiting import LinkKey, Purpose
from popout.storage.tables.sessions import SessionRecord, SessionToken
from popout.storage.tables.studies import Role
from popout_stimuli.errors import LimitError

UNKNOWN_TOKEN = "This needs a participant's token, and no session has this one."
MAX_TOKENS = 100  # for each way into a session, so that no way uses up another's


def issue_token(db: Session, session_id: int, *, is_own: bool, link: LinkKey | None = None) -> str:
    # A participant's own token outlasts the link that let them in. A member's preview does not.
    link_id = link.id if link and (not is_own or link.purpose == Purpose.PREVIEW) else None
    way = {"session_id": session_id, "is_own": is_own, "link_id": link_id}
    issued = sa.select(sa.func.count(SessionToken.digest)).filter_by(**way)
    if db.scalars(issued).one() >= MAX_TOKENS:
        raise LimitError(f"This session has reached the limit of {MAX_TOKENS} browsers.")
    secret = secrets.token_urlsafe(32)
    db.add(SessionToken(digest=digest(secret), **way))
    return secret


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise NotSignedInError(UNKNOWN_TOKEN)
    return token


def find_token(db: Session, secret: str) -> SessionToken:
    """One that came through a link ends with that link."""
    token = db.get(SessionToken, digest(secret))
    if token is None or ((link := link_of(db, token)) and not links.works(db, link)):
        raise NotSignedInError(UNKNOWN_TOKEN)
    return token


def link_of(db: Session, token: SessionToken) -> LinkKey | None:
    return db.get(LinkKey, token.link_id) if token.link_id else None


def gave_consent(db: Session, session_id: int, client_key: str | None) -> bool:
    """Whether this is the key of the browser in which the session began."""
    stored = db.scalar(sa.select(SessionRecord.client_key).filter_by(session_id=session_id))
    return client_key is not None and stored == digest(client_key)


def may_withdraw(db: Session, token: SessionToken) -> bool:
    """An owner may erase a session, and so may lend that right with a link to resume it."""
    link = link_of(db, token)
    if link and link.purpose == Purpose.RESUME and link.by_owner:
        return token.is_own or links.maker_role(db, link) == Role.OWNER
    return token.is_own
