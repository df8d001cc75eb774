"""The settings of the recognition analysis."""

from typing import Annotated, Literal

from pydantic import Field

from popout_analysis.factors.options import FactorOptions
from popout_analysis.models.networks.clip import PROMPTS
from popout_analysis.option_tables import RowsOf
from popout_analysis.too_fast import TooFastOptions
from popout_stimuli.options import option

_Classes = tuple[tuple[str, Annotated[int, Field(ge=0, le=999)]], ...]


class RecognitionOptions(TooFastOptions, FactorOptions):
    """Which models to run, and which conditions count."""

    group: str | None = option(
        None, "A column of the trials that groups the observers, such as each model's family."
    )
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
    classes: Annotated[_Classes, RowsOf("category", "imagenet_index")] = option(
        (),
        "A table of category and imagenet_index (0 to 999), with a row for each class of a "
        "category. With it, an ImageNet classifier answers any categories.",
        max_length=10_000,
    )
    class_names: tuple[str, ...] = option(
        (),
        "The category of each output of your own classifier, in order, so that it answers itself.",
        flag="--class-name",
        max_length=30_000,
    )
    prompts: tuple[str, ...] = option(
        PROMPTS,
        "The sentence that a zero-shot model matches, with {} for the category. Several are "
        "averaged.",
        flag="--prompt",
        min_length=1,
        max_length=100,
    )
    readout: Literal["auto", "always"] = option(
        "auto", "Fit a linear read-out where a model cannot answer by itself, or for every model."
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

    def columns_named(self) -> tuple[str, ...]:
        return (*self.by, *filter(None, [self.group]))
