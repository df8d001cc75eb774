"""What a result is made of: headlines, tables and figures, gathered in parts."""

from __future__ import annotations  # or `inspect.signature` fails on names left unimported

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from popout_analysis import matrices, plotting
from popout_stimuli.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_DISPLAYED = 20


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

    def square(self, column: str = "dissimilarity") -> pd.DataFrame:
        """One column of a table of pairs as a matrix, with NaN for a pair that it lacks."""
        return matrices.square(self.frame, column)

    def _repr_html_(self) -> str:
        cut = len(self.frame) > _ROWS_DISPLAYED
        rows = self.frame.to_html(index=False, max_rows=_ROWS_DISPLAYED, show_dimensions=cut)
        return f"<h4>{escape(self.title)}</h4><p>{escape(self.caption)}</p>{rows}"

    def __repr__(self) -> str:
        return f"{self.title}\n{self.frame}"


@dataclass(frozen=True, kw_only=True)
class Plot:
    """A named figure. `draw` fills an empty figure, and is called only when it is wanted."""

    title: str
    draw: Callable[[Figure], None]
    caption: str = ""
    size_in: tuple[float, float] = (6.4, 4.0)

    def figure(self) -> Figure:
        """The matplotlib figure, to show or adjust in a notebook."""
        return plotting.drawn(self.draw, self.size_in)

    def svg_and_pdf(self) -> tuple[bytes, bytes]:
        """The figure's two files."""
        return plotting.svg_and_pdf(self.figure())

    def save(self, path: str | Path) -> None:
        """Write the figure to a file whose name ends in .svg or .pdf."""
        if (suffix := Path(path).suffix.lower()) not in (".svg", ".pdf"):
            raise InputError(f"{path} must end in .svg or .pdf. figure().savefig writes others.")
        svg, pdf = self.svg_and_pdf()
        Path(path).write_bytes(svg if suffix == ".svg" else pdf)

    def _repr_svg_(self) -> str:
        return self.svg_and_pdf()[0].decode()

    def __repr__(self) -> str:
        return f"<Figure: {self.title}>"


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


def details(*phrases: str) -> str:
    """Those of the phrases that say something, as a headline's detail."""
    return "; ".join(filter(None, phrases))


def evidence(low: float, high: float, form: str, p: float = math.nan) -> str:
    """An interval in the format `form`, and p, as a headline words them. NaNs are left out."""
    return details(
        f"95% interval {low:{form}} to {high:{form}}" if math.isfinite(low) else "",
        f"p = {p:.2g}" if math.isfinite(p) else "",
    )
