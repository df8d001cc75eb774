from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, StringConstraints

from popout.storage.tables.studies import Role, Status
from popout.studies.recruiting import RecruitingSettings
from popout.web.dependencies import MAX_ID
from popout.web.schemas import In, Name, Out, Prose, RowId

StudyName = Annotated[
    Name, Field(description="Participants see this too.", examples=["Letter search"])
]
Description = Annotated[
    Prose,
    Field(description="Notes for the study's members.", json_schema_extra={"format": "textarea"}),
]
Keyword = Annotated[Name, StringConstraints(to_lower=True)]
_SETTINGS_EXAMPLE = {"pairs": {"choose": "sample", "sample_size": 100}, "trials_per_pair": 4}


class About(In):
    name: StudyName
    description: Description = ""


class StudyIn(About):
    paradigm: Keyword = Field(examples=["search"])
    preset: Keyword = "paper"
    """The paradigm's preset that gives every setting not named in `settings`."""
    settings: dict[str, Any] = Field(default={}, examples=[_SETTINGS_EXAMPLE])
    """All that defines the data. `GET /paradigms` gives each paradigm's schema."""
    recruiting: RecruitingSettings = RecruitingSettings()
    stimulus_set_id: RowId | None = Field(default=None, examples=[1])
    """A study with no stimulus set can hold only imported trials."""
    seed: int | None = Field(default=None, ge=0, le=MAX_ID)
    """Fixes the sample of pairs or images, and every session's plan. Random if left out."""
    status: Status = Status.DRAFT
    """`open` lets participants in at once."""


class StudyChange(In):
    """Only what is named changes, within `settings` and `recruiting` too."""

    name: StudyName | None = None
    description: Description | None = None
    settings: dict[str, Any] | None = Field(default=None, examples=[_SETTINGS_EXAMPLE])
    recruiting: dict[str, Any] | None = Field(default=None, examples=[{"max_participants": 40}])
    stimulus_set_id: RowId | None = None
    status: Status | None = None
    revision: Name | None = Field(default=None, examples=[None])
    """The study's, as you read it. If it has been edited since, this change is refused with 409."""


class StudySummary(Out):
    id: int = Field(examples=[1])
    name: str = Field(examples=["Letter search"])
    description: str = Field(examples=[""])
    paradigm: str = Field(examples=["search"])
    status: Status
    stimulus_set_id: int | None = Field(examples=[1])
    created_at: datetime


class StudyOut(StudySummary):
    role: Role
    """Yours."""
    frozen: bool
    """Whether a real session exists, which fixes `settings` and the stimulus set."""
    revision: str | None = Field(examples=["9f2c4e1ab07d3c55"])
    """Changes with every edit, but not with the status. Null for an analyst."""
    seed: int = Field(examples=[20201])
    settings: dict[str, Any] = Field(examples=[_SETTINGS_EXAMPLE])
    recruiting: RecruitingSettings | None
    """Null for an analyst, since it holds completion codes."""
    link: str | None = Field(examples=["https://popout.example.org/s/5f1c9a7e03b2d846"])
    """Where participants take part. Null for an analyst, and where each person needs their own."""


class CellOut(Out):
    """One combination of the levels of a study's factors."""

    levels: dict[str, str] = Field(examples=[{"pose": "rotated", "exposure_ms": "40"}])
    trials: int = Field(examples=[48])
    """For each participant who gets this cell."""
    thin: bool
    """Whether those are too few to say much of one participant."""


class DesignOut(Out):
    """What the settings come to on the study's stimulus set."""

    unit: str = Field(examples=["pair"])
    """What the study measures: pairs in search, and images in recognition."""
    units: int = Field(examples=[325])
    trials: int = Field(examples=[660])
    """In the longest session, without repeats."""
    minutes: float = Field(examples=[34.5])
    """Expected length of a session."""
    shares: int = Field(examples=[1])
    """How many participants it takes to cover every unit once, in every list, order and group."""
    cells: list[CellOut]
    """Empty for a study with no factors."""
    notes: list[str] = Field(examples=[[]])


class PresetOut(Out):
    title: str = Field(examples=["Pramod & Arun (2020)"])
    settings: dict[str, Any] = Field(examples=[_SETTINGS_EXAMPLE])


class ParadigmOut(Out):
    name: str = Field(examples=["search"])
    title: str = Field(examples=["Oddball search"])
    description: str
    presets: dict[str, PresetOut]
    settings_schema: dict[str, Any]
    """JSON Schema of a study's `settings`."""


class Counts(Out):
    """Of real participants, except where it says otherwise. Previews are never counted."""

    started: int = Field(examples=[14])
    complete: int = Field(examples=[12])
    unfinished: int = Field(examples=[0])
    excluded: int = Field(examples=[1])
    screened_out: int = Field(examples=[1])
    withdrawn: int = Field(examples=[0])
    trials: int = Field(examples=[8120])
    """Unspoiled trials after practice, of the complete and unfinished sessions."""
    scored: int = Field(examples=[8120])
    """Those of them that have a right answer."""
    correct: int = Field(examples=[7800])
    spoiled: int = Field(examples=[9])
    simulated_participants: int = Field(examples=[0])
    imported_participants: int = Field(examples=[0])
    """Without those who are excluded, as is `imported_trials`."""
    imported_excluded: int = Field(default=0, examples=[0])
    imported_trials: int = Field(examples=[0])


class MethodsOut(Out):
    text: str = Field(examples=["14 participants began an oddball visual search task. …"])
    counts: Counts
