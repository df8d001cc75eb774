"""The answers that a trial offers, where those are not all the categories."""

from collections.abc import Mapping, Sequence

import numpy as np

from popout.paradigms.factors.schedule import SEPARATOR, Indices
from popout.paradigms.plans import NONE
from popout.paradigms.recognition.settings import MAX_BUTTONS
from popout_stimuli.errors import InputError, LimitError

COLUMNS = ("foil", "choices")


class Answers:
    """Every name that can be chosen, by number: the categories, then foils that are none."""

    def __init__(self, categories: Sequence[str]) -> None:
        self.names, self.categories = list(categories), len(categories)
        self._numbers = {name.casefold(): number for number, name in enumerate(categories)}
        if split := [name for name in categories if SEPARATOR in name]:
            raise InputError(
                f'The category "{split[0]}" has a {SEPARATOR}, which separates choices.'
            )

    def number(self, name: str) -> int:
        if not 0 < len(name) <= 100:
            raise InputError("a choice needs between 1 and 100 letters")
        if (number := self._numbers.setdefault(name.casefold(), len(self.names))) == len(
            self.names
        ):
            self.names.append(name)
        return number

    def foils(self, row: Mapping[str, str], category: str) -> list[int]:
        """The wrong answers that a row's `foil` or `choices` gives, if it has either."""
        right, foil, choices = self.number(category), row.get("foil"), row.get("choices")
        names = choices.split(SEPARATOR) if choices else [category, foil] if foil else []
        offered = [self.number(name.strip()) for name in names]
        if not offered:
            return []
        if foil and (SEPARATOR in foil or {right, self.number(foil)} != set(offered)):
            raise InputError(f'"{foil}" is not the one wrong answer. List several under choices')
        if right not in offered:
            raise InputError(
                f'the choices lack the right one, "{category}". Separate them by {SEPARATOR}'
            )
        if len(set(offered)) < max(2, len(offered)):
            raise InputError(f"a choice needs different answers, not {' and '.join(names)}")
        if len(offered) > MAX_BUTTONS:
            raise LimitError(f"at most {MAX_BUTTONS} choices fit on the screen")
        return [one for one in offered if one != right]


def offer(
    right: Indices,
    foils: Sequence[Sequence[int] | int],
    pool: Indices,
    cells: Indices,
    width: int,
    rng: np.random.Generator,
) -> Indices:
    """[trial, place]: the answers on the screen, and NONE in the places left over.

    `foils` has each trial's wrong answers, or how many to draw from `pool`; 0 leaves its row empty.
    Within a cell, the right answer takes each place in turn.
    """
    offered = np.full((len(right), width), NONE)
    turn = {cell: int(rng.integers(2**30)) for cell in np.unique(cells).tolist()}
    for trial in rng.permutation(len(right)):
        own = foils[trial]
        if isinstance(own, int):
            wrong = rng.choice(pool[pool != right[trial]], own, replace=False).tolist()
        else:
            wrong = rng.permutation(own).tolist()
        if wrong:
            turn[cells[trial]] += 1
            wrong.insert(turn[cells[trial]] % (len(wrong) + 1), right[trial])
            offered[trial, : len(wrong)] = wrong
    return offered
