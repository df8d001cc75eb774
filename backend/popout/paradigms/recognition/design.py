"""Masked recognition as the paper ran it: its plans and its scoring."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from popout.paradigms.interface import (
    Catalogue,
    Design,
    Responder,
    Verdict,
)
from popout.paradigms.plans import MAX_SESSION_TRIALS, NONE, Slot, SlotTable
from popout.paradigms.recognition import simulation
from popout.paradigms.recognition.selection import (
    Indices,
    check_buttons_fit,
    label_items,
    pick_balanced,
    split_objects,
)
from popout.paradigms.recognition.settings import RecognitionSettings
from popout.paradigms.records import Phase, TrialRecord
from popout_analysis.reading.table import constant
from popout_analysis.recognition.format import FORMAT
from popout_stimuli import images
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.masks import noise_mask
from popout_stimuli.sets import StimulusSet

GREY = "#808080"
IMAGE_PX = 640
MASKS, MASKS_PER_BLOCK = 64, 8
TYPICAL_CHOICE_MS = 900
MIN_CONDITION_TRIALS = 40


class RecognitionDesign(Design):
    """A slot has the images `item` and `mask`."""

    settings: RecognitionSettings
    unit_name = "image"
    facts = {name: FORMAT.meanings[name] for name in ("item", "category")}  # noqa: RUF012
    screens: tuple[str, ...] = ("fixation", "image", "mask")

    def __init__(self, settings: RecognitionSettings, catalogue: Catalogue, seed: int) -> None:
        asked = (settings.practice_blocks + settings.test_blocks) * settings.block_trials
        if asked > MAX_SESSION_TRIALS:
            raise LimitError(f"That is {asked:,} trials; the limit is {MAX_SESSION_TRIALS:,}.")
        self.settings, self.names = settings, catalogue.names
        self._angles, self._seed = catalogue.column("angle"), seed
        self._items, self.categories = label_items(catalogue, settings.categories)
        self._category = dict(zip(self._items.index, self._items["category"], strict=True))
        self._lay_out(catalogue, np.random.default_rng(seed))

    def _lay_out(self, catalogue: Catalogue, rng: np.random.Generator) -> None:
        """Choose the trials, and work out what they come to."""
        settings = self.settings
        assert settings.image_ms is not None  # or the design would be a varied one
        check_buttons_fit(self.categories)
        practice_share = settings.practice_blocks / (
            settings.practice_blocks + settings.test_blocks
        )
        practice, test = split_objects(self._items, practice_share, rng)
        self._practice = pick_balanced(
            practice, settings.practice_blocks * settings.block_trials, rng
        )
        self._test = pick_balanced(test, settings.test_blocks * settings.block_trials, rng)
        self.units = np.sort(np.concatenate(self._test))[:, None]
        self.trials = len(self.units) + sum(map(len, self._practice))
        self.chance = 1 / len(self.categories)
        self.extent_deg = settings.image_deg
        self.practice_criterion = settings.practice_criterion if self._practice else 0.0
        self._shown_ms = settings.image_ms + settings.mask_ms
        self.longest_rt_ms = self._shown_ms + settings.response_ms
        choice_ms = min(TYPICAL_CHOICE_MS, settings.response_ms)
        trial_ms = settings.fixation_ms + self._shown_ms + choice_ms + settings.intertrial_ms
        self.minutes = settings.minutes(self.trials, trial_ms, settings.block_trials)
        self.test_trials, self.choice_counts = len(self.units), [len(self.categories)]
        self.notes = self._shortfalls(self.test_trials, "categories are kept equal")
        fewest = self._items.loc[self.units[:, 0], "view"].value_counts().min()
        if fewest < MIN_CONDITION_TRIALS:
            self.notes.append(
                f"The smallest condition has {fewest} test trials. Error consistency is "
                f"underestimated with fewer than {MIN_CONDITION_TRIALS}."
            )

    def _shortfalls(self, tests: int, balance: str) -> list[str]:
        settings, notes = self.settings, []
        for name, got, blocks in [
            ("practice", self.trials - tests, settings.practice_blocks),
            ("test", tests, settings.test_blocks),
        ]:
            if got != blocks * settings.block_trials:
                notes.append(
                    f"There are {got} {name} trials, not {blocks * settings.block_trials}: "
                    f"{balance}, no {settings.show_once} is shown twice, and no practice object "
                    "returns in the test."
                )
        return notes

    def texts(self) -> dict[str, str]:
        return {f"category.{name}": name for name in self.categories}

    def plan(self, share: int, rng: np.random.Generator) -> SlotTable:
        practice = self._blocks("practice", self._practice, rng)
        return SlotTable.of(practice + self._blocks("main", self._test, rng))

    def _blocks(
        self, phase: Phase, picked: list[Indices], rng: np.random.Generator
    ) -> list[SlotTable]:
        """Deal the images out like cards, sorted by category and view, so blocks are balanced."""
        if not picked:
            return []
        items = self._items.loc[rng.permutation(np.concatenate(picked))]
        deck = items.sort_values(["category", "view"], kind="stable").index.to_numpy()
        count = -(-len(deck) // self.settings.block_trials)
        blocks = []
        for hand in rng.permutation(count):
            image = rng.permutation(deck[hand::count])
            masks = len(self.names) + rng.choice(MASKS, MASKS_PER_BLOCK, replace=False)
            mask = rng.choice(masks, len(image)) if self.settings.mask_ms else NONE
            unit = np.searchsorted(self.units[:, 0], image) if phase == "main" else NONE
            blocks.append(SlotTable.block(phase, unit, {"item": image, "mask": mask}))
        return blocks

    def runner_settings(self, stimuli: StimulusSet) -> dict[str, Any]:
        return self.settings.for_runner() | {"categories": self.categories, "background": GREY}

    def describe(self, slot: Slot, places: dict[str, int | None]) -> dict[str, Any]:
        # Pages that were loaded before an upgrade know the item as `image`.
        trial: dict[str, Any] = {"image": places["item"], "mask": places["mask"]}
        if slot.phase == "practice":
            trial["answer"] = self._category[slot.images["item"]]
        return trial

    def picture(self, stimuli: StimulusSet, image: int) -> Image.Image:
        if image >= len(self.names):
            return Image.fromarray(noise_mask(np.random.default_rng([self._seed, image])))
        name, background = self.names[image], stimuli.background
        with images.decoded(stimuli.read(name), name) as decoded:
            return images.square(decoded, min(max(decoded.size), IMAGE_PX), background)

    def score(self, slot: Slot, record: TrialRecord) -> Verdict:
        return self._score_among(self.categories, slot, record)

    def _score_among(self, choices: list[str], slot: Slot, record: TrialRecord) -> Verdict:
        response = record["response"]
        if response is not None and response not in choices:
            raise InputError(f'the response "{response}" is not one of the categories offered')
        item, mask = slot.images["item"], slot.images["mask"]
        if mask != NONE:
            record["shown"]["mask"] = mask - len(self.names)
        category = self._category[item]
        return Verdict({"item": self.names[item], "category": category}, category, True)

    def analysis_frame(self, stored: pd.DataFrame) -> pd.DataFrame:
        kind = constant("human", len(stored))
        condition = stored.get("condition", constant("", len(stored)))
        return stored.drop(columns="correct").assign(kind=kind, condition=condition)

    def _ease(self) -> NDArray[np.float64]:
        angles = self._angles or [""] * len(self.names)
        return simulation.ease_of_items(angles, np.random.default_rng([self._seed, 1]))

    def simulator(self, stimuli: StimulusSet) -> Callable[[np.random.Generator], Responder]:
        return partial(
            simulation.observer,
            self._ease(),
            self._category,
            self._shown_ms,
            self.settings.response_ms,
        )
