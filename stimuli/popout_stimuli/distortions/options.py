"""Which distortions to make, and at which levels."""

from typing import Annotated, Any, Literal

from pydantic import Field

from popout_stimuli.options import Options, option

# In the order in which they are applied. Each is also a column of the item table.
DISTORTIONS = ("rotation", "greyscale", "low_pass", "high_pass", "phase_noise", "contrast", "noise")
_MOST_LEVELS = 72
_Fraction = Annotated[float, Field(ge=0, le=1)]
_Sigma = Annotated[float, Field(ge=0, le=256)]


def _levels(description: str, **more: Any) -> Any:
    return option((), description, max_length=_MOST_LEVELS, **more)


class DistortionOptions(Options):
    """Every image is made at every combination of the levels that are given."""

    contrast: tuple[_Fraction, ...] = _levels(
        "The share of the contrast that is kept, about mid-grey: 1 is all, and 0.05 very faint."
    )
    noise: tuple[_Fraction, ...] = _levels(
        "Uniform noise of up to this much either way, where black to white is 1. 0 is none."
    )
    low_pass: tuple[_Sigma, ...] = _levels(
        "Blur, by a Gaussian with this standard deviation in pixels. 0 is none.", title="Low-pass"
    )
    high_pass: tuple[_Sigma, ...] = _levels(
        "Keep only the detail that such a blur would remove. 0 is no filter.", title="High-pass"
    )
    greyscale: tuple[Literal["no", "yes"], ...] = _levels(
        "Whether colour is removed. Give both to compare them."
    )
    phase_noise: tuple[Annotated[float, Field(ge=0, le=180)], ...] = _levels(
        "Shift each Fourier phase by up to this many degrees: 0 is none, and 180 scrambles all."
    )
    rotation: tuple[Annotated[float, Field(ge=-360, le=360)], ...] = _levels(
        "Turn the picture anticlockwise by this many degrees."
    )
    size_px: int = option(
        224, "Side of each square image, in pixels. Most networks take 224.", ge=16, le=2048
    )
    seed: int = option(0, "The same seed gives the same noise.", ge=0)

    def levels(self) -> dict[str, list[Any]]:
        """The distinct levels of each distortion that has any."""
        given = {name: list(dict.fromkeys(getattr(self, name))) for name in DISTORTIONS}
        return {name: levels for name, levels in given.items() if levels}
