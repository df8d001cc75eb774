"""The recognition analysis's figures. Each function fills the empty figure it is given."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.plotting import BLUE, GREY, ORANGE, SKY, shortened, thumbnail
from popout_analysis.recognition.accuracy import BY_CONDITION, Curves
from popout_analysis.recognition.agreement import Agreement
from popout_analysis.recognition.mistakes import NO_ANSWER
from popout_analysis.stats.arrays import Floats
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_KINDS = {"human": ("People", BLUE), "model": ("Models", ORANGE)}
_MOST_TICKS = 13
_MOST_NAMES = 60
_MOST_CATEGORIES, _MOST_UNSHOWN, _ANOTHER = 200, 16, "(another)"
_PICTURES_IN_A_ROW = 8


def _panels(points: pd.DataFrame, figure: Figure) -> Iterator[tuple[Axes, pd.DataFrame, Floats]]:
    """A labelled panel for each axis of rotation, with its points and their places."""
    curves = points.groupby("axis", sort=False)
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for panel, (axis, curve) in zip(panels, curves, strict=True):
        levels = curve["level"].tolist()
        named = isinstance(levels[0], str)
        x = np.arange(len(levels), dtype=float) if named else np.array(levels, float)
        step = -(-len(levels) // _MOST_TICKS)
        labels = [shortened(level) if named else f"{level:g}" for level in levels[::step]]
        panel.set_xticks(x[::step], labels)
        panel.set_xlabel("Condition" if axis == BY_CONDITION else f"{str(axis).capitalize()} (°)")
        yield panel, curve, x


def _band(panel: Axes, x: Floats, values: pd.DataFrame, kind: str) -> None:
    label, colour = _KINDS[kind]
    mean, error = values.to_numpy(float).T
    if not np.isnan(mean).all():
        panel.fill_between(x, mean - error, mean + error, color=colour, alpha=0.25, linewidth=0)
        panel.plot(x, mean, "o-", color=colour, markersize=4, linewidth=2, label=label)


def accuracy_curves(
    curves: Curves, observers: pd.DataFrame, chance: float, note: str, figure: Figure
) -> None:
    """The paper's figure 1. `note` says how the models answered."""
    models = 100 * curves.accuracy[observers["kind"].eq("model").to_numpy()]
    for (panel, curve, x), axis in zip(
        _panels(curves.points, figure), curves.axes.to_dict("records"), strict=True
    ):
        panel.plot(x, models[:, curve.index].T, color=ORANGE, linewidth=0.6, alpha=0.5)
        for kind in _KINDS:
            _band(panel, x, 100 * curve[[kind, f"{kind}_sem"]], kind)
        panel.axhline(100 * chance, color=GREY, linestyle="--", linewidth=1, label="Chance")
        gap, low, high = (100 * axis[name] for name in ("gap", "gap_low", "gap_high"))
        title = "" if np.isnan(gap) else f"Gap {gap:+.1f}"
        if not np.isnan(low):
            title += f" [{low:.1f}, {high:.1f}]"
        if not np.isnan(axis["curve_r"]):
            title += f", r = {axis['curve_r']:.2f}"
        panel.set_title(title, size=9)
    figure.axes[0].set(ylim=(0, 102), ylabel="Accuracy (%)")
    handles, labels = figure.axes[0].get_legend_handles_labels()
    labels = [f"{text} ({note})" if note and text == "Models" else text for text in labels]
    legend(figure, handles, labels, columns=3)


def response_times(points: pd.DataFrame, figure: Figure) -> None:
    """People's response times along each axis."""
    for panel, curve, x in _panels(points, figure):
        _band(panel, x, curve[["rt_s", "rt_sem_s"]], "human")
    figure.axes[0].set_ylabel("Response time (s)")


def _name_ticks(observers: pd.DataFrame) -> tuple[list[float], list[str]]:
    """Every observer's name or, where they would not fit, the names of the two groups."""
    if len(observers) <= _MOST_NAMES:
        return list(range(len(observers))), [shortened(name) for name in observers["name"]]
    groups = {
        _KINDS[kind][0]: np.flatnonzero(observers["kind"] == kind)
        for kind in observers["kind"].unique()
    }
    return [float(rows.mean()) for rows in groups.values()], list(groups)


def observer_intervals(observers: pd.DataFrame, chance: float, figure: Figure) -> None:
    """Each observer's accuracy, and error consistency with people."""
    measures = {"Accuracy (%)": 100 * observers[["accuracy", "accuracy_low", "accuracy_high"]]}
    if observers["kappa_with_humans"].notna().any():
        kappa = observers[["kappa_with_humans", "kappa_low", "kappa_high"]]
        measures["Error consistency with people (κ)"] = kappa
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    rows, colours = range(len(observers)), [_KINDS[kind][1] for kind in observers["kind"]]
    for panel, (label, values), baseline in zip(
        panels, measures.items(), (100 * chance, 0), strict=False
    ):
        estimate, low, high = values.to_numpy(float).T
        panel.hlines(rows, low, high, colors=colours)
        panel.scatter(estimate, rows, s=16, c=colours)
        panel.axvline(baseline, color=GREY, linestyle="--", linewidth=1)
        panel.set_xlabel(label)
    panels[0].set(xlim=(0, 102), ylim=(len(observers) - 0.5, -0.5))
    panels[0].set_yticks(*_name_ticks(observers), size=8)


def consistency_matrix(agreement: Agreement, observers: pd.DataFrame, figure: Figure) -> None:
    """The paper's figure 2, beside the means of its three blocks."""
    panel, means = figure.subplots(1, 2, width_ratios=(3, 1))
    panel.set_facecolor("#cccccc")
    limit = max(0.1, float(np.nanmax(np.abs(agreement.matrix))))
    image = panel.imshow(
        agreement.matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none"
    )
    figure.colorbar(image, ax=panel, shrink=0.6, label="Error consistency (κ)")
    panel.set_xticks(*_name_ticks(observers), rotation=90, size=8)
    panel.set_yticks(*_name_ticks(observers), size=8)
    people = observers["kind"].eq("human").sum()
    if 0 < people < len(observers):
        panel.axhline(people - 0.5, color="black", linewidth=1)
        panel.axvline(people - 0.5, color="black", linewidth=1)
    groups = agreement.groups.dropna(subset="kappa")
    x = range(len(groups))
    means.bar(x, groups["kappa"], color=SKY, width=0.6)
    means.vlines(x, groups["low"], groups["high"], color="black")
    means.plot(x, groups["highest_kappa"], "_", color=GREY, markersize=22)
    means.set_xticks(x, [name.replace("-", "–\n") for name in groups["group"]], size=8)
    means.set(ylabel="Mean error consistency (κ)", xlim=(-0.6, len(groups) - 0.4))
    means.set_ylim(top=1.02)


def variance_bars(effects: pd.DataFrame, figure: Figure) -> None:
    """The paper's figure 3, with each predictor's unique share beside its share alone."""
    panel, x = figure.subplots(), np.arange(len(effects))
    for kind, label, shift, colour in (
        ("alone", "Alone", -0.2, BLUE),
        ("unique", "Beyond the others", 0.2, SKY),
    ):
        share = 100 * effects[f"{kind}_r2"]
        bars = panel.bar(x + shift, share.fillna(0), 0.38, color=colour, label=label)
        marks = zip(share, effects[f"{kind}_p"], strict=True)
        panel.bar_label(
            bars, ["" if np.isnan(v) else f"{v:.0f}%" + ("*" if p < 0.05 else "") for v, p in marks]
        )
    short = effects["note"].str.removesuffix(" from the others")
    notes = [f"\n({note})" if note else "" for note in short]
    panel.set_xticks(x, effects["predictor"].str.capitalize() + notes, size=8)
    panel.set(ylabel="Variance in accuracy explained (%)", ylim=(0, 108))
    legend(figure, columns=2, above=True)


def _confused(confusions: pd.DataFrame, choices: Sequence[str]) -> tuple[list[str], list[str]]:
    """The rows and columns. Responses that were never shown share one column if they are many."""
    shown, given = (set(confusions[column].unique()) for column in ("category", "response"))
    rows = [name for name in choices if name in shown]
    columns = [*choices, *sorted(given - {*choices, NO_ANSWER})]
    if len(columns) - len(rows) > _MOST_UNSHOWN:
        columns = [*rows, _ANOTHER]
    return rows, [*columns, *given & {NO_ANSWER}]


def confusions_side_in(confusions: pd.DataFrame, choices: Sequence[str]) -> float:
    """The side of a panel that leaves room for each category's name."""
    return max(4.6, 1.4 + 0.1 * min(len(_confused(confusions, choices)[1]), _MOST_CATEGORIES))


def confusion_matrices(confusions: pd.DataFrame, choices: Sequence[str], figure: Figure) -> None:
    """People's and the models' responses to each category."""
    rows, columns = _confused(confusions, choices)
    response = confusions["response"]
    kinds = confusions.assign(response=response.where(response.isin(columns), _ANOTHER)).groupby(
        "kind"
    )
    size = 8 if len(columns) <= 24 else 6
    panels = figure.subplots(1, len(kinds), sharey=True, squeeze=False)[0]
    for panel, (kind, own) in zip(panels, kinds, strict=True):
        counts = own.pivot_table("trials", "category", "response", "sum", fill_value=0)
        shares = counts.div(counts.sum(axis=1), axis=0).reindex(columns=columns, fill_value=0)
        panel.set_facecolor("#cccccc")
        image = panel.imshow(
            100 * shares.reindex(rows), cmap="Blues", vmin=0, vmax=100, interpolation="none"
        )
        panel.set_aspect("auto")  # With square cells, the layout would cut off the titles.
        if len(columns) <= _MOST_CATEGORIES:
            panel.set_xticks(range(len(columns)), map(shortened, columns), rotation=90, size=size)
            panel.set_yticks(range(len(rows)), map(shortened, rows), size=size)
        panel.set(title=_KINDS[str(kind)][0], xlabel="Response")
    panels[0].set_ylabel("Category shown")
    figure.colorbar(image, ax=panels, shrink=0.7, label="Trials (%)")


def differing_items(items: pd.DataFrame, stimuli: StimulusSet, figure: Figure) -> None:
    """The items that most favour people, above those that most favour the models."""
    sides = {
        "People do better": items["difference"] > 0,
        "Models do better": items["difference"] < 0,
    }
    for part, (title, side) in zip(
        figure.subfigures(2, squeeze=False).flat, sides.items(), strict=True
    ):
        part.suptitle(title if side.any() else f"{title} on none", x=0, ha="left", size=10)
        panels = part.subplots(1, _PICTURES_IN_A_ROW)
        for panel in panels:
            panel.set_axis_off()
        for panel, row in zip(
            panels, items[side].head(len(panels)).to_dict("records"), strict=False
        ):
            panel.imshow(thumbnail(stimuli, row["item"], 160))
            shares = f"{row['human_accuracy']:.0%} / {row['model_accuracy']:.0%}"
            text = f"{shortened(row['category'], 16)}\n{shares}"
            panel.text(0.5, -0.04, text, transform=panel.transAxes, ha="center", va="top", size=8)
