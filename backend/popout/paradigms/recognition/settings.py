"""The settings of masked recognition. Defaults are Al-Tahan and others' unless marked as ours."""

from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from popout.paradigms.settings import OURS, ParadigmSettings, setting

MAX_CATEGORIES = 32

Category = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class RecognitionSettings(ParadigmSettings):
    """A brief image, a mask, and a choice among categories."""

    categories: list[Category] = setting(
        [],
        "Categories",
        "The buttons, in order; images of any other category are not shown. Left empty, they are "
        "the set's own, from the item table's `category` column or else from folder names.",
        max_length=MAX_CATEGORIES,
    )
    block_trials: int = setting(128, "Trials in a block", "A break follows each.", ge=1, le=500)
    test_blocks: int = setting(
        10,
        "Test blocks",
        "Everyone sees the same test images, in their own order. Nobody sees an image twice, so "
        "a small set gives fewer trials than this asks for.",
        ge=1,
        le=100,
    )
    practice_blocks: int = setting(
        3,
        "Practice blocks",
        "With feedback, on objects that do not return in the test.",
        ge=0,
        le=20,
    )
    practice_criterion: float = setting(
        0.5,
        "Practice criterion",
        "A participant whose accuracy in practice is below this fraction is screened out." + OURS,
        ge=0,
        le=1,
    )
    fixation_ms: float = setting(
        500, "Fixation (ms)", "The cross before each image." + OURS, ge=0, le=10_000
    )
    image_ms: float = setting(200, "Image (ms)", "Rounded to whole frames.", ge=4, le=10_000)
    mask_ms: float = setting(200, "Mask (ms)", "Coloured 1/f noise; 0 for none.", ge=0, le=10_000)
    response_ms: float = setting(
        1500,
        "Time to answer (ms)",
        "How long the buttons stay. No answer counts as wrong.",
        ge=100,
        le=120_000,
    )
    image_deg: float = setting(
        6, "Image size (°)", "The side of the square image and its mask." + OURS, gt=0, le=60
    )

    @model_validator(mode="after")
    def _categories_are_a_choice(self) -> Self:
        if len(self.categories) == 1:
            raise ValueError("a choice needs at least two categories")
        if twice := {name for name in self.categories if self.categories.count(name) > 1}:
            raise ValueError(f'the category "{min(twice)}" is listed twice')
        return self
