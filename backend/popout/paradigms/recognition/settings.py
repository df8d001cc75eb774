"""The settings of masked recognition. Defaults are Al-Tahan and others' unless marked as ours."""

from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from popout.paradigms.factors.settings import (
    FIXATION,
    INTERTRIAL,
    Factor,
    FactorSettings,
    Variable,
    factors_option,
)
from popout.paradigms.settings import OURS, KeyCode
from popout_stimuli.options import option

MAX_BUTTONS = 32
UNLIMITED_MS = 120_000  # an image that stays until the answer still ends, so that the session does

VARIABLES = {
    "exposure_ms": Variable("image_ms", "How long the image was set to stay.", {"unlimited": None}),
    "gap_duration_ms": Variable("gap_ms", "The blank that was set between image and mask."),
    "mask_duration_ms": Variable(
        "mask_ms", "How long the mask was set to stay; 0 for none.", {"0": 0, "none": 0}
    ),
    "fixation_duration_ms": FIXATION,
    "intertrial_ms": INTERTRIAL,
    "time_limit_ms": Variable("response_ms", "The time allowed for an answer."),
    "size_deg": Variable("image_deg", "The image's nominal size."),
    "choice_count": Variable("choice_count", "How many answers were offered.", {"all": None}),
}

Category = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class RecognitionSettings(FactorSettings):
    """A brief image, a mask, and a choice among categories."""

    factors: list[Factor] = factors_option(VARIABLES)
    categories: list[Category] = option(
        [],
        "The buttons, in order; images of any other category are not shown. Left empty, they are "
        "the set's own, from the item table's `category` column or else from folder names.",
        title="Categories",
        max_length=10_000,
    )
    choice_count: int | None = option(
        None,
        "The right answer, and the item table's `foil` or `choices`, or else others at random. Two "
        "are answered by key. Left empty, every trial offers all the categories.",
        title="Choices on a trial",
        ge=2,
        le=MAX_BUTTONS,
    )
    show_once: Literal["image", "object"] = option(
        "image",
        "With `object`, Latin-square lists show each person one image of each of the item table's "
        "objects.",
        title="Show once each",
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
    image_ms: float | None = option(
        200,
        "Rounded to whole frames. Left empty, it stays with the choices until the answer.",
        title="Image (ms)",
        ge=4,
        le=10_000,
    )
    gap_ms: float = option(
        0, "A blank between the image and the mask.", title="Gap (ms)", ge=0, le=10_000
    )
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
    left_key: KeyCode = option(
        "KeyZ",
        "For two choices. By position, named as on a US keyboard: KeyZ, Digit1, ArrowLeft.",
        title="Key for left",
    )
    right_key: KeyCode = option("KeyM", "By position, as for the left key.", title="Key for right")

    @model_validator(mode="after")
    def _categories_are_a_choice(self) -> Self:
        if len(self.categories) == 1:
            raise ValueError("a choice needs at least two categories")
        if self.left_key == self.right_key:
            raise ValueError(f"left and right are both {self.left_key}")
        if twice := [name for name, count in Counter(self.categories).items() if count > 1]:
            raise ValueError(f'the category "{min(twice)}" is listed twice')
        return self
