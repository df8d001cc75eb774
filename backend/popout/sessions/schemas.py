from datetime import datetime
from typing import Literal

from pydantic import Field

from popout.storage.tables.recruiting import Purpose
from popout.web.schemas import In, Out


class LinksIn(In):
    purpose: Literal["single_use", "preview"] = "single_use"
    """A preview works whatever the study's status, and its trials never count."""
    count: int = Field(default=1, ge=1, le=5000, title="How many")


class NewLink(Out):
    id: int = Field(examples=[1])
    url: str = Field(examples=["https://popout.example.org/s/5f1c9a7e03b2d846#key=Zk3…"])
    """Shown only now: the server keeps no copy."""


class LinkOut(Out):
    id: int = Field(examples=[1])
    purpose: Purpose
    session_id: int | None
    """Null until the link is used."""
    maker: str | None = Field(examples=["editor@example.org"])
    created_at: datetime
    works: bool
    """False once it is revoked, or its maker is no longer an editor or owner."""


class Invitation(Out):
    url: str | None = Field(examples=["https://popout.example.org/s/5f1c9a7e03b2d846"])
    """The link to hand out, with the recruiter's placeholders. Null for single-use links."""
    texts: dict[str, str] = Field(examples=[{"button.begin": "Begin"}])
    """The default of every text that `recruiting.texts` can replace."""
