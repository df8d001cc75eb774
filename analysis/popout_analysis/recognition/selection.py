"""Which trials count, what is known about their items, and which answers could be given."""

from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.factors import columns
from popout_analysis.recognition import choices
from popout_analysis.recognition.categories import IMAGENET_CLASSES, SCORED_RIGHT, SCORED_WRONG
from popout_analysis.recognition.cells import PREFIX
from popout_analysis.too_fast import FastAnswers, TooFastOptions, fast_answers
from popout_stimuli.errors import InputError

_TEXT = ["observer", "kind", "item", "category", "response", "condition", "object", "axis"]
_TEXT += ["answered_by"]
# With this many wrong answers, a button for a category that was never shown would have been used.
_WRONG_ANSWERS_AS_EVIDENCE = 30


def counted_trials(
    dataset: Dataset, options: TooFastOptions, named: Sequence[str] = ()
) -> tuple[pd.DataFrame, dict[str, int], FastAnswers]:
    """The trials that count; how many were left out, by reason; and the too-fast answers.

    The columns that the user `named` are kept too, after `PREFIX`.
    """
    trials, left_out = dataset.trials, dict(dataset.left_out)
    for reason in ("practice", "spoiled"):
        if reason in trials and (count := int(trials[reason].sum())):
            left_out[reason] = left_out.get(reason, 0) + count
            trials = trials[~trials[reason]]
    people = trials["kind"] == "human" if "kind" in trials else np.zeros(len(trials))
    fast = fast_answers(trials, "observer", np.asarray(people, bool), options, keep_zero=True)
    left_out |= {reason: int(rows.sum()) for reason, rows in fast.left_out.items() if rows.any()}
    trials = trials[~np.any(list(fast.left_out.values()), axis=0)]
    full = _described(trials, dataset.items)
    if dataset.trials.empty:
        return full, left_out, fast
    given = trials[trials.columns.intersection(["foil", "choices"])].astype("str").fillna("")
    if (offered := choices.offered(full.join(given.reset_index(drop=True)))) is not None:
        full["choices"] = offered
    known = full[_TEXT].join(trials.drop(columns=_TEXT, errors="ignore").reset_index(drop=True))
    return full.assign(**_columns(known, dataset, named)), left_out, fast


def with_item_columns(
    answered: pd.DataFrame, dataset: Dataset, named: Sequence[str]
) -> pd.DataFrame:
    """A model's trials, with what the item table says of the `named` columns."""
    blank = {name: "" for name in dataset.trials.columns if name not in answered}
    return answered.assign(**_columns(answered.assign(**blank), dataset, named))


def _columns(trials: pd.DataFrame, dataset: Dataset, named: Sequence[str]) -> dict[str, Any]:
    labels = {PREFIX + name: name for name in named}
    if columns.has(dataset, "texture"):
        labels["texture"] = "texture"
    return {
        label: pd.Index(columns.values_of(name, trials, dataset.items, "item")).astype("str").array
        for label, name in labels.items()
    }


def correct(trials: pd.DataFrame) -> pd.Series[bool]:
    """Which trials were answered with their category, or were only scored as correct."""
    response = trials["response"]
    return ((response == trials["category"]) & (response != "")) | (response == SCORED_RIGHT)


def image_views(dataset: Dataset) -> pd.DataFrame:
    """With no trials, the images themselves: labelled by the item table, or by their folders."""
    if dataset.stimuli is None:
        raise InputError(
            dataset.errors[0] if dataset.errors else "There are no trials and no images."
        )
    views = _described(pd.DataFrame({"item": dataset.stimuli.names}), dataset.items)
    folders = [PurePosixPath(name).parent.name for name in views["item"]]
    views["category"] = views["category"].where(views["category"] != "", folders)
    if len(unlabelled := views["item"][views["category"] == ""]):
        raise InputError(
            f'"{unlabelled.iloc[0]}" has no category. Put each image in a folder named for its '
            'category, or give a "category" column in items.csv.'
        )
    return views


def _described(trials: pd.DataFrame, items: pd.DataFrame | None) -> pd.DataFrame:
    """The trials with every column that the analysis uses, gaps filled from the item table."""
    full = trials.reindex(columns=[*_TEXT, "angle", "rt_s"]).reset_index(drop=True)
    for column in _TEXT:
        full[column] = full[column].astype("str").fillna("")
    full["angle"], full["rt_s"] = _angles(full["angle"], full["item"]), full["rt_s"].astype(float)
    if items is not None:
        listed = items.set_index("item").reindex(pd.Index(full["item"])).reset_index(drop=True)
        for column in {"category", "condition", "object", "axis"} & set(listed):
            full[column] = full[column].where(full[column] != "", listed[column].fillna(""))
        if "angle" in listed:
            full["angle"] = full["angle"].fillna(_angles(listed["angle"], full["item"]))
    rotated = full[(full["condition"] == "") & full["angle"].notna()]
    if len(rotated):
        angles, which = np.unique(rotated["angle"], return_inverse=True)
        degrees = pd.Series([f"{a:g}" for a in angles]).take(which).set_axis(rotated.index)
        full.loc[rotated.index, "condition"] = (rotated["axis"] + " " + degrees).str.strip()
    return full


def _angles(cells: pd.Series[str], items: pd.Series[str]) -> pd.Series[float]:
    cells = cells.astype(object) if cells.dtype == "category" else cells
    angles = pd.to_numeric(cells, errors="coerce").astype(float)
    if (bad := ~np.isfinite(angles) & cells.notna() & (cells != "")).any():
        raise InputError(
            f'The angle of "{items[bad].iloc[0]}" is "{cells[bad].iloc[0]}". '
            "It must be a number of degrees."
        )
    return angles


def excluded_conditions(conditions: Sequence[str], unwanted: Sequence[str]) -> list[str]:
    """The conditions that `unwanted` names, where "0" names "0.0" too."""

    def value(text: str) -> str | float:
        if text.lower() in ("true", "false", "inf"):  # Each tool has its own capitals for these.
            return text.lower()
        try:
            return float(text) if np.isfinite(float(text)) else text
        except ValueError:
            return text

    present, named = {value(name) for name in conditions}, {value(name) for name in unwanted}
    if unknown := [name for name in unwanted if value(name) not in present]:
        listed = ", ".join(f'"{name}"' for name in conditions[:30])
        raise InputError(f'There is no condition "{unknown[0]}" to exclude. There are {listed}.')
    if present <= named:
        raise InputError("Every condition is excluded, so there is nothing to analyse.")
    return [name for name in conditions if value(name) in named]


def categories_of(trials: pd.DataFrame, views: pd.DataFrame, given: Sequence[str]) -> list[str]:
    """The categories that observers chose among.

    Unless they are given, they are the standard 16 if those include all that was shown, and if
    people's wrong answers do not show that they had fewer buttons. Otherwise they are those shown.
    Trials that list their choices add those.
    """
    offered = trials["choices"].unique().tolist() if "choices" in trials else [""]
    shown = sorted({*views["category"].unique(), *choices.named_in(offered)} - {""})
    if given:
        if absent := [name for name in shown if name not in given]:
            raise InputError(f'Some items are of "{absent[0]}", which is not among the categories.')
        return list(dict.fromkeys(given))
    if "" not in offered or not shown:
        return shown
    named = ~trials["response"].isin(["", SCORED_RIGHT, SCORED_WRONG])
    people = trials[(trials["kind"] == "human") & named]
    wrong = people["response"][people["response"] != people["category"]]
    spelled = {name.casefold(): name for name in (*wrong.unique(), *shown)}
    fewer = len(wrong) >= _WRONG_ANSWERS_AS_EVIDENCE and wrong.isin(shown).all()
    if fewer or not all(name.casefold() in IMAGENET_CLASSES for name in shown):
        return shown
    return list(dict.fromkeys([*(spelled.get(name, name) for name in IMAGENET_CLASSES), *shown]))
