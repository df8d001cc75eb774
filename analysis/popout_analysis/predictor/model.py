"""A predictor fitted to a study: to save, to load, and to ask about new images."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import safetensors.numpy

from popout_analysis.arguments import check_type
from popout_analysis.models.interface import ModelError, Pairs
from popout_analysis.predictor.appearance import Appearance, observe
from popout_analysis.predictor.content import Kinds
from popout_analysis.predictor.regression import ContentWeights, Regression
from popout_analysis.predictor.terms import Terms
from popout_analysis.stats.arrays import Floats
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.names import NameIndex
from popout_stimuli.sets import StimulusSet

FILE_NAME = "predictor.safetensors"
MAX_PAIRS = 500_000
_FORMAT, _FIRST_FORMAT = "popout predictor 2", "popout predictor 1"
# The terms that a file may use. One that is ever measured otherwise needs a new name.
_GLIMPSES, _CONTENT = "glimpses", "content"
_MAX_FILE_BYTES = 16_000_000


@dataclass(frozen=True, kw_only=True)
class Predictor:
    """Predicts the dissimilarities of new images. The analysis `predictor` fits one to a study.

    Attributes:
        r: The correlation with people on images that were held out, or None if there were too few.
        rmse: The root mean squared error on those images.

    Example:
        >>> report = popout.analyze.predictor("trials.csv", images="images").save("fitted")
        >>> len(popout.Predictor.load("fitted").predict("images"))
        66
    """

    regression: Regression
    networks: Mapping[str, str]  # the digest of each one's weights
    timed: bool  # whether dissimilarity is 1 / search time
    simulated: bool = False
    r: float | None = None
    rmse: float | None = None

    def predict(
        self, images: StimulusSet | str | Path, pairs: Iterable[tuple[str, str]] | None = None
    ) -> pd.DataFrame:
        """Dissimilarity and search time for the named pairs, or else for every pair.

        `extrapolated` marks a prediction outside the range that the study measured. Identical
        images are at 0, and have no search time.
        """
        check_type("images", images, StimulusSet | str | Path, "a folder or a StimulusSet")
        stimuli = (
            images if isinstance(images, StimulusSet) else StimulusSet.from_folder(Path(images))
        )
        used, places = np.unique(_indices(stimuli, pairs), return_inverse=True)
        names = np.array(stimuli.names, object)[used]
        whole = self.regression.content is not None
        appearance = observe(stimuli, places.reshape(-1, 2), names.tolist(), content=whole)
        self._check_networks(appearance)
        first, second = appearance.pairs.T
        identical = appearance.identities[first] == appearance.identities[second]
        predicted = np.where(identical, 0, self.regression.predict(appearance))
        low, high = self.regression.observed_range
        table = pd.DataFrame(
            {"item_a": names[first], "item_b": names[second], "dissimilarity": predicted}
        )
        if self.timed:
            table["search_time_s"] = 1 / np.where(identical, np.nan, predicted)
        table["extrapolated"] = (predicted < low) | (predicted > high)
        return table.assign(simulated=True) if self.simulated else table

    def _check_networks(self, appearance: Appearance) -> None:
        here = appearance.network_digests
        for name in sorted({*here, *self.networks}):
            if here.get(name) != self.networks.get(name):
                raise ModelError(f"The predictor was fitted with other {name} weights. Refit it.")
        terms, content = self.regression.terms, self.regression.content
        fitted = [len(terms.distance_mean), len(terms.profile_mean)]
        measured = [len(appearance.channels), appearance.profiles.shape[1]]
        if content:
            fitted += [len(content.of_distances), len(content.kinds.profile_mean)]
        if whole := appearance.content:
            measured += [whole.distances.shape[1], whole.profiles.shape[1]]
        if measured != fitted:
            raise ModelError("The predictor was fitted to other measures of the images. Refit it.")

    def to_bytes(self) -> bytes:
        """A safetensors file: arrays and JSON, and nothing that runs."""
        facts = {name: getattr(self, name) for name in ("timed", "simulated", "r", "rmse")}
        facts |= {"format": _FORMAT, "networks": dict(self.networks), "terms": [_GLIMPSES]}
        arrays = {field.name: getattr(self.regression.terms, field.name) for field in fields(Terms)}
        arrays["weights"] = self.regression.weights
        if content := self.regression.content:
            facts["terms"].append(_CONTENT)
            arrays |= {
                "kinds_mean": content.kinds.profile_mean,
                "kinds_axes": content.kinds.axes,
                "kinds_weights": content.of_kinds,
                "layer_weights": content.of_distances,
            }
        arrays["constants"] = np.array([self.regression.intercept, *self.regression.observed_range])
        arrays["facts"] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
        return safetensors.numpy.save(arrays)

    def save(self, path: str | Path) -> None:
        """Write the predictor to a file."""
        Path(path).write_bytes(self.to_bytes())

    @classmethod
    def from_bytes(cls, data: bytes, name: str = FILE_NAME) -> Predictor:
        """The predictor in a file's contents."""
        if len(data) > _MAX_FILE_BYTES:
            raise LimitError(f"{name} is over {_MAX_FILE_BYTES:,} bytes, which no predictor is.")
        try:
            arrays = safetensors.numpy.load(data)
            facts = json.loads(arrays.pop("facts").tobytes())
            terms = [_GLIMPSES] if facts["format"] == _FIRST_FORMAT else facts.get("terms")
            known = terms in ([_GLIMPSES], [_GLIMPSES, _CONTENT])
            if facts["format"] not in (_FORMAT, _FIRST_FORMAT) or not known:
                raise InputError(f"{name} is from another version of Popout. Fit it again.")
            r, rmse = (None if facts[key] is None else float(facts[key]) for key in ("r", "rmse"))
            return cls(
                regression=_regression(arrays, _content(arrays) if _CONTENT in terms else None),
                networks=dict(facts["networks"]),
                timed=bool(facts["timed"]),
                simulated=bool(facts["simulated"]),
                r=r,
                rmse=rmse,
            )
        except InputError:
            raise
        except (
            safetensors.SafetensorError,
            LookupError,
            TypeError,
            ValueError,
            RecursionError,
        ) as error:
            raise InputError(
                f"{name} is damaged, or is not a predictor. `popout predictor fit` makes one."
            ) from error

    @classmethod
    def load(cls, path: str | Path) -> Predictor:
        """The predictor in a file, or in the folder that `popout predictor fit` wrote."""
        path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
        try:
            with path.open("rb") as file:
                data = file.read(_MAX_FILE_BYTES + 1)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        return cls.from_bytes(data, str(path))


def nearest(predictions: pd.DataFrame, column: str, wanted: float, count: int) -> pd.DataFrame:
    """The `count` pairs whose `search_time_s` or `dissimilarity` is nearest, nearest first."""
    if column not in predictions:
        raise InputError(
            f"These predictions have no {column}. A predictor that was fitted to ready-made "
            "dissimilarities gives no search times."
        )
    if not np.isfinite(wanted):
        raise InputError(f"The wanted {column} is {wanted}; it must be a finite number.")
    return predictions.loc[(predictions[column] - wanted).abs().dropna().nsmallest(count).index]


def _indices(stimuli: StimulusSet, pairs: Iterable[tuple[str, str]] | None) -> Pairs:
    named = None if pairs is None else list(pairs)
    count = len(stimuli) * (len(stimuli) - 1) // 2 if named is None else len(named)
    if count > MAX_PAIRS:
        raise LimitError(f"That is {count:,} pairs; the limit is {MAX_PAIRS:,}. List fewer pairs.")
    if not count:
        raise InputError("There is no pair to predict. It takes at least two images.")
    if named is None:
        return np.column_stack(np.triu_indices(len(stimuli), 1))
    index = NameIndex(stimuli.names, "the images")
    place = {name: number for number, name in enumerate(stimuli.names)}
    return np.array([(place[index.require(a)], place[index.require(b)]) for a, b in named])


def _content(arrays: Mapping[str, Any]) -> ContentWeights:
    kinds = Kinds(profile_mean=arrays["kinds_mean"], axes=arrays["kinds_axes"])
    of_kinds, of_distances = arrays["kinds_weights"], arrays["layer_weights"]
    width, components = kinds.axes.shape
    shapes = kinds.profile_mean.shape, of_kinds.shape, of_distances.ndim
    if shapes != ((width,), ((components + 1) * (components + 2) // 2,), 1):
        raise ValueError("the arrays do not fit each other")
    return ContentWeights(kinds=kinds, of_kinds=of_kinds, of_distances=of_distances)


def _regression(arrays: Mapping[str, Any], content: ContentWeights | None) -> Regression:
    """The regression in a file's arrays. They are checked, so that a bad file fails here."""
    terms = Terms(**{field.name: arrays[field.name] for field in fields(Terms)})
    (channels,), (width, components) = terms.distance_mean.shape, terms.axes.shape
    weights: Floats = arrays["weights"]
    shapes = terms.distance_gain.shape, terms.profile_mean.shape, weights.shape
    if shapes != ((channels,), (width,), (channels + components * (components + 3) // 2,)):
        raise ValueError("the arrays do not fit each other")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("an array is not finite")
    intercept, low, high = map(float, arrays["constants"])
    return Regression(
        terms=terms,
        weights=weights,
        intercept=intercept,
        observed_range=(low, high),
        content=content,
    )
