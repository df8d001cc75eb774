"""The settings of oddball search. Defaults are Pramod & Arun's unless marked as ours."""

from typing import Literal, Self

from pydantic import model_validator

from popout.paradigms.factors.settings import (
    FIXATION,
    INTERTRIAL,
    Factor,
    FactorSettings,
    Variable,
    factors_option,
)
from popout.paradigms.settings import OURS, KeyCode
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option

MAX_PAIRS = 1_000_000
MAX_DISTRACTOR_KINDS = 8

_PRESENCE = {"1": True, "0": False, "present": True, "absent": False}
_PRESENCE |= {"yes": True, "no": False, "true": True, "false": False}
VARIABLES = {
    "set_size": Variable("set_size", "How many items the array had."),
    "target_present": Variable(
        "target_present", "1 if the target was in the array, or else 0.", _PRESENCE, is_number=False
    ),
    "distractor_kinds": Variable("distractor_kinds", "How many different distractors there were."),
    "exposure_ms": Variable("array_ms", "How long the array was set to stay.", {"unlimited": None}),
    "cue_duration_ms": Variable("cue_ms", "How long the target was set to be shown beforehand."),
    "fixation_duration_ms": FIXATION,
    "intertrial_ms": INTERTRIAL,
    "time_limit_ms": Variable("timeout_ms", "The time allowed for an answer."),
    "size_deg": Variable("item_deg", "The items' nominal size."),
    "array_deg": Variable("array_deg", "The array's nominal size."),
    "jitter_deg": Variable("jitter_deg", "How far items could be from their cells' centres."),
}


class PairSettings(Options):
    """Which pairs are measured, and how they are shared out among participants."""

    choose: Literal["all", "sample", "within_groups", "list"] = option(
        "all",
        "Every pair of items, a random sample, every pair within groups of items, or a list.",
        title="Pairs",
    )
    sample_size: int | None = option(
        None,
        "How many pairs to draw for a sample.",
        title="Sample size",
        ge=1,
        le=MAX_PAIRS,
        json_schema_extra={"only_if": {"choose": "sample"}},
    )
    group_by: str | None = option(
        None,
        "For pairs within groups: a column of the item table. Left empty, items group by folder.",
        title="Group by",
        max_length=200,
        json_schema_extra={"only_if": {"choose": "within_groups"}},
    )
    listed: list[tuple[str, str]] = option(
        [],
        "Two item names for each pair. A file of them has the columns item_a and item_b.",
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
            raise ValueError("a list of pairs needs at least one listed pair")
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


class SearchSettings(FactorSettings):
    """One target among copies of a distractor: on which side of the line is it?"""

    pairs: PairSettings = option(
        PairSettings(), "Which pairs of items are measured.", title="Pairs"
    )
    factors: list[Factor] = factors_option(VARIABLES)
    trials_per_pair: int = option(
        2,
        "In each cell of the factors. Half have each item as the target. The paper used 2 to 8.",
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
        "How long there is to answer, from the array's onset.",
        title="Time limit (ms)",
        ge=100,
        le=120_000,
    )
    array_ms: float | None = option(
        None,
        "Rounded to whole frames. Left empty, the array stays until the answer.",
        title="Array shown for (ms)",
        ge=4,
        le=120_000,
    )
    cue_ms: float = option(
        0,
        "Show the target alone before the cross; 0 for an odd one out, which needs no cue.",
        title="Cue (ms)",
        ge=0,
        le=10_000,
    )
    set_size: int | None = option(
        None,
        "How many cells are filled, equally on both sides. Left empty, all are.",
        title="Set size",
        ge=1,
    )
    distractor_kinds: int = option(
        1,
        "With more than one, others from the study's pairs are mixed in.",
        title="Kinds of distractor",
        ge=1,
        le=MAX_DISTRACTOR_KINDS,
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
        "By position, named as on a US keyboard: KeyZ, Digit1, ArrowLeft. It also means yes.",
        title="Key for left",
    )
    right_key: KeyCode = option(
        "KeyM", "By position, as for the left key. It also means no.", title="Key for right"
    )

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
        if self.array_ms and self.array_ms > self.timeout_ms:
            raise ValueError(f"an array shown for {self.array_ms:g} ms outlasts the time limit")
        self.check_set_size()
        return self

    def check_set_size(self) -> None:
        cells = self.rows * self.columns
        size, kinds = self.set_size or cells, self.distractor_kinds
        if size > cells:
            raise InputError(f"{size} items do not fit in {cells} cells: add rows or columns")
        if size <= kinds > 1:
            raise InputError(f"{size} items leave no room for {kinds} kinds of distractor")
        if size <= 2 * kinds and not self.cue_ms:
            raise InputError(
                f"among {size} items the target would not be the only one without a copy: "
                f"use at least {2 * kinds + 1}, or a cue"
            )
