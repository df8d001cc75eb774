"""The evaluation analysis: models as they are and as fitted, on data that they never saw."""

from collections.abc import Mapping
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.parts import Part, Plot, Table
from popout_analysis.result import Result, joined
from popout_analysis.search import model_figures
from popout_analysis.search.comparison import FORMULA, compare
from popout_analysis.search.evaluation import experiments, figures, fits
from popout_analysis.search.evaluation.experiments import Experiment
from popout_analysis.search.evaluation.fitting import Fitting
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.overview import model_headlines, overview
from popout_analysis.search.predictions import ALL_PAIRS, COMB2, COMBINED, run_models
from popout_analysis.stats import splits
from popout_analysis.stats.arrays import Ints, known_mean
from popout_stimuli.options import option

_TITLE = "Model evaluation"
_NO_INTERVAL = "A row has no interval where its tests hold out too few pairs."
_BOARDS = {
    "image": "Leaderboard on unseen images",
    "pair": "Leaderboard on unseen pairs (the paper's split)",
    "experiment": "Leaderboard on unseen experiments",
    ALL_PAIRS: "Leaderboard on all pairs, with nothing fitted",
}


class EvaluationOptions(ModelOptions):
    """Options of the evaluation analysis."""

    components: int = option(fits.COMPONENTS, "Principal components to reweight.", ge=1, le=500)


def run(dataset: Dataset, options: EvaluationOptions, steps: Steps) -> Result:
    steps.progress(0, "Measuring dissimilarities")
    measured = measure(dataset.trials, options)
    studies = experiments.separate(dataset.trials, measured)
    runs = run_models(dataset, measured, options, steps, until=0.45)
    parts = [overview(dataset, measured)]
    if not runs.predictions:
        none = () if options.models else ("No model was named, so none is evaluated.",)
        parts.append(Part(summary={"models": []}, warnings=none))
    else:
        identities = runs.identities()
        schemes = _schemes(measured, identities, options)
        runs.warnings += [
            f"Nothing is held out by {name}: too few pairs would be left to fit or to test."
            for name, found in schemes.items()
            if not found
        ]
        if len(studies) > splits.EXPERIMENT_FOLDS:
            runs.warnings.append(
                f"The {len(studies):,} experiments are held out in {splits.EXPERIMENT_FOLDS} "
                "folds, so each is predicted by a fit that also left out the others in its fold."
            )
        fitting = Fitting(
            measured=measured,
            runs=runs,
            schemes={name: found for name, found in schemes.items() if found},
            components=options.components,
            metric=options.metric,
        )
        for done, name in enumerate(runs.distances):
            steps.progress(0.45 + 0.35 * done / len(runs.distances), f"Fitting {name}")
            fitting.fit_model(name)
        if names := ", ".join(fitting.featureless):
            runs.warnings.append(f"Models with no features are not reweighted: {names}.")
        steps.progress(0.8, "Combining and comparing the models")
        fitting.combine()
        parts += [_leaderboard(fitting, studies, options), _weights(fitting)]
        if studies and runs.distances:
            parts.append(_generalisation(fitting, studies, identities, options))
    return joined(_TITLE, *parts, _agreement(measured, studies, options), runs.notes())


def _schemes(
    measured: Measurement, identities: Ints, options: EvaluationOptions
) -> dict[str, list[splits.Split]]:
    """The splits, by what they hold out."""
    schemes = {
        name: divide(measured.pairs, identities, np.random.default_rng(options.seed))
        for name, divide in (("image", splits.by_image), ("pair", splits.by_pair))
    }
    if len(members := measured.accounting.experiments) > 1:
        schemes["experiment"] = splits.by_experiment(measured.pairs, identities, members)
    return schemes


def _leaderboard(
    fitting: Fitting, studies: Mapping[str, Experiment], options: EvaluationOptions
) -> Part:
    measured, predictions = fitting.measured, fitting.predictions + fitting.runs.predictions
    comparison = compare(measured, predictions, options)
    # An r within one experiment is held against that experiment's own ceiling.
    tested = (studies[split.name] for split in fitting.schemes.get("experiment", ()))
    own = np.array([study.measured.reliability.corrected_r for study in tested], dtype=float)
    whole = measured.reliability.corrected_r or np.nan
    ceilings = [known_mean(own) if p.split == "experiment" else whole for p in predictions]
    table = comparison.table(np.array(ceilings))
    scored = table[table["headline"]].dropna(subset="r")
    boards = {name: rows for name in _BOARDS if len(rows := scored[scored["split"] == name])}
    plots = {
        f"leaderboard_{'all' if name == ALL_PAIRS else name}": model_figures.leaderboard(
            rows, measured.reliability, _BOARDS[name]
        )
        for name, rows in boards.items()
    }
    plots |= model_figures.layer_curves(table[table["split"] == ALL_PAIRS], measured.reliability)
    place = table["split"].map({name: place for place, name in enumerate(_BOARDS)})
    ranked = table.iloc[np.lexsort([-table["r"], place])].reset_index(drop=True)
    tables = {"models": Table(title="Leaderboard", frame=ranked, caption=f"{COMBINED} {FORMULA}")}
    gaps = {name: comparison.differences(list(rows.index)) for name, rows in boards.items()}
    if any(len(found) for found in gaps.values()):
        tables["differences"] = Table(
            title="Differences between models",
            frame=pd.concat(gaps, names=["split"]).reset_index("split").reset_index(drop=True),
            caption="Paired tests of r, corrected within each split.",
        )
    return Part(
        summary={"models": ranked.to_dict("records")},
        headlines=model_headlines(_for_cards(table, next(iter(boards), ALL_PAIRS))),
        tables=tables,
        figures=plots,
        warnings=comparison.warnings + measured.too_few_items,
    )


def _for_cards(table: pd.DataFrame, split: str) -> pd.DataFrame:
    """The rows of the first leaderboard, and those of any model that is not on it."""
    rows = table[table["headline"]]
    shown = rows[rows["split"] == split]
    return pd.concat([shown, rows[~rows["model"].isin(shown["model"])]])


def _weights(fitting: Fitting) -> Part:
    columns = ["model", "term", "weight", "weight_per_sd", "share"]
    table = pd.DataFrame(fitting.weights, columns=columns).astype(dict.fromkeys(columns[2:], float))
    by_model = table["term"].isin(list(fitting.runs.distances))
    table = pd.concat([table[by_model], table[~by_model]], ignore_index=True)
    listed = Table(
        title="Weights",
        frame=table,
        caption="From a fit to all the pairs, which is never scored. Models whose distances are "
        "alike can trade weight, so a small weight does not make a model poor.",
    )
    plot = Plot(
        title="What the combined models are made of",
        caption=f"{COMBINED} comb2 takes each model's {fitting.runs.metric_of(COMB2)}.",
        draw=partial(figures.weights, table),
        size_in=(6.8, 1.2 + 0.18 * len(fitting.runs.distances)),
    )
    return Part(
        summary={"weights": table.head(int(by_model.sum())).to_dict("records")},
        tables={"weights": listed} if len(table) else {},
        figures={"weights": plot} if by_model.any() else {},
    )


def _generalisation(
    fitting: Fitting,
    studies: Mapping[str, Experiment],
    identities: Ints,
    options: EvaluationOptions,
) -> Part:
    distances = fitting.runs.distances
    model = COMB2 if len(distances) > 1 else next(iter(distances))
    table = experiments.generalisation(
        fitting.measured,
        studies,
        np.column_stack(list(distances.values())),
        model=model,
        identities=identities,
        held_out=fitting.schemes.get("experiment", ()),
        options=options,
    )
    title = f"{model} in each experiment, by {fitting.runs.metric_of(model)}"
    shown = dict(islice(studies.items(), figures.EXPERIMENTS_SHOWN))
    caption = "Each experiment is held against its own ceiling, beside one of its pairs."
    if len(shown) < len(studies):
        caption += f" The first {len(shown)} of {len(studies):,} are shown."
    plot = Plot(
        title=title,
        caption=caption,
        draw=partial(figures.generalisation, table, shown, fitting.runs.stimuli),
        size_in=(6.4, 1.4 + 0.42 * len(shown)),
    )
    return Part(
        summary={"experiments": table.to_dict("records")},
        tables={
            "experiments": Table(title=title, frame=table, caption=f"{FORMULA} {_NO_INTERVAL}")
        },
        figures={"experiments": plot},
        warnings=tuple(
            f'The experiment "{name}" has no noise ceiling: {reason}.'
            for name, study in studies.items()
            if (reason := study.measured.reliability.reason)
        ),
    )


def _agreement(
    measured: Measurement, studies: Mapping[str, Experiment], options: EvaluationOptions
) -> Part:
    table = experiments.agreement(measured, studies, options)
    if table.empty:
        none = "No two experiments share three pairs, so their agreement is not measured."
        return Part(summary={"agreement": []}, warnings=(none,) if studies else ())
    title = "Agreement between experiments"
    caption = (
        "On the pairs that both measured, with an interval over images. r_expected is what their "
        "two reliabilities allow. difference is the mean of a - b, and p its test over images and "
        "participants. paper_p is the paper's rank-sum test, which allows for neither."
    )
    plot = Plot(
        title=title,
        draw=partial(figures.agreement, table, studies, measured.axis_label),
        size_in=(min(3.4 * len(table), 7.5), 3.3),
    )
    return Part(
        summary={"agreement": table.to_dict("records")},
        tables={"agreement": Table(title=title, frame=table, caption=caption)},
        figures={"agreement": plot},
    )


ANALYSIS = Analysis(
    name="evaluation",
    title=_TITLE,
    description="Rank models, reweighted and combined, on unseen images, pairs and experiments.",
    paradigm="search",
    options=EvaluationOptions,
    run=run,
)
