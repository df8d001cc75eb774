"""One name that is written in two ways, as when a spreadsheet or a second program wrote some."""

import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.table import ITEM_COLUMNS, PERSON_COLUMNS, renamed
from popout_stimuli.sets import is_image_name

_WHOLE = re.compile(r"\d+\.0")


def unify_items(trials: TrialBlocks) -> TrialBlocks:
    """Read `cat` as `cat.png`, and `7.0` as `7`, where the trials have both.

    Left apart, a pair's two directions would count as two pairs.
    """
    names, files = trials.names(*ITEM_COLUMNS), defaultdict(list)
    meant = {name: name[:-2] if _WHOLE.fullmatch(name) else name for name in names}
    known = set(meant.values())
    for name in names:
        if (stem := name.rpartition(".")[0]) in known and is_image_name(name):
            files[stem].append(name)
    usual = {name: name for name in names} | {k: v[0] for k, v in files.items() if len(v) == 1}
    spelled = {name: usual.get(meant[name], name) for name in names}
    changed = [name for name in names if spelled[name] != name]
    if not changed:
        return trials

    def respelled(block: pd.DataFrame) -> pd.DataFrame:
        texts = {one: pd.Categorical(block[one]) for one in ITEM_COLUMNS if one in block}
        return block.assign(
            **{
                column: renamed(text, (spelled.get(name, name) for name in text.categories))
                for column, text in texts.items()
            }
        )

    note = (
        f"{len(changed):,} of the items are written in two ways, and each counts as one: "
        f'"{changed[0]}" is read as "{spelled[changed[0]]}".'
    )
    return trials.changed(respelled).warned(note)


def near_names(trials: TrialBlocks) -> Iterator[str]:
    """Warnings of names that are kept apart, though they may be one name typed in two ways."""
    for column in (*PERSON_COLUMNS, "condition"):
        seen: dict[str, str] = {}
        for name in trials.names(column):
            if (first := seen.setdefault(name.casefold(), name)) != name:
                yield f'"{first}" and "{name}" differ only in case, and count as two {column}s.'
                break
