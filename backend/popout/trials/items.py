"""Trials' items, and what the study's stimulus set knows of them."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import item_table
from popout.storage.tables.stimulus_sets import StoredItem, StoredSet
from popout.storage.tables.studies import Study
from popout_analysis.reading import TrialTable, reconciled
from popout_analysis.reading.table import renamed, respelled
from popout_stimuli.names import NameIndex


class StudyItems:
    """A study's item table, which is read only if it is needed."""

    def __init__(self, db: Session, study: Study) -> None:
        self._db, set_id = db, study.stimulus_set_id
        self._stored = db.get(StoredSet, set_id) if set_id else None
        self._paradigm = get_paradigm(study.paradigm)
        self.format = self._paradigm.format

    @cached_property
    def table(self) -> pd.DataFrame:
        return item_table(self._db, self._stored) if self._stored else pd.DataFrame({"item": []})

    @cached_property
    def names(self) -> list[str]:
        own = StoredItem.stimulus_set_id == (self._stored.id if self._stored else None)
        return list(self._db.scalars(sa.select(StoredItem.name).where(own)))

    def reconciled(self, frames: Iterable[pd.DataFrame]) -> TrialTable:
        """Frames as one, with one spelling for each item. The set's own items stay apart."""
        return reconciled(frames, self.format, self.names)

    def respelled(self, trials: pd.DataFrame) -> pd.DataFrame:
        """With items named as the set names them, and so as collected trials do.

        Two names that find one image stay two, for the analysis to point out.
        """
        found = self._index.found(self.format.item_names(trials))
        uses = Counter(found.values())
        spelling = {name: own for name, own in found.items() if uses[own] == 1}
        columns = trials.columns.intersection(list(self.format.items))
        return trials.assign(**{name: respelled(trials[name], spelling) for name in columns})

    def with_facts(self, trials: pd.DataFrame) -> pd.DataFrame:
        """With the paradigm's `item_facts` filled in, so that the trials can stand alone."""
        if self._facts.empty or trials.empty:
            return trials
        item = pd.Categorical(trials[self.format.items[0]])
        found = self._index.found(item.categories.tolist())
        listed = self._facts.reindex([found.get(name) for name in item.categories]).fillna("")
        columns = {}
        for name in listed.columns:
            values: pd.Categorical[Any] = renamed(item, listed[name])
            if name in trials and (own := trials[name] != "").any():
                either = (
                    trials[name].astype("str").where(own, pd.Series(values, trials.index, "str"))
                )
                values = pd.Categorical(either)
            columns[name] = values
        return trials.assign(**columns)

    @cached_property
    def _facts(self) -> pd.DataFrame:
        listed = self._stored.columns if self._stored else []
        names = [name for name in self._paradigm.item_facts if name in listed]
        if not names:
            return pd.DataFrame()
        facts = self.table.set_index("item")[names].map(str.strip)
        return facts.loc[:, (facts != "").any()]

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(self.names, "the study's stimulus set")
