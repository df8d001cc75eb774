"""Shape bias: how often an image with one category's shape and another's texture goes by shape."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.parts import Headline, Part, Plot, Table, details, evidence
from popout_analysis.plotting import GREY, shortened
from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.recognition.factor_figures import looks
from popout_analysis.recognition.resampling import interval
from popout_analysis.stats.arrays import Bools, Floats, group_sum, known_mean, ratio

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# model-vs-human's name for an image: cat3-oven1.png has a cat's shape and an oven's texture.
_CONFLICT_NAME = re.compile(r"([a-z]+)\d+-([a-z]+)\d+(\.\w+)?")
_MOST_LINES = 12


@dataclass(frozen=True, kw_only=True)
class ShapeBias:
    """`observers` has the columns to add to theirs. `by_category` is [observer, category]."""

    observers: pd.DataFrame
    draws: Floats
    objects: int
    categories: list[str]
    by_category: Floats
    decided: Floats  # the answers, of shape or texture, behind `by_category`


def shape_bias(
    answers: Answers, trials: pd.DataFrame, categories: Collection[str], weights: Counts
) -> ShapeBias | None:
    """Shape answers over shape and texture answers, or None if no image sets the two apart."""
    views, view = answers.views, answers.cells % len(answers.views)
    texture = _textures(trials, view, views, categories)
    conflict = (texture != "") & (texture != views["category"].to_numpy())
    if not conflict.any():
        return None
    by_texture = conflict[view] & (trials["response"].to_numpy() == texture[view])
    shape = answers.hits * conflict
    decided = shape + group_sum(answers.cells, by_texture, shape.size).reshape(shape.shape)
    bias = ratio(shape.sum(axis=1, dtype=float), decided.sum(axis=1))
    draws = ratio(weights @ shape.T, weights @ decided.astype(np.float32).T)
    objects = len(np.unique(answers.objects[conflict]))
    low, high = interval(bias, draws, objects, lowest=0)
    member = pd.get_dummies(views["category"].where(conflict))
    return ShapeBias(
        observers=pd.DataFrame(
            {"shape_bias": bias, "shape_bias_low": low, "shape_bias_high": high}
        ),
        draws=draws,
        objects=objects,
        categories=member.columns.tolist(),
        by_category=ratio(shape @ member.to_numpy(float), decided @ member.to_numpy(float)),
        decided=decided @ member.to_numpy(float),
    )


def _textures(
    trials: pd.DataFrame, view: np.ndarray, views: pd.DataFrame, categories: Collection[str]
) -> np.ndarray:
    """Each view's texture, if it is a category that could be answered; otherwise ""."""
    if "texture" in trials:
        given = trials["texture"].where(trials["texture"] != "").groupby(view).first()
        found = given.reindex(range(len(views))).fillna("").tolist()
    else:
        found = []
        for item, category in zip(views["item"], views["category"], strict=True):
            name = _CONFLICT_NAME.fullmatch(PurePosixPath(item).name)
            if not name or name[1] != category.casefold():
                return np.full(len(views), "", dtype=object)
            found.append(name[2])
    spelled = {name.casefold(): name for name in categories}
    return np.array([spelled.get(name.casefold(), "") for name in found], dtype=object)


def present(bias: ShapeBias, observers: pd.DataFrame, groups: dict[str, Bools]) -> Part:
    """Each group's mean, the table by category, and the figure of Geirhos and others (2019)."""
    own, human = bias.observers["shape_bias"].to_numpy(), np.asarray(observers["kind"] == "human")
    means = []
    for name, group in groups.items():
        if np.isfinite(mean := float(known_mean(own[group]))):
            draws = known_mean(bias.draws[:, group], axis=1)[:, None]
            low, high = interval(mean, draws, bias.objects, lowest=0)[:, 0]
            means.append({"observers": name, "shape_bias": mean, "low": low, "high": high})
    observer, category = at = np.nonzero(bias.decided)
    table = observers[["name", "kind"]].iloc[observer].rename(columns={"name": "observer"})
    table = table.reset_index(drop=True).assign(
        category=np.array(bias.categories)[category],
        answers=bias.decided[at].astype(int),
        shape_bias=bias.by_category[at],
    )
    lines = groups
    if len(groups) + np.sum(~human) <= _MOST_LINES:  # few enough to draw each model
        lines = {name: group for name, group in groups.items() if human[group].all()}
        lines |= {name: np.asarray(observers["name"] == name) for name in observers["name"][~human]}
    listed = Table(
        title="Shape bias by category",
        frame=table,
        caption="By the category of the shape. answers counts those of the shape or the texture.",
    )
    plot = Plot(
        title="Shape bias",
        draw=partial(_figure, bias, lines),
        caption="Over images whose shape and texture differ, and answers that name one of them. A "
        "vertical line is the overall bias, and its band the 95% interval over objects.",
        size_in=(6.4, min(14, 1.8 + 0.24 * len(bias.categories))),
    )
    headlines = (
        Headline(
            label=f"Shape bias, {mean['observers']}",
            value=f"{mean['shape_bias']:.1%}",
            detail=details(evidence(mean["low"], mean["high"], ".1%")),
        )
        for mean in means[:_MOST_LINES]
    )
    return Part(
        summary={"shape_bias": means},
        headlines=tuple(headlines),
        tables={"shape_bias": listed},
        figures={"shape_bias": plot},
    )


def _figure(bias: ShapeBias, lines: dict[str, Bools], figure: Figure) -> None:
    panel, overall = figure.subplots(), bias.observers["shape_bias"].to_numpy()
    order = np.argsort(-known_mean(bias.by_category, axis=0), kind="stable")
    rows = np.arange(len(order))
    for name, look in list(looks(list(lines)).items())[:_MOST_LINES]:
        own, colour = lines[name], look["color"]
        mean, draws = known_mean(overall[own]), known_mean(bias.draws[:, own], axis=1)
        limits = 100 * interval(mean, draws[:, None], bias.objects, lowest=0)[:, 0]
        if np.isfinite(limits).all():
            panel.axvspan(*limits, color=colour, alpha=0.15, linewidth=0)
        panel.axvline(100 * float(mean), color=colour, linewidth=1)
        x = 100 * known_mean(bias.by_category[own], axis=0)[order]
        panel.plot(x, rows, linestyle="none", label=shortened(name), clip_on=False, **look)
    panel.set_yticks(rows, [shortened(bias.categories[n]) for n in order], size=8)
    panel.grid(axis="y", color=GREY, alpha=0.2)
    panel.set(xlim=(0, 100), ylim=(len(rows) - 0.5, -0.5), ylabel="Category of the shape")
    panel.set_xlabel("Answers by shape, of those by shape or texture (%)")
    legend(figure, columns=3)
