"""Recognition trials in the layout of the model-vs-human toolbox: one CSV for each observer."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from popout.exports.source import TrialSource
from popout_stimuli.tables import as_text, csv_bytes

_NOT_COUNTED = ("practice", "spoiled", "excluded")


def files(source: TrialSource) -> Iterator[tuple[str, bytes]]:
    """The trials that count, as the format cannot mark others. `subject-` marks a person there."""
    dataset = "simulated" if source.simulated else "popout"
    numbers: Counter[str] = Counter()
    fields = _ItemFields()
    observers = []
    for name, trials in source.people():
        flagged = trials[trials.columns.intersection(list(_NOT_COUNTED))].any(axis="columns")
        if flagged.all():
            continue
        kind = trials["kind"].iloc[0]
        numbers[kind] += 1
        if kind == "human":
            subject, code = f"subject-{numbers[kind]:02}", f"s{numbers[kind]:02}"
        else:
            subject, code = re.sub(r"(?i)^(?=subject)", "model-", name), "dnn"
        observers.append((subject, name))
        label = subject if kind == "human" else f"model-{numbers[kind]:02}-{_field(name)[:60]}"
        table = _table(trials[~flagged], subject, f"{dataset[:3]}_{code}", fields)
        yield f"{dataset}/{dataset}_{label}_session_1.csv", csv_bytes(table)
    yield "observers.csv", csv_bytes(pd.DataFrame(observers, columns=["subj", "name"]))
    yield "items.csv", csv_bytes(pd.DataFrame(fields.items(), columns=["item", "imagename"]))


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


def _table(trials: pd.DataFrame, subject: str, codes: str, fields: _ItemFields) -> pd.DataFrame:
    condition = as_text(trials["condition"]).replace("", "NaN")
    shown = zip(condition, trials["category"], trials["item"], strict=True)
    return pd.DataFrame(
        {
            "subj": subject,
            "session": 1,
            "trial": np.arange(1, len(trials) + 1),
            "rt": as_text(trials["rt_s"]).replace("", "NaN"),
            "object_response": as_text(trials["response"]).replace("", "na"),
            "category": trials["category"],
            "condition": condition,
            "imagename": [
                f"{number:04}_{codes}_{_field(level)}_{_field(category)}_00_{fields[item]}"
                for number, (level, category, item) in enumerate(shown, 1)
            ],
        }
    )


def _field(text: str) -> str:
    return re.sub(r"[^\w.-]|_", "-", text)
