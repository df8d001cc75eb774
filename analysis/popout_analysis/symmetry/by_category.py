"""Whether some categories are more symmetric than others (Pramod & Arun, 2020, section 3.3)."""

from functools import partial

import numpy as np
import pandas as pd
import scipy

from popout_analysis.parts import Headline, Part, Plot, Table
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.labels import labels_of
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

_FEWEST = 5  # in a category, for H to follow the chi-squared distribution


def by_category(scores: pd.DataFrame, stimuli: StimulusSet, boxes: pd.DataFrame | None) -> Part:
    """A Kruskal-Wallis test of each column of `scores`, whose rows are the images or the boxes.

    Copies of a file, views of one `object` and a category's boxes in one image are not independent,
    so each such group counts once, by its mean.
    """
    if boxes is not None and "category" in boxes:
        category, group = boxes["category"].to_numpy(), boxes["item"].to_numpy()
    else:
        try:
            labels = labels_of(stimuli)
        except InputError as error:
            meant = stimuli.items is not None and "category" in stimuli.items
            return Part(warnings=(f"Categories are not compared. {error}",) if meant else ())
        rows = pd.Index(stimuli.names).get_indexer(
            pd.Index(stimuli.names if boxes is None else boxes["item"])
        )
        category, group = np.array(labels.names)[labels.category[rows]], labels.group[rows]
    units = scores.groupby([category, group]).mean().dropna()
    groups = units.groupby(level=0)
    if groups.ngroups < 2:
        return Part()
    table = pd.concat([groups.size().rename("objects"), groups.mean()], axis="columns")
    table = table.sort_values("all_axes", ascending=False).rename_axis("category").reset_index()
    tests = {name: _test([own[name] for _, own in groups]) for name in scores}
    overall, warnings = tests["all_axes"], []
    if table["objects"].min() < _FEWEST:
        warnings.append(f"A category has under {_FEWEST} objects, so p is only a rough guide.")
    tested = not np.isnan(overall["p"])
    headline = Headline(
        label="Categories differ",
        value=f"p = {overall['p']:.2g}" if tested else "not tested",
        detail=f"Kruskal-Wallis H({overall['df']}) = {overall['h']:.1f}, on the mean of all axes"
        if tested
        else "The scores do not vary, or no category has two objects",
    )
    title = "Symmetry by category"
    return Part(
        summary={"categories": tests},
        headlines=(headline,),
        tables={"categories": Table(title=title, frame=table, caption="Mean scores.")},
        figures={"categories": Plot(title=title, draw=partial(figures.by_category, table, units))},
        warnings=tuple(warnings),
    )


def _test(samples: list[pd.Series[float]]) -> dict[str, float]:
    rounded = [sample.round(6) for sample in samples]  # or rounding error would break ties
    pooled, h, p = pd.concat(rounded), np.nan, np.nan
    if pooled.nunique() > 1 and len(pooled) > len(samples):
        h, p = scipy.stats.kruskal(*rounded)
    return {"h": float(h), "df": len(samples) - 1, "p": float(p)}
