import numpy as np
import pandas as pd
import pytest

from popout_analysis.search.estimation.estimates import Estimator
from popout_analysis.search.estimation.pooling import MOST_TIMES, Gain
from popout_analysis.search.estimation.posterior import ImageTerms
from popout_analysis.search.measurement import measure
from popout_analysis.search.simulation import Searchers, all_pairs, simulate

ITEMS = 30
PAIRS = all_pairs(ITEMS)
ALIKE = Searchers(speed_sd=0)


def world(seed):
    """Points in four dimensions, and their true dissimilarities, each a little its own."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(ITEMS, 4))
    distance = np.linalg.norm(points[PAIRS[:, 0]] - points[PAIRS[:, 1]], axis=1)
    return rng, points, (0.2 + 0.25 * distance) * rng.lognormal(0, 0.05, len(PAIRS))


def estimated(trials, **more):
    measured = measure(trials)
    experiments = measured.accounting.experiments.values()
    rng = np.random.default_rng(0)
    fitted = Estimator.fit(measured.trials, rng, experiments=experiments, rounds=45, **more)
    return fitted.of(PAIRS), measured


def r(one, other):
    return np.corrcoef(one, other)[0, 1]


def terms_of(points):
    def of(pairs):
        gaps = np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1, keepdims=True)
        return np.hstack([gaps, points[pairs].sum(axis=1)])

    return ImageTerms(of, 1)


def test_intervals_cover_measured_and_unmeasured_pairs():
    covered = []
    for seed in range(5):
        rng, _, truth = world(seed)
        seen = rng.random(len(PAIRS)) < 0.5
        table, _ = estimated(simulate(PAIRS[seen], truth[seen], range(4), rng, ALIKE))
        assert table["trials"].tolist() == (8 * seen).tolist()
        inside = (table["low"] < truth) & (truth < table["high"])
        covered.append([inside[seen].mean(), inside[~seen].mean()])
    assert np.mean(covered, axis=0) == pytest.approx([0.935, 0.935], abs=0.035)


@pytest.mark.parametrize(("people", "least_gain"), [(1, 0.08), (8, 0.01), (60, 0)])
def test_estimates_are_never_worse_than_the_plain_measure(people, least_gain):
    rng, _, truth = world(people)
    table, measured = estimated(simulate(PAIRS, truth, range(people), rng))
    assert r(table["estimate"], truth) > r(measured.dissimilarity, truth) + least_gain


def test_a_large_sparse_study_with_many_trials_finds_its_structure_in_a_short_run():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(6 * 88, 6))
    sets = [88 * number + rng.permutation(all_pairs(88))[:830] for number in range(6)]
    pairs = np.concatenate(sets)
    truth = 0.2 + 0.25 * np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
    measured = measure(simulate(pairs, truth, range(8), rng, ALIKE))
    table = Estimator.fit(measured.trials, rng, rounds=45).of(pairs)
    assert r(measured.dissimilarity, truth[np.lexsort(pairs.T[::-1])]) < 0.935
    assert r(table["estimate"], truth) > 0.95


def test_with_a_great_deal_of_data_they_are_the_plain_measure_even_with_no_structure():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.4, 1.5, len(PAIRS))
    table, measured = estimated(simulate(PAIRS, truth, range(50), rng, Searchers(repeats=10)))
    assert table["estimate"].to_numpy() == pytest.approx(measured.dissimilarity, rel=0.01)


def test_a_pair_that_breaks_the_structure_is_recovered():
    rng, _, truth = world(1)
    odd = truth.argmax()
    truth[odd] = 0.35
    table, _ = estimated(simulate(PAIRS, truth, range(8), rng, ALIKE))
    assert table["low"][odd] < 0.35 < table["high"][odd] < 0.5


def test_shuffled_times_give_no_structure():
    rng, _, truth = world(2)
    trials = simulate(PAIRS, truth, range(4), rng)
    table, measured = estimated(trials.assign(rt_s=rng.permutation(trials["rt_s"])))
    assert table["estimate"].std() < 0.2 * measured.dissimilarity.std()


def test_images_help_and_under_the_wrong_names_do_no_harm():
    rng, points, truth = world(3)
    trials = simulate(PAIRS, truth, range(1), rng)
    without, right, wrong = (
        r(estimated(trials, images=images)[0]["estimate"], truth)
        for images in (None, terms_of(points), terms_of(rng.permutation(points)))
    )
    assert right > without + 0.02
    assert wrong > without - 0.015


def test_people_of_different_speeds_may_see_different_pairs():
    rng, _, truth = world(4)
    shares = np.array_split(rng.permutation(len(PAIRS)), 4)
    people = [
        simulate(
            PAIRS[rows], truth[rows] * speed, range(n, n + 1), rng, Searchers(speed_sd=0, repeats=8)
        )
        for n, (rows, speed) in enumerate(zip(shares, (0.6, 0.8, 1.2, 1.5), strict=True))
    ]
    table, measured = estimated(pd.concat(people))
    assert r(measured.dissimilarity, truth) < 0.7
    assert r(table["estimate"], truth) > 0.9


def test_an_experiment_of_hard_pairs_is_not_taken_for_slow_people():
    rng, _, truth = world(5)
    hard = truth < np.median(truth)
    experiments = [
        simulate(PAIRS[rows], truth[rows], people, rng, ALIKE).assign(experiment=name)
        for name, rows, people in (("hard", hard, range(4)), ("easy", ~hard, range(4, 8)))
    ]
    table, _ = estimated(pd.concat(experiments))
    assert table["estimate"][hard].mean() == pytest.approx(truth[hard].mean(), rel=0.07)
    assert table["estimate"][~hard].mean() == pytest.approx(truth[~hard].mean(), rel=0.07)


def test_an_accidental_press_moves_little():
    rng, _, truth = world(6)
    trials = simulate(PAIRS, truth, range(2), rng, ALIKE)
    trials.loc[0, "rt_s"] = 0.002
    assert estimated(trials)[0]["estimate"][0] == pytest.approx(truth[0], rel=0.4)


def test_ready_made_dissimilarities_keep_their_scale():
    rng, _, truth = world(7)
    trials = simulate(PAIRS, truth, range(3), rng)
    rated = 100 * np.tile(np.repeat(truth, 2), 3) - 90 + rng.normal(0, 40, len(trials))
    table, measured = estimated(trials.drop(columns="rt_s").assign(dissimilarity=rated))
    errors = [
        np.std(each - (100 * truth - 90)) for each in (table["estimate"], measured.dissimilarity)
    ]
    assert errors[0] < 0.7 * errors[1]
    assert table["estimate"].mean() == pytest.approx(rated.mean(), abs=1)


def test_the_gain_is_the_lengthening_that_spearman_and_brown_would_need():
    # A reliability of 0.5 becomes 0.8 with four times the trials; r is the root of their product.
    assert Gain(plain_r=0.5, estimate_r=0.4**0.5, pairs=100).times == pytest.approx(4)
    assert Gain(plain_r=0.5, estimate_r=0.5, pairs=100).times == pytest.approx(1)
    assert Gain(plain_r=0.5, estimate_r=0.75, pairs=100).times == MOST_TIMES
