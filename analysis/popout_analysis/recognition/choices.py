"""The answers that each trial offered, where they are fewer than all the categories."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from popout_analysis.recognition.categories import SCORED_RIGHT, SCORED_WRONG
from popout_analysis.stats.arrays import Bools, Floats
from popout_stimuli.errors import InputError

SEPARATOR = "|"
# In order, so that a category may have a comma or a space in its name.
_SEPARATORS = (SEPARATOR, ";", ",", None)


def offered(trials: pd.DataFrame) -> pd.Series[str] | None:
    """Each trial's choices, from its `choices` or else its `foil`; None if no trial has either.

    They are sorted, joined by `SEPARATOR`, and spelled as the categories and responses are. A
    trial that offered every category has "".
    """
    if not (given := [name for name in ("choices", "foil") if name in trials]):
        return None
    grouped = trials.groupby(["category", *given], observed=True, sort=False, dropna=False)
    names = (*trials["response"].unique().tolist(), *trials["category"].unique().tolist())
    spelled, found = {name.casefold(): name for name in names} | {name: name for name in names}, []
    for row in grouped.head(1).to_dict("records"):
        try:
            own = _listed(row["category"], row.get("choices", ""), row.get("foil", ""))
        except ValueError as error:
            raise InputError(f'{row["observer"]}, "{row["item"]}": {error}') from None
        own = [spelled.get(name, spelled.get(name.casefold(), name)) for name in own]
        found.append(SEPARATOR.join(sorted(set(own))))
    if not any(found):
        return None
    return pd.Series(found, dtype="str").take(grouped.ngroup().to_numpy()).set_axis(trials.index)


def _listed(category: str, choices: str, foil: str) -> list[str]:
    if not choices:
        if foil and foil == category:
            raise ValueError(f'the foil "{foil}" is the right answer. It must be the wrong one.')
        return [category, *map(str.strip, foil.split(SEPARATOR))] if foil else []
    for separator in _SEPARATORS:
        parts = [part.strip(" '\"") for part in choices.strip("[]").split(separator)]
        parts = list(filter(None, parts))
        if len(set(parts)) > 1 and (
            not category or category.casefold() in map(str.casefold, parts)
        ):
            return parts
    raise ValueError(
        f'the choices "{choices[:80]}" must be its category, "{category}", and at least one other, '
        f"with {SEPARATOR} between them."
    )


def named_in(choices: Iterable[str]) -> set[str]:
    """Every category that any of these trials offered."""
    return {name for own in choices if own for name in own.split(SEPARATOR)}


def chance_of(trials: pd.DataFrame, categories: Collection[str]) -> Floats:
    """One over each trial's choices; NaN where the trials name no categories."""
    among_all = 1 / len(categories) if categories else np.nan
    if "choices" not in trials:
        return np.full(len(trials), among_all)
    codes, found = pd.factorize(trials["choices"])
    own = [1 / (one.count(SEPARATOR) + 1) if one else among_all for one in found.tolist()]
    return np.asarray(np.array(own)[codes])


def as_mask(choices: Sequence[str], categories: Sequence[str]) -> Bools:
    """[trial, category], true where it was offered. A trial that offered all has none marked."""
    place = {name: number for number, name in enumerate(categories)}
    mask = np.zeros((len(choices), len(categories)), dtype=bool)
    for row, own in zip(mask, choices, strict=True):
        row[[place[name] for name in named_in([own])]] = True
    return mask


def stray_responses(trials: pd.DataFrame) -> tuple[str, ...]:
    """A warning if answers were given that their trials did not offer."""
    if "choices" not in trials:
        return ()
    counts = trials.groupby(["choices", "response"]).size()
    unnamed = ("", SCORED_RIGHT, SCORED_WRONG)
    stray = counts[
        [own != "" and one not in {*unnamed, *named_in([own])} for own, one in counts.index]
    ]
    if stray.empty:
        return ()
    own, response = stray.index[0]
    return (
        f'{stray.sum():,} responses are not among their trial\'s choices, such as "{response}" for '
        f"{own}. They count as wrong, and chance may not be as stated.",
    )
