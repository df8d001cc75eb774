"""The settings of the recognition analysis."""

from typing import Literal

from popout_analysis.too_fast import TooFastOptions
from popout_stimuli.options import option


class RecognitionOptions(TooFastOptions):
    """Which models to run, and which conditions count."""

    models: tuple[str, ...] = option(
        (),
        "Models to run on the images: a short name, a timm name, or the group `catalogue`.",
        flag="--model",
        names_model=True,
        max_length=100,
    )
    exclude_conditions: tuple[str, ...] = option(
        (), "Conditions to leave out of every result.", flag="--exclude-condition", max_length=2000
    )
    categories: tuple[str, ...] = option(
        (),
        "The categories that observers chose among. By default the standard 16, or those shown.",
        flag="--category",
        max_length=1000,
    )
    readout: Literal["auto", "always"] = option(
        "auto", "Fit a linear read-out where no ImageNet classifier applies, or for every model."
    )
    distinct_images: bool = option(
        False,
        "Each image with no `object` shows an object of its own, and is no other view or version "
        "of another. A read-out needs to know that.",
    )
    same_participants: bool = option(
        False, "Participants of one name in different experiments are one person."
    )
    resamples: int = option(1000, "Bootstrap resamples behind each interval.", ge=100, le=10_000)
    seed: int = option(0, "Seed for the resamples and the read-outs' folds.", ge=0)
