"""The options of the tools that score images, and augment a network with the scores."""

from typing import Literal

from popout_analysis.models.symmetry.patches import Subject, Viewing
from popout_stimuli.images import parse_colour
from popout_stimuli.options import Options, option
from popout_stimuli.sets import StimulusSet


class ScoreOptions(Options):
    """What of each image is scored."""

    subject: Subject = option(
        "auto",
        "An object is scored by its difference from the background, about its own centre, and a "
        "scene by its pixels. auto takes an image with a plain border for an object.",
    )
    background: str | None = option(
        None, "The colour behind the objects. By default, each image's own.", max_length=50
    )

    def viewing(self, stimuli: StimulusSet) -> Viewing:
        colour = None if self.background is None else parse_colour(self.background)
        return Viewing.of(stimuli, self.subject, colour)


class FoldOptions(Options):
    """How linear discriminants are fitted and tested."""

    folds: int = option(10, "Folds of every cross-validation.", ge=2, le=20)
    seed: int = option(0, "Seed of the folds, and of the choice of negative examples.", ge=0)


class ClassifierOptions(FoldOptions, ScoreOptions):
    """Augmenting a classifier."""

    output: Literal["auto", "logits", "penultimate"] = option(
        "auto", "What the network gives. auto is ImageNet's logits where it has them."
    )


class DetectorOptions(FoldOptions):
    """Augmenting a detector."""

    min_score: float = option(0.2, "Detections with a lower confidence are left out.")
    overlap: float = option(0.5, "The intersection over union that makes a hit.", gt=0, le=1)
