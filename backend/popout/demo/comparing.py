"""One newcomer's trials beside the models', which the analysis of simulated people has run."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from sqlalchemy.orm import Session

from popout.analyses import results
from popout.storage.tables.jobs import Job
from popout_analysis.search.measurement import measure
from popout_analysis.stats.correlation import pearson

YOU = "You"


@dataclass(frozen=True, kw_only=True)
class Searched:
    pairs: list[dict[Any, Any]]  # `item_a`, `item_b` and `rt_s`, the slowest first
    r_of_model: dict[str, float]  # with this person's dissimilarities, the highest first


@dataclass(frozen=True, kw_only=True)
class Recognised:
    accuracy: pd.DataFrame  # [observer, angle]: the person, and then the models, the best first
    overall: pd.Series[float]
    answers: pd.DataFrame  # [(item, category), observer], where the person erred or else a model


def searched(db: Session, trials: pd.DataFrame, job: Job) -> Searched:
    measured = measure(trials)
    own = measured.pair_names().assign(own=measured.dissimilarity)
    distances = results.read_table(db, job, "distances")
    both = _by_pair(own).join(_by_pair(distances).filter(regex=" "), how="inner")
    scores = {
        row["model"]: float(pearson(both["own"], both[column]))
        for row in results.description(job).summary["models"]
        if row["headline"] and (column := f"{row['model']} {row['layer']}") in both
    }
    ranked = pd.Series(scores).dropna().sort_values(ascending=False)
    return Searched(
        pairs=own.assign(rt_s=1 / own["own"]).sort_values("own").to_dict("records"),
        r_of_model={str(model): r for model, r in ranked.items()},
    )


def _by_pair(table: pd.DataFrame) -> pd.DataFrame:
    pairs = zip(table["item_a"], table["item_b"], strict=True)
    return table.set_axis(["|".join(sorted(pair)) for pair in pairs])


def recognised(db: Session, trials: pd.DataFrame, job: Job) -> Recognised:
    """Models are scored on just the pictures that the person saw."""
    own = trials[~(trials["practice"] | trials["spoiled"])].assign(observer=YOU)
    models = results.read_table(db, job, "model_trials")
    models = models[models["item"].isin(own["item"])]
    columns = ["observer", "item", "category", "response", "angle"]
    both = pd.concat([own[columns].astype("str"), models[columns].astype("str")], ignore_index=True)
    both = both.assign(
        angle=both["angle"].astype(float), correct=both["response"] == both["category"]
    )
    overall = both.groupby("observer")["correct"].mean().sort_values(ascending=False)
    order = [YOU, *overall.index.drop(YOU)]
    missed = both[~both["correct"]].sort_values("observer", key=lambda name: name.map(order.index))
    answers = both.pivot(index=["item", "category"], columns="observer", values="response")
    return Recognised(
        accuracy=both.pivot_table("correct", "observer", "angle").loc[order],
        overall=overall[order],
        answers=answers.loc[missed["item"].unique(), order].fillna(""),
    )
