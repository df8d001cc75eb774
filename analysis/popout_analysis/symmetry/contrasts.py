"""Which pairs are compared: those of symmetric objects, against those with four different parts."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from popout_analysis.stats.arrays import Bools, Floats, Ints
from popout_analysis.structure.parts import part_codes
from popout_analysis.symmetry.scores import HORIZONTAL, VERTICAL, score_set
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

Axis = Literal["auto", "vertical", "horizontal"]

SYMMETRIC, REPEATED = "symmetric", "repeated parts"
THRESHOLD = 0.95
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
class Design:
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
) -> Design:
    """`items` and `stimuli` are in the order that `pairs` counts in.

    An object is symmetric if the item table says so or, where that is silent, by its score.
    Equal parts do not make it so ("DD"): they get a contrast of their own, under their own name.
    """
    items = items.reset_index(drop=True)
    stated, codes = _stated(items), part_codes(items)
    parts = codes.parts if codes else np.full((len(items), 2), -1)
    repeated = (parts[:, 0] == parts[:, 1]) & (parts[:, 0] >= 0)
    scores = np.full((len(items), 2), np.nan)
    if stimuli:
        scores = score_set(stimuli)[:, [VERTICAL, HORIZONTAL]]
    design = Design(items[["item"]].assign(vertical=scores[:, 0], horizontal=scores[:, 1]))
    symmetric = stated.copy()
    for (set_name, orientation), group in grouping(items):
        own = group.index.to_numpy()
        own = own[np.lexsort(parts[own].T)]
        by_score = _by_score(scores[own], threshold, axis)
        symmetric[own] = np.where(np.isnan(stated[own]), by_score, stated[own])
        special = symmetric == 1
        kinds = {SYMMETRIC: (special, own[special[own] | ((symmetric == 0) & ~repeated)[own]])}
        if repeated[own].sum() > 1 and (repeated != special)[own].any():
            kinds = {REPEATED: (repeated, own), **kinds}
        for kind, (marked, chosen) in kinds.items():
            rows, ends = _unshared(chosen, pairs, parts)
            shapes = ((*parts[n], marked[n]) if parts[n, 0] >= 0 else (n,) for n in chosen.tolist())
            contrast = Contrast(
                kind=kind,
                set=str(set_name),
                orientation=str(orientation),
                special=marked[chosen],
                rows=rows,
                ends=ends,
                shapes=tuple(shapes),
            )
            if contrast.within.any() and contrast.without.any():
                design.contrasts.append(contrast)
            else:
                design.warnings.append(_why_not(contrast, symmetric[own], scores[own], threshold))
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


def _unshared(chosen: Ints, pairs: Ints, parts: Ints) -> tuple[Ints, Ints]:
    """The pairs of chosen objects that have no part in common, at either end."""
    position = np.full(len(parts), -1)
    position[chosen] = np.arange(len(chosen))
    first, second = parts[pairs[:, 0], :, None], parts[pairs[:, 1], None]
    shared = ((first == second) & (first >= 0)).any(axis=(1, 2))
    rows = np.flatnonzero((position[pairs] >= 0).all(axis=1) & ~shared)
    return rows, position[pairs[rows]]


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
        return f"{where} has no symmetric objects." + evidence * bool(0 < best < threshold)
    lacking = "both" if not contrast.within.any() else "neither"
    return (
        f'{where} has no contrast for "{contrast.kind}": among its pairs that share no part, there '
        f"is none with {lacking} of that kind."
    )
