from fastapi import APIRouter

from popout.accounts.access import CurrentAccount
from popout.sessions import links
from popout.sessions.schemas import Invitation, LinkOut, LinksIn, NewLink
from popout.storage.tables.recruiting import Purpose
from popout.studies.access import EditableStudy
from popout.studies.invitation import public_link
from popout.studies.wording import editable_texts
from popout.web.dependencies import BaseUrl, Database, Id
from popout.web.paging import Page, Paging

router = APIRouter(prefix="/studies/{study_id}", tags=["Recruiting"])


@router.get("/invitation")
def get_participant_invitation(study: EditableStudy, base_url: BaseUrl, db: Database) -> Invitation:
    """The link for participants, and the texts that they will read unless they are edited."""
    return Invitation(url=public_link(study, base_url), texts=editable_texts(db, study))


@router.post("/links", status_code=201)
def create_links(
    study: EditableStudy, body: LinksIn, account: CurrentAccount, base_url: BaseUrl, db: Database
) -> list[NewLink]:
    """Personal links. Each starts one session, and afterwards leads back to it."""
    return links.make_links(db, account, study, base_url, Purpose(body.purpose), body.count)


@router.get("/links")
def list_links(study: EditableStudy, db: Database, paging: Paging) -> Page[LinkOut]:
    """Which personal links there are, who made them, and which session each leads to."""
    return links.list_links(db, study, paging)


@router.delete("/links/{link_id}", status_code=204)
def revoke_link(study: EditableStudy, link_id: Id, account: CurrentAccount, db: Database) -> None:
    """Make a personal link stop working. A session that it started goes on in its own browser."""
    links.revoke_link(db, account, study, link_id)


@router.post("/sessions/{session_id}/link", status_code=201)
def create_resume_link(
    study: EditableStudy, session_id: Id, account: CurrentAccount, base_url: BaseUrl, db: Database
) -> NewLink:
    """A link back into a session, for someone who has had to change browser or computer."""
    return links.resume_link(db, account, study, base_url, session_id)
