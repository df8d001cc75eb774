"""Recognition trials in the layout of the model-vs-human toolbox: one CSV for each observer."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from popout.trials.exports.datasets import Files
from popout.trials.exports.people import person_files
from popout.trials.exports.source import TrialSource
from popout_stimuli.tables import as_text, csv_bytes

_NOT_COUNTED = ("practice", "spoiled", "excluded")


def files(source: TrialSource) -> Files:
    """The trials that count, as the format cannot mark others. `subject-` marks a person there."""
    dataset = "simulated" if source.simulated else "popout"
    observers, fields = _Observers(), _ItemFields()

    def tables() -> Iterator[tuple["pd.Series[str]", pd.DataFrame]]:
        for chunk in source.chunks_by_person():
            flagged = chunk[chunk.columns.intersection(list(_NOT_COUNTED))].any(axis="columns")
            if len(trials := chunk[~flagged]):
                table = _table(trials, observers.of(trials), dataset[:3], fields)
                yield table.pop("label"), table

    for label, table in person_files(tables()):
        yield f"{dataset}/{dataset}_{label}_session_1.csv", table
    yield "observers.csv", csv_bytes(pd.DataFrame(observers.names, columns=["subj", "name"]))
    yield "items.csv", csv_bytes(pd.DataFrame(fields.items(), columns=["item", "imagename"]))


class _Observers:
    """Numbers the observers as they come, and counts each one's trials from chunk to chunk."""

    def __init__(self) -> None:
        self.names: list[tuple[str, str]] = []
        self._numbers: Counter[str] = Counter()
        self._last = ("", "", "")
        self._done = 0

    def of(self, trials: pd.DataFrame) -> pd.DataFrame:
        """For each row: the observer's `subj`, `code` and file `label`, and the `trial` number."""
        observer = trials["observer"]
        starts = np.flatnonzero(observer.ne(observer.shift()))
        sizes = np.diff(starts, append=len(trials))
        runs = []
        firsts = trials[["observer", "kind"]].iloc[starts].itertuples(index=False)
        for (name, kind), start, size in zip(firsts, starts, sizes, strict=True):
            if not self.names or self.names[-1][1] != name:
                self._begin(name, kind)
            runs.append((*self._last, self._done + 1 - start))
            self._done += size
        rows = pd.DataFrame(runs, columns=["subj", "code", "label", "trial"])
        rows = rows.take(np.repeat(np.arange(len(runs)), sizes)).set_axis(trials.index)
        return rows.assign(trial=rows["trial"] + np.arange(len(trials)))

    def _begin(self, name: str, kind: str) -> None:
        self._numbers[kind] += 1
        number, self._done = f"{self._numbers[kind]:02}", 0
        if kind == "human":
            self._last = f"subject-{number}", f"s{number}", f"subject-{number}"
        else:
            subject = re.sub(r"(?i)^(?=subject)", "model-", name)
            self._last = subject, "dnn", f"model-{number}-{_field(name)[:60]}"
        self.names.append((self._last[0], name))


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
            "label": observers["label"],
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


def _mapped(text: "pd.Series[str]", change: Callable[[str], str]) -> "pd.Series[str]":
    codes, names = pd.factorize(text)
    changed = pd.array([change(name) for name in names.tolist()], dtype="str")
    return pd.Series(changed.take(codes), index=text.index)


def _field(text: str) -> str:
    return re.sub(r"[^\w.-]|_", "-", text)
