from fastapi import APIRouter

from popout.accounts import audit, invitations, service
from popout.accounts.access import Administrator, CurrentAccount
from popout.accounts.schemas import (
    AccountChange,
    AccountOut,
    AuditEntryOut,
    InvitationIn,
    InvitationOut,
    NewToken,
    OneTimeLink,
    PasswordChange,
    TokenIn,
    TokenOut,
)
from popout.storage.tables.accounts import Account, Credential, Invitation
from popout.web.dependencies import BaseUrl, Database, Id, PasswordTurn
from popout.web.paging import Page, Paging
from popout.web.schemas import RowId, SearchText

router = APIRouter(tags=["Accounts"])


@router.get("/account")
def get_own_account(account: CurrentAccount) -> AccountOut:
    """The account that the token stands for."""
    return AccountOut.model_validate(account)


@router.post("/account/password", status_code=204)
def change_password(
    address: PasswordTurn, account: CurrentAccount, change: PasswordChange, db: Database
) -> None:
    """Ends the account's sign-ins. Its API tokens keep working."""
    service.change_password(db, account, change, address)


@router.get("/tokens")
def list_tokens(account: CurrentAccount, paging: Paging, db: Database) -> Page[TokenOut]:
    """Your API tokens, or everyone's for an administrator."""
    return paging.fetch(db, service.tokens_of(account), Credential.id, TokenOut.model_validate)


@router.post("/tokens", status_code=201)
def create_token(account: CurrentAccount, wanted: TokenIn, db: Database) -> NewToken:
    """An API token with your own rights."""
    return service.create_token(db, account, wanted)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(account: CurrentAccount, token_id: Id, db: Database) -> None:
    service.revoke_token(db, account, token_id)


@router.get("/accounts")
def list_accounts(_: Administrator, paging: Paging, db: Database) -> Page[AccountOut]:
    return paging.fetch(db, service.people(), Account.id, AccountOut.model_validate)


@router.patch("/accounts/{account_id}")
def change_account(
    admin: Administrator, account_id: Id, change: AccountChange, db: Database
) -> AccountOut:
    account = service.get_account(db, account_id)
    return AccountOut.model_validate(service.change_account(db, admin, account, change))


@router.post("/accounts/{account_id}/reset-link", status_code=201)
def create_reset_link(
    admin: Administrator, account_id: Id, url: BaseUrl, db: Database
) -> OneTimeLink:
    """A link at which the account's holder chooses a new password."""
    return service.reset_link(db, admin, service.get_account(db, account_id), url)


@router.get("/invitations")
def list_invitations(_: Administrator, paging: Paging, db: Database) -> Page[InvitationOut]:
    return paging.fetch(db, invitations.pending(), Invitation.id, InvitationOut.model_validate)


@router.post("/invitations", status_code=201)
def invite(admin: Administrator, wanted: InvitationIn, url: BaseUrl, db: Database) -> OneTimeLink:
    """A link at which a colleague creates their account."""
    return invitations.invite(db, admin, wanted, url)


@router.delete("/invitations/{invitation_id}", status_code=204)
def revoke_invitation(admin: Administrator, invitation_id: Id, db: Database) -> None:
    invitations.revoke(db, admin, invitation_id)


@router.get("/audit")
def list_audit_entries(
    _: Administrator,
    paging: Paging,
    db: Database,
    study_id: RowId | None = None,
    action: SearchText = "",
) -> Page[AuditEntryOut]:
    """Exports, exclusions, deletions and changes of access, newest first.

    `action` matches any part of the action's name, such as `export`.
    """
    return audit.entries(db, paging, study_id, action)
