"""A study's links. A personal one keeps its secret in the fragment, which no log sees."""

import secrets

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.recruiting.recruiters import LINK_QUERIES, RefusedError
from popout.recruiting.settings import RecruitingSettings
from popout.recruiting.tables import LinkKey, Purpose
from popout.studies.tables import Study


def recruiting_of(study: Study) -> RecruitingSettings:
    return RecruitingSettings.model_validate(study.recruiting)


def page_url(study: Study, base_url: str) -> str:
    return f"{base_url}/s/{study.code}"


def public_link(study: Study, base_url: str) -> str | None:
    """The link to hand out, or None where each person needs their own."""
    entry = recruiting_of(study).entry
    return (
        None if entry == "single_use" else page_url(study, base_url) + LINK_QUERIES.get(entry, "")
    )


def make_links(
    db: Session,
    study: Study,
    base_url: str,
    purpose: Purpose,
    count: int = 1,
    session_id: int | None = None,
) -> dict[int, str]:
    """New personal links, by number. Only digests are stored, so they cannot be shown again."""
    keys = [secrets.token_urlsafe(18) for _ in range(count)]
    rows = [
        LinkKey(study_id=study.id, digest=digest(key), purpose=purpose, session_id=session_id)
        for key in keys
    ]
    db.add_all(rows)
    db.flush()
    page = page_url(study, base_url)
    return {row.id: f"{page}#key={key}" for row, key in zip(rows, keys, strict=True)}


def find_key(db: Session, study: Study, key: str) -> LinkKey:
    found = db.scalar(sa.select(LinkKey).filter_by(study_id=study.id, digest=digest(key)))
    if found is None:
        raise RefusedError("bad_link", "This link is not valid. Check that it was copied whole.")
    return found
