"""Sign-ins, API tokens and reset links: random secrets, stored hashed, that can be revoked."""

import hashlib
import secrets
from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.storage.base import now
from popout.storage.tables.accounts import Account, Credential, CredentialKind


def new_secret() -> str:
    # The prefix lets secret scanners find a token, and keeps it from looking like a flag.
    return f"popout_{secrets.token_urlsafe(32)}"


def digest(secret: str) -> str:
    """A fast hash is enough for 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def issue(
    db: Session,
    account: Account,
    kind: CredentialKind,
    name: str = "",
    lifetime: timedelta | None = None,
) -> tuple[Credential, str]:
    """A new credential and its secret, which cannot be read again."""
    db.execute(sa.delete(Credential).where(Credential.expires_at < now()))
    secret = new_secret()
    credential = Credential(
        account=account,
        kind=kind,
        name=name,
        secret_hash=digest(secret),
        expires_at=now() + lifetime if lifetime else None,
    )
    db.add(credential)
    db.flush()
    return credential, secret


def find(db: Session, kind: CredentialKind, secret: str) -> Credential | None:
    """The credential, unless it has expired or its account is deactivated."""
    credential = db.scalar(live(kind).where(Credential.secret_hash == digest(secret)))
    return credential if credential and credential.account.is_active else None


def live(kind: CredentialKind) -> sa.Select[Credential]:
    unexpired = Credential.expires_at.is_(None) | (Credential.expires_at > now())
    return sa.select(Credential).where(Credential.kind == kind, unexpired)


def revoke_all(db: Session, account: Account, *kinds: CredentialKind) -> None:
    db.execute(
        sa.delete(Credential).where(Credential.account_id == account.id, Credential.kind.in_(kinds))
    )
