"""Each closed form, against studies simulated at the size that it asks for."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from popout_analysis import datasets
from popout_analysis.analysis import Dataset
from popout_analysis.planning import recognition
from popout_analysis.planning.plans import plan
from popout_analysis.planning.search import SearchPlanOptions, SearchStudy
from popout_analysis.search.asymmetry import asymmetries
from popout_analysis.search.estimation.estimates import Estimator
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import MeasureOptions
from popout_analysis.search.simulation import Searchers, all_pairs, simulate
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.influence import incidence, of_pearson

PAIRS = all_pairs(40)
QUICK = MeasureOptions(splits=50)


def answer(result, question):
    return next(one for one in result.summary["answers"] if one["question"] == question)


def distances(rng, dimensions=6):
    points = rng.normal(size=(40, dimensions))
    return stats.zscore(np.linalg.norm(points[PAIRS[:, 0]] - points[PAIRS[:, 1]], axis=1))


@pytest.fixture(scope="module")
def truth():
    rng = np.random.default_rng(0)
    return np.exp(0.2 * distances(rng) + rng.normal(0, 0.05, len(PAIRS)))


@pytest.fixture(scope="module")
def pilot(truth):
    return simulate(PAIRS, truth, range(4), np.random.default_rng(1))


def test_a_study_of_the_planned_size_has_the_planned_reliability(truth, pilot):
    planned = answer(plan("search", pilot, minutes=600, reliability=0.85), "reliability")
    trials = simulate(PAIRS, truth, range(planned["participants"]), np.random.default_rng(2))
    assert measure(trials, QUICK).reliability.corrected_r == pytest.approx(0.85, abs=0.03)


def test_a_study_of_the_planned_size_has_the_planned_accuracy(truth, pilot):
    planned = answer(plan("search", pilot, minutes=15, accuracy=0.85), "accuracy")
    rng, people = np.random.default_rng(3), planned["participants"]
    shares = np.array_split(rng.permutation(len(PAIRS)), -(-len(PAIRS) // planned["each"]))
    own = (shares[n % len(shares)] for n in range(people))
    trials = [
        simulate(PAIRS[rows], truth[rows], range(n, n + 1), rng) for n, rows in enumerate(own)
    ]
    estimates = Estimator.fit(measure(pd.concat(trials)).trials, rng).of(PAIRS)["estimate"]
    assert np.corrcoef(estimates, truth)[0, 1] == pytest.approx(planned["reached"], abs=0.05)


def test_an_asymmetry_is_found_as_often_as_planned(truth, pilot):
    people = answer(plan("search", pilot, minutes=600, asymmetry=0.4), "asymmetry")["participants"]
    searchers, rng = Searchers(speed_sd=0), np.random.default_rng(4)
    trials = simulate(PAIRS, truth, range(people), rng, searchers, asymmetry=0.4 / 2.4)
    assert (asymmetries(measure(trials).trials)["p"] < 0.05).mean() == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(("people", "rival_r"), [(1, 0.55), (8, 0.6)])
def test_two_models_are_told_apart_as_often_as_planned(people, rival_r):
    study = SearchStudy(SearchPlanOptions(items=40, rival_r=rival_r, between_people_r=0.3), None)
    mixing = np.linalg.cholesky([[1, 0.7, rival_r], [0.7, 1, 0.7], [rival_r, 0.7, 1]])
    rng, ends, found = np.random.default_rng(5), incidence(PAIRS, 40), []
    for _ in range(200):
        true, *models = mixing @ [distances(rng) for _ in range(3)]
        observed = true + rng.normal(0, (0.7 / 0.3 / people) ** 0.5, len(true))
        errors = Errors(of_pearson(np.array(models), observed, ends), ends)
        found.append(errors.differences(np.array([0]), np.array([1])).interval[0] > 0)
    assert study.model_power(people) == pytest.approx(np.mean(found), abs=0.08)


def answers_of(rng, studies, people, images):
    """[study, person, image], with an accuracy of 0.75 and a kappa of 0.35."""
    ease = rng.beta(*np.array([0.75, 0.25]) * (1 / 0.35 - 1), (studies, 1, images))
    return rng.random((studies, people, images)) < ease


@pytest.mark.parametrize("people", [4, 20])
def test_kappa_varies_between_studies_as_its_planned_interval_says(people):
    right = answers_of(np.random.default_rng(6), 600, people, 300).astype(np.float32)
    a, b = np.triu_indices(people, 1)
    p, both = right.mean(axis=2), (right @ right.mT / 300)[:, a, b]
    kappa = 2 * (both - p[:, a] * p[:, b]) / (p[:, a] + p[:, b] - 2 * p[:, a] * p[:, b])
    width = recognition.kappa_width(0.75, 0.35, 300, people)
    assert width == pytest.approx(3.92 * kappa.mean(axis=1).std(), rel=0.08)


def test_a_factor_s_effect_is_found_as_often_as_planned():
    people = answer(plan("recognition", images=200), "effect")["participants"]
    rng = np.random.default_rng(7)
    one, other = (answers_of(rng, 1000, people, 100).mean(axis=2) for _ in range(2))
    gaps = one - other
    # The images' own difference is no part of the effect, but chance in the answers is.
    chance = rng.normal(0, gaps.std(axis=1, ddof=1).mean() / people**0.5, (1000, 1))
    gaps += chance - gaps.mean(axis=1, keepdims=True) + rng.normal(0.05, 0.05, gaps.shape)
    assert (stats.ttest_1samp(gaps, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.05)


@pytest.mark.parametrize("name", ["letters", "bigrams", "two-part"])
def test_a_pilot_of_four_predicts_the_reliability_of_a_real_set(reference_data, name):
    trials = datasets.load(reference_data / "search" / name / "trials.csv", "search").trials
    everyone, rng = trials["participant"].unique().tolist(), np.random.default_rng(0)
    predicted = []
    for _ in range(10):
        four = trials[trials["participant"].isin(rng.choice(everyone, 4, replace=False))]
        study = SearchStudy(SearchPlanOptions(), Dataset(trials=four))
        predicted.append(study.reliability(len(everyone)))
    assert (
        np.abs(predicted - np.float64(measure(trials, QUICK).reliability.corrected_r)).mean() < 0.04
    )
