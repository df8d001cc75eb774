"""The analysis `estimate`."""

from dataclasses import asdict, replace
from functools import partial
from typing import Annotated

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset
from popout_analysis.models.interface import ModelError
from popout_analysis.option_tables import RowsOf
from popout_analysis.parts import Headline, Part, Plot, Table, merged
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.model import MAX_PAIRS
from popout_analysis.result import Result, joined
from popout_analysis.search.estimation import figure
from popout_analysis.search.estimation.estimates import TRUSTED_R, Estimator
from popout_analysis.search.estimation.images import image_terms
from popout_analysis.search.estimation.pooling import MOST_TIMES, Gain, gain_of
from popout_analysis.search.estimation.posterior import ROUNDS, ImageTerms
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import MeasureOptions
from popout_analysis.search.overview import PAIR_COLUMNS, overview
from popout_analysis.search.simulation import all_pairs
from popout_analysis.stats.arrays import Ints, members, number
from popout_analysis.stats.graphs import connected
from popout_analysis.steps import Steps
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.names import NameIndex
from popout_stimuli.options import option

MIN_PAIRS = 10
_TITLE = "Estimates for every pair"


class EstimateOptions(MeasureOptions):
    """Which pairs are estimated, and from what."""

    use_images: bool = option(
        True, "Let the images inform the estimates, if there are any. That runs two networks."
    )
    pairs: Annotated[tuple[tuple[str, str], ...], RowsOf(*PAIR_COLUMNS)] = option(
        (),
        "The pairs to estimate, as a table of item_a and item_b. By default, every pair of items "
        "that measured pairs connect.",
        max_length=MAX_PAIRS,
    )


def run(dataset: Dataset, options: EstimateOptions, steps: Steps) -> Result:
    """Estimates, and what they are worth. The counts and the ceiling are the plain measure's."""
    measured = measure(dataset.trials, options)
    if len(measured.pairs) > MAX_PAIRS:
        raise LimitError(
            f"{len(measured.pairs):,} pairs were measured; the limit is {MAX_PAIRS:,}."
        )
    first = overview(dataset, measured)
    # The estimates allow for people's speeds, so the plain measure's advice on them is left out.
    first = replace(first, warnings=tuple(w for w in first.warnings if "normalise" not in w))
    if len(measured.pairs) < MIN_PAIRS:
        few = f"Estimates need {MIN_PAIRS} measured pairs, and there are {len(measured.pairs)}."
        empty = dict.fromkeys(("estimated_pairs", "expected_r", "pooling"))
        return joined(_TITLE, first, Part(summary=empty, warnings=(few,)))
    pairs, choosing = _wanted(measured, options)
    images, looking = _images(dataset, measured, pairs, options, steps)
    fit = partial(
        Estimator.fit,
        rng=np.random.default_rng(options.seed),
        experiments=measured.accounting.experiments.values(),
        images=images,
    )
    estimator = fit(
        measured.trials, progress=lambda done: steps.progress(0.4 + 0.3 * done, "Estimating")
    )
    testing = partial(steps.progress, 0.75, "Testing on other participants")
    gain = gain_of(measured, partial(fit, rounds=ROUNDS // 2, progress=lambda _: testing()))
    listed = {"options": options.model_dump() | {"pairs": len(options.pairs) or None}}
    estimates = merged(_estimates(measured, estimator, pairs), Part(provenance=listed))
    return joined(_TITLE, first, choosing, looking, estimates, _pooling(gain))


def _wanted(measured: Measurement, options: EstimateOptions) -> tuple[Ints, Part]:
    component = connected(measured.pairs, len(measured.items))
    if options.pairs:
        index = NameIndex(measured.items, "the trials")
        place = {name: number for number, name in enumerate(measured.items)}
        pairs = np.array([[place[index.require(name)] for name in one] for one in options.pairs])
        if (same := pairs[:, 0] == pairs[:, 1]).any():
            raise InputError(
                f'Pair {same.argmax() + 1} has "{options.pairs[same.argmax()][0]}" twice.'
            )
        if apart := np.count_nonzero(np.diff(component[pairs])):
            lost = f"There is no estimate for {apart:,} of the pairs: no trials connect the items."
            return pairs, Part(warnings=(lost,))
        return pairs, Part()
    groups = members(component)
    if (count := sum(len(one) * (len(one) - 1) // 2 for one in groups)) > MAX_PAIRS:
        only = (
            f"The items make {count:,} pairs, and the limit is {MAX_PAIRS:,}, so only the measured "
            "ones are estimated. Choose others with the option pairs."
        )
        return measured.pairs, Part(warnings=(only,))
    pairs = np.concatenate([one[all_pairs(len(one))] for one in groups])
    return pairs[np.lexsort(pairs.T[::-1])], Part()


def _images(
    dataset: Dataset, measured: Measurement, pairs: Ints, options: EstimateOptions, steps: Steps
) -> tuple[ImageTerms | None, Part]:
    unused = Part(summary={"used_images": False})
    if dataset.stimuli is None or not options.use_images:
        return None, unused
    every = np.unique(np.sort(np.concatenate([measured.pairs, pairs]), axis=1), axis=0)
    try:
        appearance = observe(
            dataset.stimuli.select(measured.items),
            every,
            progress=lambda done: steps.progress(0.4 * done, "Measuring the images"),
        )
    except ModelError as error:
        return None, replace(unused, errors=(f"{error} The estimates are made without images.",))
    networks = {name: dict(facts) for name, facts in appearance.weights.items()}
    used = Part(summary={"used_images": True}, provenance={"models": networks})
    return image_terms(appearance), used


def _estimates(measured: Measurement, estimator: Estimator, pairs: Ints) -> Part:
    table = measured.trials.named(pairs).join(estimator.of(pairs))
    own = pd.Series(measured.dissimilarity, pd.MultiIndex.from_arrays([*measured.pairs.T]))
    plain = own.reindex(pd.MultiIndex.from_arrays([*np.sort(pairs).T])).set_axis(table.index)
    count, expected_r = int(table["estimate"].notna().sum()), number(estimator.expected_r(pairs))
    unmeasured = count - int(np.count_nonzero(table["trials"]))
    headlines = [
        Headline(label="Pairs estimated", value=f"{count:,}", detail=f"{unmeasured:,} not measured")
    ]
    warnings: tuple[str, ...] = ()
    if expected_r is not None and expected_r < TRUSTED_R:
        expected_r = None
        headlines.append(Headline(label="Accuracy", value=f"r below {TRUSTED_R}"))
        warnings = (
            f"The estimates are rough: their r with the true values is below {TRUSTED_R}, and may "
            "be 0. It takes more trials to put a figure on it.",
        )
    elif expected_r is not None:
        meaning = "with the true values, over all these pairs, as the model expects it"
        headlines.append(Headline(label="Accuracy", value=f"r = {expected_r:.2f}", detail=meaning))
    return Part(
        summary={"estimated_pairs": count, "expected_r": expected_r},
        headlines=tuple(headlines),
        warnings=warnings,
        tables={
            "estimates": Table(
                title="Estimated dissimilarities",
                frame=table,
                caption="With 95% intervals. Use them for maps and to choose stimuli. To test "
                "models, or for reliability and asymmetry, analyse the trials themselves.",
                item_columns=PAIR_COLUMNS,
            )
        },
        figures={
            "estimates": Plot(
                title="Estimates",
                caption="Left: each measured pair; the line is equality. Right: pairs from across "
                "the range, with their 95% intervals.",
                draw=partial(figure.draw, table, plain, measured.axis_label),
                size_in=(7.2, 3.4),
            )
        },
    )


def _pooling(gain: Gain | str) -> Part:
    if isinstance(gain, str):
        return Part(summary={"pooling": None}, warnings=(f"Pooling is not tested: {gain}.",))
    times = f"over {MOST_TIMES}" if gain.times == MOST_TIMES else f"{gain.times:.1f}"
    return Part(
        summary={"pooling": asdict(gain) | {"times_the_trials": gain.times}},
        headlines=(
            Headline(
                label="As accurate as",
                value=f"{times} times the trials",
                detail=f"from half the participants, r with the others is {gain.estimate_r:.2f}, "
                f"against {gain.plain_r:.2f} for the plain measure. That is accuracy over all "
                "pairs: a pair that is odd in a way of its own still needs its own trials",
            ),
        ),
    )


ANALYSIS = Analysis(
    name="estimate",
    title=_TITLE,
    description="Estimate every pair's dissimilarity from few trials, by pooling pairs that share "
    "items.",
    paradigm="search",
    options=EstimateOptions,
    run=run,
    uses_models=lambda options: options.use_images,
)
