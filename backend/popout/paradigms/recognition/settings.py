"""The settings of masked recognition. Defaults are Al-Tahan and others' unless marked as ours."""

from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from popout.paradigms.settings import OURS, ParadigmSettings
from popout_stimuli.options import option

MAX_CATEGORIES = 32

Category = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class RecognitionSettings(ParadigmSettings):
    """A brief image, a mask, and a choice among categories."""

    categories: list[Category] = option(
        [],
        "The buttons, in order; images of any other category are not shown. Left empty, they are "
        "the set's own, from the item table's `category` column or else from folder names.",
        title="Categories",
        max_length=MAX_CATEGORIES,
    )
    block_trials: int = option(
        128, "A break follows each.", title="Trials in a block", ge=1, le=500
    )
    test_blocks: int = option(
        10,
        "Everyone sees the same test images, in their own order. Nobody sees an image twice, so "
        "a small set gives fewer trials than this asks for.",
        title="Test blocks",
        ge=1,
        le=100,
    )
    practice_blocks: int = option(
        3,
        "With feedback, on objects that do not return in the test.",
        title="Practice blocks",
        ge=0,
        le=20,
    )
    practice_criterion: float = option(
        0.5,
        "A participant whose accuracy in practice is below this fraction is screened out." + OURS,
        title="Practice criterion",
        ge=0,
        le=1,
    )
    fixation_ms: float = option(
        500, "The cross before each image." + OURS, title="Fixation (ms)", ge=0, le=10_000
    )
    image_ms: float = option(200, "Rounded to whole frames.", title="Image (ms)", ge=4, le=10_000)
    mask_ms: float = option(
        200, "Coloured 1/f noise; 0 for none.", title="Mask (ms)", ge=0, le=10_000
    )
    response_ms: float = option(
        1500,
        "How long the buttons stay. No answer counts as wrong.",
        title="Time to answer (ms)",
        ge=100,
        le=120_000,
    )
    image_deg: float = option(
        6, "The side of the square image and its mask." + OURS, title="Image size (°)", gt=0, le=60
    )

    @model_validator(mode="after")
    def _categories_are_a_choice(self) -> Self:
        if len(self.categories) == 1:
            raise ValueError("a choice needs at least two categories")
        if twice := {name for name in self.categories if self.categories.count(name) > 1}:
            raise ValueError(f'the category "{min(twice)}" is listed twice')
        return self
