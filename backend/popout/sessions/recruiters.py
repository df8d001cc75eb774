"""What each way in knows of a person, and how it takes them back."""

import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit

from popout.accounts.credentials import digest
from popout.errors import ConflictError
from popout.sessions.protocol import Arrival, Exit, Refusal
from popout.studies.recruiting import Entry, RecruitingSettings

PROLIFIC = "https://app.prolific.com/submissions"
_LACKING: dict[Entry, str] = {
    "laboratory": "This study needs your participant ID.",
    "prolific": "The link lacks its PROLIFIC_PID. Open it from the recruiter's site.",
    "sona": "The link lacks its survey_code. Open it from the recruiter's site.",
}


class RefusedError(ConflictError):
    """Someone cannot start. The page has a text for each reason."""

    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Identity:
    entry: Entry
    name: str  # the recruiter's ID for them or, on an open link, their browser's key
    details: dict[str, str] = field(default_factory=dict)
    secret: str | None = None  # unguessable, and kept from members until the session ends

    def person(self, study_code: str) -> str:
        return digest(f"{study_code} {self.entry} {self.name.casefold()}")


def identities(entry: Entry, arrival: Arrival) -> list[Identity]:
    """Who this is to each way in that can tell, starting with `entry`."""
    details = {name: own for name in ("STUDY_ID", "SESSION_ID") if (own := _filled(arrival, name))}
    every = [
        Identity("prolific", _filled(arrival, "PROLIFIC_PID"), details, details.get("SESSION_ID")),
        Identity("sona", _filled(arrival, "survey_code")),
        Identity("laboratory", (arrival.laboratory_id or "").strip()),
        Identity("open", arrival.client_key or secrets.token_hex()),
    ]
    return sorted((one for one in every if one.name), key=lambda one: one.entry != entry)


def identify(entry: Entry, arrival: Arrival) -> Identity:
    """Who a newcomer is, by the study's way in."""
    if entry == "single_use":
        raise RefusedError("bad_link", "This study needs the whole of your personal link.")
    identity = identities(entry, arrival)[0]
    if identity.entry != entry:
        raise RefusedError("missing_id", _LACKING[entry])
    return identity


def _filled(arrival: Arrival, name: str) -> str:
    """A placeholder that was never filled in would make everyone the same person."""
    value = arrival.params.get(name, "").strip()
    return value if re.fullmatch(r"[A-Za-z0-9_-]+", value) else ""


def way_back(
    recruiting: RecruitingSettings, entry: str, outcome: str | None, recruiter_id: str | None = None
) -> Exit:
    """`outcome` is a session's, or the reason why a newcomer was turned away."""
    if entry == "prolific":
        codes = recruiting.prolific
        code = {
            "complete": codes.completed_code,
            "screened_out": codes.screened_out_code,
            "unsuitable": codes.unsuitable_device_code,
            "unsuitable_device": codes.unsuitable_device_code,
        }.get(outcome or "", codes.no_consent_code)
        return _to_prolific(code)
    # Someone who is screened out has still given their time.
    credited = outcome in ("complete", "screened_out")
    if entry == "sona" and credited and recruiting.sona_credit_url and recruiter_id:
        url = urlsplit(recruiting.sona_credit_url)
        query = dict(parse_qsl(url.query)) | {"survey_code": recruiter_id}
        return Exit(url=url._replace(query=urlencode(query)).geturl())
    return Exit()


def way_back_from_visit(recruiting: RecruitingSettings, entry: str, visit: int) -> Exit:
    """Prolific pays for each visit as a study of its own. SONA credits only the whole."""
    codes = recruiting.prolific.visit_codes if entry == "prolific" else []
    return _to_prolific(codes[visit - 1] if visit <= len(codes) else "")


def _to_prolific(code: str) -> Exit:
    return Exit(code=code, url=f"{PROLIFIC}/complete?cc={code}") if code else Exit()


def recruiter_url(recruiting: RecruitingSettings) -> str | None:
    """Where someone goes who has earned no code."""
    if recruiting.entry == "sona":
        return urljoin(recruiting.sona_credit_url, ".")
    return PROLIFIC if recruiting.entry == "prolific" else None
