"""Recognition trials: plain tables, and model-vs-human files as their authors wrote them."""

import dataclasses
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import times
from popout_analysis.reading.numbers import MISSING
from popout_analysis.reading.sheet import FLAGS, PERSON, Aliases, Sheet, renamed
from popout_analysis.reading.table import TrialTable
from popout_stimuli.errors import InputError

COLUMNS: Aliases = {
    "observer": PERSON,
    "item": ("image", "imagename", "image_name", "stimulus"),
    "category": ("true_category",),
    "response": ("object_response",),
    **dict.fromkeys(("condition", "kind", "object", "axis", "angle", *FLAGS, "excluded"), ()),
    **times.TIME_COLUMNS,
}

_TELLING = 10  # so many trials without one possible answer are a wrong column, not bad luck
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


def read(sheet: Sheet) -> TrialTable:
    """The trials of one table."""
    for column in ("item", "category", "response"):
        sheet.require(column)
    sheet.leave_out_screens("category")
    observer = sheet.people("observer")
    item, condition = sheet.text("item"), sheet.text("condition", blank=True)
    experiments = set()
    if sheet.tool == "model-vs-human":
        shown = [_SHOWN_NAME.fullmatch(name) for name in item.categories]
        experiments = {one[1] for one in shown if one and one[2] != "dnn"}
        item = renamed(item, map(shown_item, item.categories))
        condition = renamed(condition, ("" if c == "NaN" else c for c in condition.categories))
    columns = {
        "observer": observer,
        "kind": _kinds(sheet, observer),
        "item": item,
        "category": sheet.text("category"),
        "response": sheet.text("response", blank=True),
        "condition": condition,
        "rt_s": _times(sheet),
        **sheet.optional(["object", "axis", "angle"]),
    }
    table = sheet.finish(columns, ["item"])
    return dataclasses.replace(table, datasets=frozenset(experiments))


def shown_item(name: str) -> str:
    """The item in a model-vs-human image's name, which also has the trial and the observer."""
    shown = _SHOWN_NAME.fullmatch(name)
    return shown[3] if shown else name


def settle(table: TrialTable, model_observers: Sequence[str]) -> TrialTable:
    """What needs all the files at once: one spelling of each category, and items' conditions."""
    if len(table.datasets) > 1:
        raise InputError(
            f"These files are from several model-vs-human experiments "
            f"({', '.join(sorted(table.datasets))}). Give one experiment's folder at a time."
        )
    frame = table.frame.copy()
    for name in model_observers:
        if name not in frame["observer"].cat.categories:
            raise InputError(f'--model-observer "{name}" is not an observer in these files.')
    frame["category"], frame["response"] = _spelled_alike(frame)
    frame["condition"] = _conditions(frame)
    for owner, fact in (("item", "category"), ("observer", "kind")):
        facts = frame[[owner, fact]].drop_duplicates()
        if (again := facts[owner].duplicated()).any():
            name = facts.loc[again, owner].iloc[0]
            first, second = facts.loc[facts[owner] == name, fact][:2]
            raise InputError(
                f'{table.where.get(name, table.files[0])}: {owner} "{name}" has the {fact} '
                f'"{first}", but elsewhere "{second}". It must have one {fact}, or two names.'
            )
    return dataclasses.replace(table, frame=frame)


def check_responses(table: TrialTable) -> TrialTable:
    """Refuse responses that can never be right, such as keys, and warn of stray ones."""
    frame = table.frame
    answers = frame["response"]
    if len(frame) >= _TELLING and (answers == "").all():
        raise InputError(f"{table.files[0]}: no trial has a response. Is that the right column?")
    strange = sorted(set(answers.cat.categories) - {"", *frame["category"].cat.categories})
    if len(frame) >= _TELLING and answers.isin(["", *strange]).all():
        raise InputError(
            f'{table.files[0]}: responses such as "{strange[0]}" name no category, such as '
            f'"{frame["category"].iloc[0]}". Write both columns in the same words.'
        )
    notes = (
        f"{answers.isin(strange).sum():,} responses name no item's category, and count as wrong: "
        f"{', '.join(strange[:8])}.",
    )
    return dataclasses.replace(table, warnings=table.warnings + notes * bool(strange))


def _kinds(sheet: Sheet, observer: pd.Categorical) -> pd.Categorical:
    stated = sheet.options.model_observers
    if sheet.has("kind"):
        kind = sheet.text("kind")
        kind = renamed(kind, (_KINDS.get(name.casefold(), "") for name in kind.categories))
        sheet.refuse(kind == "", "kind", 'is neither "human" nor "model".')
        return kind
    names = list(observer.categories)
    if sheet.tool == "model-vs-human":
        models = [name for name in names if not name.casefold().startswith("subject")]
    elif models := [name for name in names if _NETWORK.match(name) and name not in stated]:
        sheet.warnings.append(
            f"Taken for models, by their names: {', '.join(models)}. A column `kind` settles it."
        )
    return renamed(observer, ("model" if n in models or n in stated else "human" for n in names))


def _times(sheet: Sheet) -> NDArray[np.float64]:
    """No statistic needs them, so times of an unknown unit are no reason to refuse the file."""
    column = times.time_column(sheet)
    if column and times.time_unit(sheet, column):
        return times.seconds(sheet, column)
    if column:
        sheet.warnings.append(
            f'The column "{sheet.require(column)}" was not read, as its unit is unknown. '
            "Call it rt_s or rt_ms, or give --rt-unit."
        )
    return np.full(len(sheet.table), np.nan)


def _spelled_alike(frame: pd.DataFrame) -> tuple[pd.Categorical, pd.Categorical]:
    """One spelling for "Dog" and "dog". Letters and bigrams that differ in case stay apart."""
    categories = frame["category"].value_counts().index
    usual = {name.casefold(): name for name in reversed(categories)}

    def spell(name: str) -> str:
        if len(name) <= 2 and name in categories:
            return name
        return str(usual.get(name.casefold(), "" if name.casefold() in MISSING else name))

    category, response = pd.Categorical(frame["category"]), pd.Categorical(frame["response"])
    return (
        renamed(category, map(spell, category.categories)),
        renamed(response, map(spell, response.categories)),
    )


def _conditions(frame: pd.DataFrame) -> pd.Categorical:
    """A condition belongs to the item, so a trial that gives none takes its item's."""
    usual = {_level(name): name for name in reversed(frame["condition"].value_counts().index)}
    written = pd.Categorical(frame["condition"])
    condition = pd.Series(renamed(written, (usual[_level(name)] for name in written.categories)))
    blank = condition.isin([c for c in condition.cat.categories if c in ("", "NA", "NaN", "n/a")])
    known = pd.DataFrame({"item": frame["item"].array, "condition": condition})[~blank]
    known = known.drop_duplicates().drop_duplicates("item", keep=False)
    by_item = np.full(len(frame["item"].cat.categories), -1)
    by_item[known["item"].cat.codes] = known["condition"].cat.codes
    own = by_item[frame["item"].cat.codes]
    codes = np.where(blank & (own >= 0), own, condition.cat.codes)
    return pd.Categorical.from_codes(codes, condition.cat.categories).remove_unused_categories()


def _level(condition: str) -> str:
    """What 0,5 or TRUE in one file has in common with 0.50 or True in another."""
    if condition.lower() in ("true", "false", "inf"):
        return condition.lower()
    number = re.fullmatch(r"([-−]?)(\d+)(?:[.,](\d{0,20}?)0*)?", condition)
    return f"{'-' * len(number[1])}{number[2]}.{number[3] or ''}" if number else condition
