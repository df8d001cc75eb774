"""The options that the analyses of search trials share."""

from typing import Literal

from popout_analysis.models.interface import Metric
from popout_analysis.too_fast import TooFastOptions
from popout_stimuli.options import option

Outliers = Literal["none", "mad"]
Intervals = Literal["dyadic", "bootstrap"]
Normalise = Literal["none", "mean", "anchors"]


class MeasureOptions(TooFastOptions):
    """How trials become dissimilarities and a noise ceiling."""

    outliers: Outliers = option(
        "none",
        "mad drops a time more than 3 scaled median absolute deviations from the median of its "
        "target and distractor.",
    )
    normalise: Normalise = option(
        "none",
        "Equate the participants' speeds: by their mean time, or by their time on the anchor "
        "pairs that every group saw.",
    )
    same_participants: bool = option(
        False, "Participants of one name in different experiments are one person."
    )
    splits: int = option(1000, "Random split halves of the participants.", ge=1, le=10_000)
    seed: int = option(0, "Seed of every split and resample.", ge=0)


class DistanceOptions(MeasureOptions):
    """Which models are run on the study's images, and how."""

    models: tuple[str, ...] = option(
        (),
        "A model to compare with people: a timm name, vgg16, resnet50, clip, a classical model, "
        "the group classical, ensemble, or your own distances:FILE, features:FILE or column:NAME.",
        flag="--model",
        names_model=True,
        max_length=100,
    )
    metric: Metric = option("euclidean", "The distance between two images' features.")
    layers: Literal["all", "penultimate"] = option(
        "all", "A network's main layers, or only the penultimate one, which is faster and cached."
    )


class ModelOptions(DistanceOptions):
    """Which models are compared with people, and how the intervals are found."""

    intervals: Intervals = option(
        "dyadic",
        "How intervals and tests allow for pairs that share an image. bootstrap resamples the "
        "images, and is too wide, most of all where few of the possible pairs were measured.",
    )
    resamples: int = option(1000, "Permutations, and resamples in any bootstrap.", ge=50, le=10_000)
