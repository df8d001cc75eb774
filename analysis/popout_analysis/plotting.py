"""The look of every figure, and stimuli drawn into figures and tables."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np
from PIL import Image, ImageOps

from popout_analysis import legibility
from popout_stimuli import images
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY, YELLOW, GREY = "#cc79a7", "#56b4e9", "#f0e442", "#767676"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, YELLOW)

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # journals ask for text that can be edited
    "savefig.dpi": 200,
    "svg.fonttype": "none",
    "svg.hashsalt": "popout",
    "text.parse_math": False,  # a name with dollar signs in it stays text
    "axes.formatter.use_mathtext": False,
}
_style_lock = threading.RLock()
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # a name may hold these, and an SVG not

# A report shows an item in several places, and its file is decoded for the first alone.
_SMALL_PX, _SMALL_KEPT = 144, 500
_small: WeakKeyDictionary[StimulusSet, dict[str, Image.Image]] = WeakKeyDictionary()


@contextmanager
def _styled() -> Iterator[None]:
    """matplotlib's settings are global, so one thread draws at a time."""
    import matplotlib

    with _style_lock, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@cache
def _figure_type() -> type[Figure]:
    from matplotlib.figure import Figure

    class StyledFigure(Figure):
        """Keeps its text as text however it is saved, and shows in a notebook without pyplot."""

        def savefig(self, *arguments: Any, **options: Any) -> None:
            with _styled():
                super().savefig(*arguments, **options)

        def _repr_png_(self) -> bytes:
            self.savefig(png := io.BytesIO(), format="png", dpi=110)
            return png.getvalue()

    return StyledFigure


def drawn(draw: Callable[[Figure], None], size_in: tuple[float, float]) -> Figure:
    """A new figure in Popout's style, filled by `draw`."""
    with _styled():
        figure = _figure_type()(figsize=size_in, layout="constrained")
        draw(figure)
        legibility.lay_out(figure)
    return figure


def svg_and_pdf(figure: Figure) -> tuple[bytes, bytes]:
    """A `drawn` figure for a page and a paper. Neither holds a date, so equal ones are equal."""
    svg, pdf = io.BytesIO(), io.BytesIO()
    with _styled():
        # With a layout engine, even the one called "none", savefig draws everything twice.
        figure.set_layout_engine(None)
        figure.savefig(svg, format="svg", metadata={"Date": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return _NOT_XML.sub(b"", svg.getvalue()), pdf.getvalue()


def thumbnail(stimuli: StimulusSet, item: str, size_px: int = 96) -> Image.Image:
    """A small square picture of an item, with a thin margin in place of the files' own."""
    margin = size_px // 14  # or a white object would run into the white page
    kept = _small.setdefault(stimuli, {})
    small = kept.get(item) or images.square(stimuli.preview(item), _SMALL_PX, stimuli.background)
    if len(kept) < _SMALL_KEPT:
        kept[item] = small
    inner = images.square(small, size_px - 2 * margin, stimuli.background)
    return ImageOps.expand(inner, margin, stimuli.background)


def place_item(
    axes: Axes,
    stimuli: StimulusSet,
    item: str,
    xy: tuple[float, float],
    *,
    size_pt: float = 24,
    **placement: Any,
) -> None:
    """Draw an item's thumbnail at a point. `placement` goes to matplotlib's `AnnotationBbox`."""
    from matplotlib.offsetbox import AnnotationBbox, OffsetImage

    picture = thumbnail(stimuli, item)
    box = OffsetImage(np.asarray(picture), zoom=size_pt / picture.width)
    axes.add_artist(AnnotationBbox(box, xy, frameon=False, annotation_clip=False, **placement))


def shortened(name: str, most: int = 36) -> str:
    """A name without its middle, if it would leave no room for the figure."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-((most - 1) // 2) :]}"
