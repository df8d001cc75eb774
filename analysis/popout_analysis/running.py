"""Running an analysis. The notebook, the command line and the worker all come through here."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from popout_analysis import datasets, registry
from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.arguments import check_type
from popout_analysis.model_objects import with_names
from popout_analysis.model_tables import named_tables
from popout_analysis.option_tables import with_rows
from popout_analysis.provenance import input_provenance, stamped
from popout_analysis.reading import ReadOptions, Sources, TrialFormat, TrialTable
from popout_analysis.reading.facts import dividing
from popout_analysis.reading.pooling import people_apart
from popout_analysis.result import Result
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options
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
    """Run an analysis, by its name.

    Each is also a function of its own, such as `popout.analyze.search`, whose signature and help
    list every option.

    Args:
        name: The analysis, such as "search" or "recognition".
        trials: A file or folder, a list of them, or a DataFrame. Dissimilarities may also be a
            square DataFrame, `(array, names)` or rsatoolbox's `RDMs`.
        images: The folder that holds the items' images, or a `StimulusSet`.
        items: An item table, as a file or a DataFrame: `item`, and facts about each.
        background: The colour behind the images. By default, the commonest along their borders.
        reading: The options for reading files, as one `ReadOptions`.
        **options: The analysis's own options, and the fields of `ReadOptions`.

    Returns:
        A `Result`. A bad image or model is named in its `errors`, beside everything that did not
        need it. Bad trials or options raise `PopoutError`.

    Example:
        >>> result = popout.analyze("search", "trials.csv", images="images", models=["gist"])
        >>> result.summary["participants"], result.summary["pairs"]
        (6, 66)
    """
    check_type("name", name, str, 'the name of an analysis, such as "search"')
    check_type("images", images, StimulusSet | str | Path | None, "a folder or a StimulusSet")
    check_type("items", items, pd.DataFrame | str | Path | None, "a file or a DataFrame")
    check_type("background", background, str | None, 'a colour as text, such as "black"')
    check_type("reading", reading, ReadOptions | None, "a ReadOptions")
    analysis = registry.lookup(name)
    own = analysis.options.model_fields
    known = [*own, *ReadOptions.model_fields]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f'"{unknown[0]}" is no option of {name}. It has {", ".join(known)}.')
    for_reader = {key: one for key, one in options.items() if key not in own}
    reading = ReadOptions(**(dict(reading or ()) | for_reader))
    given = {key: one for key, one in options.items() if key in own}
    given, tables = with_names(analysis.options, given)
    chosen = analysis.options(**with_rows(analysis.options, given, reading.encoding))
    dataset = datasets.load(
        trials,
        analysis.paradigm,
        images=images,
        items=items,
        background=background,
        reading=reading,
        options=chosen,
    )
    return run(analysis, dataclasses.replace(dataset, tables=tables), chosen, Steps())


def run[OptionsT: Options](
    analysis: Analysis[OptionsT], dataset: Dataset, options: OptionsT, steps: Steps
) -> Result:
    """The analysis's result, with the dataset's own notes and the provenance added."""
    trial_format = registry.trial_format(analysis.paradigm)
    table = TrialTable(frame=dataset.trials)
    if not getattr(options, "same_participants", False):
        table = people_apart(dataset.trials, trial_format)
    tables = named_tables(options, dataset.items, dataset.tables)
    ready = dataclasses.replace(dataset, trials=table.frame, tables=tables)
    result = analysis.run(ready, options, steps)
    result = dataclasses.replace(result, about=_whose(table.frame, trial_format))
    pooled = dividing(table.frame, trial_format, result.summary)
    warnings = (*dataset.warnings, *table.warnings, *pooled)
    return dataclasses.replace(
        stamped(result, analysis.name, options, input_provenance(dataset)),
        warnings=tuple(dict.fromkeys(warnings + result.warnings)),
        errors=tuple(dict.fromkeys(dataset.errors + result.errors)),
        stimuli=result.stimuli or dataset.stimuli,
        simulated="simulated" in dataset.trials and bool(dataset.trials["simulated"].any()),
    )


def _whose(trials: pd.DataFrame, trial_format: TrialFormat) -> tuple[str, ...]:
    if trials.empty or not (people := len(trial_format.people(trials))):
        return ()
    rows, who = (
        trial_format.by_people(trials).sum(),
        "participant" if people == 1 else "participants",
    )
    return (f"Read {rows:,} rows of data, from {people:,} {who}.",)
