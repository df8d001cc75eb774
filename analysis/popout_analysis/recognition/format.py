"""Recognition trials: plain tables, and model-vs-human files as their authors wrote them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.reading import Column, ReadOptions, TrialFormat, TrialTable, spellings, times
from popout_analysis.reading.sheet import Sheet, truth_of
from popout_analysis.reading.table import renamed, respelled, same_text
from popout_analysis.reading.tools import POPOUT, Tool
from popout_analysis.recognition.categories import SCORED_RIGHT, SCORED_WRONG
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.tables.numbers import MISSING

_MODEL_VS_HUMAN = Tool(
    name="model-vs-human",
    marks=("subj", "object_response", "imagename"),
    bookkeeping="session",
    unit="s",
)
_KINDS = {"human": "human", "person": "human", "model": "model", "network": "model", "dnn": "model"}
_NETWORK = re.compile(
    r"(alexnet|vgg|resnet|resnext|densenet|googlenet|inception|mobilenet|efficientnet|convnext"
    r"|regnet|bagnet|cornet|simclr|swag|swin|deit|dino|vit|clip)(\d|[-_/]?v\d|[-_/]\D)|alexnet$",
    re.IGNORECASE,
)
# 0001_cop_s01_c30_knife_10_n03041632_7380.png: trial, experiment, observer, ..., item.
_SHOWN_NAME = re.compile(r"\d+_([^_]+)_([^_]+)_(?:.*?_)?((?:n\d{8}_)?[^_]+)")
_NO_CONDITION = ("", "NA", "NaN", "n/a")
_ENOUGH_TRIALS = 10  # so many without one possible answer are a wrong column, not bad luck


def _shown_item(name: str) -> str:
    """The item in a model-vs-human image's name, which also has the trial and the observer."""
    shown = _SHOWN_NAME.fullmatch(name)
    return shown[3] if shown else name


def _read(sheet: Sheet) -> dict[str, Any]:
    answered = sheet.has("response") and "correct" not in sheet.mapping
    scored = not (answered or "response" in sheet.mapping) and sheet.label("correct") is not None
    for column in ("item",) if scored else ("item", "category", "response"):
        sheet.require(column)
    sheet.leave_out_screens("category" if sheet.has("category") and not scored else "item")
    observer = sheet.people("observer")
    item, condition = sheet.text("item"), sheet.text("condition", blank=True)
    if sheet.tool is _MODEL_VS_HUMAN:
        shown = map(_SHOWN_NAME.fullmatch, item.categories)
        sheet.notes["datasets"] = frozenset(one[1] for one in shown if one and one[2] != "dnn")
        item = renamed(item, map(_shown_item, item.categories))
        condition = renamed(condition, ("" if c == "NaN" else c for c in condition.categories))
    response = _scores(sheet) if scored else sheet.text("response", blank=True)
    if sheet.tool.no_time == -1:  # jsPsych wrote the same for the key
        response = renamed(response, ("" if one == "-1" else one for one in response.categories))
    only_scored = bool(response.isin([SCORED_RIGHT, SCORED_WRONG]).any())
    if not only_scored:
        _check_score(sheet, response)
    return {
        "observer": observer,
        "kind": _kinds(sheet, observer),
        "item": item,
        "category": sheet.text("category", blank=only_scored),
        "response": response,
        "condition": condition,
        "rt_s": times.optional_seconds(sheet),
        **sheet.optional("object", "axis", "angle", "answered_by", "foil", "choices"),
    }


def _scores(sheet: Sheet) -> pd.Categorical:
    """Responses for trials that say only whether they were correct. A blank is no answer."""
    codes = np.nan_to_num(sheet.truth("correct"), nan=2).astype(int)
    return renamed(codes, (SCORED_WRONG, SCORED_RIGHT, "")).remove_unused_categories()


def _plain(name: str) -> str:
    """What "Dog" shares with "dog", and "1.0" with "1"."""
    return re.sub(r"^(\d+)\.0+$", r"\1", name.casefold())


def _check_score(sheet: Sheet, response: pd.Categorical) -> None:
    """Warn where the file's own `correct`, which is not used, tells another story."""
    if sheet.tool is POPOUT or not (label := sheet.label("correct")):
        return
    texts = (
        renamed(one, map(_plain, one.categories)) for one in (response, sheet.text("category"))
    )
    if (differs := truth_of(sheet.cells(label)) == ~same_text(*texts)).any():
        sheet.warnings.append(
            f'{sheet.place(int(differs.argmax()))}: "{label}" disagrees with the response and '
            f"category ({differs.sum():,} rows in all). Trials are scored by those two."
        )


def _kinds(sheet: Sheet, observer: pd.Categorical) -> pd.Categorical:
    stated, names = sheet.options.model_observers, observer.categories.tolist()
    if sheet.has("kind"):
        kind = sheet.text("kind")
        kind = renamed(kind, (_KINDS.get(name.casefold(), "") for name in kind.categories))
        sheet.refuse(kind == "", "kind", 'is neither "human" nor "model".')
        return kind
    if sheet.tool is _MODEL_VS_HUMAN:
        models = {name for name in names if not name.casefold().startswith("subject")}
    elif models := {name for name in names if _NETWORK.match(name) and name not in stated}:
        sheet.warnings.append(
            f"Taken for models, by their names: {', '.join(sorted(models))}. "
            "A column `kind` settles it."
        )
    return renamed(observer, ("model" if n in models or n in stated else "human" for n in names))


def _reconcile(table: TrialTable) -> TrialTable:
    """One spelling of each category and condition, and a condition for each trial of an item."""
    if len(table.datasets) > 1:
        raise InputError(
            f"These files are from several model-vs-human experiments "
            f"({', '.join(sorted(table.datasets))}). Give one experiment's folder at a time."
        )
    frame = table.frame
    # "Dog" answers "dog", but letters and bigrams that differ in case stay apart.
    usual = spellings.commonest(frame["category"], _plain)
    folded = dict.fromkeys(MISSING, "") | {_plain(name): one for name, one in usual.items()}
    names = {*usual, *frame["response"].unique().tolist()} - {n for n in usual if len(n) <= 2}
    spelling = {name: folded.get(_plain(name), name) for name in names}
    table = table.assigned(
        category=respelled(frame["category"], spelling),
        response=respelled(frame["response"], spelling),
    )
    _check_one_each(table, "item", "category")
    _check_one_each(table, "observer", "kind")
    if "condition" not in frame:
        return table
    levels = spellings.commonest(frame["condition"], spellings.level)
    condition, item = respelled(frame["condition"], levels), pd.Categorical(frame["item"])
    # A condition belongs to the item, so a trial that gives none takes its item's only one.
    given = ~condition.isin(_NO_CONDITION)
    shown = pd.DataFrame({"item": item.codes, "code": condition.codes})[given].drop_duplicates()
    only = shown.drop_duplicates("item", keep=False).set_index("item")["code"]
    own = only.reindex(range(len(item.categories)), fill_value=-1).to_numpy()[item.codes]
    filled = renamed(np.where(given | (own < 0), condition.codes, own), condition.categories)
    return table.assigned(condition=filled.remove_unused_categories())


def _check_one_each(table: TrialTable, owner: str, fact: str) -> None:
    known: dict[str, str] = {}
    for name, value in table.frame[[owner, fact]].drop_duplicates().to_numpy():
        if value and (first := known.setdefault(name, value)) != value:
            raise InputError(
                f'{table.where.get(name, table.files[0])}: {owner} "{name}" has the {fact} '
                f'"{first}", but elsewhere "{value}". It must have one {fact}, or two names.'
            )


def _check(table: TrialTable, options: ReadOptions) -> TrialTable:
    """Refuse responses that can never be right, such as keys, and warn of stray ones."""
    frame = table.frame
    observers, categories, answers = (
        set(frame[column].unique().tolist()) - {""}
        for column in ("observer", "category", "response")
    )
    if absent := [name for name in options.model_observers if name not in observers]:
        raise InputError(
            f"{mention('model_observers', absent[0])} is not an observer in these files."
        )
    offered = (
        str(one)
        for name in ("foil", "choices")
        for one in (frame[name].unique() if name in frame else ())
    )
    listed = " ".join(offered).casefold()  # The analysis checks these against each trial's own.
    strange = answers - categories - {SCORED_RIGHT, SCORED_WRONG}
    strange = {
        name
        for name in strange
        if not (listed and categories & answers and name.casefold() in listed)
    }
    if len(frame) >= _ENOUGH_TRIALS and not answers and "spoiled" not in frame:  # not an export
        raise InputError(f"{table.files[0]}: no trial has a response. Is that the right column?")
    if len(frame) >= _ENOUGH_TRIALS and strange and answers == strange:
        raise InputError(
            f'{table.files[0]}: responses such as "{min(strange)}" name no category, such as '
            f'"{frame["category"].iloc[0]}". Write both columns in the same words.'
        )
    if strange:
        table = table.warned(
            f"{frame['response'].isin(strange).sum():,} responses name no item's category, and "
            f"count as wrong: {', '.join(sorted(strange)[:8])}."
        )
    return table.warned(*spellings.near_names(frame, "condition"))


FORMAT = TrialFormat(
    name="recognition",
    columns={
        "observer": Column("The anonymous name of the person, or the name of the model."),
        "kind": Column("human or model."),
        "item": Column(
            "The image that was shown.", ("image", "imagename", "image_name", "stimulus")
        ),
        "category": Column("The image's true category.", ("true_category",)),
        "response": Column(
            "The category that was chosen; empty for no answer.", ("object_response",)
        ),
        "condition": Column("The condition that the image belongs to."),
        "object": Column("The object of which the image is a view."),
        "axis": Column("The axis about which the object was turned."),
        "angle": Column("How far the object was turned, in degrees."),
        "foil": Column("The wrong answer of a trial that offered only two."),
        "choices": Column("The answers that the trial offered, with | between them."),
        "answered_by": Column("How a model answered: by its own classifier, or by a read-out."),
    },
    person="observer",
    items=("item",),
    identity=("observer", "item", "response", "rt_s"),
    help="Give a table with the columns observer, item, category and response, and if you have "
    "them condition, rt_s, foil or choices, and any factors. correct can stand in for response. "
    "Files from model-vs-human are read as they are.",
    read=_read,
    holds_trials=lambda sheet: (
        sum(map(sheet.has, ("observer", "item", "category", "response"))) >= 3
        or sheet.has("observer", "item", "correct")
    ),
    other_columns={"correct": ("is_correct", "accuracy", "acc", "corr")},
    tools=(_MODEL_VS_HUMAN,),
    reconcile=_reconcile,
    check=_check,
    item_of_image=_shown_item,
    model_rows=("kind", "model"),
    models_answer_alone=True,
)
