"""Recognition trials: plain tables, and model-vs-human files as their authors wrote them."""

import dataclasses
import re
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import times
from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.header import FLAGS, PERSON, Aliases
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import renamed
from popout_stimuli.tables.spool import Spool

COLUMNS: Aliases = {
    "observer": PERSON,
    "item": ("image", "imagename", "image_name", "stimulus"),
    "category": ("true_category",),
    "response": ("object_response",),
    **dict.fromkeys(("condition", "kind", "object", "axis", "angle", *FLAGS, "excluded"), ()),
    **times.TIME_COLUMNS,
}

_KINDS = {"human": "human", "person": "human", "model": "model", "network": "model", "dnn": "model"}
_NETWORK = re.compile(
    r"(alexnet|vgg|resnet|resnext|densenet|googlenet|inception|mobilenet|efficientnet|convnext"
    r"|regnet|bagnet|cornet|simclr|swag|swin|deit|dino|vit|clip)(\d|[-_/]?v\d|[-_/]\D)|alexnet$",
    re.IGNORECASE,
)
# 0001_cop_s01_c30_knife_10_n03041632_7380.png: trial, experiment, observer, ..., item.
_SHOWN_NAME = re.compile(r"\d+_([^_]+)_([^_]+)_(?:.*?_)?((?:n\d{8}_)?[^_]+)")


def holds_trials(sheet: Sheet) -> bool:
    """Whether a table met in a folder is meant as such trials, even if one column is missing."""
    return sum(map(sheet.has, ("observer", "item", "category", "response"))) >= 3


def read(sheet: Sheet, spool: Spool) -> TrialBlocks:
    """The trials of one table."""
    for column in ("item", "category", "response"):
        sheet.require(column)
    experiments: set[str] = set()
    guessed: set[str] = set()
    trials = sheet.read(partial(_trials, experiments=experiments, guessed=guessed), spool)
    if guessed:
        names = ", ".join(sorted(guessed))
        trials = trials.warned(
            f"Taken for models, by their names: {names}. A column `kind` settles it."
        )
    return dataclasses.replace(trials, datasets=frozenset(experiments))


def _trials(sheet: Sheet, experiments: set[str], guessed: set[str]) -> dict[str, Any]:
    """One block's columns. The sets gain the experiments it names, and the models it seems to."""
    sheet.leave_out_screens("category")
    observer = sheet.people("observer")
    item, condition = sheet.text("item"), sheet.text("condition", blank=True)
    if sheet.tool == "model-vs-human":
        shown = [_SHOWN_NAME.fullmatch(name) for name in item.categories]
        experiments |= {one[1] for one in shown if one and one[2] != "dnn"}
        item = renamed(item, map(shown_item, item.categories))
        condition = renamed(condition, ("" if c == "NaN" else c for c in condition.categories))
    return {
        "observer": observer,
        "kind": _kinds(sheet, observer, guessed),
        "item": item,
        "category": sheet.text("category"),
        "response": sheet.text("response", blank=True),
        "condition": condition,
        "rt_s": _times(sheet),
        **sheet.optional(["object", "axis", "angle"]),
    }


def shown_item(name: str) -> str:
    """The item in a model-vs-human image's name, which also has the trial and the observer."""
    shown = _SHOWN_NAME.fullmatch(name)
    return shown[3] if shown else name


def _kinds(sheet: Sheet, observer: pd.Categorical, guessed: set[str]) -> pd.Categorical:
    stated = sheet.options.model_observers
    if sheet.has("kind"):
        kind = sheet.text("kind")
        kind = renamed(kind, (_KINDS.get(name.casefold(), "") for name in kind.categories))
        sheet.refuse(kind == "", "kind", 'is neither "human" nor "model".')
        return kind
    names = list(observer.categories)
    if sheet.tool == "model-vs-human":
        models = {name for name in names if not name.casefold().startswith("subject")}
    else:
        models = {name for name in names if _NETWORK.match(name) and name not in stated}
        guessed |= models
    return renamed(observer, ("model" if n in models or n in stated else "human" for n in names))


def _times(sheet: Sheet) -> NDArray[np.float64]:
    """No statistic needs them, so times of an unknown unit are no reason to refuse the file."""
    column = times.time_column(sheet)
    if column and times.time_unit(sheet, column):
        return times.seconds(sheet, column)
    if column:
        sheet.warn(
            f'The column "{sheet.require(column)}" was not read, as its unit is unknown. '
            "Call it rt_s or rt_ms, or give --rt-unit."
        )
    return np.full(len(sheet.table), np.nan)
