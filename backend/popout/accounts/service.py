"""Signing in, passwords, API tokens, and what administrators do to accounts."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit, credentials, passwords, roles
from popout.accounts.schemas import (
    AccountChange,
    NewToken,
    OneTimeLink,
    PasswordChange,
    SignIn,
    TokenIn,
    TokenOut,
)
from popout.errors import ConflictError, NotFoundError, NotSignedInError
from popout.storage.tables.accounts import Account, Credential, CredentialKind, Invitation
from popout_stimuli.errors import FieldError, LimitError

COMMAND_LINE_EMAIL = "command-line"
"""Not an email address, so nobody can be invited as it or sign in as it."""
RESET_LIFETIME = timedelta(days=1)
MAX_TOKENS = 200
"""Of one person, since administrators are shown them all. The command line has no limit."""


def command_line_account(db: Session) -> Account:
    """The administrator that commands act as: whoever runs them holds the database anyway."""
    account = db.scalar(sa.select(Account).where(Account.email == COMMAND_LINE_EMAIL))
    if account is None:
        account = Account(email=COMMAND_LINE_EMAIL, name="Command line", is_admin=True)
        db.add(account)
        db.flush()
    return account


def people() -> sa.Select[Account]:
    return sa.select(Account).where(Account.email != COMMAND_LINE_EMAIL)


def get_account(db: Session, account_id: int) -> Account:
    if account := db.scalar(people().where(Account.id == account_id)):
        return account
    raise NotFoundError(f"There is no account {account_id}.")


def account_by_email(db: Session, email: str) -> Account:
    if account := db.scalar(
        people().where(Account.email == email.strip().lower(), Account.is_active)
    ):
        return account
    raise NotFoundError(f"{email} has no active account. An administrator can invite them.")


def sign_in(db: Session, given: SignIn, address: str) -> Account:
    if account := passwords.check_password(db, given.email, given.password, address):
        return account
    raise NotSignedInError("The email or the password is wrong.")


def change_password(db: Session, account: Account, change: PasswordChange, address: str) -> None:
    """Also ends every sign-in."""
    new_hash = passwords.hash_password(change.new_password)
    if not passwords.check_password(db, account.email, change.current_password, address):
        raise FieldError({"current_password": "This is not your password"})
    account.password_hash = new_hash
    credentials.revoke_all(db, account, CredentialKind.SIGN_IN, CredentialKind.PASSWORD_RESET)
    audit.record(db, account, "password.change")


def reset_link(db: Session, by: Account, account: Account, base_url: str) -> OneTimeLink:
    credentials.revoke_all(db, account, CredentialKind.PASSWORD_RESET)
    reset, secret = credentials.issue(
        db, account, CredentialKind.PASSWORD_RESET, lifetime=RESET_LIFETIME
    )
    audit.record(db, by, "password.reset_link", email=account.email)
    return OneTimeLink(link=f"{base_url}/reset/{secret}", expires_at=reset.expires_at)


def find_reset(db: Session, secret: str) -> Credential:
    if reset := credentials.find(db, CredentialKind.PASSWORD_RESET, secret):
        return reset
    raise NotFoundError("This link has been used or has expired. Ask an administrator for another.")


def reset_password(db: Session, secret: str, password: str) -> Account:
    """Also revokes every credential, since someone else may have held the account."""
    account = find_reset(db, secret).account
    account.password_hash = passwords.hash_password(password)
    db.flush()
    find_reset(db, secret)  # now that this holds the account's row, no other use can come between
    credentials.revoke_all(db, account, *CredentialKind)
    passwords.forget_attempts(db, account.email)
    audit.record(db, account, "password.reset")
    return account


def change_account(db: Session, by: Account, account: Account, change: AccountChange) -> Account:
    changes = change.model_dump(exclude_none=True)
    if account.id == by.id and not all(changes.values()):
        raise ConflictError("You cannot take away your own rights. Ask another administrator.")
    for name, value in changes.items():
        setattr(account, name, value)
    if not account.is_active:
        credentials.revoke_all(db, account, *CredentialKind)
    if not all(changes.values()):
        _end_links_made_by(db, account)
        roles.end_links_beyond_rights(db, account)
    audit.record(db, by, "account.change", email=account.email, **changes)
    return account


def _end_links_made_by(db: Session, former_admin: Account) -> None:
    """They have seen those links, and could come back through one."""
    invited = audit.latest_for(db, former_admin, "invitation.create")
    db.execute(sa.delete(Invitation).where(Invitation.email.in_(invited)))
    reset = audit.latest_for(db, former_admin, "password.reset_link")
    for account in db.scalars(people().where(Account.email.in_(reset))).all():
        credentials.revoke_all(db, account, CredentialKind.PASSWORD_RESET)


def create_token(db: Session, account: Account, wanted: TokenIn) -> NewToken:
    own = credentials.live(CredentialKind.API_TOKEN).where(Credential.account_id == account.id)
    if account.email != COMMAND_LINE_EMAIL and db.scalar(own.offset(MAX_TOKENS - 1).limit(1)):
        raise LimitError(f"You have {MAX_TOKENS} API tokens, which is the limit. Revoke one first.")
    lifetime = timedelta(days=wanted.expires_in_days) if wanted.expires_in_days else None
    token, secret = credentials.issue(db, account, CredentialKind.API_TOKEN, wanted.name, lifetime)
    audit.record(db, account, "token.create", name=wanted.name)
    return NewToken(**dict(TokenOut.model_validate(token)), token=secret)


def tokens_of(account: Account) -> sa.Select[Credential]:
    """An administrator sees everyone's, including those made on the command line."""
    tokens = credentials.live(CredentialKind.API_TOKEN)
    return tokens if account.is_admin else tokens.where(Credential.account_id == account.id)


def revoke_token(db: Session, account: Account, token_id: int) -> None:
    token = db.scalar(tokens_of(account).where(Credential.id == token_id))
    if token is None:
        raise NotFoundError(f"You have no token {token_id}.")
    db.delete(token)
    audit.record(db, account, "token.revoke", name=token.name, email=token.account.email)
