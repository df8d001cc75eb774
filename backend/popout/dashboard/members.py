"""A study's members, and its part of the audit log."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.access import CurrentAccount
from popout.accounts.roles import role_in
from popout.storage.tables.studies import Study
from popout.studies import members
from popout.studies.access import EditableStudy, OwnedStudy, ReadableStudy
from popout.studies.members import MemberIn
from popout.web.dependencies import Database, Id
from popout.web.forms import Form, Posted, refused
from popout.web.once import PageRoute
from popout.web.paging import PageRequest, Paging
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/studies/{study_id}/members", route_class=PageRoute)

MEMBER = Form(MemberIn)
_PAGE = "members/list.html"


def _members(
    db: Session, study: Study, paging: PageRequest, values: dict[str, Any]
) -> dict[str, Any]:
    page = members.list_members(db, study, paging)
    return {"study": study, "page": page, "form": MEMBER.fields(values)}


@router.get("")
def members_page(study: ReadableStudy, paging: Paging, request: Request, db: Database) -> Response:
    return render(request, _PAGE, **_members(db, study, paging, {}))


@router.post("")
def submit_member(
    posted: Posted, study: OwnedStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = MEMBER.read(posted)
    try:
        members.set_member(db, account, study, MEMBER.check(values))
    except PopoutError as error:
        return refused(request, db, error, _PAGE, **_members(db, study, PageRequest(), values))
    return redirect(f"/studies/{study.id}/members?saved")


@router.post("/{account_id}/remove")
def submit_member_removal(
    study: OwnedStudy, account_id: Id, account: CurrentAccount, db: Database
) -> Response:
    members.remove_member(db, account, study, account_id)
    has_left = role_in(db, study.id, account) is None
    return redirect("/studies" if has_left else f"/studies/{study.id}/members?saved")


@router.post("/invitations/{invitation_id}/remove")
def submit_invited_member_removal(
    study: OwnedStudy, invitation_id: Id, account: CurrentAccount, db: Database
) -> Response:
    members.revoke_invitation(db, account, study, invitation_id)
    return redirect(f"/studies/{study.id}/members?saved")


@router.get("/audit")
def study_audit_page(
    study: EditableStudy, paging: Paging, request: Request, db: Database
) -> Response:
    log = audit.entries(db, paging, study.id)
    return render(request, "members/audit.html", study=study, log=log)
