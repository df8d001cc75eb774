"""One name that is written in two ways, as when a spreadsheet or a second program wrote some."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

import pandas as pd

from popout_analysis.reading.sheet import renamed
from popout_analysis.reading.table import ITEM_COLUMNS, TrialTable, item_names
from popout_stimuli.sets import is_image_name


def unify_items(table: TrialTable) -> TrialTable:
    """Read `cat` as `cat.png`, and `7.0` as `7`, where the trials have both.

    Left apart, a pair's two directions would count as two pairs.
    """
    names, files = item_names(table.frame), defaultdict(list)
    for name in filter(is_image_name, names):
        files[name.removesuffix(PurePosixPath(name).suffix)].append(name)
    usual = {name: name for name in names} | {k: v[0] for k, v in files.items() if len(v) == 1}
    spelled = {name: usual.get(re.sub(r"^(\d+)\.0$", r"\1", name), name) for name in names}
    changed = [name for name in names if spelled[name] != name]
    if not changed:
        return table
    frame = table.frame.copy()
    for column in frame.columns.intersection(list(ITEM_COLUMNS)):
        text = pd.Categorical(frame[column])
        frame[column] = renamed(text, (spelled.get(name, name) for name in text.categories))
    note = (
        f"{len(changed):,} of the items are written in two ways, and each counts as one: "
        f'"{changed[0]}" is read as "{spelled[changed[0]]}".'
    )
    return dataclasses.replace(table, frame=frame, warnings=(*table.warnings, note))


def near_names(frame: pd.DataFrame) -> Iterator[str]:
    """Warnings of names that are kept apart, though they may be one name typed in two ways."""
    for column in frame.columns.intersection(["participant", "observer", "condition"]):
        seen: dict[str, str] = {}
        for name in frame[column].cat.categories:
            if (first := seen.setdefault(name.casefold(), name)) != name:
                yield f'"{first}" and "{name}" differ only in case, and count as two {column}s.'
                break
