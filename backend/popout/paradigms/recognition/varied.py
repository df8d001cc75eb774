"""Recognition whose trials differ in more than the image: by factors, a table, or their choices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from popout.paradigms.factors.crossing import Crossing, Group
from popout.paradigms.factors.schedule import SEPARATOR, Indices, Vocabulary, item_column, stretches
from popout.paradigms.factors.table import TableOfTrials
from popout.paradigms.interface import Catalogue, Responder, Verdict
from popout.paradigms.plans import NONE, Slot, SlotTable
from popout.paradigms.recognition import simulation
from popout.paradigms.recognition.choices import COLUMNS, Answers, offer
from popout.paradigms.recognition.design import (
    MASKS,
    MASKS_PER_BLOCK,
    MIN_CONDITION_TRIALS,
    TYPICAL_CHOICE_MS,
    RecognitionDesign,
)
from popout.paradigms.recognition.lists import Lists
from popout.paradigms.recognition.rows import row_reader
from popout.paradigms.recognition.selection import check_buttons_fit
from popout.paradigms.recognition.settings import UNLIMITED_MS, VARIABLES
from popout.paradigms.records import Phase, TrialRecord
from popout_analysis.recognition.format import FORMAT
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

# The room that the choices need around an image that stays, in widths of the image.
ROOM_FOR_KEYS, ROOM_FOR_RING = 2.0, 3.3
BRIEF_MS = 100

VOCABULARY = Vocabulary(
    format=FORMAT,
    variables=VARIABLES,
    screens=("fixation", "image", "gap", "mask"),
    own={
        **RecognitionDesign.facts,
        "choices": f"The answers offered, in their order on the screen, between {SEPARATOR}.",
        "foil": "The wrong answer, where there were two choices.",
    },
    labels=("category", "condition", "object", "axis", "angle"),
)


class VariedRecognition(RecognitionDesign):
    """A slot also has a `condition`, and `choices`, which are all NONE where every category is."""

    schedule: Crossing | TableOfTrials
    screens = VOCABULARY.screens
    least_cell_trials = MIN_CONDITION_TRIALS
    thin_cell_harm = "Error consistency is underestimated in such cells, and accuracy is noisy."

    def _lay_out(self, catalogue: Catalogue, rng: np.random.Generator) -> None:
        settings, self._answers = self.settings, Answers(self.categories)
        self._item_foils = {name: own for name in COLUMNS if (own := item_column(catalogue, name))}
        if settings.trial_table:
            trials = self._read_table(catalogue)
        else:
            self.schedule = crossing = Crossing(settings, VOCABULARY, catalogue)
            self._lists = lists = Lists(self._items, crossing, settings, rng)
            self.units, self.trials, self.notes = lists.images[:, None], lists.trials, lists.notes
            self.cell_trials = [lists.cell_trials] * len(crossing.cells)
            self.test_trials = lists.cell_trials * crossing.cells_each
            self.notes += self._shortfalls(self.test_trials, "cells are kept equal")
            counts = {
                crossing.value(one, "choice_count"): one for one in range(len(crossing.cells))
            }
            trials = [(image, one) for image in self._items.index for one in counts.values()]
        self.settings = settings.model_copy(update={"trial_table": []})
        self.shares = self.schedule.groups
        self._take_stock_of_choices(trials)
        self._take_stock_of_time()

    def _read_table(self, catalogue: Catalogue) -> list[tuple[int, int]]:
        read = row_reader(catalogue, self._category, self._answers)
        self.schedule = table = TableOfTrials(self.settings, VOCABULARY, catalogue, ["item"], read)
        images = np.array([shown[0] for shown in table.shown])
        objects = self._items.groupby(["category", "object"]).ngroup()[images]
        once = self.settings.show_once
        table.refuse_repeats((objects if once == "object" else images).tolist(), once)
        self.units, self.trials = np.unique(images[~table.practice])[:, None], table.trials
        self.cell_trials, self.test_trials = table.cell_trials(), table.main_trials
        self.notes = list(table.notes)
        if self.settings.practice_blocks and not table.practice.any():
            self.notes.append("There is no practice, as no row's `block` is `practice`.")
        return list(zip(images.tolist(), range(len(images)), strict=True))

    def _take_stock_of_choices(self, trials: list[tuple[int, int]]) -> None:
        """`trials` has an image and a condition for each kind of trial that there can be."""
        tested = set(self.units[:, 0].tolist())
        foils = [self._foils(image, condition) for image, condition in trials]
        counts = [1 + (own if isinstance(own, int) else len(own)) for own in foils]
        if 1 in counts:
            check_buttons_fit(self.categories)
        # A foil that is never the right answer could be ruled out without looking.
        self._pool = np.unique([self._answers.number(self._category[one]) for one in tested])
        drawn = max(own if isinstance(own, int) else 0 for own in foils)
        if drawn >= len(self._pool):
            raise InputError(
                f"{drawn + 1} choices need as many categories, and the test has {len(self._pool)}."
            )
        sizes = [len(self.categories) if count == 1 else count for count in counts]
        self.choice_counts = sorted(set(sizes))
        self.chance = float(np.mean([1 / size for size in sizes]))
        self._width, self.needs_keyboard = max(counts), set(counts) == {2}
        own = {name: VOCABULARY.own[name] for name in COLUMNS if self._width > 1}
        self.facts = {**RecognitionDesign.facts, **own, **self.schedule.meanings}
        if strange := self._answers.names[len(self.categories) :]:
            self.notes.append(
                f"Some choices are no image's category, such as {', '.join(strange[:10])}."
            )

    def _take_stock_of_time(self) -> None:
        settings, value = self.settings, self.schedule.value
        room = ROOM_FOR_KEYS if self.needs_keyboard else ROOM_FOR_RING
        longest, typical, extents = [], [], []
        for one in range(len(self.schedule.conditions)):
            shown_ms, response_ms = self._times(one)
            longest.append(shown_ms + response_ms)
            typical.append(
                value(one, "fixation_ms") + shown_ms + min(TYPICAL_CHOICE_MS, response_ms)
            )
            extents.append(value(one, "image_deg") * (1 if shown_ms else room))
        self.longest_rt_ms, self.extent_deg = max(longest), max(extents)
        trial_ms = float(np.mean(typical) + np.mean(self.schedule.values("intertrial_ms")))
        self.minutes = settings.minutes(self.trials, trial_ms, settings.block_trials)
        self.practice_criterion = (
            settings.practice_criterion if self.trials > self.test_trials else 0
        )
        self.notes += self.schedule.alike_in_frames("image_ms")
        briefest = self._briefest_practice_ms()
        if briefest < BRIEF_MS and self.practice_criterion > (self.chance or 0):
            self.notes.append(
                f"With exposures as brief as {briefest:g} ms, attentive people may fail the "
                f"practice criterion of {self.practice_criterion:g}. Pilot it, or lower it."
            )

    def _exposures_ms(self, conditions: Indices) -> Indices:
        """As far as `BRIEF_MS`, which also stands for an unlimited one."""
        shown = [self.schedule.value(one, "image_ms") or BRIEF_MS for one in conditions]
        return np.minimum(np.array(shown, np.int64), BRIEF_MS)

    def _for_practice(self, group: Group) -> Group:
        """Where a criterion is to be met, brief exposures would screen out attentive people."""
        if not self.practice_criterion:
            return group
        shown_ms = self._exposures_ms(group.cells)
        return group._replace(cells=group.cells[shown_ms == shown_ms.max()])

    def _briefest_practice_ms(self) -> int:
        schedule = self.schedule
        if isinstance(schedule, TableOfTrials):
            practised = np.flatnonzero(schedule.practice)
        else:
            groups = map(schedule.group, range(schedule.between_cells))
            practised = np.concatenate([self._for_practice(one).cells for one in groups])
        return int(self._exposures_ms(practised).min(initial=BRIEF_MS))

    def _times(self, condition: int) -> tuple[float, float]:
        """From the image's onset to the choices', and how long those stay."""
        value = partial(self.schedule.value, condition)
        if value("image_ms") is None:
            return 0, UNLIMITED_MS
        return value("image_ms") + value("gap_ms") + value("mask_ms"), value("response_ms")

    def _foils(self, image: int, condition: int) -> list[int] | int:
        """The table's wrong answers, or else the item table's, or else how many to draw."""
        if isinstance(self.schedule, TableOfTrials) and (
            listed := self.schedule.shown[condition][1:]
        ):
            return listed
        if (count := self.schedule.value(condition, "choice_count")) is None:
            return 0
        try:
            row = {name: column[image] for name, column in self._item_foils.items()}
            listed = self._answers.foils(row, self._category[image])
            if listed and len(listed) + 1 != count:
                raise InputError(
                    f"it has {len(listed) + 1} choices, and the settings ask for {count}"
                )
        except InputError as error:
            raise InputError(f"In the item table, {self.names[image]}: {error}.") from None
        return listed or int(count) - 1

    def texts(self) -> dict[str, str]:
        return {f"category.{name}": name for name in self._answers.names}

    def plan(self, share: int, rng: np.random.Generator) -> SlotTable:
        schedule, most = self.schedule, self.settings.block_trials
        if isinstance(schedule, TableOfTrials):
            images = np.array([shown[0] for shown in schedule.shown])
            conditions = np.arange(len(images))
            practice, main = schedule.blocks(share, most, rng)
            parts = self._phase("practice", images, conditions, practice, rng)
        else:
            group = schedule.group(share)
            images, conditions = self._lists.practice(self._for_practice(group), rng)
            practice = [
                np.arange(len(images))[at : at + most] for at in range(0, len(images), most)
            ]
            parts = self._phase("practice", images, conditions, practice, rng)
            images, conditions = self._lists.test(group, rng)
            main = schedule.blocks(group, conditions, self._right_answers(images), most, rng)
        return SlotTable.of(parts + self._phase("main", images, conditions, main, rng))

    def _right_answers(self, images: Indices) -> Indices:
        return np.array([self._answers.number(self._category[image]) for image in images])

    def _phase(
        self,
        phase: Phase,
        images: Indices,
        conditions: Indices,
        blocks: list[Indices],
        rng: np.random.Generator,
    ) -> list[SlotTable]:
        """`blocks` hold places in `images` and `conditions`."""
        if not blocks:
            return []
        order = np.concatenate(blocks)
        images, conditions = images[order], conditions[order]
        foils = [self._foils(*trial) for trial in zip(images, conditions, strict=True)]
        cells, right = self.schedule.cells_of(conditions), self._right_answers(images)
        choices = offer(right, foils, self._pool, cells, self._width, rng)
        units = np.searchsorted(self.units[:, 0], images)
        is_masked = np.array([self._is_masked(one) for one in conditions])
        parts = []
        for own in stretches(blocks):
            masks = len(self.names) + rng.choice(MASKS, MASKS_PER_BLOCK, replace=False)
            shown = {
                "item": images[own],
                "mask": np.where(is_masked[own], rng.choice(masks, len(own)), NONE),
            }
            numbers = {"condition": [conditions[own]], "choices": list(choices[own].T)}
            parts.append(
                SlotTable.block(phase, units[own] if phase == "main" else NONE, shown, numbers)
            )
        return parts

    def _is_masked(self, condition: int) -> bool:
        return all(self.schedule.value(condition, name) for name in ("image_ms", "mask_ms"))

    def _choices(self, slot: Slot) -> list[str]:
        return [self._answers.names[one] for one in slot.numbers["choices"] if one != NONE]

    def runner_settings(self, stimuli: StimulusSet) -> dict[str, Any]:
        limits = {self._times(one)[1] for one in range(len(self.schedule.conditions))}
        limit = "recognition.within" if len(limits) == 1 else "recognition.promptly"
        keys = ["recognition.keys", "recognition.begin"] if self.needs_keyboard else []
        wording = {
            phase: {
                "name": f"recognition.{phase}",
                "text": "recognition.by_key" if self.needs_keyboard else "recognition.by_pointer",
                "more": [limit, f"recognition.{phase}.note", *keys],
                "values": {"seconds": min(limits) / 1000},
            }
            for phase in ("practice", "main")
        }
        own = {"by_key": self.needs_keyboard, "choices_vary": self._width > 1, "wording": wording}
        return super().runner_settings(stimuli) | own

    def describe(self, slot: Slot, places: dict[str, int | None]) -> dict[str, Any]:
        condition = slot.numbers["condition"][0]
        own = self.schedule.conditions[condition].settings | {
            "response_ms": self._times(condition)[1]
        }
        return super().describe(slot, places) | {"own": own, "choices": self._choices(slot) or None}

    def score(self, slot: Slot, record: TrialRecord) -> Verdict:
        choices = self._choices(slot)
        verdict = self._score_among(choices or self.categories, slot, record)
        if choices:
            wrong = [name for name in choices if name != verdict.expected]
            verdict.facts.update(
                choices=SEPARATOR.join(choices), foil=wrong[0] if len(wrong) == 1 else ""
            )
        facts = self.schedule.conditions[slot.numbers["condition"][0]].facts
        return verdict._replace(facts=facts | verdict.facts)

    def simulator(self, stimuli: StimulusSet) -> Callable[[np.random.Generator], Responder]:
        def view(slot: Slot) -> simulation.View:
            condition, image = slot.numbers["condition"][0], slot.images["item"]
            exposure_ms = self.schedule.value(condition, "image_ms")
            choices = self._choices(slot) or self.categories
            return simulation.View(
                image, self._category[image], choices, exposure_ms, *self._times(condition)
            )

        return partial(simulation.glimpser, self._ease(), view)
