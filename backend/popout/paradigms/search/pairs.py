"""Choosing the pairs of a search study, as rows of two indices into the item names."""

from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout.paradigms.interface import Catalogue
from popout.paradigms.search.settings import MAX_PAIRS, PairSettings
from popout_analysis.reading import NamedBytes, read_table
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.names import NameIndex
from popout_stimuli.tables import column_key

Pairs = NDArray[np.int64]

PAIR_HEADINGS = [("item_a", "item_b"), ("target", "distractor")]


def read_pairs(source: Path | NamedBytes) -> list[tuple[str, str]]:
    """The pairs in a table with the columns `item_a, item_b` or `target, distractor`."""
    table = read_table(source, [name for headings in PAIR_HEADINGS for name in headings])
    columns = {column_key(name): table[name] for name in table.columns}
    for headings in PAIR_HEADINGS:
        first, second = (columns.get(column_key(name)) for name in headings)
        if first is None or second is None:
            continue
        if table.empty:
            raise InputError(f"{source.name} lists no pairs.")
        if (blank := (first == "") | (second == "")).any():
            raise InputError(f"{source.name}, row {blank.idxmax()}: a pair needs two items.")
        return list(zip(first, second, strict=True))
    raise InputError(
        f"{source.name} needs a heading row with the columns item_a and item_b. "
        f"It has {', '.join(table.columns[:10])}."
    )


def choose_pairs(
    settings: PairSettings, catalogue: Catalogue, rng: np.random.Generator
) -> tuple[Pairs, list[str]]:
    """Distinct unordered pairs, and notes on any that had to be left out."""
    count = len(catalogue.names)
    if settings.choose == "list":
        pairs = _listed(settings.listed, catalogue.names)
    elif settings.choose == "within_groups":
        pairs = _within(_groups(settings.group_by, catalogue))
    elif settings.sample_size is not None:
        pairs = _sample(count, settings.sample_size, rng)
    else:
        pairs = _within([np.arange(count)])
    picture = pd.factorize(np.array(catalogue.digests or catalogue.names))[0]
    alike = picture[pairs[:, 0]] == picture[pairs[:, 1]]
    if alike.all():
        raise InputError("These settings give no pair of two different images.")
    notes = []
    if alike.any():
        first, second = (catalogue.names[index] for index in pairs[alike][0])
        notes.append(
            f"Pairs of identical images have no odd one out, so {alike.sum()} are left out, "
            f"such as {first} and {second}."
        )
    return pairs[~alike], notes


class Shares:
    """The pair numbers of each share. Anchors are in all of them, and any other pair in one.

    Even shares are dealt anew for each round of the quota, so that holds within a round. A share is
    put together when it is asked for, since there may be a million of them.
    """

    def __init__(self, pairs: Pairs, settings: PairSettings, rng: np.random.Generator) -> None:
        count, self._pairs, self._rounds, self._seed = len(pairs), pairs, 1, None
        self._anchors, self._rest, self._count = np.arange(0), np.arange(count), 1
        if settings.per_participant is not None and settings.per_participant < count:
            self._anchors, self._rest = np.split(rng.permutation(count), [settings.anchors])
            self._count = -(-len(self._rest) // (settings.per_participant - settings.anchors))
            if settings.sharing == "even":
                self._rounds, self._seed = settings.quota, int(rng.integers(2**63))

    def __len__(self) -> int:
        return self._count * self._rounds

    def __getitem__(self, share: int) -> NDArray[np.int64]:
        """Where the pairs do not divide evenly, the first shares have one more."""
        turn, share = divmod(share, self._count)
        size, longer = divmod(len(self._rest), self._count)
        start, stop = (one * size + min(one, longer) for one in (share, share + 1))
        if self._seed is None:
            return np.concatenate([self._anchors, self._rest[start:stop]])
        places = _even_places(self._pairs[self._rest], np.random.default_rng([self._seed, turn]))
        own = np.argpartition(places, [start, stop - 1])[start:stop]
        return np.concatenate([self._anchors, np.sort(self._rest[own])])


def _even_places(pairs: Pairs, rng: np.random.Generator) -> NDArray[np.float64]:
    """Keys that put the pairs in an order in which any stretch meets all items about equally often.

    As in a round-robin tournament, n items sit in a circle, and the pairs whose seats add up to the
    same, modulo n, share no item. Two such sums in a row make one path through all the items, so
    they stay together, and these paths come in a random order.
    """
    used = np.bincount(pairs.ravel()) > 0
    count = int(used.sum())
    seats = rng.permutation(count)[np.cumsum(used) - 1]
    path, half = np.divmod(seats[pairs].sum(axis=1) % count, 2)
    return np.asarray(2 * rng.permutation(count // 2 + 1)[path] + half + rng.random(len(pairs)))


def _within(groups: list[NDArray[np.int64]]) -> Pairs:
    total = sum(len(group) * (len(group) - 1) // 2 for group in groups)
    if total > MAX_PAIRS:
        raise LimitError(f"That is {total:,} pairs; the limit is {MAX_PAIRS:,}. Draw a sample.")
    return np.concatenate([g[np.column_stack(np.triu_indices(len(g), 1))] for g in groups])


def _groups(column: str | None, catalogue: Catalogue) -> list[NDArray[np.int64]]:
    labels = catalogue.column(column.strip().lower()) if column else catalogue.folders()
    if labels is None:
        raise InputError(f'The item table has no column "{column}" to group pairs by.')
    if not any(labels):
        raise InputError("The images are not in folders. Name a column to group pairs by.")
    members = pd.Series(labels).groupby(np.array(labels)).indices
    return [np.asarray(group) for label, group in members.items() if label]


def _sample(count: int, size: int, rng: np.random.Generator) -> Pairs:
    """Draws pair numbers and works out their items, as listing every pair could take gigabytes."""
    total = count * (count - 1) // 2
    if size > total:
        raise InputError(f"{count} items make {total:,} pairs, fewer than the {size:,} asked for.")
    drawn = np.sort(rng.choice(total, size, replace=False))
    pairs_before = np.arange(count) * (np.arange(count) - 1) // 2
    second = np.searchsorted(pairs_before, drawn, side="right") - 1
    return np.column_stack([drawn - pairs_before[second], second])


def _listed(listed: list[tuple[str, str]], names: tuple[str, ...]) -> Pairs:
    index = NameIndex(names, "the stimulus set")
    place = {name: number for number, name in enumerate(names)}
    spellings: dict[str, int] = {}
    for spelling in dict.fromkeys(chain.from_iterable(listed)):
        try:
            spellings[spelling] = place[index.require(spelling)]
        except InputError as error:
            number = next(n for n, pair in enumerate(listed, 1) if spelling in pair)
            raise InputError(f"Listed pair {number}: {error}") from None
    items = np.fromiter(map(spellings.__getitem__, chain.from_iterable(listed)), np.int64)
    pairs = np.sort(items.reshape(-1, 2))
    if (twice := pairs[:, 0] == pairs[:, 1]).any():
        raise InputError(
            f'Listed pair {twice.argmax() + 1} has "{listed[twice.argmax()][0]}" twice.'
        )
    repeated = pd.Index(pairs[:, 0] * len(names) + pairs[:, 1]).duplicated()
    return np.asarray(pairs[~repeated])
