"""Oddball search as the paper ran it: its plans and its scoring."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from popout.paradigms.interface import (
    Catalogue,
    Design,
    Responder,
    Verdict,
)
from popout.paradigms.plans import MAX_SESSION_TRIALS, NONE, Slot, SlotTable
from popout.paradigms.records import Phase, TrialRecord
from popout.paradigms.search import simulation
from popout.paradigms.search.pairs import Pairs, Shares, choose_pairs
from popout.paradigms.search.settings import SearchSettings
from popout_analysis.search.format import FORMAT
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.images import colour_hex
from popout_stimuli.sets import StimulusSet

SIDES = ("left", "right")
ITEM_PX = 384  # 3° at 60 cm is under 300 device pixels, even on a dense laptop screen
TYPICAL_RT_MS = 1500
TYPICAL_REPEATS = 1.05


class SearchDesign(Design):
    """A slot has the images `target` and `distractor`, and `cells`: where the target is at each
    attempt, counted along rows."""

    settings: SearchSettings
    unit_name = "pair"
    facts = {name: FORMAT.meanings[name] for name in FORMAT.items}  # noqa: RUF012
    screens: tuple[str, ...] = ("fixation", "array")
    chance = 0.5
    asks_presence = False
    most_distractors = 1

    def __init__(self, settings: SearchSettings, catalogue: Catalogue, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.units, self.notes = self._choose_pairs(settings, catalogue, rng)
        # A list of pairs takes ten times the memory of `units`, which now holds the same.
        pairs = settings.pairs.model_copy(update={"listed": []})
        self.settings, self.names = settings.model_copy(update={"pairs": pairs}), catalogue.names
        self._shares = Shares(self.units, settings.pairs, rng)
        self.shares, self.quota = len(self._shares), settings.pairs.quota
        self.trials_per_unit, self.max_attempts = settings.trials_per_pair, settings.max_attempts
        self.extent_deg, self.longest_rt_ms = settings.array_deg, settings.timeout_ms
        self.trials = self._count_trials() + settings.baseline_trials
        if self.trials > MAX_SESSION_TRIALS:
            raise LimitError(
                f"Each participant would get {self.trials:,} trials; the limit is "
                f"{MAX_SESSION_TRIALS:,}. Choose fewer pairs, or share them out."
            )
        rt_ms = min(TYPICAL_RT_MS, settings.timeout_ms)
        trial_ms = (settings.fixation_ms + rt_ms + settings.intertrial_ms) * TYPICAL_REPEATS
        self.minutes = settings.minutes(self.trials, trial_ms, settings.block_trials)

    def _choose_pairs(
        self, settings: SearchSettings, catalogue: Catalogue, rng: np.random.Generator
    ) -> tuple[Pairs, list[str]]:
        return choose_pairs(settings.pairs, catalogue, rng)

    def _count_trials(self) -> int:
        """Of practice and the main phase."""
        return len(self._shares[0]) * self.settings.trials_per_pair + self.settings.practice_trials

    def plan(self, share: int, rng: np.random.Generator) -> SlotTable:
        settings, own = self.settings, self._shares[share]
        disc = np.full(settings.baseline_trials, len(self.names))
        practice = rng.permuted(self.units[rng.choice(own, settings.practice_trials)], axis=1)
        order = rng.permutation(len(own) * settings.trials_per_pair)
        unit, direction = own[order // settings.trials_per_pair], order % 2
        target, distractor = self.units[unit, direction], self.units[unit, 1 - direction]
        main = self._block("main", unit, target, distractor, rng)
        return SlotTable.of(
            [
                self._block("baseline", NONE, disc, NONE, rng),
                self._block("practice", NONE, practice[:, 0], practice[:, 1], rng),
                *main.split(settings.block_trials),
            ]
        )

    def _block(
        self,
        phase: Phase,
        unit: ArrayLike,
        target: NDArray[Any],
        distractor: ArrayLike,
        rng: np.random.Generator,
    ) -> SlotTable:
        images = {"target": target, "distractor": distractor}
        cells = self._target_cells(len(target), rng)
        return SlotTable.block(phase, unit, images, {"cells": list(cells)})

    def _target_cells(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """[attempt, trial]. First attempts use every cell, and both sides, equally; a repeat moves
        the target."""
        columns = self.settings.columns
        grid = np.arange(self.settings.rows * columns).reshape(-1, columns)
        sides = [rng.permutation(half.ravel()) for half in np.hsplit(grid, 2)]
        first = rng.permutation(np.resize(rng.permutation(sides).T, count))
        moves = rng.integers(1, grid.size, (self.max_attempts - 1, count))
        return np.asarray(np.vstack([first, moves]).cumsum(axis=0) % grid.size)

    def runner_settings(self, stimuli: StimulusSet) -> dict[str, Any]:
        settings = self.settings.for_runner("pairs")
        return settings | {"background": colour_hex(stimuli.background)}

    def picture(self, stimuli: StimulusSet, image: int) -> Image.Image:
        if image < len(self.names):
            return stimuli.cropped(self.names[image], ITEM_PX)
        picture = Image.new("RGB", (2 * ITEM_PX, 2 * ITEM_PX), stimuli.background)
        ink = "white" if np.mean(stimuli.background) <= 128 else "black"
        ImageDraw.Draw(picture).circle((ITEM_PX, ITEM_PX), ITEM_PX / 2, fill=ink)
        picture.thumbnail((ITEM_PX, ITEM_PX), Image.Resampling.BILINEAR)
        return picture

    def answers(self, slot: Slot) -> tuple[str, str]:
        return SIDES

    def expected(self, slot: Slot, attempt: int) -> str:
        columns = self.settings.columns
        return SIDES[slot.numbers["cells"][attempt - 1] % columns >= columns // 2]

    def score(self, slot: Slot, record: TrialRecord) -> Verdict:
        response, cell = record["response"], slot.numbers["cells"][record["attempt"] - 1]
        if response is not None and response not in (answers := self.answers(slot)):
            raise InputError(f'the response "{response}" is neither {" nor ".join(answers)}')
        if record["shown"].setdefault("target_cell", cell) != cell:
            raise InputError(f"the target was not drawn in cell {cell}, where the plan has it")
        expected = self.expected(slot, record["attempt"])
        if slot.phase == "baseline":
            return Verdict({}, expected, False)  # the disc is no item of the set
        facts = {name: self.names[slot.images[name]] for name in FORMAT.items}
        return Verdict(facts, expected, response == expected)

    def analysis_frame(self, stored: pd.DataFrame) -> pd.DataFrame:
        return stored.drop(columns="response")

    def simulator(self, stimuli: StimulusSet) -> Callable[[np.random.Generator], Responder]:
        likeness = simulation.Likeness(stimuli, self.units)
        return partial(simulation.searcher, likeness, self.expected, self.settings.timeout_ms)
