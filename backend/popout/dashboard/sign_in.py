"""The pages that need no sign-in, because they lead to one."""

import re
from datetime import timedelta

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout.accounts import credentials, invitations, service
from popout.accounts.access import SIGN_IN_COOKIE, find_credential, require_same_origin
from popout.accounts.schemas import Joining, PasswordReset, SignIn
from popout.storage.tables.accounts import Account, CredentialKind
from popout.web.dependencies import Database, PasswordTurn, base_url
from popout.web.forms import Form, Posted, refused
from popout.web.once import PageRoute
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(route_class=PageRoute)

SIGN_IN, JOINING, RESET = Form(SignIn), Form(Joining), Form(PasswordReset)
_PAGE = "sign_in/entrance.html"


def signed_in(request: Request, db: Session, account: Account, destination: str) -> Response:
    """Start a sign-in, and go on to a page of this site."""
    lifetime = timedelta(hours=request.app.state.settings.sign_in_hours)
    _, secret = credentials.issue(db, account, CredentialKind.SIGN_IN, lifetime=lifetime)
    response = redirect(destination if re.fullmatch(r"/(?!/)[^\\\s]*", destination) else "/studies")
    # Over a laboratory's plain http, a browser would drop a Secure cookie.
    secure = base_url(request).startswith("https:")
    response.set_cookie(
        SIGN_IN_COOKIE, secret, int(lifetime.total_seconds()), secure=secure, httponly=True
    )
    return response


@router.get("/sign-in")
def sign_in_page(request: Request, db: Database) -> Response:
    purpose = "awaiting_setup" if invitations.needs_setup(db) else "sign_in"
    return render(request, _PAGE, purpose=purpose, form=SIGN_IN.fields())


@router.post("/sign-in")
def sign_in(posted: Posted, request: Request, address: PasswordTurn, db: Database) -> Response:
    require_same_origin(request)
    values = SIGN_IN.read(posted)
    try:
        account = service.sign_in(db, SIGN_IN.check(values), address)
    except PopoutError as error:
        return refused(request, db, error, _PAGE, purpose="sign_in", form=SIGN_IN.fields(values))
    return signed_in(request, db, account, request.query_params.get("next", ""))


@router.post("/sign-out")
def sign_out(request: Request, db: Database) -> Response:
    require_same_origin(request)
    credential = find_credential(request, db)
    if credential and credential.kind is CredentialKind.SIGN_IN:
        db.delete(credential)
    response = redirect("/sign-in")
    response.delete_cookie(SIGN_IN_COOKIE)
    return response


@router.get("/join/{secret}")
def joining_page(secret: str, request: Request, db: Database) -> Response:
    email = invitations.find(db, secret).email
    purpose = "join" if email else "setup"
    return render(request, _PAGE, purpose=purpose, form=JOINING.fields({"email": email}))


@router.post("/join/{secret}")
def join(
    posted: Posted, address: PasswordTurn, secret: str, request: Request, db: Database
) -> Response:
    require_same_origin(request)
    values = JOINING.read(posted)
    purpose = "join" if invitations.find(db, secret).email else "setup"
    try:
        account = invitations.accept(db, secret, JOINING.check(values))
    except PopoutError as error:
        return refused(request, db, error, _PAGE, purpose=purpose, form=JOINING.fields(values))
    return signed_in(request, db, account, "/studies")


@router.get("/reset/{secret}")
def reset_page(secret: str, request: Request, db: Database) -> Response:
    service.find_reset(db, secret)
    return render(request, _PAGE, purpose="reset", form=RESET.fields())


@router.post("/reset/{secret}")
def reset_password(
    posted: Posted, _: PasswordTurn, secret: str, request: Request, db: Database
) -> Response:
    require_same_origin(request)
    try:
        account = service.reset_password(db, secret, RESET.check(RESET.read(posted)).new_password)
    except PopoutError as error:
        return refused(request, db, error, _PAGE, purpose="reset", form=RESET.fields())
    return signed_in(request, db, account, "/studies")
