"""Latin-square lists: which image a participant sees in which cell, with nothing seen twice."""

import numpy as np
import pandas as pd

from popout.paradigms.factors.crossing import Crossing, Group
from popout.paradigms.factors.schedule import Indices
from popout.paradigms.plans import NONE
from popout.paradigms.recognition.settings import RecognitionSettings
from popout_stimuli.errors import InputError


class Lists:
    """The test is a grid of images, with a column for each kind of item that the factors need.

    Where an object is shown once, a row is an object, and each list gives it another cell.
    Otherwise each image of a row is shown, and each list gives it another cell of its kind.
    """

    def __init__(
        self,
        items: pd.DataFrame,
        crossing: Crossing,
        settings: RecognitionSettings,
        rng: np.random.Generator,
    ) -> None:
        self._crossing, self._by_object = crossing, settings.show_once == "object"
        self.notes: list[str] = []
        items = items.assign(kind=crossing.kind_of_item[items.index]).query(f"kind != {NONE}")
        items = _shuffled(items, rng)
        if self._by_object:
            items = self._whole_objects(items)
        self._practice = _held_out(items, settings, self._by_object)
        test = items.drop(self._practice.index)
        self._practice_trials = min(
            settings.practice_blocks * settings.block_trials,
            *(
                len(self._practice_for(crossing.group(one)))
                for one in range(crossing.between_cells)
            ),
        )
        shown_of_row = 1 if self._by_object else crossing.kinds_each
        crossing.rotate_lists(crossing.cells_each // shown_of_row)
        asked = max(1, settings.test_blocks * settings.block_trials // crossing.cells_each)
        self.cell_trials = min(asked, self._rows_in(test) // crossing.lists)
        self._grid = self._fill(test, self.cell_trials * crossing.lists)
        self.trials = self._practice_trials + self.cell_trials * crossing.cells_each
        self.images = np.sort(np.concatenate([own for kind in self._grid for own in kind]))
        firsts = [[own[0] for own in kind] for kind in self._grid]
        counts = pd.DataFrame([items.loc[kind, "category"].value_counts() for kind in firsts])
        counts = counts.fillna(0).reset_index(drop=True)
        # A factor may divide the categories, as animacy does. Then only their totals can be equal.
        counts = counts.where(pd.crosstab(items["kind"], items["category"]) > 0)
        uneven = (counts.max(axis=1) - counts.min(axis=1) > 1).any()
        if uneven or np.ptp(counts.sum().to_numpy()) > len(counts):
            self.notes.append("The set does not allow equally many test trials of each category.")

    def test(self, group: Group, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """A participant's images, and the cell of each."""
        kinds, rows = self._crossing.kind_of_cell, np.arange(len(self._grid[0]))
        turns = [group.cells]
        if not self._by_object:
            turns = [
                group.cells[kinds[group.cells] == one] for one in np.unique(kinds[group.cells])
            ]
        cells = np.concatenate(
            [own[(rows + shift + group.list) % len(own)] for shift, own in enumerate(turns)]
        )
        views = [self._grid[kinds[cell]][at % len(rows)] for at, cell in enumerate(cells)]
        picked = rng.integers([len(own) for own in views])
        return np.array([own[pick] for own, pick in zip(views, picked, strict=True)]), cells

    def practice(self, group: Group, rng: np.random.Generator) -> tuple[Indices, Indices]:
        """As `test`, in a random order, with each kind's cells taken in turn."""
        items = self._practice_for(group, rng).iloc[: self._practice_trials]
        kinds, turn = self._crossing.kind_of_cell[group.cells], items.groupby("kind").cumcount()
        cells = np.zeros(len(items), np.int64)
        for kind, places in items.groupby("kind").indices.items():
            own = rng.permutation(group.cells[kinds == kind])
            cells[places] = own[turn.to_numpy()[places] % len(own)]
        return items.index.to_numpy(np.int64), cells

    def _practice_for(self, group: Group, rng: np.random.Generator | None = None) -> pd.DataFrame:
        items = self._practice[
            self._practice["kind"].isin(self._crossing.kind_of_cell[group.cells])
        ]
        items = items.iloc[rng.permutation(len(items))] if rng else items
        return items.drop_duplicates("object") if self._by_object else items

    def _whole_objects(self, items: pd.DataFrame) -> pd.DataFrame:
        is_whole = items.groupby("object")["kind"].transform("nunique") == self._crossing.kinds
        if not is_whole.any():
            raise InputError(
                "No object has an image at every level of the factors, so none can be rotated "
                "through them. Check the item table's column object, or show each image once."
            )
        if partial := items.loc[~is_whole, "object"].nunique():
            self.notes.append(f"Objects with no image at some level are left out: {partial:,}.")
        return items[is_whole]

    def _rows_in(self, test: pd.DataFrame) -> int:
        crossing = self._crossing
        counted = test.drop_duplicates(["kind", "object"]) if self._by_object else test
        sizes = np.bincount(counted["kind"], minlength=crossing.kinds)
        if sizes.min() < crossing.lists:
            things, kind = "objects" if self._by_object else "images", int(sizes.argmin())
            where = f" with {crossing.describe_kind(kind)}" if crossing.kinds > 1 else ""
            raise InputError(
                f"One trial in each cell takes {crossing.lists} {things}{where}, and the set has "
                f"{sizes.min()}{' besides those for practice' if len(self._practice) else ''}."
            )
        return int(sizes.min())

    def _fill(self, test: pd.DataFrame, rows: int) -> list[list[Indices]]:
        """[kind][row]: the images to draw from. Rows go by category, so cells share each."""
        grid = []
        for _, own in test.groupby("kind"):
            if self._by_object:
                chosen = _spread(own.drop_duplicates("object")).iloc[:rows]
                places = own.groupby("object").indices
                objects = chosen.sort_values(["category", "object"])["object"]
                grid.append([own.index.to_numpy()[places[one]] for one in objects])
            else:
                chosen = _spread(own).iloc[:rows].sort_values(["category", "object"])
                grid.append(list(chosen.index.to_numpy()[:, None]))
        return grid


def _shuffled(items: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """In a random order, with categories and objects as numbers in a random order too."""
    numbers = {}
    for name, keys in [("category", ["category"]), ("object", ["category", "object"])]:
        groups = items.groupby(keys)
        numbers[name] = rng.permutation(groups.ngroups)[groups.ngroup()]
    return items.assign(**numbers).iloc[rng.permutation(len(items))]


def _spread(items: pd.DataFrame) -> pd.DataFrame:
    """In an order of which any beginning is even over categories, and then over their objects."""
    items = items.assign(turn=items.groupby("object").cumcount()).sort_values(["turn", "object"])
    return items.assign(turn=items.groupby("category").cumcount()).sort_values(["turn", "category"])


def _held_out(items: pd.DataFrame, settings: RecognitionSettings, by_object: bool) -> pd.DataFrame:
    """The images of the objects for practice, which are taken from the largest categories."""
    objects = _spread(items.drop_duplicates("object"))["object"].to_numpy()[::-1]
    share = settings.practice_blocks / (settings.practice_blocks + settings.test_blocks)
    count = min(max(1, round(share * len(objects))), len(objects) - 1) if share else 0
    if by_object:
        count = min(count, settings.practice_blocks * settings.block_trials)
    return items[items["object"].isin(objects[:count])]
