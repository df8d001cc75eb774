"""What each way in knows of a person, and how it takes them back."""

import re
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode, urlsplit

from popout.errors import ConflictError
from popout.sessions.protocol import Arrival, Exit, Refusal
from popout.studies.recruiting import Entry, RecruitingSettings

PROLIFIC_RETURN = "https://app.prolific.com/submissions/complete"


class RefusedError(ConflictError):
    """Someone cannot start. The page has a text for each reason."""

    def __init__(self, reason: Refusal, message: str) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(frozen=True)
class Identity:
    recruiter_id: str | None = None
    details: dict[str, str] = field(default_factory=dict)
    secret: str | None = None  # known only to this person and their recruiter


def identify(entry: Entry, arrival: Arrival) -> Identity:
    if entry == "single_use":
        raise RefusedError("bad_link", "This study needs the whole of your personal link.")
    if entry == "laboratory":
        if not (typed := (arrival.laboratory_id or "").strip()):
            raise RefusedError("missing_id", "This study needs your participant ID.")
        return Identity(typed)
    if entry == "sona":
        return Identity(_required(arrival, "survey_code"))
    if entry == "prolific":
        details = {
            name: own for name in ("STUDY_ID", "SESSION_ID") if (own := _filled(arrival, name))
        }
        return Identity(_required(arrival, "PROLIFIC_PID"), details, details.get("SESSION_ID"))
    return Identity()


def _filled(arrival: Arrival, name: str) -> str | None:
    """A placeholder that was never filled in would make everyone the same person."""
    value = arrival.params.get(name, "").strip()
    return value if re.fullmatch(r"[A-Za-z0-9_-]+", value) else None


def _required(arrival: Arrival, name: str) -> str:
    if value := _filled(arrival, name):
        return value
    raise RefusedError(
        "missing_id", f"The link lacks its {name}. Open it from the recruiter's site."
    )


def way_back(
    recruiting: RecruitingSettings, entry: str, outcome: str, recruiter_id: str | None = None
) -> Exit:
    """`outcome` is a finished session's status, or the reason why someone was turned away."""
    if entry == "prolific":
        codes = recruiting.prolific
        code = {
            "complete": codes.completed_code,
            "screened_out": codes.screened_out_code,
            "unsuitable_device": codes.screened_out_code,
        }.get(outcome, codes.no_consent_code)
        return Exit(code=code, url=f"{PROLIFIC_RETURN}?cc={code}") if code else Exit()
    # Someone who fails practice has still given their time.
    if entry == "sona" and recruiting.sona_credit_url and outcome in ("complete", "screened_out"):
        url = urlsplit(recruiting.sona_credit_url)
        query = dict(parse_qsl(url.query)) | {"survey_code": recruiter_id}
        return Exit(url=url._replace(query=urlencode(query)).geturl())
    return Exit()
