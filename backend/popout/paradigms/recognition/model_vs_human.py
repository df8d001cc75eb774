"""Recognition trials in the layout of the model-vs-human toolbox: one CSV for each observer."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from popout.paradigms.exports import Files, ToolOptions
from popout_analysis.analysis import Dataset
from popout_analysis.recognition.selection import counted_trials
from popout_analysis.too_fast import TooFastOptions
from popout_stimuli.errors import InputError
from popout_stimuli.tables import as_text, csv_bytes
from popout_stimuli.tables.writing import csv_runs


def files(dataset: Dataset, _: ToolOptions) -> Files:
    """The trials that count, as the format cannot mark others, in the analysis's conditions."""
    trials = counted_trials(dataset, TooFastOptions())[0]
    if trials.empty:
        raise InputError("This layout holds only trials that analyses count, and there are none.")
    if any(name.casefold() == "na" for name in trials["category"].unique()):
        raise InputError(
            'In this layout "na" is no answer, so it cannot be a category. Export as CSV instead.'
        )
    simulated = "simulated" in dataset.trials and dataset.trials["simulated"].any()
    return _files(trials, "simulated" if simulated else "popout")


def _files(trials: pd.DataFrame, name: str) -> Files:
    who = pd.factorize(trials["observer"])[0]
    order = np.argsort(who, kind="stable")
    trials, who = trials.iloc[order].reset_index(drop=True), who[order]
    starts = np.flatnonzero(np.diff(who, prepend=-1))
    firsts = trials[["observer", "kind"]].iloc[starts].itertuples(index=False)
    observers = pd.DataFrame(_observers(firsts), columns=["name", "subj", "code", "label"])
    own = observers.take(who).set_axis(trials.index).assign(trial=trials.index - starts[who] + 1)
    fields = _ItemFields()
    table = _table(trials, own, name[:3], fields)
    header = csv_bytes(table.iloc[:0])
    for label, rows in zip(observers["label"], csv_runs(table, starts.tolist()), strict=True):
        yield f"{name}/{name}_{label}_session_1.csv", header + rows
    yield "observers.csv", csv_bytes(observers[["subj", "name"]])
    yield "items.csv", csv_bytes(pd.DataFrame(fields.items(), columns=["item", "imagename"]))


def _observers(named: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, str, str, str]]:
    """Each one's name, `subj`, code in image names, and file label. `subject-` marks a person."""
    counts: Counter[str] = Counter()
    for name, kind in named:
        counts[kind] += 1
        number = f"{counts[kind]:02}"
        if kind == "human":
            yield name, f"subject-{number}", f"s{number}", f"subject-{number}"
        else:
            subject = re.sub(r"(?i)^(?=subject)", "model-", name)
            yield name, subject, "dnn", f"model-{number}-{_field(name)[:60]}"


class _ItemFields(dict[str, str]):
    """An item is known there by the last `_` field of its name, so each gets one of its own."""

    def __init__(self) -> None:
        super().__init__()
        self._taken: set[str] = set()

    def __missing__(self, item: str) -> str:
        field = item if re.fullmatch(r"n\d{8}_[^_/]+", item) else _field(item)
        while field in self._taken:
            field = f"{len(self)}-{_field(field)}"
        self._taken.add(field)
        self[item] = field
        return field


def _table(
    trials: pd.DataFrame, observers: pd.DataFrame, experiment: str, fields: _ItemFields
) -> pd.DataFrame:
    condition = as_text(trials["condition"]).replace("", "NaN")
    shown = (
        (as_text(observers["trial"]).str.pad(4, fillchar="0") + f"_{experiment}_")
        + (observers["code"] + "_" + _mapped(condition, _field) + "_")
        + (
            _mapped(trials["category"], _field)
            + "_00_"
            + _mapped(trials["item"], fields.__getitem__)
        )
    )
    return pd.DataFrame(
        {
            "subj": observers["subj"],
            "session": 1,
            "trial": observers["trial"],
            "rt": as_text(trials["rt_s"]).replace("", "NaN"),
            "object_response": as_text(trials["response"]).replace("", "na"),
            "category": trials["category"],
            "condition": condition,
            "imagename": shown,
        }
    )


def _mapped(text: pd.Series[str], change: Callable[[str], str]) -> pd.Series[str]:
    codes, names = pd.factorize(text)
    changed = pd.array([change(name) for name in names.tolist()], dtype="str")
    return pd.Series(changed.take(codes), index=text.index)


def _field(text: str) -> str:
    return re.sub(r"[^\w.-]|_", "-", text)
