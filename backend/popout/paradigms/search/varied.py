"""Search whose trials differ in more than the pair: by factors, a table, or a changed array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout.paradigms.factors.crossing import MAX_GROUPS, Crossing
from popout.paradigms.factors.rotation import combination
from popout.paradigms.factors.schedule import SEPARATOR, Indices, Vocabulary, stretches
from popout.paradigms.factors.table import TableOfTrials
from popout.paradigms.interface import Catalogue, Responder, Verdict
from popout.paradigms.plans import NONE, Slot, SlotTable
from popout.paradigms.records import Phase, TrialRecord
from popout.paradigms.search import simulation
from popout.paradigms.search.design import SIDES, SearchDesign
from popout.paradigms.search.kinds import pairs_by_kind, with_further_distractors
from popout.paradigms.search.pairs import Pairs
from popout.paradigms.search.rows import row_reader
from popout.paradigms.search.settings import VARIABLES, SearchSettings
from popout_analysis.search.format import FORMAT
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.sets import StimulusSet

PRESENCE = ("present", "absent")

VOCABULARY = Vocabulary(
    format=FORMAT,
    variables=VARIABLES,
    screens=("cue", "fixation", "array"),
    own={
        "target": "The item that was the odd one out, or that a target-absent array lacked.",
        "distractor": "The item that filled the rest of the array, or the first of several.",
        "distractors": f"All the distractors, between {SEPARATOR}, where they were mixed.",
    },
)


class VariedSearch(SearchDesign):
    """A slot also has a `condition`, and an image for each further distractor."""

    schedule: Crossing | TableOfTrials
    screens = VOCABULARY.screens
    least_cell_trials = 10
    thin_cell_harm = "A mean of so few times is moved far by one slow trial."

    def __init__(self, settings: SearchSettings, catalogue: Catalogue, seed: int) -> None:
        set_size = settings.set_size or settings.rows * settings.columns
        super().__init__(settings.model_copy(update={"set_size": set_size}), catalogue, seed)
        schedule = self.schedule
        self.settings = schedule.settings = self.settings.model_copy(update={"trial_table": []})
        self.pair_shares, self.shares = self.shares, self.shares * schedule.groups
        if self.shares > max(MAX_GROUPS, self.pair_shares):
            raise LimitError(f"A rotation of {self.shares:,} is over the limit of {MAX_GROUPS:,}.")
        self.asks_presence = schedule.values("target_present") != [None]
        if self.asks_presence:
            _check_presence(schedule)
        self.extent_deg = max(schedule.values("array_deg"))
        self.longest_rt_ms = max(schedule.values("timeout_ms"))
        waits_ms = sum(np.mean(schedule.values(name)) for name in ("cue_ms", "intertrial_ms"))
        self.minutes += self.trials * float(waits_ms - settings.intertrial_ms) / 60_000
        self.notes += schedule.alike_in_frames("array_ms")
        further = [f"distractor_{number}" for number in range(2, self.most_distractors + 1)]
        self._image_names = ["target", "distractor", *further]
        own = {
            name: text for name, text in VOCABULARY.own.items() if further or name != "distractors"
        }
        self.facts = {**own, "set_size": VARIABLES["set_size"].meaning, **schedule.meanings}

    def _choose_pairs(
        self, settings: SearchSettings, catalogue: Catalogue, rng: np.random.Generator
    ) -> tuple[Pairs, list[str]]:
        self._pictures = pd.factorize(np.array(catalogue.digests or catalogue.names))[0]
        if settings.trial_table:
            return self._read_table(settings, catalogue)
        self.schedule = crossing = Crossing(settings, VOCABULARY, catalogue)
        pairs, notes = pairs_by_kind(settings.pairs, catalogue, crossing, rng)
        self.most_distractors = max(crossing.values("distractor_kinds"))
        self._pools = [np.unique(own) for own in np.split(pairs, crossing.kinds)]
        self._pools = [
            own[np.unique(self._pictures[own], return_index=True)[1]] for own in self._pools
        ]
        if (fewest := min(map(len, self._pools))) <= self.most_distractors:
            raise InputError(
                f"A target and {self.most_distractors} distractors are more than the {fewest} "
                "different items that some of the pairs have between them."
            )
        return pairs, notes

    def _read_table(
        self, settings: SearchSettings, catalogue: Catalogue
    ) -> tuple[Pairs, list[str]]:
        if settings.pairs.per_participant or settings.distractor_kinds > 1:
            raise InputError(
                "A table of trials has its own lists and distractors. Clear the pairs for each "
                "participant, and leave the kinds of distractor at 1."
            )
        read = row_reader(catalogue, self._pictures, settings)
        self.schedule = table = TableOfTrials(settings, VOCABULARY, catalogue, ["target"], read)
        self.most_distractors = max(map(len, table.shown)) - 1
        self._rows = np.array(
            [own + [NONE] * (1 + self.most_distractors - len(own)) for own in table.shown]
        )
        pairs, numbers = np.unique(
            np.sort(self._rows[~table.practice, :2]), axis=0, return_inverse=True
        )
        self._unit_of_row = np.full(len(self._rows), NONE)
        self._unit_of_row[~table.practice] = numbers.ravel()
        return np.asarray(pairs), list(table.notes)

    def _count_trials(self) -> int:
        schedule, settings = self.schedule, self.settings
        if isinstance(schedule, TableOfTrials):
            self.cell_trials, own = schedule.cell_trials(), schedule.practice.any()
            return schedule.trials + (0 if own else settings.practice_trials)
        sizes = [len(self._shares[one]) // schedule.kinds for one in (0, len(self._shares) - 1)]
        self.cell_trials = [min(sizes) * settings.trials_per_pair] * len(schedule.cells)
        return (
            max(sizes) * settings.trials_per_pair * schedule.cells_each + settings.practice_trials
        )

    def plan(self, share: int, rng: np.random.Generator) -> SlotTable:
        schedule, settings = self.schedule, self.settings
        practice: list[Indices] = []
        if isinstance(schedule, TableOfTrials):
            items, units, conditions = self._rows, self._unit_of_row, np.arange(len(self._rows))
            practice, main = schedule.blocks(share, settings.block_trials, rng)
        else:
            group, pairs = combination(share, [schedule.groups, len(self._shares)])
            own_group = schedule.group(group)
            items, units, conditions = self._crossed(own_group.cells, self._shares[pairs], rng)
            main = schedule.blocks(own_group, conditions, units, settings.block_trials, rng)
        if not practice:
            # Spread over the cells, so that every kind of trial is met before it counts.
            order = rng.permutation(np.concatenate(main))
            cells = pd.Series(schedule.cells_of(conditions[order]))
            order = order[np.argsort(cells.groupby(cells).cumcount().to_numpy(), kind="stable")]
            practice = [rng.permutation(np.resize(order, settings.practice_trials))]
        disc = np.full((settings.baseline_trials, len(self._image_names)), NONE)
        disc[:, 0], none = len(self.names), np.full(len(disc), NONE)
        return SlotTable.of(
            [
                *self._phase("baseline", disc, none, none, [np.arange(len(disc))], rng),
                *self._phase(
                    "practice", items, np.full_like(units, NONE), conditions, practice, rng
                ),
                *self._phase("main", items, units, conditions, main, rng),
            ]
        )

    def _crossed(
        self, cells: Indices, pairs: Indices, rng: np.random.Generator
    ) -> tuple[Indices, Indices, Indices]:
        """Each trial's items, pair and cell. Every pair of a cell's kind is in it, both ways."""
        assert isinstance(self.schedule, Crossing)
        items, units = [], []
        for cell in cells:
            kind = self.schedule.kind_of_cell[cell]
            own = np.split(pairs, self.schedule.kinds)[kind].repeat(self.settings.trials_per_pair)
            both = self.units[own]
            both[1::2] = both[1::2, ::-1]
            kinds = self.schedule.value(cell, "distractor_kinds")
            full = with_further_distractors(both, kinds - 1, self._pools[kind], self._pictures, rng)
            items.append(
                np.pad(full, [(0, 0), (0, self.most_distractors - kinds)], constant_values=NONE)
            )
            units.append(own)
        return np.concatenate(items), np.concatenate(units), cells.repeat(len(units[0]))

    def _phase(
        self,
        phase: Phase,
        items: Indices,
        units: Indices,
        conditions: Indices,
        blocks: list[Indices],
        rng: np.random.Generator,
    ) -> list[SlotTable]:
        """`blocks` hold places in the three arrays. Targets' places are balanced in each cell."""
        order = np.concatenate(blocks)
        items, units, conditions = items[order], units[order], conditions[order]
        cells = conditions if phase == "baseline" else self.schedule.cells_of(conditions)
        places = np.zeros((self.max_attempts, len(order)), np.int64)
        for cell in np.unique(cells):
            places[:, cells == cell] = self._target_cells(int((cells == cell).sum()), rng)
        return [
            SlotTable.block(
                phase,
                units[own],
                dict(zip(self._image_names, items[own].T, strict=True)),
                {"cells": list(places[:, own]), "condition": [conditions[own]]},
            )
            for own in stretches(blocks)
        ]

    def runner_settings(self, stimuli: StimulusSet) -> dict[str, Any]:
        cues, question = (
            self.schedule.values("cue_ms"),
            "presence" if self.asks_presence else "side",
        )
        notes = ["search.uncued"] if any(cues) and not all(cues) else []
        if any(self.schedule.values("array_ms")):
            notes.append("search.brief")
        keys = ["search.presence_keys" if self.asks_presence else "search.keys", "search.begin"]
        wording = {
            phase: {
                "name": "search.cued" if any(cues) and phase == "practice" else f"search.{phase}",
                "text": f"search.{'cued' if any(cues) else 'odd'}.{question}",
                "more": [*notes, f"search.{phase}.note", *keys],
            }
            for phase in ("practice", "main")
        }
        return super().runner_settings(stimuli) | {"wording": wording}

    def describe(self, slot: Slot, places: dict[str, int | None]) -> dict[str, Any]:
        trial = {name: places.pop(name) for name in ("target", "distractor")}
        own: dict[str, Any] = {"set_size": 1, "array_ms": None, "cue_ms": 0}
        if slot.phase != "baseline":
            own = self.schedule.conditions[slot.numbers["condition"][0]].settings
        others = [place for place in places.values() if place is not None]
        return {**trial, "cells": slot.numbers["cells"], "own": own, "others": others}

    def answers(self, slot: Slot) -> tuple[str, str]:
        return PRESENCE if self.asks_presence and slot.phase != "baseline" else SIDES

    def expected(self, slot: Slot, attempt: int) -> str:
        is_present = self.schedule.value(slot.numbers["condition"][0], "target_present")
        return super().expected(slot, attempt) if is_present is None else PRESENCE[not is_present]

    def score(self, slot: Slot, record: TrialRecord) -> Verdict:
        verdict, condition = super().score(slot, record), slot.numbers["condition"][0]
        if slot.phase == "baseline":
            return verdict
        facts = verdict.facts | {"set_size": str(self.schedule.value(condition, "set_size"))}
        distractors = [self.names[one] for one in [*slot.images.values()][1:] if one != NONE]
        if len(distractors) > 1:
            facts["distractors"] = SEPARATOR.join(distractors)
        return verdict._replace(facts=facts | self.schedule.conditions[condition].facts)

    def simulator(self, stimuli: StimulusSet) -> Callable[[np.random.Generator], Responder]:
        def array(slot: Slot, attempt: int) -> simulation.Array:
            value = partial(self.schedule.value, slot.numbers["condition"][0])
            size = 0 if slot.phase == "baseline" else value("set_size")
            return simulation.Array(
                size, self.expected(slot, attempt), self.answers(slot), value("timeout_ms")
            )

        pairs = self._rows[:, :2] if isinstance(self.schedule, TableOfTrials) else self.units
        return partial(simulation.scanner, simulation.Likeness(stimuli, pairs), array)


def _check_presence(schedule: Crossing | TableOfTrials) -> None:
    is_mixed = all(one.vary == "mixed" for one in schedule.factors if one.name == "target_present")
    if not is_mixed or len(schedule.values("target_present")) < 2:
        raise InputError("Mix both levels of target_present, or the answer is known beforehand.")
