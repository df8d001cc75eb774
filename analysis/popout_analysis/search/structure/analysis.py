"""The structure analysis: maps of people's and models' dissimilarities, and the part-sum model."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.parts import Headline, Part, Plot, Table, details
from popout_analysis.result import Result, joined
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import DistanceOptions
from popout_analysis.search.overview import overview
from popout_analysis.search.predictions import ModelRuns, run_models
from popout_analysis.search.reliability import explained
from popout_analysis.search.structure import figures, scaling
from popout_analysis.search.structure.part_sum import MAX_PARTS, PartSum, fit_part_sum, part_sets
from popout_analysis.search.structure.parts import part_codes
from popout_analysis.search.structure.scaling import Map
from popout_analysis.stats.correlation import pearson
from popout_analysis.stats.splits import image_identities, small_tests
from popout_stimuli.options import option
from popout_stimuli.sets import StimulusSet, match_items

PEOPLE = "people"
_TITLE = "Structure of the dissimilarities"
_PAIRS_PER_COORDINATE = 2
_SETS_SHOWN = 6


class StructureOptions(DistanceOptions):
    """Options of the structure analysis."""

    dimensions: int = option(2, "Dimensions of the maps; figures show the first two.", ge=2, le=10)


def run(dataset: Dataset, options: StructureOptions, steps: Steps) -> Result:
    steps.progress(0, "Measuring dissimilarities")
    measured = measure(dataset.trials, options, allow_estimates=True)
    runs = run_models(dataset, measured, options, steps, until=0.6)
    maps = _maps(measured, _scaled(measured, runs, options), runs)
    steps.progress(0.9, "Fitting the part-sum model")
    parts = _part_sum(measured, dataset.items, runs.stimuli)
    return joined(_TITLE, overview(dataset, measured), maps, parts, runs.notes())


def _scaled(
    measured: Measurement, runs: ModelRuns, options: StructureOptions
) -> dict[str, list[Map]]:
    """People's maps, and each model's of the same pairs, turned to lie as people's do."""
    observed = measured.dissimilarity
    models = {
        p.model: p.held_out(observed).mean_predictions for p in runs.predictions if p.headline
    }
    found: dict[str, list[Map]] = {}
    for name, values in ({PEOPLE: observed} | models).items():
        runs.steps.progress(0.6 + 0.3 * len(found) / (1 + len(models)), f"Mapping {name}")
        rng = np.random.default_rng(options.seed)
        theirs = {item: one for one in found.get(PEOPLE, ()) for item in one.items}
        found[name] = [
            one.turned_to(theirs[one.items[0]]) if one.items[0] in theirs else one
            for one in scaling.maps(measured.pairs, values, options.dimensions, rng)
        ]
    return found


def _maps(measured: Measurement, scaled: Mapping[str, list[Map]], runs: ModelRuns) -> Part:
    found = {name: maps for name, maps in scaled.items() if maps}
    warnings = [
        f"There is no map for {name}: it needs three connected pairs that differ."
        for name in scaled
        if name not in found
    ]
    if not found:
        return Part(summary={"maps": []}, warnings=tuple(warnings))
    groups = [(name, k + 1, one) for name, maps in found.items() for k, one in enumerate(maps)]
    fits = pd.DataFrame(
        [(name, k, len(m.items), len(m.given), m.r, m.stress) for name, k, m in groups],
        columns=["source", "group", "items", "pairs", "r", "stress"],
    )
    places = pd.concat(_places(measured, *group) for group in groups)
    people = found.get(PEOPLE, [])
    if loose := sum(len(m.given) < _PAIRS_PER_COORDINATE * m.places.size for m in people):
        warnings.append(
            f"{loose} of people's {len(people)} maps have under two pairs for each coordinate. "
            "So few pairs fit almost any map: its r is inflated, and its places are uncertain."
        )
    plots = {
        f"map_{number}" if name != PEOPLE else "map": Plot(
            title=details(f"Map: {name}", "" if name == PEOPLE else runs.metric_of(name)),
            caption="Near items are alike. Groups that no pair joins have separate "
            f"maps, of which the {figures.MAPS_SHOWN} largest are shown.",
            draw=partial(
                figures.maps,
                maps,
                measured.items,
                "1/s" if name == PEOPLE and measured.trials.timed else "own units",
                runs.stimuli,
            ),
            size_in=figures.map_size_in(len(maps)),
        )
        for number, (name, maps) in enumerate(found.items())
    }
    given, drawn = ([v for m in people for v in getattr(m, side)] for side in ("given", "drawn"))
    r = float(pearson(given, drawn))
    return Part(
        summary={"map_r": r, "maps": fits.to_dict("records")},
        headlines=() if np.isnan(r) else (Headline(label="People's map", value=f"r = {r:.2f}"),),
        tables={
            "maps": Table(
                title="Maps",
                frame=fits,
                caption="r is between the dissimilarities and the distances on the map.",
            ),
            "places": Table(
                title="Places on the maps",
                frame=places.reset_index(drop=True),
                item_columns=("item",),
            ),
        },
        figures=plots,
        warnings=tuple(warnings),
    )


def _places(measured: Measurement, source: str, group: int, found: Map) -> pd.DataFrame:
    axes = {f"dimension_{axis + 1}": values for axis, values in enumerate(found.places.T)}
    items = [measured.items[item] for item in found.items]
    return pd.DataFrame({"source": source, "group": group, "item": items, **axes})


def _part_sum(
    measured: Measurement, items: pd.DataFrame | None, stimuli: StimulusSet | None
) -> Part:
    if measured.estimated:
        smoothed = "The part-sum model is not fitted: estimates cannot test a model."
        return Part(summary={"part_sum": []}, warnings=(smoothed,))
    codes = None if items is None else part_codes(match_items(items, measured.items))
    if codes is None:
        none = "The part-sum model is not fitted: it needs an item table with part_1 and part_2."
        return Part(summary={"part_sum": []}, warnings=(none,))
    identities = image_identities(stimuli) if stimuli else np.arange(len(measured.items))
    sets, fits, warnings = part_sets(codes, measured.pairs), [], []
    if outside := len(measured.pairs) - sum(map(len, sets.values())):
        warnings.append(
            f"The part-sum model leaves out {outside:,} pairs that cross sets or lack a part."
        )
    for name, rows in sets.items():
        pairs, observed = measured.pairs[rows], measured.dissimilarity[rows]
        if (count := len(np.unique(codes.parts[pairs]))) > MAX_PARTS:
            warnings.append(
                f"{name} is not fitted: it has {count} parts; the limit is {MAX_PARTS}."
            )
            continue
        fits.append(fit_part_sum(name, codes, pairs, observed, identities, measured.options.seed))
        warnings += _doubts(fits[-1])
    if not fits:
        return Part(summary={"part_sum": []}, warnings=tuple(warnings))
    rows_of_sets = [_scores(fit, measured.reliability.corrected_r) for fit in fits]
    weights = pd.concat({fit.name: fit.weights for fit in fits}, names=["set"]).reset_index("set")
    return Part(
        summary={"part_sum": rows_of_sets},
        headlines=tuple(
            Headline(
                label=f"Part-sum, {fit.name}",
                value=f"r = {fit.r:.2f}",
                detail=f"as fitted; {fit.by_image.r:.2f} on unseen images",
            )
            for fit in fits[:_SETS_SHOWN]
            if not np.isnan(fit.r + fit.by_image.r)
        ),
        tables={
            "part_sum": Table(
                title="Part-sum model",
                frame=pd.DataFrame(rows_of_sets).drop(columns="unidentified"),
                caption="r is on the pairs that it was fitted to. explained is r² / ceiling on "
                "unseen images, against the whole study's ceiling.",
            ),
            "part_weights": Table(title="Part-sum weights", frame=weights.reset_index(drop=True)),
        },
        figures={
            f"part_sum_{number + 1}": Plot(
                title=f"Part-sum model: {fit.name}",
                caption="Grey weights cannot be identified from these pairs. "
                "A table with no others is left out.",
                draw=partial(figures.part_sum, fit, measured.axis_label),
                size_in=(9.0, 2.9),
            )
            for number, fit in enumerate(fits[:_SETS_SHOWN])
        },
        warnings=tuple(warnings),
    )


def _unidentified(fit: PartSum) -> list[str]:
    rows = fit.weights[fit.weights["unidentified"] != ""].itertuples()
    return [f"{row.table}({row.part_a}, {row.part_b})".removesuffix("(, )") for row in rows]


def _scores(fit: PartSum, ceiling: float | None) -> dict[str, Any]:
    return {
        "set": fit.name,
        "pairs": len(fit.observed),
        "weights": len(fit.weights),
        "rank": fit.rank,
        "r": fit.r,
        "r_unseen_images": fit.by_image.r,
        "rmse_unseen_images": fit.by_image.rmse,
        "r_unseen_pairs": fit.by_pair.r,
        "ceiling": ceiling,
        "explained": float(explained(fit.by_image.r, ceiling)),
        "unidentified": _unidentified(fit),
    }


def _doubts(fit: PartSum) -> list[str]:
    names, doubts = _unidentified(fit), []
    if names:
        doubts.append(
            f"In {fit.name}, {len(names)} of the {len(fit.weights)} part-sum weights cannot be "
            f"identified, such as {', '.join(names[:3])}. The table of weights names them all."
        )
    if len(fit.observed) < 2 * fit.rank:
        doubts.append(
            f"In {fit.name}, {fit.rank} free weights are fitted to only {len(fit.observed)} pairs, "
            "so the fitted r is inflated."
        )
    if np.isnan(fit.by_image.r):
        doubts.append(f"In {fit.name}, too few pairs are left to test on unseen images.")
    else:
        doubts += small_tests(f"image in {fit.name}", [one.test for one in fit.by_image.splits])
    return doubts


ANALYSIS = Analysis(
    name="structure",
    title=_TITLE,
    description="Maps of the stimuli by multidimensional scaling, for people and for models, and "
    "the part-sum model of two-part objects.",
    paradigm="search",
    options=StructureOptions,
    run=run,
)
