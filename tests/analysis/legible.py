"""What would be wrong with a figure's text, if it were printed."""

import re
from itertools import combinations

from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.path import Path
from matplotlib.transforms import Affine2D


class _Reader(RendererAgg):
    """Notes the outline of each line of text that is drawn."""

    def __init__(self, figure):
        super().__init__(*figure.bbox.size, figure.dpi)
        self.lines = []

    def draw_text(self, gc, x, y, s, prop, angle, ismath=False, mtext=None):
        width, height, descent = self.get_text_width_height_descent(s, prop, ismath)
        place = Affine2D().scale(width, height).translate(0, -descent).rotate_deg(angle)
        outline = Path.unit_rectangle().transformed(place.translate(x, self.height - y))
        if gc.get_clip_rectangle() is None:  # the names on a map stand where the data puts them
            self.lines.append((s, outline, outline.get_extents(), prop.get_size_in_points()))


def faults(plot):
    """Text that is cut off, lies on other text, is too small, or has lost all its digits."""
    figure = plot.figure()
    figure.set_layout_engine(None)
    figure.draw(reader := _Reader(figure))
    page = figure.bbox.padded(1)
    found = [
        f"cut off: {text}"
        for text, _, box, _ in reader.lines
        if not (page.contains(*box.min) and page.contains(*box.max))
    ]
    found += [f"too small: {text}" for text, *_, size_pt in reader.lines if size_pt < 5]
    found += [
        f"{one[0]} lies on {other[0]}"
        for one, other in combinations(reader.lines, 2)
        if one[2].x0 < other[2].x1 and other[2].x0 < one[2].x1
        if one[2].y0 < other[2].y1 and other[2].y0 < one[2].y1
        if one[1].intersects_path(other[1])
    ]
    notes = (text.get_text() for axes in figure.axes for text in axes.texts)
    return found + [f"no digits: {note}" for note in notes if re.match(r"[-+−]?0\.0+(?!\d)", note)]
