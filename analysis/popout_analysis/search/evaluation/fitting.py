"""Fitting every model in every way under every split, a step at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from popout_analysis.models.interface import Features
from popout_analysis.result import plain
from popout_analysis.search.evaluation import fits
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import COMB1, COMB2, DIRECT, ModelRuns, Prediction
from popout_analysis.stats.arrays import Floats, pieces, ratio
from popout_analysis.stats.splits import HeldOut, Split, hold_out
from popout_analysis.steps import StepValue

# The paper too left the widest features out of comb1.
_WIDEST_IN_COMB1 = 25_000


@dataclass(kw_only=True)
class Fitting:
    """Collects held-out predictions, and the weights of each fit to all the pairs."""

    measured: Measurement
    runs: ModelRuns
    schemes: Mapping[str, Sequence[Split]]  # by what they hold out
    components: int
    metric: str
    predictions: list[Prediction] = field(default_factory=list)
    weights: list[dict[str, Any]] = field(default_factory=list)
    featureless: list[str] = field(default_factory=list)
    _features: dict[str, Features | None] = field(default_factory=dict)

    def fit_model(self, name: str) -> None:
        """The model as it is, at its best layer if it has several, and reweighted."""
        own = [p for p in self.runs.predictions if p.model == name]
        layer, distances = next(p.layer for p in own if p.headline), self.runs.distances[name]
        self._add(name, layer, DIRECT, self._each(lambda split: distances[split.test]))
        if len(own) > 1:
            layers = np.column_stack([p.values[0] for p in own])
            chosen = partial(fits.best_layer, layers, self.measured.dissimilarity)
            self._add(name, "chosen in each fold", "best layer", self._each(chosen))
        if self._step(name, layer, "reweighted", partial(self._reweighted, name)) == {}:
            self.featureless.append(name)

    def combine(self) -> None:
        """comb1 and comb2, if there is more than one model."""
        distances, observed = self.runs.distances, self.measured.dissimilarity
        if len(distances) < 2:
            return
        self._step(COMB1, "all", COMB1, self._comb1)
        terms = np.column_stack(list(distances.values()))
        self._add(COMB2, "all", COMB2, self._each(partial(fits.weighted_sum, terms, observed)))
        self.weights += _weight_rows(COMB2, list(distances), fits.Linear.fit(terms, observed))

    def _each(self, predict: Callable[[Split], Floats]) -> list[Floats]:
        splits = list(chain(*self.schemes.values()))
        return list(hold_out(self.measured.dissimilarity, splits, predict).predictions)

    def _add(self, model: str, layer: str, fit: str, values: list[Floats]) -> None:
        each, metric = iter(values), ""
        if fit not in ("reweighted", COMB1):  # which weigh the features, not a distance
            own = [p.metric for p in self.runs.predictions if p.model == model]
            metric = own[0] if own else self.metric
        for scheme, splits in self.schemes.items():
            held = HeldOut(splits, [next(each) for _ in splits], self.measured.dissimilarity)
            self.predictions.append(
                Prediction.of(held, model=model, layer=layer, fit=fit, split=scheme, metric=metric)
            )

    def _step(
        self, model: str, layer: str, fit: str, compute: Callable[[], StepValue]
    ) -> StepValue | None:
        if not (value := self.runs.attempt(f"{fit} {model}", compute)):
            return value
        self.runs.warnings += value.get("warnings", [])
        if "values" in value:
            sizes = [len(split.test) for splits in self.schemes.values() for split in splits]
            self._add(model, layer, fit, pieces(value["values"], sizes))
            self.weights += value["weights"]
        return value

    def _features_of(self, name: str) -> Features | None:
        if name in self._features:
            return self._features[name]
        features = self.runs.features_of(self.runs.model(name))
        narrow = features is not None and features.shape[1] <= _WIDEST_IN_COMB1
        self._features[name] = features if narrow else None
        return features

    def _reweighted(self, name: str) -> StepValue:
        features = self._features_of(name)
        if features is None or np.isnan(features).all():
            return {}
        return self._components(name, features, {})

    def _comb1(self) -> StepValue:
        for name in self.runs.distances:
            self._features_of(name)
        joined = {name: f for name, f in self._features.items() if f is not None and f.size}
        self._features.clear()
        if len(joined) < 2:
            return {"warnings": ["There is no comb1: it needs two models with features."]}
        widths = {name: features.shape[1] for name, features in joined.items()}
        value = self._components(COMB1, np.hstack([joined.pop(name) for name in widths]), widths)
        if others := [name for name in self.runs.distances if name not in widths]:
            reason = f"no features, or more than {_WIDEST_IN_COMB1:,}"
            value["warnings"] = [f"comb1 leaves out {', '.join(others)}: {reason}."]
        return value

    def _components(self, model: str, features: Features, widths: Mapping[str, int]) -> StepValue:
        pairs, observed = self.measured.pairs, self.measured.dissimilarity
        fit = fits.Reweighting(features, pairs, observed, self.components, bool(widths))
        linear, axes = fit.fit_all()
        rows = _weight_rows(model, [f"component {k + 1}" for k in range(len(axes))], linear)
        if widths:
            parts = zip(widths, fits.shares(linear.weights, axes, widths).tolist(), strict=True)
            rows = [{"model": model, "term": name, "share": part} for name, part in parts] + rows
        return {"values": np.concatenate([[], *self._each(fit.predict)]), "weights": plain(rows)}


def _weight_rows(model: str, terms: Sequence[str], fitted: fits.Linear) -> list[dict[str, Any]]:
    columns = zip(terms, ratio(fitted.weights, fitted.scale), fitted.weights, strict=True)
    return [
        {"model": model, "term": term, "weight": weight, "weight_per_sd": per_sd}
        for term, weight, per_sd in columns
    ]
