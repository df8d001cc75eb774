"""Running an analysis. The notebook, the command line and the worker all come through here."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from popout_analysis import datasets, registry
from popout_analysis.analysis import Analysis, Dataset, OptionsT, Steps
from popout_analysis.provenance import input_provenance, stamped
from popout_analysis.reading import ReadOptions, Sources, TrialTable
from popout_analysis.reading.facts import dividing
from popout_analysis.reading.pooling import people_apart
from popout_analysis.result import Result
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet


def analyze(
    name: str,
    trials: Sources | None = None,
    *,
    images: StimulusSet | str | Path | None = None,
    items: pd.DataFrame | str | Path | None = None,
    background: str | None = None,
    reading: ReadOptions | None = None,
    **options: Any,
) -> Result:
    """Run the analysis called `name` on a table of trials, or on files or folders of them.

    `options` are the fields of that analysis's options record and of `ReadOptions`, such as
    `columns` and `keep`; `popout analyze NAME --help` describes them. Bad trials raise
    `InputError`. A bad image or model is named in the result's `errors`, beside everything that
    did not need it.
    """
    analysis = registry.lookup(name)
    own = analysis.options.model_fields
    known = [*own, *ReadOptions.model_fields]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f'"{unknown[0]}" is no option of {name}. It has {", ".join(known)}.')
    chosen = analysis.options(**{key: one for key, one in options.items() if key in own})
    for_reader = {key: one for key, one in options.items() if key not in own}
    reading = ReadOptions(**(dict(reading or ()) | for_reader))
    dataset = datasets.load(
        trials,
        analysis.paradigm,
        images=images,
        items=items,
        background=background,
        reading=reading,
    )
    return run(analysis, dataset, chosen, Steps())


def run(analysis: Analysis[OptionsT], dataset: Dataset, options: OptionsT, steps: Steps) -> Result:
    """The analysis's result, with the dataset's own notes and the provenance added."""
    trial_format = registry.trial_format(analysis.paradigm)
    table = TrialTable(frame=dataset.trials)
    if not getattr(options, "same_participants", False):
        table = people_apart(dataset.trials, trial_format)
    result = analysis.run(dataclasses.replace(dataset, trials=table.frame), options, steps)
    warnings = (*dataset.warnings, *table.warnings, *dividing(table.frame, trial_format))
    return dataclasses.replace(
        stamped(result, analysis.name, options, input_provenance(dataset)),
        warnings=tuple(dict.fromkeys(warnings + result.warnings)),
        errors=tuple(dict.fromkeys(dataset.errors + result.errors)),
        stimuli=result.stimuli or dataset.stimuli,
        simulated="simulated" in dataset.trials and bool(dataset.trials["simulated"].any()),
    )
