"""How accounts come to be: by a one-time link, never with a default password."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit, credentials, passwords
from popout.accounts.schemas import InvitationIn, Joining, OneTimeLink
from popout.accounts.service import people
from popout.errors import ConflictError, NotFoundError
from popout.storage.base import now
from popout.storage.tables.accounts import Account, Invitation
from popout_stimuli.errors import FieldError

LIFETIME = timedelta(days=7)
_SPENT = "This link has been used or has expired. Ask an administrator for another."


def needs_setup(db: Session) -> bool:
    return db.scalar(people().where(Account.is_admin, Account.is_active).limit(1)) is None


def setup_link(db: Session, base_url: str) -> str | None:
    """A link that creates the first administrator, or None once there is one."""
    return _issue(db, None, True, base_url).link if needs_setup(db) else None


def invite(db: Session, by: Account, wanted: InvitationIn, base_url: str) -> OneTimeLink:
    """Replaces any earlier invitation to the same email."""
    _require_unused(db, wanted.email)
    db.execute(sa.delete(Invitation).where(Invitation.email == wanted.email))
    audit.record(db, by, "invitation.create", email=wanted.email, is_admin=wanted.is_admin)
    return _issue(db, wanted.email, wanted.is_admin, base_url)


def pending() -> sa.Select[Invitation]:
    return sa.select(Invitation).where(Invitation.email.is_not(None), Invitation.expires_at > now())


def revoke(db: Session, by: Account, invitation_id: int) -> None:
    invitation = db.scalar(pending().where(Invitation.id == invitation_id))
    if invitation is None:
        raise NotFoundError(f"There is no pending invitation {invitation_id}.")
    db.delete(invitation)
    audit.record(db, by, "invitation.revoke", email=invitation.email)


def find(db: Session, secret: str) -> Invitation:
    invitation = db.scalar(
        sa.select(Invitation).where(
            Invitation.secret_hash == credentials.digest(secret), Invitation.expires_at > now()
        )
    )
    # A colleague may have been made an administrator with the command line's token.
    if invitation is None or (invitation.email is None and not needs_setup(db)):
        raise NotFoundError(_SPENT)
    return invitation


def accept(db: Session, secret: str, joining: Joining) -> Account:
    invitation = find(db, secret)
    if invitation.email not in (None, joining.email):
        raise FieldError({"email": f"This invitation is for {invitation.email}"})
    _require_unused(db, joining.email)
    password_hash = passwords.hash_password(joining.password)
    # Every start of the server prints a set-up link. The first administrator ends them all.
    spent = Invitation.id == invitation.id
    if invitation.is_admin:
        spent |= Invitation.email.is_(None)
    if (
        invitation.id
        not in db.scalars(sa.delete(Invitation).where(spent).returning(Invitation.id)).all()
    ):
        raise NotFoundError(_SPENT)
    account = Account(
        email=joining.email,
        name=joining.name,
        password_hash=password_hash,
        is_admin=invitation.is_admin,
    )
    db.add(account)
    db.flush()
    audit.record(db, account, "account.create", is_admin=account.is_admin)
    return account


def _require_unused(db: Session, email: str) -> None:
    if db.scalar(people().where(Account.email == email)):
        raise ConflictError(f"{email} already has an account.")


def _issue(db: Session, email: str | None, is_admin: bool, base_url: str) -> OneTimeLink:
    db.execute(sa.delete(Invitation).where(Invitation.expires_at < now()))
    secret, expires_at = credentials.new_secret(), now() + LIFETIME
    db.add(
        Invitation(
            email=email,
            is_admin=is_admin,
            secret_hash=credentials.digest(secret),
            expires_at=expires_at,
        )
    )
    return OneTimeLink(link=f"{base_url}/join/{secret}", expires_at=expires_at)
