"""The settings of oddball search. Defaults are Pramod & Arun's unless marked as ours."""

from typing import Annotated, Literal, Self

from pydantic import StringConstraints, model_validator

from popout.paradigms.settings import OURS, ParadigmSettings, SettingsGroup, setting

MAX_PAIRS = 1_000_000

KeyCode = Annotated[
    str, StringConstraints(pattern=r"^(Key[A-Z]|Digit[0-9]|Arrow(Left|Right)|Slash|Period|Comma)$")
]


class PairSettings(SettingsGroup):
    """Which pairs are measured, and how they are shared out among participants."""

    choose: Literal["all", "sample", "within_groups", "list"] = setting(
        "all",
        "Pairs",
        "Every pair of items, a random sample, every pair within groups of items, or a list.",
    )
    sample_size: int | None = setting(
        None,
        "Sample size",
        "How many pairs to draw, for `sample`.",
        ge=1,
        le=MAX_PAIRS,
        json_schema_extra={"only_if": {"choose": "sample"}},
    )
    group_by: str | None = setting(
        None,
        "Group by",
        "For `within_groups`: a column of the item table. Left empty, items group by folder.",
        max_length=200,
        json_schema_extra={"only_if": {"choose": "within_groups"}},
    )
    listed: list[tuple[str, str]] = setting(
        [],
        "Listed pairs",
        "For `list`: two item names for each pair, as read from a file of two columns.",
        max_length=MAX_PAIRS,
        json_schema_extra={"only_if": {"choose": "list"}},
    )
    per_participant: int | None = setting(
        None,
        "Pairs for each participant",
        "Share a large set out, so that nobody gets more pairs than this, anchors included. "
        "Left empty, everyone sees every pair.",
        ge=1,
    )
    anchors: int = setting(
        0, "Anchor pairs", "When pairs are shared out, how many of them everyone sees.", ge=0
    )
    quota: int = setting(
        8,
        "Participants for each pair",
        "The coverage to aim for. Shares are handed out evenly, so all reach it together." + OURS,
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

    pairs: PairSettings = setting(PairSettings(), "Pairs", "Which pairs of items are measured.")
    trials_per_pair: int = setting(
        2,
        "Correct trials for each pair",
        "Half have each item as the target. The paper used 2 to 8.",
        ge=2,
        le=64,
        multiple_of=2,
    )
    max_attempts: int = setting(
        5,
        "Most attempts at a trial",
        "A wrong, timed-out or spoiled trial comes back later in its block, with a new layout, "
        "until it has been shown this often." + OURS,
        ge=1,
        le=20,
    )
    block_trials: int = setting(
        100, "Trials between breaks", "Not counting repeats." + OURS, ge=1, le=500
    )
    practice_trials: int = setting(
        10, "Practice trials", "With feedback. They never count." + OURS, ge=0, le=500
    )
    baseline_trials: int = setting(
        0,
        "Motor baseline trials",
        "A block in which a lone disc appears on the left or right, to time the key press "
        "without any search. It is stored, and left out of dissimilarities." + OURS,
        ge=0,
        le=500,
    )
    fixation_ms: float = setting(
        500, "Fixation (ms)", "The cross before each array.", ge=0, le=10_000
    )
    timeout_ms: float = setting(
        10_000, "Time limit (ms)", "How long the array waits for an answer.", ge=100, le=120_000
    )
    rows: int = setting(4, "Rows", "Rows of the array.", ge=1, le=10)
    columns: int = setting(
        4, "Columns", "Even, so that the line runs between two.", ge=2, le=10, multiple_of=2
    )
    array_deg: float = setting(21, "Array size (°)", "The side of the square array.", gt=0, le=90)
    item_deg: float = setting(
        3,
        "Item size (°)",
        "The longer side of the box that holds all the set's objects, without the files' margins.",
        gt=0,
        le=45,
    )
    jitter_deg: float = setting(
        0.45,
        "Jitter (°)",
        "Each item moves by up to this much from its cell's centre, along each axis." + OURS,
        ge=0,
        le=20,
    )
    left_key: KeyCode = setting(
        "KeyZ", "Key for left", "By position, named as on a US keyboard: KeyZ, Digit1, ArrowLeft."
    )
    right_key: KeyCode = setting("KeyM", "Key for right", "By position, as for the left key.")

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
