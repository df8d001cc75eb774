"""A stimulus set as a design sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

import pandas as pd

from popout_stimuli.names import NameIndex
from popout_stimuli.sets import StimulusSet


@dataclass(frozen=True)
class Catalogue:
    """What is known of a stimulus set without opening an image. Rows follow `names`."""

    names: tuple[str, ...]
    items: pd.DataFrame | None = None
    digests: tuple[str, ...] | None = None

    @classmethod
    def of(cls, stimuli: StimulusSet) -> Catalogue:
        return cls(stimuli.names, stimuli.items, tuple(map(stimuli.digest, stimuli.names)))

    @property
    def columns(self) -> list[str]:
        return [] if self.items is None else self.items.columns.tolist()

    def column(self, name: str) -> list[str] | None:
        """A column of the item table, or None if it is absent or wholly blank."""
        if self.items is None or name not in self.items:
            return None
        values = [value.strip() for value in self.items[name]]
        return values if any(values) else None

    def finder(self) -> Callable[[str], int]:
        """From a name in a user's table to its item's place, or an error with the nearest."""
        index = NameIndex(self.names, "the stimulus set")
        place = {name: number for number, name in enumerate(self.names)}
        return cache(lambda name: place[index.require(name)])

    def only(self, places: list[int]) -> Catalogue:
        """The names and digests of some of the items."""
        digests = self.digests and tuple(self.digests[place] for place in places)
        return Catalogue(tuple(self.names[place] for place in places), None, digests)

    def folders(self) -> list[str]:
        """Each item's top folder, below any that all of them share; blank if it is in none."""
        paths = [PurePosixPath(name).parts[:-1] for name in self.names]
        shared = 0
        while all(len(path) > shared and path[shared] == paths[0][shared] for path in paths):
            shared += 1
        return [path[shared] if len(path) > shared else "" for path in paths]
