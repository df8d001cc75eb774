"""The demo's pictures, and which trials show them."""

from collections.abc import Callable, Sequence

import pandas as pd

from popout_stimuli.images import parse_colour
from popout_stimuli.render import RotationOptions, builtin_objects, item_table, render_views
from popout_stimuli.render.geometry.pose import Axis
from popout_stimuli.sets import StimulusSet
from popout_stimuli.two_part import PARTS, two_part_set

CATEGORIES = ("airplane", "car", "chair", "dog", "elephant")
ANGLES = (0, 45, 90, 135, 180)
EXPOSURES_MS = (33, 50, 83, 133)
_PARTS = 5

Tick = Callable[[], None]
"""Called after each picture. It raises to stop the drawing."""


def two_part_objects(_: Tick) -> StimulusSet:
    """Few objects in many pairs, since an interval over items needs each item in several."""
    whole, kept = two_part_set(), range(_PARTS)
    return whole.select(whole.names[len(PARTS) * one + other] for one in kept for other in kept)


def tilted_objects(tick: Tick) -> StimulusSet:
    """Two objects of each category at every angle, and a third upright, for practice."""
    return _rendered(("pitch",), turned=2, upright=1, tick=tick)


def rotated_objects(tick: Tick) -> StimulusSet:
    return _rendered(("yaw", "pitch", "roll"), turned=len(EXPOSURES_MS), upright=0, tick=tick)


def _rendered(axes: Sequence[Axis], turned: int, upright: int, tick: Tick) -> StimulusSet:
    files, tables = {}, []
    for number, solid in enumerate(builtin_objects(CATEGORIES, turned + upright)):
        is_turned = number % (turned + upright) < turned
        options = RotationOptions(axes=axes, angles=ANGLES if is_turned else (0,), quality="draft")
        tables.append(item_table([solid], options))
        for item, png in render_views(solid, options.views(), options):
            files[item] = png
            tick()
    # One view has too few objects for error consistency, so they all make one condition.
    items = pd.concat(tables, ignore_index=True).assign(condition="all views")
    return StimulusSet.from_files(files, items=items, background=parse_colour(options.background))


def with_practice(items: pd.DataFrame) -> list[dict[str, str]]:
    """A trial for each picture. An object with only one is for practice."""
    views = items.groupby("object")["item"].transform("size")
    return [
        {"item": item, "block": "practice" if count == 1 else "test"}
        for item, count in zip(items["item"], views, strict=True)
    ]


def at_each_exposure(items: pd.DataFrame) -> list[dict[str, str]]:
    """A Latin square: each view of a category is seen once at each exposure, as another object.

    Everyone gets the same trials, so that any two people's errors can be compared.
    """
    turn = items.groupby("object").ngroup() + items.groupby("object").cumcount()
    return [
        {"item": item, "exposure_ms": str(EXPOSURES_MS[number % len(EXPOSURES_MS)])}
        for item, number in zip(items["item"], turn, strict=True)
    ]
