"""The result of an analysis: a summary, named tables, named figures and provenance."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from popout_analysis import plotting, report
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import csv_bytes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Headline:
    """One figure for the top of the report, already worded: "Reliability", "0.82", its interval."""

    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True, kw_only=True)
class Table:
    """A named table. Pages show thumbnails beside the cells of `item_columns`."""

    title: str
    frame: pd.DataFrame
    caption: str = ""
    item_columns: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Plot:
    """A named figure. `draw` fills an empty figure, and is called only when it is wanted."""

    title: str
    draw: Callable[["Figure"], None]
    caption: str = ""
    size_in: tuple[float, float] = (6.4, 4.0)

    def figure(self) -> "Figure":
        """The matplotlib figure, to show or adjust in a notebook."""
        return plotting.drawn(self.draw, self.size_in)


@dataclass(frozen=True, kw_only=True)
class Part:
    """What one section of an analysis found. `joined` makes a result of several.

    `warnings` say why a statistic is None or needs care. `errors` name an image or a model that
    was at fault; everything that did not need it is still here. `files` are further things to
    keep, such as a fitted model, by file name.
    """

    summary: Mapping[str, Any] = field(default_factory=dict)
    headlines: tuple[Headline, ...] = ()
    tables: Mapping[str, Table] = field(default_factory=dict)
    figures: Mapping[str, Plot] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)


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
        files["report.html"] = report.html(self, files).encode()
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

    def __str__(self) -> str:
        lines = [self.title + (" (simulated data)" if self.simulated else "")]
        for line in self.headlines:
            lines.append(f"  {line.label}: {line.value}" + f" ({line.detail})" * bool(line.detail))
        return "\n".join(lines + [f"Warning: {warning}" for warning in self.warnings])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text("\n".join([str(self), *(f"Error: {error}" for error in self.errors)]))


def merged(*parts: Part) -> Part:
    """The parts as one, in order. A section of the summary that several have is merged."""
    summary: dict[str, Any] = {}
    for part in parts:
        for key, value in part.summary.items():
            summary[key] = {**summary[key], **value} if key in summary else value
    return Part(
        summary=summary,
        headlines=tuple(line for part in parts for line in part.headlines),
        tables={name: table for part in parts for name, table in part.tables.items()},
        figures={name: plot for part in parts for name, plot in part.figures.items()},
        warnings=tuple(warning for part in parts for warning in part.warnings),
        errors=tuple(error for part in parts for error in part.errors),
        provenance={key: value for part in parts for key, value in part.provenance.items()},
        files={name: content for part in parts for name, content in part.files.items()},
    )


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


def evidence(low: float, high: float, form: str, p: float = math.nan) -> str:
    """An interval in the format `form`, and p, as a headline words them. NaNs are left out."""
    parts = {f"95% interval {low:{form}} to {high:{form}}": low, f"p = {p:.2g}": p}
    return "; ".join(text for text, value in parts.items() if math.isfinite(value))
