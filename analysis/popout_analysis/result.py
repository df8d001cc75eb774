"""The result of an analysis: a summary, named tables, named figures and provenance."""

import json
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis import matrices, report
from popout_analysis.parts import Headline, Part, Plot, Table, merged
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import csv_bytes

__all__ = ["Headline", "Part", "Plot", "Result", "Table", "joined", "plain", "reworded"]


@dataclass(frozen=True, kw_only=True, repr=False)
class Result(Part):
    """All that an analysis found, whether from `analyze` or from `Client`.

    Attributes:
        summary: The main numbers, by name.
        tables: Each table by name. Its `frame` is a DataFrame.
        figures: Each figure by name, to display or to `save`.
        warnings: Why a statistic is missing, or needs care.
        errors: Any image or model that was at fault. The rest of the result stands.
        provenance: The options, the hashes of the inputs, and the versions of the libraries.
        simulated: Whether any participant was simulated.

    Example:
        >>> result = popout.analyze("search", "trials.csv")
        >>> len(result.table("pairs")), result.dissimilarities().shape
        (66, (12, 12))
        >>> result.figures["matrix"].save("matrix.pdf")
    """

    title: str
    stimuli: StimulusSet | None = None  # for the tables' thumbnails
    simulated: bool = False
    about: tuple[str, ...] = ()  # for the report: whose trials, when, and with which options

    def table(self, name: str) -> pd.DataFrame:
        """A copy of the table of that name."""
        if not self.tables:
            raise InputError(" ".join(["This result has no tables.", *self.errors, *self.warnings]))
        if name not in self.tables:
            raise InputError(f'There is no table "{name}". Choose from {", ".join(self.tables)}.')
        return self.tables[name].frame.copy()

    def dissimilarities(self, column: str = "dissimilarity") -> pd.DataFrame:
        """People's dissimilarities as a square DataFrame, with NaN for an unmeasured pair.

        `column` may name another column of a table of pairs, such as a model's in `distances`.
        """
        for table in self.tables.values():
            if {"item_a", "item_b", column} <= set(table.frame) and self._has_every_pair(table):
                return table.square(column)
        if "estimates" in self.tables:
            raise InputError(
                "These are estimates, which cannot test a model. For their matrix, use "
                'tables["estimates"].square("estimate").'
            )
        raise InputError(
            f'No table of every pair has a column "{column}". The analysis search gives '
            "dissimilarity, and in its table distances a column for each model's layer."
        )

    def _has_every_pair(self, table: Table) -> bool:
        return len(table.frame) == self.summary.get("pairs")

    def rdms(self, *columns: str) -> Any:
        """`dissimilarities` as rsatoolbox's `RDMs`, with a matrix for each column."""
        squares = {name: self.dissimilarities(name) for name in columns or ["dissimilarity"]}
        return matrices.rdms(squares, {"simulated": self.simulated})

    def document(self) -> dict[str, Any]:
        """The contents of `summary.json`. What could not be computed is None, never NaN."""
        notes = {"warnings": self.warnings, "errors": self.errors, "simulated": self.simulated}
        document: dict[str, Any] = plain({**self.summary, **notes, "provenance": self.provenance})
        return document | {"files": self._file_names()}

    def _file_names(self) -> list[str]:
        figures = (f"{name}.{suffix}" for name in self.figures for suffix in ("svg", "pdf"))
        return [*(f"{name}.csv" for name in self.tables), *figures]

    def render(
        self, *, tables: bool = True, report_words: Callable[[str], str] = str
    ) -> dict[str, bytes]:
        """Every file of the result, by name; without the CSV files if `tables` is false.

        `report_words` rewords the warnings and errors for the report's readers.
        """
        files = dict(self.files)
        files["summary.json"] = json.dumps(self.document(), indent=2, allow_nan=False).encode()
        if tables:
            files |= {f"{name}.csv": csv_bytes(table.frame) for name, table in self.tables.items()}
        for name, plot in self.figures.items():
            files[f"{name}.svg"], files[f"{name}.pdf"] = plot.svg_and_pdf()
        return files | {"report.html": reworded(self, report_words)._report(files)}

    def _report(self, files: Mapping[str, bytes]) -> bytes:
        return report.html(
            self, self.title, self.about, self.document(), self.stimuli, files
        ).encode()

    def save(self, folder: str | Path) -> Path:
        """Write `summary.json`, the tables, the figures and `report.html`; return its path.

        The tables and figures of an earlier run of the same analysis go, so that none is stale.
        """
        if Path(folder).is_file():
            raise InputError(f"{folder} is a file, and a result is saved in a folder.")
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

    def __repr__(self) -> str:
        names = {"Tables": self.tables, "Figures": self.figures}
        return "\n".join([str(self), *(f"{k}: {', '.join(v)}" for k, v in names.items() if v)])


def joined(title: str, *parts: Part) -> Result:
    """The result that the parts make up."""
    return Result(title=title, **vars(merged(*parts)))


def reworded(result: Result, reword: Callable[[str], str]) -> Result:
    """The result, with the options that its messages mention in another interface's words."""
    warnings, errors = (tuple(map(reword, each)) for each in (result.warnings, result.errors))
    return replace(result, warnings=warnings, errors=errors)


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
