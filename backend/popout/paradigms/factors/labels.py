"""The columns of a table of trials that set nothing, where their author may think otherwise."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.factors.schedule import item_column
from popout_analysis.reading.spellings import level as level_key
from popout_stimuli.errors import InputError

_NUMBER = re.compile(r"[-−]?\d*[.,]?\d+ ?(ms|s|deg|°|%)?")
_UNITS = {"ms", "msec", "s", "sec", "deg", "degrees", "duration", "dur", "time"}
_OF_THE_PICTURE = {"stim", "stimulus", "image", "picture", "presentation", "display"}


def refuse_misnamed_settings(labels: Mapping[str, Sequence[str]], unset: Collection[str]) -> None:
    """Numbers under `duration` would be exported as if the images had stayed that long.

    `unset` are the variables for which the table has no column.
    """
    variables = {_stem(name): name for name in unset}
    for name, cells in labels.items():
        if (variable := variables.get(_stem(name))) and _has_numbers(cells):
            raise InputError(
                f'Table of trials, column "{name}": it would change nothing on the screen. Call it '
                f'"{variable}" to set that for each trial, or "{name}_label" if it is only a label.'
            )


def label_notes(
    labels: Mapping[str, Sequence[str]],
    catalogue: Catalogue,
    items: Sequence[int],
    row_numbers: Sequence[int],
) -> Iterator[str]:
    """Of labels that contradict the item table, and of numbers that pass for settings."""
    numbers = []
    for name, cells in labels.items():
        if listed := item_column(catalogue, name):
            for row, own, item in zip(row_numbers, cells, items, strict=True):
                if own and listed[item] and level_key(own) != level_key(listed[item]):
                    yield (
                        f'Row {row} has the {name} "{own}", but the item table has '
                        f'"{listed[item]}". Exports and analyses take the row\'s.'
                    )
                    break
        elif _has_numbers(cells):
            numbers.append(name)
    if numbers:
        yield f"These columns are labels, and change nothing on the screen: {', '.join(numbers)}."


def _stem(name: str) -> str:
    """What `Exposure`, `stim_duration` and `exposure_ms` have in common."""
    words = name.split("_")
    own = "".join(word for word in words if word not in _UNITS | _OF_THE_PICTURE)
    return own or ("exposure" if _UNITS.difference(["deg", "degrees"]) & set(words) else name)


def _has_numbers(cells: Sequence[str]) -> bool:
    """Whether most are: a few may be words, such as `unlimited`."""
    filled = set(cells) - {""}
    return 2 * sum(bool(_NUMBER.fullmatch(one)) for one in filled) > len(filled)
