"""Running an analysis. The notebook, the command line and the worker all come through here."""

import dataclasses
import hashlib
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from popout_analysis import datasets, registry
from popout_analysis.analysis import Analysis, Dataset, OptionsT, Steps
from popout_analysis.reading import ReadOptions, Sources
from popout_analysis.result import Result
from popout_stimuli.errors import InputError
from popout_stimuli.images import colour_hex
from popout_stimuli.sets import StimulusSet

_LIBRARIES = ("popout", "numpy", "scipy", "pandas", "pillow", "scikit-learn", "torch", "timm")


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

    `options` are the fields of that analysis's options record, which `popout analyze NAME --help`
    describes. Bad trials raise `InputError`. A bad image or model is named in the result's
    `errors`, beside everything that did not need it.
    """
    analysis = registry.lookup(name)
    known = [field.name for field in dataclasses.fields(analysis.options)]
    if unknown := sorted(set(options) - set(known)):
        raise InputError(f'"{unknown[0]}" is no option of {name}. It has {", ".join(known)}.')
    chosen = analysis.options(**options)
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
    result = analysis.run(dataset, options, steps)
    provenance = {
        "analysis": analysis.name,
        "options": {f.name: getattr(options, f.name) for f in dataclasses.fields(options)},
        **input_provenance(dataset),
        **result.provenance,
        "versions": versions(),
    }
    return dataclasses.replace(
        result,
        warnings=tuple(dict.fromkeys(dataset.warnings + result.warnings)),
        errors=tuple(dict.fromkeys(dataset.errors + result.errors)),
        provenance=provenance,
        stimuli=result.stimuli or dataset.stimuli,
        simulated="simulated" in dataset.trials and bool(dataset.trials["simulated"].any()),
    )


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that numbers depend on."""
    found = {name: one.version for name in _LIBRARIES for one in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


def input_provenance(dataset: Dataset) -> dict[str, str]:
    """Hashes of the trials and images, and the background."""
    return {"trials_sha256": _trials_digest(dataset.trials), **_image_provenance(dataset.stimuli)}


def _trials_digest(trials: pd.DataFrame) -> str:
    if trials.empty:
        return hashlib.sha256().hexdigest()
    rows = pd.util.hash_pandas_object(trials, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()


def _image_provenance(stimuli: StimulusSet | None) -> dict[str, str]:
    if stimuli is None:
        return {}
    return {"images_sha256": images_digest(stimuli), "background": colour_hex(stimuli.background)}


def images_digest(stimuli: StimulusSet) -> str:
    """A hash of the items' names and files."""
    listing = "\n".join(f"{name}\t{digest}" for name, digest in sorted(stimuli.digests().items()))
    return hashlib.sha256(listing.encode()).hexdigest()
