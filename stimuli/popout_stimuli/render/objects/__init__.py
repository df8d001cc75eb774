"""The built-in objects: 11 variants in each of 16 categories, generated from a few numbers."""

from collections.abc import Callable, Iterable
from functools import partial

from popout_stimuli.errors import InputError
from popout_stimuli.render.geometry.solids import Solid, Surface
from popout_stimuli.render.objects import birds, craft, household, instruments, mammals, vehicles
from popout_stimuli.render.objects.kit import Kit
from popout_stimuli.render.objects.variant import VARIANTS, Variant

__all__ = ["CATEGORIES", "builtin_objects"]

# Each category's builder, and the yaw and pitch in degrees of its canonical view.
_DESIGNS: dict[str, tuple[Callable[[Variant], Kit], float, float]] = {
    "airplane": (craft.airplane, 55, 15),
    "bear": (mammals.bear, 55, 8),
    "bicycle": (vehicles.bicycle, 65, 10),
    "bird": (birds.bird, 65, 8),
    "boat": (craft.boat, 55, 15),
    "bottle": (household.bottle, 15, 10),
    "car": (vehicles.car, 50, 14),
    "cat": (mammals.cat, 50, 8),
    "chair": (household.chair, 30, 18),
    "clock": (instruments.clock, 20, 8),
    "dog": (mammals.dog, 55, 8),
    "elephant": (mammals.elephant, 50, 8),
    "keyboard": (instruments.keyboard, 15, 50),
    "knife": (household.knife, 20, 15),
    "oven": (household.oven, 25, 18),
    "truck": (vehicles.truck, 50, 10),
}
CATEGORIES = tuple(_DESIGNS)


def builtin_objects(
    categories: Iterable[str] = CATEGORIES, variants: int = VARIANTS
) -> list[Solid]:
    """The first `variants` objects of each category. Angle 0 is each one's canonical view."""
    if not 1 <= variants <= VARIANTS:
        raise InputError(f"There are 1 to {VARIANTS} variants of each category, not {variants}.")
    solids = []
    for category in dict.fromkeys(categories):
        if category not in _DESIGNS:
            raise InputError(f'"{category}" is not built in. Choose from {", ".join(CATEGORIES)}.')
        design, yaw_deg, pitch_deg = _DESIGNS[category]
        solids += [
            Solid(
                name=f"{category}-{index + 1:02}",
                category=category,
                load=partial(_build, design, index),
                start_yaw_deg=yaw_deg,
                start_pitch_deg=pitch_deg,
            )
            for index in range(variants)
        ]
    return solids


def _build(design: Callable[[Variant], Kit], index: int) -> list[Surface]:
    return design(Variant(index)).surfaces()
