"""Provenance for the tools that read no trials, as `running.run` gives it to an analysis."""

import dataclasses

from popout_analysis.result import Result
from popout_analysis.running import images_digest, versions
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
        "versions": versions(),
    }
    return dataclasses.replace(result, provenance=provenance)
