"""Settings that every paradigm has. They define the data, so they freeze with the first session."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

OURS = " The default is Popout's own, not the paper's."


class SettingsGroup(BaseModel):
    """Forms are derived from the JSON schema, so every field has a title and a description."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def setting(default: Any, title: str, description: str, **limits: Any) -> Any:
    return Field(default, title=title, description=description, **limits)


class DisplaySettings(SettingsGroup):
    """How degrees of visual angle become pixels, and which devices may take part."""

    calibration: Literal["card_and_blind_spot", "card", "known_screen", "none"] = setting(
        "card_and_blind_spot",
        "Calibration",
        "A bank card gives the screen's scale and the blind spot the viewing distance. With "
        "`card` the distance below is assumed; `known_screen` is for a laboratory; with `none` "
        "96 pixels are taken to be an inch, so sizes are only nominal.",
    )
    screen_width_cm: float | None = setting(
        None,
        "Screen width (cm)",
        "The width of the picture, for `known_screen`.",
        ge=10,
        le=1000,
        json_schema_extra={"only_if": {"calibration": "known_screen"}},
    )
    distance_cm: float = setting(
        60, "Viewing distance (cm)", "Used wherever it is not measured.", ge=20, le=500
    )
    min_scale: float = setting(
        0.75,
        "Smallest scale",
        "Where the display does not fit it may shrink to this fraction of its size; past that the "
        "participant is told how near to sit. The true size is stored with each trial." + OURS,
        ge=0.1,
        le=1,
    )
    min_distance_cm: float = setting(
        35,
        "Nearest distance (cm)",
        "A screen that would have to be nearer than this is turned away." + OURS,
        ge=15,
        le=200,
    )
    fullscreen: bool = setting(
        True, "Full screen", "Run in full screen. Leaving it spoils the trial under way."
    )
    photodiode: bool = setting(
        False, "Photodiode patch", "Draw a corner patch that is white while the stimulus is up."
    )

    @model_validator(mode="after")
    def _known_screen_has_a_width(self) -> Self:
        if self.calibration == "known_screen" and self.screen_width_cm is None:
            raise ValueError("calibration by a known screen needs screen_width_cm")
        return self


class ParadigmSettings(SettingsGroup):
    """The base of each paradigm's settings."""

    min_rt_ms: float = setting(
        150,
        "Fastest plausible answer (ms)",
        "An answer sooner than this after the stimulus appears is kept, and flagged." + OURS,
        ge=0,
        le=5000,
    )
    intertrial_ms: float = setting(
        500, "Pause between trials (ms)", "A blank screen after each trial." + OURS, ge=0, le=10_000
    )
    feedback_ms: float = setting(
        600, "Feedback (ms)", "How long practice feedback stays up." + OURS, ge=0, le=10_000
    )
    display: DisplaySettings = setting(
        DisplaySettings(), "Size and screen", "Calibration, and which screens will do."
    )

    def minutes(self, trials: int, trial_ms: float, block_trials: int) -> float:
        """A session's expected length, with instructions, calibration and breaks."""
        start = 1.5 if self.display.calibration.startswith("card") else 0.5
        return start + trials * trial_ms / 60_000 + 0.5 * (trials // max(block_trials, 50))
