"""Which pairs are compared: those of symmetric objects, against those with four different parts."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from popout_analysis.models.symmetry.scores import upright_scores
from popout_analysis.search.structure.parts import part_codes
from popout_analysis.stats.arrays import Bools, Floats, Ints, members
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

Axis = Literal["auto", "vertical", "horizontal"]

SYMMETRIC, REPEATED = "symmetric", "repeated parts"
THRESHOLD = 0.95
_REASONS_GIVEN = 8
_WORDS = {
    **dict.fromkeys(("true", "yes", "y", "1", "1.0"), 1.0),
    **dict.fromkeys(("false", "no", "n", "0", "0.0"), 0.0),
    **dict.fromkeys(("", "na", "n/a"), np.nan),
}


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """One set of objects in one orientation, of which the `special` ones are of this `kind`.

    `rows` are the study's pairs of these objects that share no part, and `ends` their two objects.
    Contrasts with equal `shapes` show the same objects in the same order.
    """

    kind: str
    set: str
    orientation: str
    special: Bools
    rows: Ints
    ends: Ints
    shapes: tuple[tuple[object, ...], ...]

    @property
    def group(self) -> str:
        return ", ".join(filter(None, (self.set, self.orientation))) or "all"

    @property
    def within(self) -> Bools:
        """Which of `rows` are of two special objects."""
        return np.asarray(self.special[self.ends].all(axis=1))

    @property
    def without(self) -> Bools:
        """Which of `rows` have no special object."""
        return np.asarray(~self.special[self.ends].any(axis=1))


@dataclass
class ContrastPlan:
    """The contrasts that some objects allow, a table of the objects, and why any are missing."""

    objects: pd.DataFrame
    contrasts: list[Contrast] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def grouping(items: pd.DataFrame) -> Any:
    """The items by `set` and `orientation`. Objects are compared only within those."""
    keys = items.reindex(columns=["set", "orientation"], fill_value="")
    return keys.assign(orientation=keys["orientation"].str.casefold()).groupby(list(keys))


def find_design(
    items: pd.DataFrame,
    pairs: Ints,
    stimuli: StimulusSet | None,
    threshold: float = THRESHOLD,
    axis: Axis = "auto",
) -> ContrastPlan:
    """`items` and `stimuli` are in the order that `pairs` counts in.

    An object is symmetric if the item table says so or, where that is silent, by its score.
    Equal parts do not make it so ("DD"): they get a contrast of their own, under their own name.
    """
    items = items.reset_index(drop=True)
    stated, codes = _stated(items), part_codes(items)
    parts = codes.parts if codes else np.full((len(items), 2), -1)
    repeated = (parts[:, 0] == parts[:, 1]) & (parts[:, 0] >= 0)
    scores = upright_scores(stimuli) if stimuli else np.full((len(items), 2), np.nan)
    design = ContrastPlan(items[["item"]].assign(vertical=scores[:, 0], horizontal=scores[:, 1]))
    symmetric, groups = stated.copy(), grouping(items)
    comparable = _comparable(groups.ngroup().to_numpy(), pairs, parts)
    for number, ((set_name, orientation), group) in enumerate(groups):
        own = group.index.to_numpy()
        own = own[np.lexsort(parts[own].T)]
        by_score = _by_score(scores[own], threshold, axis)
        symmetric[own] = known = np.where(np.isnan(stated[own]), by_score, stated[own])
        special = known == 1
        kinds = {SYMMETRIC: (special, special | (known == 0) & ~repeated[own])}
        if repeated[own].sum() > 1 and (repeated[own] != special).any():
            kinds = {REPEATED: (repeated[own], np.ones_like(special)), **kinds}
        for kind, (marked, used) in kinds.items():
            chosen, marks, rows = own[used], marked[used], comparable[number]
            ends = pd.Index(chosen).get_indexer(pd.Index(pairs[rows].ravel())).reshape(-1, 2)
            among = (ends >= 0).all(axis=1)
            shapes = (
                (*parts[n], mark) if parts[n, 0] >= 0 else (n,)
                for n, mark in zip(chosen, marks, strict=True)
            )
            contrast = Contrast(
                kind=kind,
                set=str(set_name),
                orientation=str(orientation),
                special=marks,
                rows=rows[among],
                ends=ends[among],
                shapes=tuple(shapes),
            )
            if contrast.within.any() and contrast.without.any():
                design.contrasts.append(contrast)
            else:
                design.warnings.append(_why_not(contrast, known, scores[own], threshold))
    if len(unsaid := design.warnings[_REASONS_GIVEN:]) > 1:
        design.warnings[_REASONS_GIVEN:] = [f"{len(unsaid):,} more contrasts are missing."]
    design.objects["symmetric"] = pd.Series(symmetric).astype("boolean")
    return design


def _stated(items: pd.DataFrame) -> Floats:
    """1 or 0 by the item table's `symmetric` column, and NaN where it does not say."""
    if "symmetric" not in items:
        return np.full(len(items), np.nan)
    words = items["symmetric"].str.casefold()
    for item, word in items.loc[~words.isin(_WORDS), ["item", "symmetric"]].to_numpy():
        raise InputError(f'In the item table, symmetric is "{word}" for {item}. Use true or false.')
    return np.asarray(words.map(_WORDS), np.float64)


def _by_score(scores: Floats, threshold: float, axis: Axis) -> Floats:
    """One axis serves a whole set, or parts that are symmetric along the stem would count."""
    passes = scores >= threshold
    horizontal = axis == "horizontal" or (axis == "auto" and passes[:, 0].sum() < 2)
    return np.where(np.isnan(scores[:, 0]), np.nan, passes[:, int(horizontal)])


def _comparable(group: Ints, pairs: Ints, parts: Ints) -> list[Ints]:
    """For each group, the rows of its own pairs that have no part in common, at either end."""
    first, second = parts[pairs[:, 0], :, None], parts[pairs[:, 1], None]
    shared = ((first == second) & (first >= 0)).any(axis=(1, 2))
    one, other = group[pairs].T
    rows = np.flatnonzero((one == other) & ~shared)
    found = [rows[own] for own in members(one[rows])]
    return found + [rows[:0]] * (group.max(initial=0) + 1 - len(found))


def _why_not(contrast: Contrast, symmetric: Floats, scores: Floats, threshold: float) -> str:
    where = "The set" if contrast.group == "all" else f'The set "{contrast.group}"'
    if np.isnan(symmetric).all() and contrast.kind == SYMMETRIC:
        return (
            f"{where} has no objects that are known to be symmetric. That takes its images, or an "
            "item table with a symmetric column."
        )
    if not contrast.special.any():
        best = np.nan_to_num(scores).max()
        evidence = f" Its highest score is {best:.3f}, and {threshold} counts as symmetric."
        return f"{where} has no symmetric objects." + (evidence if 0 < best < threshold else "")
    lacking = "both" if not contrast.within.any() else "neither"
    return (
        f'{where} has no contrast for "{contrast.kind}": among its pairs that share no part, there '
        f"is none with {lacking} of that kind."
    )
