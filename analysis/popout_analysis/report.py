"""A result as one self-contained HTML file."""

import base64
import json
import math
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import jinja2
import pandas as pd

from popout_analysis import plotting
from popout_analysis.parts import Part
from popout_stimuli import images
from popout_stimuli.sets import StimulusSet

ROWS_SHOWN = 40


def format_cell(value: Any) -> str:
    """A table's cell as people read it. The CSV files keep every digit."""
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        if value.is_integer() or abs(value) >= 1000:
            return f"{value:,.0f}"
        if abs(value) < 0.001:
            return f"{value:.1e}"
        return f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("popout_analysis", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"cell": format_cell, "data_url": data_url}
    return environment.get_template("report.html")


def html(
    result: Part,
    title: str,
    about: Sequence[str],
    document: Mapping[str, Any],
    stimuli: StimulusSet | None,
    files: Mapping[str, bytes],
) -> str:
    """The report, with the figures among `files` inside it. `document` is as in summary.json."""
    rows = {n: t.frame.head(ROWS_SHOWN).to_dict("records") for n, t in result.tables.items()}
    thumbnails = {}
    if stimuli:
        shown = {
            row[column]
            for name, table in result.tables.items()
            for row in rows[name]
            for column in table.item_columns
        }
        items = [item for item in stimuli.names if item in shown]
        pictures = stimuli.map(partial(plotting.thumbnail, stimuli, size_px=64), items)
        thumbnails = dict(zip(items, map(images.encode_png, pictures), strict=True))
    return _template().render(
        result=result,
        title=title,
        about=about,
        simulated=document["simulated"],
        files=files,
        rows=rows,
        thumbnails=thumbnails,
        numbers={item: number for number, item in enumerate(thumbnails)},
        provenance={
            key: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            for key, value in document["provenance"].items()
        },
    )
