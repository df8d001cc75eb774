from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, Json

from popout.monitoring.cells import CellCoverage
from popout.storage.tables.sessions import Kind
from popout.web.schemas import In, Name, Out

State = Literal[
    "active", "waiting", "abandoned", "complete", "screened_out", "unsuitable", "withdrawn"
]


class Performance(Out):
    trials: int = Field(examples=[672])
    """Every attempt stored, practice included."""
    accuracy: float | None = Field(examples=[0.96])
    """Over unspoiled trials of the main phase. No answer counts as wrong."""
    mean_rt_s: float | None = Field(examples=[1.21])
    """Over those answers that were not wrong."""
    unanswered: int
    too_fast: int
    spoiled: int
    overlaps: int
    dropped_frame_trials: int
    missing: int
    """Trials known to have been made that have not arrived."""
    refused: int
    """Uploads that were not valid trials. They are kept as they came, and not analysed."""


class SessionOut(Performance):
    id: int = Field(examples=[1])
    participant: str = Field(examples=["P001-7c2e"])
    kind: Kind
    state: State
    """An `abandoned` session has been silent too long to hold its place, and can resume if there
    is room. An `unsuitable` one was left because the pictures did not fit the screen. A `waiting`
    one has not come back since its last visit."""
    visits_done: int
    next_visit_at: datetime | None
    """When the gap after their latest visit ends, or ended."""
    share: int
    started_at: datetime
    last_seen_at: datetime
    block: int
    """That of the latest trial, from 0."""
    done: int = Field(examples=[330])
    planned: int = Field(examples=[660])
    practice_accuracy: float | None
    refresh_hz: float | None = Field(examples=[60.0])
    missed_frame_share: float | None = Field(examples=[0.001])
    """Of the screen's refreshes during trials, those that the page missed."""
    struggling_computer: bool
    """Over 1% were missed, so some unspoiled trials may have been a frame out too."""
    likely_guessing: bool
    excluded_reason: str | None


class RunOut(Out):
    run: int
    started_at: datetime
    environment: dict[str, Any]


class RefusedOut(Out):
    run: int | None
    seq: int | None
    reason: str
    content: str
    received_at: datetime


class SessionDetail(SessionOut):
    consent_version: str | None
    """Agreed to at `started_at`."""
    consent_text: str | None
    answers: dict[str, str]
    recruiter_id: str | None
    """Always null for an analyst."""
    runs: list[RunOut]
    """The first fifty."""
    refused_uploads: list[RefusedOut]
    """The first fifty."""


class TrialOut(Out):
    session_id: int = Field(examples=[1])
    run: int = Field(examples=[1])
    seq: int
    slot: int
    attempt: int = Field(examples=[1])
    block: int
    phase: str = Field(examples=["main"])
    facts: dict[str, str] = Field(examples=[{"target": "Q.png", "distractor": "O.png"}])
    """The trial's items, factors and choices, under their names in the exports."""
    item: str = Field(examples=["Q.png"])
    """The first item among the facts."""
    foil: str | None = Field(examples=["O.png"])
    """The second, if there is one."""
    expected: str | None = Field(examples=["left"])
    """Null, like `correct`, where no answer is right or wrong."""
    response: str | None = Field(examples=["left"])
    correct: bool | None
    rt_ms: float | None = Field(examples=[812.4])
    spoiled: str = Field(examples=[""])
    """The reasons, separated by spaces."""
    too_fast: bool
    overlap: bool
    received_at: datetime
    details: dict[str, Any] | Json[dict[str, Any]]
    """What was drawn where, the timing of each phase, and the calibration."""


class Coverage(Out):
    unit: str = Field(examples=["pair"])
    units: int = Field(examples=[325])
    quota: int | None = Field(examples=[8])
    below_quota: int | None
    units_by_participants: dict[int, int] = Field(examples=[{7: 25, 8: 300}])
    """For each number of participants, how many units have a usable trial from just that many."""
    cells: list[CellCoverage]
    """Empty for a study with no factors."""


class Overview(Performance):
    """Totals over the sessions that analyses read: those neither excluded nor screened out.

    `trials`, `overlaps`, `missing` and `refused` are of all the sessions.
    """

    states: dict[State, int] = Field(examples=[{"active": 2, "complete": 12}])
    """Of participants, which a session is from its first trial on."""
    empty: int
    """Sessions that have sent no trial."""
    excluded: int
    likely_guessing: int
    """Sessions that look like it and have not been excluded."""
    struggling_computers: int
    """Sessions that ran on one and have not been excluded."""
    imported_trials: int
    coverage: Coverage | None


class ReliabilityOut(Out):
    participants: int = Field(examples=[12])
    split_half_r: float | None = Field(examples=[0.71])
    corrected_r: float | None = Field(examples=[0.83])
    corrected_interval: tuple[float, float] | None = Field(examples=[(0.77, 0.88)])
    reason: str | None
    """Why there is no estimate."""
    target: float = Field(examples=[0.9])
    more_participants: int | None = Field(examples=[11])
    """How many more would bring the corrected r to `target`."""
    stale: bool
    """Whether the trials have changed since this estimate."""
    pending: bool
    """Whether the worker is making a newer one. Ask again until this is false."""


class Exclusion(In):
    reason: Annotated[Name, Field(examples=["Answered at chance"])]
