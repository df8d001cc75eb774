"""The options of the symmetry tools."""

from pydantic import NonNegativeInt

from popout_analysis.models.interface import Metric
from popout_analysis.search.options import DistanceOptions, Intervals
from popout_analysis.symmetry.contrasts import THRESHOLD, Axis
from popout_analysis.symmetry.score_options import (
    ClassifierOptions,
    DetectorOptions,
    FoldOptions,
    ScoreOptions,
)
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option

__all__ = [
    "AdvantageOptions",
    "ClassifierOptions",
    "ContrastOptions",
    "DetectorOptions",
    "FoldOptions",
    "FrequencyOptions",
    "ImportanceOptions",
    "ScoreOptions",
    "TrainingOptions",
]

MAX_UNITS = 10_000


class ContrastOptions(Options):
    """Which objects count as symmetric, and how their advantage is measured."""

    threshold: float = option(
        THRESHOLD,
        "The score from which an object is symmetric, where the item table does not say.",
        gt=0,
        le=1,
    )
    axis: Axis = option(
        "auto",
        "The axis of that score. auto is vertical, or horizontal in a set with fewer than two "
        "vertically symmetric objects.",
    )
    metric: Metric = option("euclidean", "The distance between two images' features.")
    intervals: Intervals = option(
        "dyadic",
        "How intervals allow for pairs that share an object. bootstrap resamples the objects, and "
        "is too wide.",
    )
    resamples: int = option(10_000, "Bootstrap samples, and permutations.", ge=50, le=10_000)
    seed: int = option(0, "Seed of everything that is drawn at random.", ge=0)


class AdvantageOptions(ContrastOptions, DistanceOptions):
    """The symmetry advantage of people, and of models."""

    models: tuple[str, ...] = option(
        (),
        "A model: a timm name, vgg16, resnet50, a classical model, or the group classical.",
        flag="--model",
        names_model=True,
        max_length=100,
    )
    units: tuple[NonNegativeInt, ...] = option(
        (),
        "A unit, counted from 0. Together they are one more source of distances in each network.",
        flag="--unit",
        max_length=MAX_UNITS,
    )
    unit_layer: str | None = option(
        None, "The layer of those units. By default, the penultimate one.", max_length=200
    )

    def model_post_init(self, _: object) -> None:
        if (self.unit_layer and not self.units) or (self.units and not self.models):
            raise InputError("unit_layer needs units, and units need a model.")


class ImportanceOptions(ContrastOptions):
    """How important units are found."""

    images: int = option(20, "Correctly classified images to use.", flag="--count", ge=1, le=10_000)
    units: int = option(100, "Units in the top group, and in the bottom one.", ge=1, le=MAX_UNITS)


class FrequencyOptions(Options):
    """Which units are shown the Gabors."""

    layer: str | None = option(None, "A layer or submodule. By default, the penultimate layer.")
    units: tuple[NonNegativeInt, ...] = option(
        (), "A unit, counted from 0. By default, all.", flag="--unit", max_length=MAX_UNITS
    )


class TrainingOptions(Options):
    """One training run. It uses AdamW, with a warm-up and a cosine decay."""

    epochs: int = option(30, "Passes over the training images.", ge=1, le=1000)
    batch_size: int = option(64, "Images in each step.", ge=2, le=4096)
    learning_rate: float = option(1e-3, "The rate at its peak.", gt=0, le=1)
    weight_decay: float = option(0.05, "AdamW's weight decay.", ge=0, le=1)
    seed: int = option(0, "Seed of the weights, order and crops.", flag="--training-seed", ge=0)
