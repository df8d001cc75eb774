"""Whether factors matter: analysis of variance with participants as a random effect."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import fdtrc

from popout_analysis.factors.columns import combinations, in_order, labels
from popout_analysis.parts import Part, Table
from popout_analysis.stats.arrays import Bools, Floats, ratio

_Term = tuple[str, ...]
_EXACT = 1e-20
_MOST_SETS = 20


def effects(cells: pd.DataFrame, values: Floats, measure: str) -> Part:
    """Tests of `values` [participant, cell], which has NaN where someone lacks a cell.

    `cells` has each cell's levels. Where most people have every combination of the factors that
    vary within people, they are tested together. Otherwise each set of people who had the same
    cells is tested alone.
    """
    values = values[~np.isnan(values).all(axis=1)]
    seen, found, warnings = ~np.isnan(values), [], []
    if not len(values) or len(cells) < 2:
        return Part(summary={"effects": []})
    within, complete = _crossed(cells, seen)
    if 2 * complete.sum() > len(values):
        found.append(_anova(cells, values[complete], within))
        if not complete.all():
            warnings.append(
                f"The effects leave out {(~complete).sum():,} of the {len(values):,} participants, "
                f"who lack a combination of {', '.join(within)}."
            )
    else:
        sets, which, sizes = np.unique(seen, axis=0, return_inverse=True, return_counts=True)
        for number in np.argsort(-sizes, kind="stable")[:_MOST_SETS]:
            own, people = cells[sets[number]], values[which == number][:, sets[number]]
            within, complete = _crossed(own, ~np.isnan(people))
            if complete.all():
                found.append(_anova(own, people, within).assign(levels=_described(own)))
        warnings.append(
            "Most participants did not have every combination of levels, so the effects are tested "
            "apart in each set of people who had the same ones. The differences compare the rest."
        )
    tested = [one for one in found if len(one)]
    if not tested:
        return Part(
            summary={"effects": []},
            warnings=(_why_untested(cells.iloc[np.flatnonzero(seen.any(axis=0))]),),
        )
    table = pd.concat(tested, ignore_index=True)
    listed = Table(
        title=f"Effects on people's {measure}",
        frame=table,
        caption="Analysis of variance, with repeated measures for factors that vary within a "
        "participant. p_corrected is by Greenhouse and Geisser, and does not assume sphericity.",
    )
    summary = {"effects": table.to_dict("records")}
    return Part(summary=summary, tables={"effects": listed}, warnings=tuple(warnings))


def _why_untested(cells: pd.DataFrame) -> str:
    had = set(cells.itertuples(index=False, name=None))
    crossed = itertools.product(*(in_order(set(cells[name])) for name in cells))
    if (lacking := next((one for one in crossed if one not in had), None)) is None:
        return "No effect is tested: that takes two participants with the same crossed levels."
    (cell,) = labels(pd.DataFrame([lacking], columns=cells.columns))
    return (
        f"No effect is tested, as the factors are not fully crossed: nobody had {cell}. "
        "Leave out one of those levels, or analyse by fewer factors."
    )


def _described(cells: pd.DataFrame) -> str:
    return "; ".join(f"{name} {', '.join(in_order(set(cells[name])))}" for name in cells)


def _crossed(cells: pd.DataFrame, seen: Bools) -> tuple[list[str], Bools]:
    """The factors that vary within someone, and who has every combination of their levels."""
    within, count = [], 1
    for name in cells:
        levels = seen @ pd.get_dummies(cells[name]).to_numpy()
        if levels.sum(axis=1).max() > 1:
            within.append(str(name))
            count *= int(levels.any(axis=0).sum())
    return within, seen.sum(axis=1) == count


def _anova(cells: pd.DataFrame, values: Floats, within: list[str]) -> pd.DataFrame:
    """For complete participants, with Type II sums of squares between groups of unequal size."""
    person, cell = np.nonzero(~np.isnan(values))
    shown = cells.iloc[cell]
    crossed, column = combinations(shown[within])
    scores = np.empty((len(values), len(crossed)))
    scores[person, column] = values[person, cell]
    groups = shown.drop(columns=within).iloc[np.unique(person, return_index=True)[1]]
    between = [str(name) for name in groups if groups[name].nunique() > 1]
    designs = {term: _indicators(groups, term) for term in _terms(between)}
    rows = []
    for term in _terms(within):
        contrasts = (helmert(crossed[name].nunique(), full=True) for name in within)
        chosen = (
            one[1:] if name in term else one[:1]
            for name, one in zip(within, contrasts, strict=True)
        )
        weights: Floats = np.ones((1, 1))
        for one in chosen:
            weights = np.asarray(np.kron(weights, one))
        contrasted = scores @ weights.T
        for own, row in _tests(contrasted, designs):
            if names := [name for name in cells if name in term + own]:
                rows.append({"effect": " × ".join(names), **row, "participants": len(values)})
    rows.sort(key=lambda row: str(row["effect"]).count(" × "))
    return pd.DataFrame(rows)


def _terms(names: list[str]) -> list[_Term]:
    """Every subset, beginning with the empty one, which stands for the mean."""
    return [term for size in range(len(names) + 1) for term in itertools.combinations(names, size)]


def _indicators(groups: pd.DataFrame, term: _Term) -> Floats:
    number = combinations(groups[list(term)])[1]
    return np.asarray(np.eye(number.max() + 1)[number])


def _tests(
    scores: Floats, designs: dict[_Term, Floats]
) -> Iterator[tuple[_Term, dict[str, float]]]:
    """Each between-participants term's F test on orthonormal contrasts [participant, contrast]."""

    def fitted(terms: list[_Term]) -> tuple[Floats, int]:
        if not terms:
            return scores, 0
        design = np.hstack([designs[term] for term in terms])
        weights, _, rank, _ = np.linalg.lstsq(design, scores, rcond=1e-10)
        return scores - design @ weights, int(rank)

    residuals, rank = fitted(list(designs))
    count, error = scores.shape[1], float(np.sum(residuals**2))
    if rank == len(scores):
        return
    error *= error > _EXACT * max(float(np.sum(scores**2)), 1)
    epsilon = float(ratio(error**2, count * np.sum((residuals.T @ residuals) ** 2) * (error > 0)))
    for term in designs:
        others = [one for one in designs if not set(term) <= set(one)]
        (without, fewer), (with_it, more) = fitted(others), fitted([*others, term])
        squares = max(float(np.sum(without**2) - np.sum(with_it**2)), 0)
        df, error_df = count * (more - fewer), count * (len(scores) - rank)
        if df:
            f = float(ratio(squares / df, error / error_df))
            yield (
                term,
                {
                    "f": f,
                    "df": df,
                    "error_df": error_df,
                    "p": fdtrc(df, error_df, f),
                    "p_corrected": fdtrc(epsilon * df, epsilon * error_df, f),
                    "partial_eta_squared": f * df / (f * df + error_df),
                },
            )
