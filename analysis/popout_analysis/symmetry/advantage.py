"""The symmetry advantage of models alone, on Popout's two-part objects or on your own."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from popout_analysis.model_tables import named_tables
from popout_analysis.provenance import image_hashes, stamped
from popout_analysis.result import Result, joined
from popout_analysis.search.predictions import ModelRuns
from popout_analysis.search.simulation import all_pairs
from popout_analysis.stats.arrays import Ints, members
from popout_analysis.steps import Steps
from popout_analysis.symmetry.analysis import TITLE
from popout_analysis.symmetry.comparison import Comparison
from popout_analysis.symmetry.contrasts import ContrastPlan, find_design, grouping
from popout_analysis.symmetry.options import AdvantageOptions, ContrastOptions
from popout_analysis.symmetry.sources import model_sources
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention
from popout_stimuli.sets import StimulusSet
from popout_stimuli.two_part import TwoPartOptions, two_part_set

MAX_OBJECTS = 1000


@dataclass(frozen=True)
class Objects:
    """Objects to show a model, with every pair within each set and orientation."""

    stimuli: StimulusSet
    pairs: Ints
    design: ContrastPlan

    @classmethod
    def of(cls, stimuli: StimulusSet | None, options: ContrastOptions) -> Objects:
        """By default, the 49 two-part objects in both orientations."""
        stimuli = stimuli or both_orientations()
        if len(stimuli) > MAX_OBJECTS:
            raise LimitError(f"There are {len(stimuli):,} objects; the limit is {MAX_OBJECTS:,}.")
        items = pd.DataFrame({"item": stimuli.names}) if stimuli.items is None else stimuli.items
        groups = members(grouping(items).ngroup().to_numpy())
        pairs = np.concatenate([own[all_pairs(len(own))] for own in groups])
        design = find_design(items, pairs, stimuli, options.threshold, options.axis)
        if not design.contrasts:
            raise InputError(" ".join(design.warnings))
        return cls(stimuli, pairs, design)


def both_orientations() -> StimulusSet:
    """The two-part objects, horizontal and vertical."""
    sets = [two_part_set(TwoPartOptions(orientation=way)) for way in ("horizontal", "vertical")]
    files = {name: one.read(name) for one in sets for name in one.names}
    items = pd.concat([one.items for one in sets], ignore_index=True)
    return StimulusSet.from_files(files, items=items, background=sets[0].background)


def model_advantage(
    options: AdvantageOptions, objects: StimulusSet | None = None, steps: Steps | None = None
) -> Result:
    """The advantage in each layer of `options.models`. For people, use `analyze("symmetry")`."""
    if not options.models:
        raise InputError(f"There is nothing to compare. Give trials, or use {mention('models')}.")
    shown = Objects.of(objects, options)
    stimuli, tables = shown.stimuli, named_tables(options, shown.stimuli.items, {})
    runs = ModelRuns(items=stimuli.names, stimuli=stimuli, tables=tables, steps=steps or Steps())
    sources = model_sources(runs, shown.pairs, options)
    found = Comparison.of(shown.design, shown.pairs, sources, options)
    result = replace(
        joined(TITLE, found.result(shown.stimuli), runs.notes()), stimuli=shown.stimuli
    )
    return stamped(result, "symmetry advantage", options, image_hashes(objects=shown.stimuli))
