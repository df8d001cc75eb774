"""The settings of oddball search. Defaults are Pramod & Arun's unless marked as ours."""

from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from popout.paradigms.settings import OURS, ParadigmSettings
from popout_stimuli.options import Options, option

MAX_PAIRS = 1_000_000

KeyCode = Annotated[
    str, StringConstraints(pattern=r"^(Key[A-Z]|Digit[0-9]|Arrow(Left|Right)|Slash|Period|Comma)$")
]


class PairSettings(Options):
    """Which pairs are measured, and how they are shared out among participants."""

    choose: Literal["all", "sample", "within_groups", "list"] = option(
        "all",
        "Every pair of items, a random sample, every pair within groups of items, or a list.",
        title="Pairs",
    )
    sample_size: int | None = option(
        None,
        "How many pairs to draw, for `sample`.",
        title="Sample size",
        ge=1,
        le=MAX_PAIRS,
        json_schema_extra={"only_if": {"choose": "sample"}},
    )
    group_by: str | None = option(
        None,
        "For `within_groups`: a column of the item table. Left empty, items group by folder.",
        title="Group by",
        max_length=200,
        json_schema_extra={"only_if": {"choose": "within_groups"}},
    )
    listed: list[tuple[str, str]] = option(
        [],
        "For `list`: two item names for each pair, as read from a file of two columns.",
        title="Listed pairs",
        max_length=MAX_PAIRS,
        json_schema_extra={"only_if": {"choose": "list"}},
    )
    per_participant: int | None = option(
        None,
        "Share a large set out, so that nobody gets more pairs than this, anchors included. "
        "Left empty, everyone sees every pair.",
        title="Pairs for each participant",
        ge=1,
    )
    sharing: Literal["random", "even"] = option(
        "random",
        "With `even`, everyone gets a different sample, in which every item is met about equally "
        "often. That suits estimates. With `random`, the same shares come round again.",
        title="Sharing out",
    )
    anchors: int = option(
        0, "When pairs are shared out, how many of them everyone sees.", title="Anchor pairs", ge=0
    )
    quota: int = option(
        8,
        "The coverage to aim for. Shares are handed out evenly, so all reach it together." + OURS,
        title="Participants for each pair",
        ge=1,
        le=100_000,
    )

    @model_validator(mode="after")
    def _choice_is_complete(self) -> Self:
        if self.choose == "sample" and self.sample_size is None:
            raise ValueError("a sample of pairs needs sample_size")
        if self.choose == "list" and not self.listed:
            raise ValueError("a list of pairs needs at least one pair in listed")
        for name, choice in [
            ("sample_size", "sample"),
            ("group_by", "within_groups"),
            ("listed", "list"),
        ]:
            if getattr(self, name) and self.choose != choice:
                raise ValueError(f"{name} would be ignored: clear it, or set choose to {choice}")
        if self.per_participant is not None and self.anchors >= self.per_participant:
            raise ValueError(
                f"{self.anchors} anchors leave no room in {self.per_participant} pairs each"
            )
        return self


class SearchSettings(ParadigmSettings):
    """One target among copies of a distractor: on which side of the line is it?"""

    pairs: PairSettings = option(
        PairSettings(), "Which pairs of items are measured.", title="Pairs"
    )
    trials_per_pair: int = option(
        2,
        "Half have each item as the target. The paper used 2 to 8.",
        title="Correct trials for each pair",
        ge=2,
        le=64,
        multiple_of=2,
    )
    max_attempts: int = option(
        5,
        "A wrong, timed-out or spoiled trial comes back later in its block, with a new layout, "
        "until it has been shown this often." + OURS,
        title="Most attempts at a trial",
        ge=1,
        le=20,
    )
    block_trials: int = option(
        100, "Not counting repeats." + OURS, title="Trials between breaks", ge=1, le=500
    )
    practice_trials: int = option(
        10, "With feedback. They never count." + OURS, title="Practice trials", ge=0, le=500
    )
    baseline_trials: int = option(
        0,
        "A block in which a lone disc appears on the left or right, to time the key press "
        "without any search. It is stored, and left out of dissimilarities." + OURS,
        title="Motor baseline trials",
        ge=0,
        le=500,
    )
    fixation_ms: float = option(
        500, "The cross before each array.", title="Fixation (ms)", ge=0, le=10_000
    )
    timeout_ms: float = option(
        10_000,
        "How long the array waits for an answer.",
        title="Time limit (ms)",
        ge=100,
        le=120_000,
    )
    rows: int = option(4, "Rows of the array.", title="Rows", ge=1, le=10)
    columns: int = option(
        4, "Even, so that the line runs between two.", title="Columns", ge=2, le=10, multiple_of=2
    )
    array_deg: float = option(
        21, "The side of the square array.", title="Array size (°)", gt=0, le=90
    )
    item_deg: float = option(
        3,
        "The longer side of the box that holds all the set's objects, without the files' margins.",
        title="Item size (°)",
        gt=0,
        le=45,
    )
    jitter_deg: float = option(
        0.45,
        "Each item moves by up to this much from its cell's centre, along each axis." + OURS,
        title="Jitter (°)",
        ge=0,
        le=20,
    )
    left_key: KeyCode = option(
        "KeyZ",
        "By position, named as on a US keyboard: KeyZ, Digit1, ArrowLeft.",
        title="Key for left",
    )
    right_key: KeyCode = option("KeyM", "By position, as for the left key.", title="Key for right")

    @model_validator(mode="after")
    def _array_can_be_drawn_and_answered(self) -> Self:
        cell_deg = self.array_deg / max(self.rows, self.columns)
        if self.item_deg + 2 * self.jitter_deg > cell_deg:
            raise ValueError(
                f"items of {self.item_deg:g}° with {self.jitter_deg:g}° of jitter could overlap "
                f"in cells of {cell_deg:.3g}°: shrink them, or enlarge the array"
            )
        if self.rows * self.columns < 4:
            raise ValueError("an odd one out needs an array of at least four items")
        if self.left_key == self.right_key:
            raise ValueError(f"left and right are both {self.left_key}")
        return self
