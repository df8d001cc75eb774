"""Argon2id passwords, and the throttle on guessing them."""

import secrets
import unicodedata
from datetime import timedelta
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.errors import ThrottledError
from popout.storage.base import now
from popout.storage.tables.accounts import Account, PasswordAttempt

WINDOW = timedelta(minutes=15)
# Only failures count. The tight limit is on one account from one address, so that neither a
# classroom behind one address nor a stranger who knows an email locks anyone else out.
MAX_FAILURES_ACCOUNT_AT_ADDRESS = 5
MAX_FAILURES_ACCOUNT = 100
MAX_FAILURES_ADDRESS = 1000

_hasher = PasswordHasher()


def hash_password(password: str) -> str:
    return _hasher.hash(_encoded(password))


def check_password(db: Session, email: str, password: str, address: str) -> Account | None:
    """The account, if this is its password. An unknown email takes as long as a known one."""
    _count_attempt(db, digest(email), digest(address))
    account = db.scalar(sa.select(Account).where(Account.email == email, Account.is_active))
    try:
        stored = (account and account.password_hash) or _hash_of_nothing()
        _hasher.verify(stored, _encoded(password))
    except VerificationError:
        return None
    forget_attempts(db, email, PasswordAttempt.address_key == digest(address))
    return account


def forget_attempts(db: Session, email: str, *only: sa.ColumnElement[bool]) -> None:
    db.execute(sa.delete(PasswordAttempt).where(PasswordAttempt.email_key == digest(email), *only))


def _count_attempt(db: Session, email_key: str, address_key: str) -> None:
    """Commit the attempt before it is judged, so that guesses made in parallel count too."""
    db.execute(sa.delete(PasswordAttempt).where(PasswordAttempt.created_at < now() - WINDOW))
    attempt = PasswordAttempt(email_key=email_key, address_key=address_key)
    db.add(attempt)
    db.commit()
    of_account = PasswordAttempt.email_key == email_key
    of_address = PasswordAttempt.address_key == address_key
    for matches, most in (
        (of_account & of_address, MAX_FAILURES_ACCOUNT_AT_ADDRESS),
        (of_account, MAX_FAILURES_ACCOUNT),
        (of_address, MAX_FAILURES_ADDRESS),
    ):
        if db.scalars(sa.select(sa.func.count()).where(matches)).one() > most:
            # A refused try must not count, or one address could use up the account's allowance.
            db.delete(attempt)
            db.commit()
            raise ThrottledError("Too many wrong passwords. Try again in 15 minutes.")


def _encoded(password: str) -> bytes:
    """Keyboards differ in how they compose accented letters."""
    return unicodedata.normalize("NFKC", password).encode()


@cache
def _hash_of_nothing() -> str:
    return hash_password(secrets.token_urlsafe())
