"""The symmetry advantage in a search study (figures 5 and 6), for people and for models."""

import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.result import Result, joined
from popout_analysis.search.measurement import measure
from popout_analysis.search.overview import overview
from popout_analysis.search.predictions import ModelRuns
from popout_analysis.symmetry.comparison import Comparison
from popout_analysis.symmetry.contrasts import find_design
from popout_analysis.symmetry.options import AdvantageOptions
from popout_analysis.symmetry.sources import PEOPLE, Source, model_sources
from popout_stimuli.sets import match_items

TITLE = "The symmetry advantage"


def run(dataset: Dataset, options: AdvantageOptions, steps: Steps) -> Result:
    steps.progress(0, "Measuring dissimilarities")
    measured = measure(dataset.trials, options)
    runs = ModelRuns.of(dataset, measured.items, steps)
    stimuli = runs.stimuli
    items = pd.DataFrame({"item": measured.items}, dtype=str)
    items = items if dataset.items is None else match_items(dataset.items, measured.items)
    design = find_design(items, measured.pairs, stimuli, options.threshold, options.axis)
    sources = [Source(name=PEOPLE, distances=measured.dissimilarity)]
    if design.contrasts:
        sources += model_sources(runs, measured.pairs, options)
    steps.progress(0.8, "Resampling the objects")
    found = Comparison.of(design, measured.pairs, sources, options)
    contrasts = found.result(stimuli, measured.axis_label)
    return joined(TITLE, contrasts, overview(dataset, measured), runs.notes())


ANALYSIS = Analysis(
    name="symmetry",
    title=TITLE,
    description="Whether symmetric objects differ more from each other than other objects do, for "
    "people and for any layer or set of units.",
    paradigm="search",
    options=AdvantageOptions,
    run=run,
)
