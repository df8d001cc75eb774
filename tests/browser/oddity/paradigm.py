"""Odd-one-out judgements: three images, a time limit that varies by trial, and no right answer.

It is written as a third paradigm would be, against the public interface alone.
"""

from itertools import combinations

import numpy as np

from popout.paradigms.interface import Design, Paradigm, Preset, Verdict, read_texts
from popout.paradigms.plans import NONE, SlotTable
from popout.paradigms.settings import ParadigmSettings
from popout_analysis.analysis import Analysis
from popout_analysis.reading import Column, TrialFormat
from popout_analysis.result import Result
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options

PLACES = ("left", "middle", "right")
LIMITS_MS = (60_000, 90_000)

FORMAT = TrialFormat(
    name="oddity",
    columns={
        "judge": Column("Who judged."),
        **{place: Column(f"The image at the {place}.") for place in PLACES},
        "response": Column("The place of the image that was called odd."),
    },
    person="judge",
    items=PLACES,
    identity=("judge", *PLACES, "response", "rt_s"),
    help="One row for each judgement, with judge, left, middle, right and response.",
)


class OddityDesign(Design):
    unit_name, screens, chance = "triplet", ("triplet",), None
    minutes, extent_deg, longest_rt_ms, max_attempts = 1, 12, max(LIMITS_MS), 2

    def __init__(self, settings, catalogue, seed):
        self.settings, self.names, self.notes = settings, catalogue.names, []
        self.facts = {place: FORMAT.meanings[place] for place in PLACES}
        self.facts["limit_ms"] = "How long the three could stay."
        self.units = np.array(list(combinations(range(len(self.names)), 3)))
        self.trials = len(self.units) + 1

    def plan(self, share, rng):
        def block(phase, unit, triplets):
            images = dict(zip(PLACES, rng.permuted(triplets, axis=1).T, strict=True))
            limits = np.resize(LIMITS_MS, len(triplets))
            return SlotTable.block(phase, unit, images, {"limit_ms": [limits]})

        order = rng.permutation(len(self.units))
        practice = block("practice", NONE, self.units[:1])
        return SlotTable.of([practice, block("main", order, self.units[order])])

    def runner_settings(self, stimuli):
        return self.settings.model_dump() | {"background": "#000000"}

    def picture(self, stimuli, image):
        return stimuli.cropped(self.names[image], 128)

    def score(self, slot, record):
        if record["response"] not in (*PLACES, None):
            raise InputError("the response is none of the three places")
        facts = {place: self.names[image] for place, image in slot.images.items()}
        facts["limit_ms"] = str(slot.numbers["limit_ms"][0])
        return Verdict(facts, None, record["response"] is not None)

    def simulator(self, stimuli):
        return lambda rng: lambda slot, attempt: (str(rng.choice(PLACES)), 900.0)


def count_choices(dataset, options, steps):
    """Each judgement as the item that was chosen, by time limit."""
    chosen = {}
    for trial in dataset.trials.to_dict("records"):
        # An imported file need have no more than the person and the items.
        if trial.get("response") and not (trial.get("practice") or trial.get("spoiled")):
            chosen.setdefault(trial.get("limit_ms", ""), []).append(trial[trial["response"]])
    images = list(dataset.stimuli.names) if dataset.stimuli else None
    return Result(title="Choices", summary={"chosen": chosen, "images": images})


ODDITY = Paradigm(
    format=FORMAT,
    title="Odd one out",
    description="Say which of three images is least like the others.",
    settings_model=ParadigmSettings,
    presets={"paper": Preset("Every triplet", ParadigmSettings())},
    design=OddityDesign,
    texts=read_texts("tests.browser.oddity"),
    analyses=(
        Analysis(
            name="choices",
            title="Choices",
            description="Which items were called odd.",
            paradigm="oddity",
            options=Options,
            run=count_choices,
        ),
    ),
)
