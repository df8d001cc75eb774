"""Provenance for the tools that read no trials, as `running.run` gives it to an analysis."""

import dataclasses

import pandas as pd

from popout_analysis import running
from popout_analysis.analysis import Dataset
from popout_analysis.result import Result
from popout_stimuli.options import Options
from popout_stimuli.sets import StimulusSet


def stamped(result: Result, tool: str, options: Options, **inputs: StimulusSet | None) -> Result:
    """The result with its options, the hash of each set of images, and the libraries' versions."""
    hashes = {f"{name}_sha256": images_digest(one) for name, one in inputs.items() if one}
    provenance = {
        "analysis": f"symmetry {tool}",
        "options": dataclasses.asdict(options),
        **hashes,
        **result.provenance,
        "versions": running.versions(),
    }
    return dataclasses.replace(result, provenance=provenance)


def images_digest(stimuli: StimulusSet) -> str:
    # A given background spares decoding every image to find one, and is no part of the hash.
    dataset = Dataset(trials=pd.DataFrame(), stimuli=stimuli.with_background((0, 0, 0)))
    return running.input_provenance(dataset)["images_sha256"]
