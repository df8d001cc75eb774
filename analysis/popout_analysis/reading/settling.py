"""What needs all the recognition trials at once: spellings, items' conditions, contradictions."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.numbers import MISSING
from popout_analysis.reading.table import recoded, renamed
from popout_stimuli.errors import InputError

_TELLING = 10  # so many trials without one possible answer are a wrong column, not bad luck
_NO_CONDITION = ("", "NA", "NaN", "n/a")

Spelling = Callable[[str], str]


def settle(trials: TrialBlocks, model_observers: Sequence[str]) -> TrialBlocks:
    """One spelling of each category and condition, and a condition for each trial of an item."""
    if len(trials.datasets) > 1:
        raise InputError(
            f"These files are from several model-vs-human experiments "
            f"({', '.join(sorted(trials.datasets))}). Give one experiment's folder at a time."
        )
    observers = [(observer, kind) for observer, kind in trials.counts("observer", "kind")]
    if absent := [name for name in model_observers if name not in dict(observers)]:
        raise InputError(f'--model-observer "{absent[0]}" is not an observer in these files.')
    shown = trials.counts("item", "category", "condition")
    spell, level = _category_spelling(_by_count(shown, 1)), _condition_spelling(_by_count(shown, 2))
    _check_one_each(trials, "item", "category", ((item, spell(name)) for item, name, _ in shown))
    _check_one_each(trials, "observer", "kind", observers)
    given = {(item, level(name)) for item, _, name in shown if name not in _NO_CONDITION}
    levels = Counter(item for item, _ in given)
    by_item = {item: condition for item, condition in given if levels[item] == 1}

    def settled(block: pd.DataFrame) -> pd.DataFrame:
        condition = _respelled(block["condition"], level)
        return block.assign(
            category=_respelled(block["category"], spell),
            response=_respelled(block["response"], spell),
            condition=_filled_in(condition, pd.Categorical(block["item"]), by_item),
        )

    return trials.changed(settled)


def check_responses(trials: TrialBlocks) -> TrialBlocks:
    """Refuse responses that can never be right, such as keys, and warn of stray ones."""
    given = trials.counts("category", "response")
    answers = {response for _, response in given} - {""}
    strange = answers - {category for category, _ in given}
    if trials.rows >= _TELLING and not answers:
        raise InputError(f"{trials.files[0]}: no trial has a response. Is that the right column?")
    if trials.rows >= _TELLING and answers == strange:
        raise InputError(
            f'{trials.files[0]}: responses such as "{min(strange)}" name no category, such as '
            f'"{next(iter(given))[0]}". Write both columns in the same words.'
        )
    if not strange:
        return trials
    count = sum(count for (_, response), count in given.items() if response in strange)
    return trials.warned(
        f"{count:,} responses name no item's category, and count as wrong: "
        f"{', '.join(sorted(strange)[:8])}."
    )


def _by_count(counts: Mapping[tuple[str, ...], int], place: int) -> list[str]:
    """The names at one place of the keys, with the commonest last."""
    totals: Counter[str] = Counter()
    for key, count in counts.items():
        totals[key[place]] += count
    return sorted(totals, key=lambda name: (-totals[name], name), reverse=True)


def _category_spelling(categories: Sequence[str]) -> Spelling:
    """One spelling for "Dog" and "dog". Letters and bigrams that differ in case stay apart."""
    usual = {name.casefold(): name for name in categories}
    short = {name for name in categories if len(name) <= 2}

    def spell(name: str) -> str:
        if name in short:
            return name
        return usual.get(name.casefold(), "" if name.casefold() in MISSING else name)

    return spell


def _condition_spelling(conditions: Sequence[str]) -> Spelling:
    usual = {_level(name): name for name in conditions}
    spelled = {name: usual[_level(name)] for name in conditions}
    return lambda name: spelled.get(name, name)


def _level(condition: str) -> str:
    """What 0,5 or TRUE in one file has in common with 0.50 or True in another."""
    if condition.lower() in ("true", "false", "inf"):
        return condition.lower()
    number = re.fullmatch(r"([-−]?)(\d+)(?:[.,](\d{0,20}?)0*)?", condition)
    return f"{'-' * len(number[1])}{number[2]}.{number[3] or ''}" if number else condition


def _check_one_each(
    trials: TrialBlocks, owner: str, fact: str, pairs: Iterable[tuple[str, str]]
) -> None:
    known: dict[str, str] = {}
    for name, value in pairs:
        if (first := known.setdefault(name, value)) != value:
            raise InputError(
                f'{trials.where.get(name, trials.files[0])}: {owner} "{name}" has the {fact} '
                f'"{first}", but elsewhere "{value}". It must have one {fact}, or two names.'
            )


def _respelled(column: "pd.Series[Any]", spell: Spelling) -> pd.Categorical:
    text = pd.Categorical(column)
    return renamed(text, map(spell, text.categories))


def _filled_in(
    condition: pd.Categorical, item: pd.Categorical, by_item: Mapping[str, str]
) -> pd.Categorical:
    """A condition belongs to the item, so a trial that gives none takes its item's."""
    blank = condition.categories.isin(_NO_CONDITION)[condition.codes]
    if by_item and blank.any():
        own = [by_item.get(name, "") for name in item.categories.tolist()]
        fill = blank & np.array(list(map(bool, own)))[item.codes]
        places = np.where(
            fill, item.codes.astype(np.intp) + len(condition.categories), condition.codes
        )
        condition = recoded(places, pa.array([*condition.categories, *own], pa.large_string()))
    return condition.remove_unused_categories()
