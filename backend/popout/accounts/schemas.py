from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasPath, Field, StringConstraints

from popout.web.schemas import In, Name, Out

_EMAIL: dict[str, Any] = {"format": "email", "wanted": "an address such as name@example.org"}
Email = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True,
        to_lower=True,
        max_length=254,
        pattern=r"^\s*[^@\s\x00-\x1f]+@[^@\s\x00-\x1f]+\s*$",
    ),
    Field(title="Email", examples=["colleague@example.org"], json_schema_extra=_EMAIL),
]
NewPassword = Annotated[
    str,
    StringConstraints(min_length=10, max_length=1000),
    Field(
        title="New password",
        description="At least 10 characters. A few unrelated words work well.",
        json_schema_extra={"format": "password", "autocomplete": "new-password"},
    ),
]
Password = Annotated[
    str,
    StringConstraints(max_length=1000),
    Field(json_schema_extra={"format": "password", "autocomplete": "current-password"}),
]


OwnEmail = Annotated[Email, Field(json_schema_extra={**_EMAIL, "autocomplete": "username"})]


class SignIn(In):
    email: OwnEmail
    password: Password


class Joining(In):
    name: Name = Field(title="Your name")
    email: OwnEmail
    password: NewPassword = Field(title="Password")


class PasswordChange(In):
    current_password: Password = Field(title="Current password")
    new_password: NewPassword


class PasswordReset(In):
    new_password: NewPassword


class AccountChange(In):
    is_admin: bool | None = None
    """Administrators manage accounts, and own every study."""
    is_active: bool | None = None
    """Deactivating an account ends its sign-ins and revokes its API tokens."""


class AccountOut(Out):
    id: int = Field(examples=[2])
    email: str = Field(examples=["colleague@example.org"])
    name: str = Field(examples=["Colleague"])
    is_admin: bool
    is_active: bool
    created_at: datetime


class TokenIn(In):
    name: Name = Field(description="What it is for.", examples=["Analysis notebook"])
    expires_in_days: int | None = Field(
        default=None,
        ge=1,
        le=3650,
        title="Expires after (days)",
        description="Left empty, it works until it is revoked.",
    )


class TokenOut(Out):
    id: int = Field(examples=[7])
    name: str = Field(examples=["Analysis notebook"])
    account: AccountOut
    created_at: datetime
    expires_at: datetime | None


class NewToken(TokenOut):
    token: str = Field(examples=["popout_…"])
    """Shown only this once."""


class InvitationIn(In):
    email: Email
    is_admin: bool = Field(
        default=False,
        title="Administrator",
        description="Administrators manage accounts, and own every study.",
    )


class InvitationOut(Out):
    id: int = Field(examples=[3])
    email: str = Field(examples=["colleague@example.org"])
    is_admin: bool
    expires_at: datetime


class OneTimeLink(Out):
    link: str = Field(examples=["https://popout.example.org/join/popout_…"])
    """Shown only this once. Popout sends no email: pass it on yourself."""
    expires_at: datetime | None

    @property
    def secret(self) -> str:
        return self.link.rpartition("/")[2]


class AuditEntryOut(Out):
    id: int = Field(examples=[41])
    created_at: datetime
    email: str | None = Field(
        validation_alias=AliasPath("account", "email"),
        default=None,
        examples=["colleague@example.org"],
    )
    """Who acted. Null for a participant, or for Popout itself."""
    action: str = Field(examples=["study.delete"])
    study_id: int | None = Field(examples=[1])
    details: dict[str, Any] = Field(examples=[{"name": "Pilot"}])
