"""The result of an analysis: a summary, named tables, named figures and provenance."""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis import plotting, report
from popout_analysis.parts import Headline, Part, Plot, Table, merged
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import csv_bytes

__all__ = ["Headline", "Part", "Plot", "Result", "Table", "joined", "plain"]


@dataclass(frozen=True, kw_only=True)
class Result(Part):
    """All that an analysis found. `stimuli` gives the tables their thumbnails."""

    title: str
    stimuli: StimulusSet | None = None
    simulated: bool = False

    def document(self) -> dict[str, Any]:
        """The contents of `summary.json`. What could not be computed is None, never NaN."""
        notes = {"warnings": self.warnings, "errors": self.errors, "simulated": self.simulated}
        document: dict[str, Any] = plain({**self.summary, **notes, "provenance": self.provenance})
        return document | {"files": self._file_names()}

    def _file_names(self) -> list[str]:
        figures = (f"{name}.{suffix}" for name in self.figures for suffix in ("svg", "pdf"))
        return [*(f"{name}.csv" for name in self.tables), *figures]

    def render(self, *, tables: bool = True) -> dict[str, bytes]:
        """Every file of the result, by name; without the CSV files if `tables` is false."""
        files = dict(self.files)
        files["summary.json"] = json.dumps(self.document(), indent=2, allow_nan=False).encode()
        if tables:
            files |= {f"{name}.csv": csv_bytes(table.frame) for name, table in self.tables.items()}
        for name, plot in self.figures.items():
            files[f"{name}.svg"], files[f"{name}.pdf"] = plotting.svg_and_pdf(plot.figure())
        page = report.html(self, self.title, self.document(), self.stimuli, files)
        files["report.html"] = page.encode()
        return files

    def save(self, folder: str | Path) -> Path:
        """Write `summary.json`, the tables, the figures and `report.html`; return its path.

        The tables and figures of an earlier run of the same analysis go, so that none is stale.
        """
        files = self.render()
        Path(folder).mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):  # no summary of ours
            earlier = json.loads(Path(folder, "summary.json").read_bytes())
            if earlier["provenance"]["analysis"] == self.provenance["analysis"]:
                for name in earlier["files"]:
                    Path(folder, Path(name).name).unlink(missing_ok=True)
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        return Path(folder, "report.html")

    def text(self) -> str:
        """The title, the headlines and the warnings. `str` adds the errors."""
        lines = [self.title + (" (simulated data)" if self.simulated else "")]
        for line in self.headlines:
            detail = f" ({line.detail})" if line.detail else ""
            lines.append(f"  {line.label}: {line.value}{detail}")
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def __str__(self) -> str:
        return "\n".join([self.text(), *(f"Error: {error}" for error in self.errors)])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def joined(title: str, *parts: Part) -> Result:
    """The result that the parts make up."""
    return Result(title=title, **vars(merged(*parts)))


def plain(value: Any) -> Any:
    """The value in the types of JSON, with None for NaN and infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [plain(inner) for inner in value]
    if value is pd.NA or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return value if isinstance(value, str | int | float | None) else str(value)
