"""Who is asking: typed dependencies for routes."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from sqlalchemy.orm import Session

from popout.accounts import credentials
from popout.errors import ForbiddenError, NotSignedInError
from popout.storage.tables.accounts import Account, Credential, CredentialKind
from popout.web.dependencies import Database, own_origins

SIGN_IN_COOKIE = "popout_sign_in"

# Declares the scheme in the OpenAPI document.
_bearer = HTTPBearer(auto_error=False, description="An API token, from `popout token create`.")


def find_credential(request: Request, db: Session) -> Credential | None:
    if authorization := request.headers.get("authorization"):
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer":
            return credentials.find(db, CredentialKind.API_TOKEN, token.strip())
    cookie = request.cookies.get(SIGN_IN_COOKIE)
    return credentials.find(db, CredentialKind.SIGN_IN, cookie) if cookie else None


def identify(request: Request) -> int | None:
    """The id of the account that a request stands for, if any."""
    with request.app.state.storage.session() as db:
        credential = find_credential(request, db)
        return credential.account_id if credential else None


def require_same_origin(request: Request) -> None:
    """Refuse a change that another site's page asked the browser to send (CSRF).

    Browsers name the sending page's origin on every such request, over plain http too, and no
    page can forge or remove the header.
    """
    ours = own_origins(request)
    if request.method not in ("GET", "HEAD") and request.headers.get("origin") not in ours:
        raise ForbiddenError(
            f"This request did not come from a page of {ours[0]}. Scripts use an API token. "
            "Behind a proxy, set POPOUT_PUBLIC_URL to the address in the browser."
        )


def current_account(
    request: Request, db: Database, _: Annotated[object, Depends(_bearer)]
) -> Account:
    credential = find_credential(request, db)
    if credential is None:
        raise NotSignedInError("Sign in, or send an API token as `Authorization: Bearer TOKEN`.")
    if credential.kind is CredentialKind.SIGN_IN:
        require_same_origin(request)
    request.state.account = credential.account
    return credential.account


CurrentAccount = Annotated[Account, Depends(current_account)]


async def administrator(account: CurrentAccount) -> Account:
    if not account.is_admin:
        raise ForbiddenError("Only an administrator may do this.")
    return account


Administrator = Annotated[Account, Depends(administrator)]
