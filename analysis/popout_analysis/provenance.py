"""What a reader needs to repeat a result: its options, its inputs' hashes, and versions."""

import dataclasses
import hashlib
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib import metadata

from popout_analysis.analysis import Dataset
from popout_analysis.reading import TrialTable
from popout_analysis.report import format_cell
from popout_analysis.result import Result
from popout_stimuli.images import colour_hex
from popout_stimuli.options import Options, Use
from popout_stimuli.sets import StimulusSet

_VALUES_LISTED = 20
_LIBRARIES = ("popout", "numpy", "scipy", "pandas", "pillow", "scikit-learn", "torch", "timm")


def stamped(result: Result, analysis: str, options: Options, inputs: Mapping[str, str]) -> Result:
    """The result with its provenance. `inputs` are the hashes of what it read."""
    provenance = {
        "analysis": analysis,
        "options": options.model_dump(),
        **inputs,
        **result.provenance,
        "versions": versions(),
    }
    made = f"Analysed on {datetime.now(UTC):%Y-%m-%d at %H:%M} UTC."
    about = (*result.about, made, *changed_options(options))
    return dataclasses.replace(result, provenance=provenance, about=about)


def changed_options(options: Options) -> list[str]:
    """A line for each option that is not at its default, with what it means."""
    lines = [
        f"{field.title or name.replace('_', ' ').capitalize()}: {_worded(value)}."
        + ("" if Use.of(field).names_model else f" {field.description}")  # which only lists names
        for name, field in type(options).model_fields.items()
        if (value := getattr(options, name)) != field.default
    ]
    return lines or ["Every option of the analysis is at its default."]


def _worded(value: object) -> str:
    if not isinstance(value, tuple):
        return format_cell(value) if isinstance(value, bool) else str(value)
    if len(value) > _VALUES_LISTED or any(isinstance(one, tuple) for one in value):
        return f"{len(value):,} given"
    return ", ".join(map(str, value)) or "none"


def image_hashes(**sets: StimulusSet | None) -> dict[str, str]:
    """The inputs of a tool that reads sets of images, and no trials."""
    return {f"{name}_sha256": images_digest(one) for name, one in sets.items() if one}


def versions() -> dict[str, str]:
    """The versions of Python and of the libraries that numbers depend on."""
    found = {name: one.version for name in _LIBRARIES for one in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **found}


def input_provenance(dataset: Dataset) -> dict[str, str]:
    """Hashes of the trials and images, and the background."""
    digest = TrialTable(frame=dataset.trials).digest
    return {"trials_sha256": digest, **_image_provenance(dataset.stimuli)}


def _image_provenance(stimuli: StimulusSet | None) -> dict[str, str]:
    if stimuli is None:
        return {}
    return {"images_sha256": images_digest(stimuli), "background": colour_hex(stimuli.background)}


def images_digest(stimuli: StimulusSet) -> str:
    """A hash of the items' names and files."""
    listing = "\n".join(f"{name}\t{digest}" for name, digest in sorted(stimuli.digests().items()))
    return hashlib.sha256(listing.encode()).hexdigest()
