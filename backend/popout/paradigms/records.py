"""The record of one attempt at a trial, as the browser sends it."""

from typing import Annotated, Any, Literal, TypedDict

from pydantic import ConfigDict, Field, StringConstraints, with_config

MAX_COUNT = 1_000_000

Phase = Literal["practice", "baseline", "main"]
Count = Annotated[int, Field(ge=0, le=MAX_COUNT)]
Word = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
Reason = Annotated[str, StringConstraints(pattern=r"^[a-z_]{1,40}$")]

# Typed dictionaries, as they validate several times faster than models and are stored as they are.
_finite = with_config(ConfigDict(allow_inf_nan=False))


@_finite
class PhaseTiming(TypedDict):
    """One screen of a trial. Times are on the page's clock."""

    name: Word
    intended_ms: float | None
    duration_ms: float
    frames: Count
    frame_time_ms: float
    draw_time_ms: float


@_finite
class Timing(TypedDict):
    phases: Annotated[list[PhaseTiming], Field(max_length=16)]
    dropped_frames: Count
    refresh_hz: Annotated[float, Field(ge=0, le=100_000)]
    renderer: Literal["worker", "main"]
    clock_resolution_ms: float
    clock_offset_ms: float
    lost_focus: bool
    left_fullscreen: bool


@_finite
class Size(TypedDict):
    """The calibration in force. Stimuli were drawn at `scale` times their nominal degrees."""

    method: Word
    px_per_deg: float
    distance_cm: float | None
    scale: float


@_finite
class TrialRecord(TypedDict):
    """One attempt. The server knows from its plan what was shown, and scores the response.

    `attempt` counts from 1. `response` and `rt_ms` are both null when no answer came; `rt_ms`
    runs from the stimulus's onset frame. `spoiled` lists reasons, such as `lost_focus`,
    `left_fullscreen`, `dropped_frames` or `interrupted`, and only a spoiled trial may lack
    `timing` and `size`. `shown` is the paradigm's own account of where things were drawn.
    """

    run: Count
    seq: Count
    slot: Count
    attempt: Count
    response: Word | None
    rt_ms: Annotated[float, Field(ge=0, le=3_600_000)] | None
    spoiled: Annotated[list[Reason], Field(max_length=8)]
    shown: dict[str, Any]
    timing: Timing | None
    size: Size | None
