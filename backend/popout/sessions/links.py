"""A study's links. A personal one keeps its secret in the fragment, which no log sees."""

import secrets

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.credentials import digest
from popout.errors import ConflictError, NotFoundError
from popout.sessions.queries import find_session
from popout.sessions.recruiters import RefusedError
from popout.sessions.schemas import NewLink
from popout.storage.tables.accounts import Account
from popout.storage.tables.recruiting import LinkKey, Purpose
from popout.storage.tables.sessions import SessionStatus
from popout.storage.tables.studies import Study
from popout.studies.designs import design_of
from popout.studies.invitation import page_url


def make_links(
    db: Session,
    account: Account,
    study: Study,
    base_url: str,
    purpose: Purpose,
    count: int = 1,
    session_id: int | None = None,
) -> list[NewLink]:
    """Only digests are stored, so the links cannot be shown again."""
    design_of(db, study)  # tell the experimenter now if nobody could take part
    keys = [secrets.token_urlsafe(18) for _ in range(count)]
    rows = [
        LinkKey(study_id=study.id, digest=digest(key), purpose=purpose, session_id=session_id)
        for key in keys
    ]
    db.add_all(rows)
    db.flush()
    if purpose != Purpose.PREVIEW:
        audit.record(db, account, "links.create", study.id, purpose=purpose, count=count)
    page = page_url(study, base_url)
    return [
        NewLink(id=row.id, url=f"{page}#key={key}") for row, key in zip(rows, keys, strict=True)
    ]


def resume_link(
    db: Session, account: Account, study: Study, base_url: str, session_id: int
) -> NewLink:
    """Whoever holds it can also withdraw, so it is only for a session that is still under way."""
    session = find_session(db, study.id, session_id)
    if session.status != SessionStatus.ACTIVE:
        raise ConflictError(f"The session of {session.participant} is over.")
    return make_links(db, account, study, base_url, Purpose.RESUME, session_id=session.id)[0]


def revoke_link(db: Session, account: Account, study: Study, link_id: int) -> None:
    link = db.get(LinkKey, link_id)
    if link is None or link.study_id != study.id:
        raise NotFoundError(f"This study has no link {link_id}.")
    db.delete(link)
    audit.record(db, account, "links.revoke", study.id, link_id=link_id)


def count_single_use(db: Session, study: Study) -> tuple[int, int]:
    """How many single-use links were made, and how many of them are used."""
    counts = sa.select(sa.func.count(LinkKey.id), sa.func.count(LinkKey.session_id))
    made, used = db.execute(counts.filter_by(study_id=study.id, purpose=Purpose.SINGLE_USE)).one()
    return made, used


def find_key(db: Session, study: Study, key: str) -> LinkKey:
    found = db.scalar(sa.select(LinkKey).filter_by(study_id=study.id, digest=digest(key)))
    if found is None:
        raise RefusedError("bad_link", "This link is not valid. Check that it was copied whole.")
    return found
