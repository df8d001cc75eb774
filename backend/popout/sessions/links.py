"""Personal links. Each keeps its secret in the fragment, which no log sees."""

import secrets

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.credentials import digest
from popout.accounts.roles import role_in
from popout.errors import ConflictError, NotFoundError
from popout.sessions.queries import find_session
from popout.sessions.recruiters import RefusedError
from popout.sessions.schemas import LinkOut, NewLink
from popout.storage.base import now
from popout.storage.tables.accounts import Account
from popout.storage.tables.recruiting import LinkKey, Purpose
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.studies import Role, Study
from popout.studies.designs import design_of
from popout.studies.invitation import page_url
from popout.web.paging import Page, PageRequest

# A revoked link that has a session still shows whose session that is.
_LISTED = LinkKey.revoked_at.is_(None) | LinkKey.session_id.is_not(None)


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
    by_owner = role_in(db, study.id, account) == Role.OWNER
    rows = [
        LinkKey(
            study_id=study.id,
            digest=digest(key),
            purpose=purpose,
            session_id=session_id,
            maker_id=account.id,
            by_owner=by_owner,
        )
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
    session = find_session(db, study.id, session_id)
    if session.status != SessionStatus.ACTIVE:
        raise ConflictError(f"The session of {session.participant} is over.")
    return make_links(db, account, study, base_url, Purpose.RESUME, session_id=session.id)[0]


def revoke_link(db: Session, account: Account, study: Study, link_id: int) -> None:
    link = db.get(LinkKey, link_id)
    if link is None or link.study_id != study.id:
        raise NotFoundError(f"This study has no link {link_id}.")
    if link.revoked_at is None:
        link.revoked_at = now()
        audit.record(db, account, "links.revoke", study.id, link_id=link_id)


def list_links(
    db: Session, study: Study, paging: PageRequest, *, newest_first: bool = False
) -> Page[LinkOut]:
    def describe(link: LinkKey) -> LinkOut:
        return LinkOut(
            id=link.id,
            purpose=link.purpose,
            session_id=link.session_id,
            maker=link.maker.email if link.maker else None,
            created_at=link.created_at,
            works=works(db, link),
        )

    query = sa.select(LinkKey).where(LinkKey.study_id == study.id, _LISTED)
    return paging.fetch(db, query, LinkKey.id, describe, newest_first=newest_first)


def maker_role(db: Session, link: LinkKey) -> Role | None:
    return role_in(db, link.study_id, link.maker) if link.maker and link.maker.is_active else None


def works(db: Session, link: LinkKey) -> bool:
    """Until it is revoked, and for as long as its maker could make it again."""
    allowed = link.maker_id is None or maker_role(db, link) in (Role.EDITOR, Role.OWNER)
    return allowed and link.revoked_at is None


def record_use(db: Session, link: LinkKey | None, session: StudySession, action: str) -> None:
    """Audit, under the maker's name, what was done to a session through a link."""
    if link and link.purpose != Purpose.PREVIEW:
        details = {"link_id": link.id, "participant": session.participant}
        audit.record(db, link.maker, f"links.{action}", link.study_id, **details)


def count_single_use(db: Session, study: Study) -> tuple[int, int]:
    """How many single-use links were made, and how many of them are used."""
    counts = sa.select(sa.func.count(LinkKey.id), sa.func.count(LinkKey.session_id))
    counts = counts.filter_by(study_id=study.id, purpose=Purpose.SINGLE_USE)
    made, used = db.execute(counts.where(_LISTED)).one()
    return made, used


def find_key(db: Session, study: Study, key: str) -> LinkKey:
    found = db.scalar(sa.select(LinkKey).filter_by(study_id=study.id, digest=digest(key)))
    if found is None or not works(db, found):
        raise RefusedError("bad_link", "This link has ended, or was not copied whole.")
    return found
