"""The search analysis: dissimilarities, their reliability and asymmetry, and models of them."""

from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.factors.options import FactorOptions
from popout_analysis.models.lookup import GROUPS
from popout_analysis.parts import Headline, Part, Plot, Table
from popout_analysis.result import Result, joined
from popout_analysis.search import asymmetry, figures, model_figures
from popout_analysis.search.by_factors import by_factors
from popout_analysis.search.comparison import FORMULA, compare, rank_correlations
from popout_analysis.search.level_models import models_at_levels
from popout_analysis.search.matrix_figure import beside_people, of_people
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.overview import PAIR_COLUMNS, model_headlines, overview
from popout_analysis.search.partition import beyond_others
from popout_analysis.search.predictions import DIRECT, ModelRuns, metric_text, run_models
from popout_analysis.search.reliability import odd_even_r
from popout_analysis.stats.arrays import Floats, known_mean, number
from popout_analysis.stats.correlation import pearson
from popout_analysis.stats.inference import ALPHA
from popout_stimuli.errors import FieldError
from popout_stimuli.options import option
from popout_stimuli.sets import StimulusSet

_TITLE, _JUDGED_TITLE = "Visual search", "Dissimilarities"


class SearchOptions(ModelOptions, FactorOptions):
    """Options of the search analysis."""

    spearman: bool = option(False, "Also give each layer's rank correlation, with an interval.")
    given: tuple[str, ...] = option(
        (),
        "A model to take out of people and of every other model, for their partial correlations.",
        title="Partial correlations: models to take out",
        names_model=True,
        max_length=6,
    )
    partition: tuple[str, ...] = option(
        (),
        "One of two to four models among which to divide the explained variance.",
        title="Variance partition: two to four models",
        names_model=True,
        max_length=4,
    )
    order_by: str | None = option(
        None,
        "The column of the item table by which models' and people's matrices are ordered. By "
        "default, category.",
        max_length=200,
    )

    def model_post_init(self, _: object) -> None:
        if len(set(self.partition)) == 1:
            raise FieldError({"partition": "Name two, three or four different models."})
        for field in ("given", "partition"):
            if groups := GROUPS.keys() & set(getattr(self, field)):
                raise FieldError({field: f'"{min(groups)}" is a group. Name single models.'})


def run(dataset: Dataset, options: SearchOptions, steps: Steps) -> Result:
    steps.progress(0, "Measuring dissimilarities")
    measured = measure(dataset.trials, options)
    by_level, levels = by_factors(dataset, measured, options.by)
    people = (
        overview(dataset, measured),
        _dissimilarities(measured, dataset.stimuli),
        _reliability(measured),
        _asymmetry(measured, dataset.stimuli),
        by_level,
    )
    runs = run_models(dataset, measured, options, steps)
    steps.progress(0.8, "Comparing")
    return joined(
        _TITLE if measured.trials.timed else _JUDGED_TITLE,
        *people,
        _models(measured, runs, options),
        models_at_levels(measured, levels, runs.predictions, options),
        beyond_others(
            measured,
            runs.distances,
            [*dict.fromkeys(options.given)],
            [*dict.fromkeys(options.partition)],
        ),
        beside_people(
            measured, _best_first(measured, runs), dataset.stimuli, dataset.items, options.order_by
        ),
        runs.notes(),
        _counts(people[0], measured),
    )


def _dissimilarities(measured: Measurement, stimuli: StimulusSet | None) -> Part:
    table, plots = measured.table(), {}
    if len(table):
        plots["pairs"] = Plot(
            title="Every pair's dissimilarity",
            caption="With 95% intervals over participants.",
            draw=partial(figures.ranked_pairs, table, measured, stimuli),
        )
    plots |= of_people(measured, stimuli)
    meaning = "1 / mean search time of correct trials, in 1/s" if measured.trials.timed else "Means"
    caption = f"{meaning}, with 95% intervals over participants."
    return Part(
        summary={"mean_dissimilarity": number(known_mean(measured.dissimilarity))},
        tables={
            "pairs": Table(title="Pairs", frame=table, caption=caption, item_columns=PAIR_COLUMNS)
        },
        figures=plots,
    )


def _reliability(measured: Measurement) -> Part:
    timed = measured.trials.timed
    odd_even = odd_even_r(measured.trials, measured.groups) if timed else None
    warnings = []
    if timed and odd_even is None:
        warnings.append(
            "There is no odd_even_rt_r: it needs two participants who share three pairs, with "
            "times that vary."
        )
    elif measured.filtered:
        warnings.append(
            "odd_even_rt_r is inflated: as in the published figures, outliers were dropped before "
            "the participants were split. The noise ceiling drops them within each half."
        )
    plots = {}
    if measured.reliability.split_half_r is not None:
        plots["reliability"] = Plot(
            title="Reliability",
            caption="Left: one of the random splits of the participants. Right: the reliability "
            "that other numbers of participants would give, by the Spearman-Brown formula.",
            draw=partial(figures.halves, measured),
            size_in=(6.4, 3.1),
        )
    summary = {"odd_even_rt_r": odd_even, "odd_even_inflated": measured.filtered}
    return Part(summary={"reliability": summary}, figures=plots, warnings=tuple(warnings))


def _asymmetry(measured: Measurement, stimuli: StimulusSet | None) -> Part:
    """Always on the unfiltered times: trimming each direction on its own makes false positives."""
    trials = measured.unfiltered
    if not trials.timed:
        return Part(summary={"asymmetry": _found(None)})
    table = asymmetry.asymmetries(trials)
    found = _found(table, "") | {"test": asymmetry.DEFAULT_TEST}
    found["paper"] = _found(table, "paper_") | {"test": asymmetry.PAPER_TEST}
    reasons = table["untested"][table["untested"] != ""].value_counts()
    plot = Plot(
        title="Search asymmetry",
        caption="How much longer one item of a pair takes to find than the other.",
        draw=partial(figures.asymmetry, table, 1 / measured.dissimilarity, stimuli),
        size_in=(6.4, 4.5),
    )
    headline = Headline(
        label="Asymmetric pairs",
        value=f"{found['significant']:,}",
        detail=f"of {found['tested']:,} tested, under Bonferroni",
    )
    listed = Table(
        title="Asymmetry",
        frame=table.sort_values("p", kind="stable", ignore_index=True),
        caption="effect_s is how much longer item_a takes to find than item_b. The test is a "
        f"{asymmetry.DEFAULT_TEST}. Columns that begin paper_ are {asymmetry.PAPER_TEST}; it gives "
        "false positives where people have asymmetries of their own. Both use every correct trial.",
        item_columns=PAIR_COLUMNS,
    )
    return Part(
        summary={"asymmetry": found},
        headlines=(headline,) if found["tested"] else (),
        tables={"asymmetry": listed},
        figures={"asymmetry": plot} if found["tested"] else {},
        warnings=tuple(
            f"Asymmetry is not tested in {count:,} of the {len(table):,} pairs: {reason}."
            for reason, count in reasons.items()
        ),
    )


def _found(table: pd.DataFrame | None, prefix: str = "") -> dict[str, object]:
    columns = {"significant": "p_bonferroni", "significant_fdr": "p_fdr", "uncorrected": "p"}
    if table is None:
        return dict.fromkeys(["tested", *columns], 0)
    counts = {name: int((table[prefix + p] < ALPHA).sum()) for name, p in columns.items()}
    return {"tested": int(table[prefix + "p"].count()), **counts}


def _models(measured: Measurement, runs: ModelRuns, options: SearchOptions) -> Part:
    if not runs.predictions:
        return Part(summary={"models": []})
    comparison = compare(measured, runs.predictions, options)
    table = comparison.table(measured.reliability.corrected_r)
    if options.spearman:
        table = table.assign(**rank_correlations(measured, runs.predictions, options))
    leaders = table[table["headline"]].dropna(subset="r")
    plots = model_figures.layer_curves(table, measured.reliability)
    if len(leaders):
        plots["models"] = model_figures.leaderboard(leaders, measured.reliability, "Models")
    distances = {f"{p.model} {p.layer}": p.values[0] for p in runs.predictions if p.fit == DIRECT}
    by_pair = measured.pair_names().assign(dissimilarity=measured.dissimilarity)
    tables = {
        "models": Table(title="Models", frame=table, caption=FORMULA),
        "distances": Table(
            title="Model distances",
            caption=f"By {metric}." if (metric := metric_text(table["metric"])) else "",
            frame=pd.concat([by_pair, pd.DataFrame(distances)], axis="columns"),
            item_columns=PAIR_COLUMNS,
        ),
    }
    return Part(
        summary={"models": table.to_dict("records")},
        headlines=model_headlines(table[table["headline"]]),
        tables=tables,
        figures=plots,
        warnings=comparison.warnings + measured.too_few_items,
    )


def _best_first(measured: Measurement, runs: ModelRuns) -> dict[str, Floats]:
    r = {name: pearson(measured.dissimilarity, values) for name, values in runs.distances.items()}
    ranked = sorted((name for name in r if np.isfinite(r[name])), key=lambda name: -float(r[name]))
    return {name: runs.distances[name] for name in ranked}


def _counts(counted: Part, measured: Measurement) -> Part:
    left_out = pd.DataFrame(counted.summary["left_out"].items(), columns=["reason", "trials"])
    tables = {
        "left_out": Table(title="Trials left out", frame=left_out),
        "unmeasured": Table(
            title="Pairs with no trial that counts",
            frame=measured.accounting.unmeasured,
            item_columns=PAIR_COLUMNS,
        ),
    }
    return Part(tables={k: t for k, t in tables.items() if len(t.frame)})


ANALYSIS = Analysis(
    name="search",
    title=_TITLE,
    description="Dissimilarities from search times, their reliability and asymmetries, and how "
    "well models' distances match them.",
    paradigm="search",
    options=SearchOptions,
    run=run,
    uses_models=lambda options: bool(options.model_names()),
)
