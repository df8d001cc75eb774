"""One's own password and API tokens; and for administrators, everyone's accounts and the log."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout.accounts import audit, credentials, invitations, service
from popout.accounts.access import Administrator, CurrentAccount
from popout.accounts.schemas import AccountChange, InvitationIn, PasswordChange, TokenIn
from popout.dashboard.sign_in import signed_in
from popout.storage.tables.accounts import Account, Credential, CredentialKind, Invitation
from popout.web.dependencies import BaseUrl, Database, Id, PasswordTurn
from popout.web.forms import Form, Posted, refused
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.schemas import SearchText, validated
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(route_class=PageRoute)

PASSWORD, TOKEN, INVITATION = Form(PasswordChange), Form(TokenIn), Form(InvitationIn)
_OWN, _PEOPLE = "accounts/own.html", "accounts/people.html"
_NEW_SECRET = "popout_new_secret"


def _to_show(path: str, secret: str) -> Response:
    """Go on to the page that shows a new secret, so that reloading it makes no other."""
    response = redirect(path)
    response.set_cookie(_NEW_SECRET, secret, max_age=60, path=path, httponly=True)
    return response


def _shown_once(request: Request, response: Response) -> Response:
    if _NEW_SECRET in request.cookies:
        response.delete_cookie(_NEW_SECRET, path=request.url.path)
    return response


def _own(db: Session, account: Account, token: dict[str, Any] | None = None) -> dict[str, Any]:
    return {
        "tokens": db.scalars(service.tokens_of(account).order_by(Credential.id)).all(),
        "token_form": TOKEN.fields(token),
        "password_form": PASSWORD.fields(),
    }


@router.get("/account")
def account_page(account: CurrentAccount, request: Request, db: Database) -> Response:
    secret = request.cookies.get(_NEW_SECRET, "")
    token = credentials.find(db, CredentialKind.API_TOKEN, secret)
    new_token = secret if token and token.account_id == account.id else None
    return _shown_once(request, render(request, _OWN, new_token=new_token, **_own(db, account)))


@router.post("/account/password")
def submit_password(
    posted: Posted, address: PasswordTurn, account: CurrentAccount, request: Request, db: Database
) -> Response:
    try:
        service.change_password(db, account, PASSWORD.check(PASSWORD.read(posted)), address)
    except PopoutError as error:
        return refused(request, db, error, _OWN, **_own(db, account))
    return signed_in(request, db, account, "/account?saved")


@router.post("/account/tokens")
def submit_token(
    posted: Posted, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = TOKEN.read(posted)
    try:
        created = service.create_token(db, account, TOKEN.check(values))
    except PopoutError as error:
        return refused(request, db, error, _OWN, **_own(db, account, values))
    return _to_show("/account", created.token)


@router.post("/account/tokens/{token_id}/revoke")
def submit_token_revocation(account: CurrentAccount, token_id: Id, db: Database) -> Response:
    service.revoke_token(db, account, token_id)
    return redirect("/account")


def _people(db: Session, invitation: dict[str, Any] | None = None) -> dict[str, Any]:
    return {
        "people": db.scalars(service.people().order_by(Account.name)).all(),
        "invitations": db.scalars(invitations.pending().order_by(Invitation.id)).all(),
        "form": INVITATION.fields(invitation),
    }


def _new_link(db: Session, secret: str, url: str) -> dict[str, Any] | None:
    """The invitation or reset link that has this secret."""
    if reset := credentials.find(db, CredentialKind.PASSWORD_RESET, secret):
        link, recipient, expires_at = f"{url}/reset/{secret}", reset.account.email, reset.expires_at
    elif invitation := db.scalar(
        invitations.pending().filter_by(secret_hash=credentials.digest(secret))
    ):
        link, recipient, expires_at = (
            f"{url}/join/{secret}",
            str(invitation.email),
            invitation.expires_at,
        )
    else:
        return None
    return {"link": link, "recipient": recipient, "expires_at": expires_at}


@router.get("/accounts")
def people_page(_: Administrator, url: BaseUrl, request: Request, db: Database) -> Response:
    shown = _new_link(db, request.cookies.get(_NEW_SECRET, ""), url)
    return _shown_once(request, render(request, _PEOPLE, shown=shown, **_people(db)))


@router.post("/accounts/invitations")
def submit_invitation(
    posted: Posted, admin: Administrator, url: BaseUrl, request: Request, db: Database
) -> Response:
    values = INVITATION.read(posted)
    try:
        link = invitations.invite(db, admin, INVITATION.check(values), url)
    except PopoutError as error:
        return refused(request, db, error, _PEOPLE, **_people(db, values))
    return _to_show("/accounts", link.secret)


@router.post("/accounts/invitations/{invitation_id}/revoke")
def submit_invitation_revocation(admin: Administrator, invitation_id: Id, db: Database) -> Response:
    invitations.revoke(db, admin, invitation_id)
    return redirect("/accounts")


@router.post("/accounts/{account_id}")
def submit_account_change(
    posted: Posted, admin: Administrator, account_id: Id, db: Database
) -> Response:
    change = validated(AccountChange, dict(posted))
    service.change_account(db, admin, service.get_account(db, account_id), change)
    return redirect("/accounts?saved")


@router.post("/accounts/{account_id}/reset-link")
def submit_reset_link(admin: Administrator, account_id: Id, url: BaseUrl, db: Database) -> Response:
    account = service.get_account(db, account_id)
    link = service.reset_link(db, admin, account, url)
    return _to_show("/accounts", link.secret)


@router.get("/audit")
def audit_page(
    _: Administrator, paging: Paging, request: Request, db: Database, action: SearchText = ""
) -> Response:
    return render(request, "accounts/audit.html", log=audit.entries(db, paging, action=action))
