"""What the participant's page and the server say to each other.

The page is `GET /s/{code}`; it is given a `StudyInfo`. Secrets (single-use, resume and preview
keys) travel in the link's fragment, `/s/{code}#key=...`, which browsers never send, so no log
holds them. The routes, under `/api/v1`:

    GET  /participate/{code}             -> StudyInfo
    POST /participate/{code}/arrival     Arrival -> Welcome, before consent is shown
    POST /participate/{code}/sessions    StartRequest -> Started
    POST /participate/{code}/exit        TurnedAway -> Exit

of which the posts may give 409 with a `Refusal` code.
With `Authorization: Bearer <token>` (401 if unknown):

    POST /session/standing               Browser -> Standing
    POST /session/runs                   RunRequest -> Run, once for each page load
    GET  /session/blocks/{index}/images  -> each image: a little-endian uint32 length, then a PNG
    POST /session/trials                 {"trials": [TrialRecord, ...]} -> Receipt
    POST /session/close                  Closing -> Closed
    POST /session/leave                  -> Exit, or 403 unless `Standing.may_withdraw`
    POST /session/withdraw               -> Exit, likewise
"""

import operator
from datetime import datetime
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from popout.paradigms.records import Count, Phase
from popout.paradigms.settings import DisplaySettings
from popout.studies.recruiting import Consent, Entry, Question, Visits

MAX_UPLOAD_TRIALS = 200
MAX_RUNS = 999
MAX_ENVIRONMENT_BYTES = 2000

# With `full`, the session is still active, but has no place and so cannot go on for now.
# With `waiting`, it is between visits.
Status = Literal["active", "full", "waiting", "complete", "screened_out", "unsuitable", "withdrawn"]
Refusal = Literal["not_open", "full", "bad_link", "missing_id", "already_taken_part", "too_many"]
Line = Annotated[str, StringConstraints(max_length=500, pattern=r"^[^\x00]*$")]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class StudyInfo(Message):
    """All that the page needs before consent."""

    code: str
    title: str
    paradigm: str = Field(description="Also the name of the runner's module.")
    state: Literal["open", "not_open", "full"] = Field(
        description="For newcomers. A page that holds a token or a key goes on regardless."
    )
    entry: Entry = Field(description="With `laboratory`, the page asks for the participant's ID.")
    language: str
    minutes: int = Field(description="Of all the visits together.")
    visits: Visits
    recruiter_url: str | None = Field(description="Where someone goes who has earned no code.")
    consent: Consent = Field(description="Send its `version` back exactly as it came.")
    questions: list[Question]
    debrief: str
    texts: dict[str, str] = Field(description="The page's own texts, with the study's edits.")
    display: DisplaySettings
    extent_deg: float = Field(description="The side of the square that must fit on the screen.")
    needs_keyboard: bool = Field(description="Whether this study does, where its task need not.")


class Browser(Message):
    client_key: Line | None = Field(
        None,
        min_length=16,
        description="At least 16 random characters, kept by the browser. It shows that this one "
        "gave the consent.",
    )


class Arrival(Browser):
    """What the link carried."""

    key: Line | None = Field(None, description="From the fragment, `#key=...`.")
    params: dict[Line, Line] = Field({}, max_length=30, description="The query string, whole.")
    laboratory_id: Line | None = None


class Welcome(Message):
    token: str | None = Field(description="Null for a newcomer, who is to be asked for consent.")
    study: StudyInfo = Field(description="As it is now.")


class StartRequest(Arrival):
    """Sent after consent. A key or a recruiter's submission that has a session resumes it."""

    consent_version: Line
    answers: dict[Line, Line] = Field(
        {}, max_length=50, description="By the question's `name`. A number too is a string."
    )


class Started(Message):
    token: str


class TurnedAway(Arrival):
    """Someone who leaves before a session exists. Nothing about them is stored."""

    reason: Literal["no_consent", "unsuitable_device"]


class Exit(Message):
    """How to return to the recruiter. Both are null where there is none."""

    code: str | None = None
    url: str | None = None
    next_visit_at: datetime | None = Field(
        None, description="Only between visits: when the next may begin.", exclude_if=operator.not_
    )


class Standing(Message):
    """Where a session stands. Asking disturbs no page that is running it."""

    participant: str
    status: Status
    preview: bool
    entry: str | None = Field(description="The way by which they came in. Null for a link.")
    may_withdraw: bool
    exit: Exit | None = Field(description="Given once the session or a visit is over.")


class RunRequest(Message):
    environment: dict[Line, Line | float | bool | None] = Field(
        {}, max_length=40, description="Browser, screen size, pixel ratio and the like."
    )

    @field_validator("environment")
    @classmethod
    def _is_brief(cls, environment: dict[str, Any]) -> dict[str, Any]:
        if len(orjson.dumps(environment)) > MAX_ENVIRONMENT_BYTES:
            raise ValueError(f"this is over the limit of {MAX_ENVIRONMENT_BYTES:,} bytes")
        return environment


class PlanBlock(Message):
    phase: Phase
    images: int = Field(description="How many images the block's download holds.")
    trials: list[dict[str, Any]] = Field(
        description="In order. Each has `slot`, unique in the session, and the paradigm's fields: "
        "in search `target`, `distractor` and the target's `cells` (row by row, for each attempt); "
        "in recognition `image`, `mask` and, in practice, `answer`. Factors add more. Images are "
        "named by their place in the block's download."
    )


class Plan(Message):
    seed: int = Field(description="32 bits, for jitter and for where repeats are put.")
    settings: dict[str, Any] = Field(description="The paradigm's `runner_settings`.")
    max_attempts: int = Field(description="How often one slot may be shown, spoiled or not.")
    practice_criterion: float = Field(
        description="If accuracy over all unspoiled practice trials is below this once the last "
        "practice block ends, or over half of them are spoiled, the page closes the session, "
        "which is then screened out. 0 turns both checks off."
    )
    blocks: list[PlanBlock] = Field(description="Up to the end of the present visit.")


class Attempt(Message):
    slot: int
    attempt: int


class PastTrial(Attempt):
    run: int
    seq: int
    spoiled: bool
    correct: bool | None = Field(description="Null where the plan does not hold the answer.")


class Run(Message):
    run: int = Field(description="From 1. This page load numbers its trials from 0 under it.")
    participant: str = Field(description="The anonymous name that the trials are stored under.")
    status: Status
    preview: bool
    plan: Plan | None = Field(description="Null unless the session is active.")
    history: list[PastTrial] = Field(description="What the server holds, by run and sequence.")
    refused: list[Attempt] = Field(
        description="Attempts whose records were refused, and so finished no slot. They were seen, "
        "so the page sends each anew as a spoiled trial."
    )
    exit: Exit | None = Field(description="Given once the session or a visit is over.")


class RefusedTrial(Message):
    index: int = Field(description="Its place in the upload.")
    reason: str


class Receipt(Message):
    """Sent after the commit: every trial of the upload may now leave the outbox.

    A refused trial is set aside as it came and shown to the experimenter as a gap. On any answer
    but 200, nothing is acknowledged and the upload should be sent again.
    """

    refused: list[RefusedTrial]
    newest_run: int = Field(description="A page with a lower run number has been replaced.")
    status: Status


class Closing(Message):
    counts: dict[Count, Count] = Field(
        max_length=1000, description="Trials made in each run that the page knows of."
    )


class Closed(Message):
    status: Status = Field(description="Still `active` while anything is missing or left to do.")
    missing: int = Field(description="Trials of the newest run that have not arrived.")
    remaining: int = Field(description="Slots of the plan that still have to be run.")
    exit: Exit | None
