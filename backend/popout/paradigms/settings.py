"""Settings that every paradigm has. They define the data, so they freeze with the first session."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from popout_analysis.too_fast import MIN_RT_MS
from popout_stimuli.options import Options, option

OURS = " The default is Popout's own, not the paper's."

_KEYS = "KeyA to KeyZ, Digit0 to Digit9, ArrowLeft, ArrowRight, Comma, Period or Slash"
KeyCode = Annotated[
    str,
    StringConstraints(pattern=r"^(Key[A-Z]|Digit[0-9]|Arrow(Left|Right)|Slash|Period|Comma)$"),
    Field(json_schema_extra={"wanted": _KEYS}),
]


class DisplaySettings(Options):
    """How degrees of visual angle become pixels, and which devices may take part."""

    calibration: Literal["card_and_blind_spot", "card", "known_screen", "none"] = option(
        "card_and_blind_spot",
        "A bank card gives the screen's scale and the blind spot the viewing distance. With "
        "`card` the viewing distance is assumed; a known screen is for a laboratory; with `none` "
        "96 pixels are taken to be an inch, so sizes are only nominal.",
        title="Calibration",
    )
    screen_width_cm: float | None = option(
        None,
        "The width of the picture, for a known screen.",
        title="Screen width (cm)",
        ge=10,
        le=1000,
        json_schema_extra={"only_if": {"calibration": "known_screen"}},
    )
    distance_cm: float = option(
        60, "Used wherever it is not measured.", title="Viewing distance (cm)", ge=20, le=500
    )
    min_scale: float = option(
        0.75,
        "Where the display does not fit it may shrink to this fraction of its size; past that the "
        "participant is told how near to sit. The true size is stored with each trial." + OURS,
        title="Smallest scale",
        ge=0.1,
        le=1,
    )
    min_distance_cm: float = option(
        35,
        "A screen that would have to be nearer than this is turned away." + OURS,
        title="Nearest distance (cm)",
        ge=15,
        le=200,
    )
    fullscreen: bool = option(
        True, "Run in full screen. Leaving it spoils the trial under way.", title="Full screen"
    )
    photodiode: bool = option(
        False,
        "Draw a corner patch that is white while the stimulus is up.",
        title="Photodiode patch",
    )

    @model_validator(mode="after")
    def _known_screen_has_a_width(self) -> Self:
        if self.calibration == "known_screen" and self.screen_width_cm is None:
            raise ValueError("calibration by a known screen needs screen_width_cm")
        return self


class ParadigmSettings(Options):
    """The base of each paradigm's settings."""

    min_rt_ms: float = option(
        MIN_RT_MS,
        "An answer sooner than this after the stimulus appears is kept, and flagged. Analyses "
        "leave out anyone with over a tenth of such answers." + OURS,
        title="Fastest plausible answer (ms)",
        ge=0,
        le=5000,
    )
    intertrial_ms: float = option(
        500,
        "A blank screen after each trial." + OURS,
        title="Pause between trials (ms)",
        ge=0,
        le=10_000,
    )
    feedback_ms: float = option(
        600, "How long practice feedback stays up." + OURS, title="Feedback (ms)", ge=0, le=10_000
    )
    display: DisplaySettings = option(
        DisplaySettings(), "Calibration, and which screens will do.", title="Size and screen"
    )

    def minutes(self, trials: int, trial_ms: float, block_trials: int) -> float:
        """A session's expected length, with instructions, calibration and breaks."""
        start = 1.5 if self.display.calibration.startswith("card") else 0.5
        return start + trials * trial_ms / 60_000 + 0.5 * (trials // max(block_trials, 50))
