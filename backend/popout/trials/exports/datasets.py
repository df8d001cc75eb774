"""Trials as documented datasets: tidy, Psych-DS and BIDS. Each is the files of a zip archive."""

import itertools
import re
from collections.abc import Iterator
from importlib import metadata
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import pandas as pd

from popout.paradigms.exports import Files
from popout.trials.exports.frames import encode
from popout.trials.exports.source import TrialSource
from popout_stimuli.tables import csv_bytes
from popout_stimuli.tables.writing import csv_runs

_UNITS = {"s": "s", "ms": "ms", "px": "pixel", "deg": "degree", "hz": "Hz"}


def tidy(source: TrialSource) -> Files:
    """One table of trials, its data dictionary, the item table and the study's settings."""
    dictionary = pd.DataFrame(
        [
            (name, _type(source.blank[name]), _unit(name) or "", meaning)
            for name, meaning in source.dictionary.items()
        ],
        columns=["column", "type", "unit", "description"],
    )
    yield "README.md", _readme(source)
    yield "dictionary.csv", csv_bytes(dictionary)
    yield "settings.json", _json(source.study.settings)
    if source.items is not None:
        yield "items.csv", csv_bytes(source.items)
    yield "trials.csv", encode(source.chunks(), "csv")


def psych_ds(source: TrialSource) -> Files:
    """Psych-DS 1.5: schema.org metadata that names every column, and the table under `data/`."""
    variables = [
        {"@type": "PropertyValue", "name": name, "description": meaning}
        | ({"unitText": unit} if (unit := _unit(name)) else {})
        for name, meaning in source.dictionary.items()
    ]
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": source.study.name,
        "description": source.description,
        "variableMeasured": variables,
    }
    yield "dataset_description.json", _json(description)
    yield "README.md", _readme(source)
    if source.items is not None:
        yield "materials/items.csv", csv_bytes(source.items)
    yield f"data/task-{_task(source)}_data.csv", encode(source.chunks(), "csv")


def bids(source: TrialSource) -> Files:
    """BIDS behavioural data: a `_beh.tsv` for each person, under one sidecar."""
    task = _task(source)
    description = {
        "Name": source.study.name,
        "BIDSVersion": "1.10.0",
        "DatasetType": "raw",
        "GeneratedBy": [{"Name": "Popout", "Version": metadata.version("popout")}],
    }
    columns = {
        name: {"Description": meaning} | ({"Units": unit} if (unit := _unit(name)) else {})
        for name, meaning in source.dictionary.items()
    }
    yield "dataset_description.json", _json(description)
    yield "README", _readme(source)
    yield f"task-{task}_beh.json", _json({"TaskName": task, **columns})
    # BIDS allows only letters and digits in a label, so people are numbered, and keep their names
    # in a column.
    people = []
    header = csv_bytes(source.blank, separator="\t")
    for number, (name, runs) in enumerate(itertools.groupby(_runs(source), itemgetter(0)), 1):
        label = f"sub-{number:03}"
        people.append((label, name[0]))
        table = itertools.chain([header], map(itemgetter(1), runs))
        yield f"{label}/beh/{label}_task-{task}_beh.tsv", table
    listing = pd.DataFrame(people, columns=["participant_id", "name"])
    yield "participants.tsv", csv_bytes(listing, separator="\t", missing="n/a")
    yield "participants.json", _json({"name": {"Description": "The name that the trials carry."}})
    if source.has_models:  # which are no participants
        yield "derivatives/models/trials.csv", encode(source.model_chunks(), "csv")


def _runs(source: TrialSource) -> Iterator[tuple[tuple[str, ...], bytes]]:
    """Rows of one person at a time. A chunk is written whole and then cut, which is quicker."""
    for chunk in source.chunks_by_person():
        who = chunk[source.person_columns].astype("str").fillna("")
        starts = np.flatnonzero(who.ne(who.shift()).any(axis="columns")).tolist()
        names = who.iloc[starts].itertuples(index=False, name=None)
        yield from zip(names, csv_runs(chunk, starts, "\t", "n/a"), strict=True)


def _readme(source: TrialSource) -> bytes:
    return (
        f"# {source.study.name}\n\n{source.description}\n\n"
        "Text that begins with =, +, - or @ has an apostrophe put before it, so that no\n"
        "spreadsheet runs it. Popout takes that off again. To analyse this folder:\n\n"
        f"    popout analyze {source.study.paradigm} . --out ../results\n"
    ).encode()


def _task(source: TrialSource) -> str:
    return re.sub(r"[^A-Za-z0-9]", "", source.study.paradigm)


def _unit(column: str) -> str | None:
    return _UNITS.get(column.rpartition("_")[2])


def _type(column: pd.Series[Any]) -> str:
    kinds = {"b": "boolean", "i": "integer", "u": "integer", "f": "number", "M": "time"}
    return kinds.get(column.dtype.kind, "text")


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
