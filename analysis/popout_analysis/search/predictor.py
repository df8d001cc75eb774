"""The analysis that fits a predictor to a study, and scores it on images that it never saw."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset
from popout_analysis.models.interface import ModelError
from popout_analysis.parts import Headline, Part, Plot, Table
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.model import FILE_NAME, Predictor
from popout_analysis.predictor.regression import Regression, cross_validate
from popout_analysis.result import Result, joined
from popout_analysis.search import predictor_figure
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import MeasureOptions
from popout_analysis.search.overview import PAIR_COLUMNS, overview
from popout_analysis.search.reliability import explained
from popout_analysis.stats.arrays import number
from popout_analysis.stats.splits import REPEATS, Split, by_image, small_tests
from popout_analysis.steps import Steps, StepValue
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

MIN_PAIRS = 10
_TITLE = "Predictor of dissimilarity"
_UNSCORED = Part(summary=dict.fromkeys(("r", "explained", "rmse")))


def run(dataset: Dataset, options: MeasureOptions, steps: Steps) -> Result:
    """The fitted predictor is the result's file `predictor.safetensors`."""
    if dataset.stimuli is None and not dataset.errors:
        raise InputError("A predictor is fitted to the study's images, and there are none.")
    measured = measure(dataset.trials, options)
    fitted = _predictor(dataset, measured, steps)
    return joined(_TITLE, overview(dataset, measured), fitted)


def _predictor(dataset: Dataset, measured: Measurement, steps: Steps) -> Part:
    if dataset.stimuli is None:
        return _UNSCORED
    if len(measured.pairs) < MIN_PAIRS:
        few = f"A predictor needs {MIN_PAIRS} measured pairs, and there are {len(measured.pairs)}."
        return replace(_UNSCORED, warnings=(few,))
    stimuli = dataset.stimuli.select(measured.items)
    simulated = "simulated" in dataset.trials and bool(dataset.trials["simulated"].any())
    try:
        fitted = steps.run("predictor", partial(_fit, stimuli, measured, simulated, steps))
    except ModelError as error:
        return replace(_UNSCORED, errors=(str(error),))
    return _reported(measured, fitted)


def _fit(stimuli: StimulusSet, measured: Measurement, simulated: bool, steps: Steps) -> StepValue:
    def report(split: Split) -> None:
        steps.progress(0.8 + 0.15 * int(split.name) / REPEATS, "Testing on unseen images")

    def measuring(fraction: float) -> None:
        steps.progress(0.05 + 0.75 * fraction, "Measuring the images")

    measuring(0)
    appearance = observe(stimuli, measured.pairs, progress=measuring, content=True)
    observed = measured.dissimilarity
    rng = np.random.default_rng(measured.options.seed)
    splits = by_image(measured.pairs, appearance.identities, rng)
    held_out = cross_validate(appearance, observed, splits, report)
    predictor = Predictor(
        regression=Regression.fit(appearance, observed),
        networks=appearance.network_digests,
        timed=measured.trials.timed,
        simulated=simulated,
        r=number(held_out.r),
        rmse=number(held_out.rmse),
    )
    return {
        "file": np.frombuffer(predictor.to_bytes(), np.uint8),
        "r_by_split": held_out.r_by_split,
        "warnings": list(small_tests("image", [split.test for split in splits])),
        "predicted": held_out.mean_predictions,
        "networks": {name: dict(facts) for name, facts in appearance.weights.items()},
    }


def _reported(measured: Measurement, fitted: StepValue) -> Part:
    file = fitted["file"].tobytes()
    predictor, ceiling = Predictor.from_bytes(file), measured.reliability.corrected_r
    r, rmse = predictor.r, predictor.rmse
    result = replace(_UNSCORED, files={FILE_NAME: file}, provenance={"models": fitted["networks"]})
    if r is None:
        untested = (
            "The predictor is fitted but untested: holding out 30% of the images leaves too few "
            "pairs, or none that vary."
        )
        return replace(result, warnings=(untested,))
    share = None if ceiling is None else number(explained(r, ceiling))
    r_by_split = fitted["r_by_split"]
    headlines = [
        Headline(label="r on unseen images", value=f"{r:.2f}", detail=f"{len(r_by_split)} splits"),
        Headline(label="RMSE", value=f"{rmse:.3f}", detail=measured.axis_label),
    ]
    if share is not None:
        formula = f"r² / r_c, where the ceiling r_c is {ceiling:.2f}"
        headlines.append(Headline(label="Explained", value=f"{share:.0%}", detail=formula))
    pairs = measured.pair_names().assign(
        dissimilarity=measured.dissimilarity, predicted=fitted["predicted"]
    )
    return replace(
        result,
        summary={"r": r, "explained": share, "rmse": rmse, "r_by_split": r_by_split},
        headlines=tuple(headlines),
        warnings=tuple(fitted["warnings"]),
        tables={"predictions": _table(pairs)},
        figures={
            "predictions": Plot(
                title="Predictions for unseen images",
                caption="Left: each pair's mean prediction over the splits that held out both its "
                "images; the line is equality. Right: r in each split. The ceiling is the r that "
                "the true dissimilarities would reach, the root of the corrected reliability.",
                draw=partial(
                    predictor_figure.draw, pairs, r_by_split, ceiling, measured.axis_label
                ),
            )
        },
    )


def _table(pairs: pd.DataFrame) -> Table:
    return Table(
        title="Observed and predicted dissimilarity",
        frame=pairs,
        caption="A pair has no prediction if no split held out both its images.",
        item_columns=PAIR_COLUMNS,
    )


ANALYSIS = Analysis(
    name="predictor",
    title=_TITLE,
    description="Fit a model that predicts search for new images, and test it on unseen ones.",
    paradigm="search",
    options=MeasureOptions,
    run=run,
    uses_models=lambda options: True,
)
