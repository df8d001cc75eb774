import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from popout_analysis.search.halves import correlate_halves
from popout_analysis.search.measurement import measure, reliability_so_far
from popout_analysis.search.options import MeasureOptions
from popout_analysis.search.reliability import (
    Reliability,
    explained,
    explained_paper,
    odd_even_r,
    random_halves,
)
from popout_analysis.stats.correlation import pearson
from tests.analysis.search import oracles
from tests.analysis.search.studies import World, shuffled


def shared_out(world, sizes=(4, 5, 6), anchors=8, **searchers):
    """Groups that each saw their own pairs, and some anchor pairs that all of them saw."""
    own = np.array_split(np.arange(anchors, len(world.pairs)), len(sizes))
    ends = np.cumsum(sizes)
    return pd.concat(
        world.trials(range(end - size, end), np.r_[:anchors, rows], **searchers)
        for size, end, rows in zip(sizes, ends, own, strict=True)
    )


@pytest.mark.parametrize("filtered", [False, True])
def test_each_split_equals_pandas_with_groups_anchors_repeats_and_gaps(filtered):
    world = World(12)
    trials = oracles.with_pairs(shared_out(world, repeats=2).sample(frac=0.5, random_state=0))
    measured = measure(trials)
    first = random_halves(measured.groups, world.rng, 4)
    found, _ = correlate_halves(
        measured.trials,
        measured.groups,
        np.stack([first, ~first]),
        filtered=filtered,
        reciprocal=True,
    )
    clean = oracles.without_outliers if filtered else pd.DataFrame.copy
    names = np.array(measured.trials.participants)
    assert found == pytest.approx([oracles.split_half_r(trials, names[h], clean) for h in first])


@pytest.mark.parametrize("step_s", [1e-6, 0.25])
def test_large_halves_drop_the_outliers_that_pandas_drops_with_ties_and_gaps(step_s, monkeypatch):
    monkeypatch.setattr("popout_analysis.search.outliers._SUBSETS_AT_ONCE", 5)
    monkeypatch.setattr("popout_analysis.search.halves._CHUNK", 50)
    world = World(6)
    trials = world.trials(45, repeats=2, trial_sd=0.8).sample(frac=0.6, random_state=0)
    trials = oracles.with_pairs(trials.assign(rt_s=np.ceil(trials["rt_s"] / step_s) * step_s))
    measured = measure(trials)
    first = world.rng.random((6, 45)) < np.linspace(0.1, 0.5, 6)[:, None]
    found, _ = correlate_halves(
        measured.trials, measured.groups, np.stack([first, ~first]), filtered=True, reciprocal=True
    )
    names = np.array(measured.trials.participants)
    expected = [oracles.split_half_r(trials, names[h], oracles.without_outliers) for h in first]
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("kept", [1.0, 0.7])
def test_people_are_split_within_the_groups_that_saw_the_same_pairs(kept):
    world = World()
    measured = measure(shared_out(world).sample(frac=kept, random_state=0))
    assert measured.groups.tolist() == [0] * 4 + [1] * 5 + [2] * 6
    first = random_halves(measured.groups, world.rng, 200)
    sizes = [set(first[:, measured.groups == group].sum(axis=1)) for group in range(3)]
    assert sizes == [{2}, {2, 3}, {3}]
    assert measured.reliability.pairs >= 0.99 * len(world.pairs)


def test_someone_who_gave_up_early_stays_in_their_group():
    world = World()
    trials = pd.concat([world.trials(5), world.trials(range(5, 6), slice(20))])
    assert measure(trials).groups.tolist() == [0] * 6


def test_pairs_that_one_person_saw_take_no_part():
    world = World()
    trials = pd.concat([world.trials(4, slice(100)), world.trials(1, slice(100, None))])
    assert measure(trials).reliability.pairs == 100


@pytest.mark.parametrize("normalise", ["none", "mean", "anchors"])
@pytest.mark.parametrize("outliers", ["none", "mad"])
def test_shuffled_times_have_a_ceiling_near_zero(outliers, normalise):
    world = World(50)
    trials = shuffled(world.trials(8, trial_sd=0.6), world.rng)
    measured = measure(trials, MeasureOptions(outliers=outliers, normalise=normalise))
    assert abs(measured.reliability.split_half_r) < 0.05
    inflated = odd_even_r(measured.trials, measured.groups) > 0.15
    assert inflated == (outliers == "mad")


def test_the_true_model_explains_everything_and_the_papers_figure_more():
    world = World(60)
    measured = measure(world.trials(8, trial_sd=0.7))
    r, ceiling = pearson(measured.dissimilarity, world.truth), measured.reliability.corrected_r
    assert explained(r, ceiling) == pytest.approx(1, abs=0.05)
    assert explained_paper(r, ceiling) > 1.25


def test_explained_keeps_the_sign_and_is_not_clipped():
    assert explained([-0.5, 0.9], 0.5) == pytest.approx([-0.5, 1.62])
    assert explained_paper([-0.5, 0.9], 0.5) == pytest.approx([-1, 3.24])


def test_the_interval_covers_what_new_participants_give():
    world = World(15)
    found = [measure(world.trials(8), MeasureOptions(splits=50)).reliability for _ in range(120)]
    r = np.array([one.split_half_r for one in found])
    low, high = np.array([one.split_half_interval for one in found]).T
    assert np.mean((low < r.mean()) & (r.mean() < high)) > 0.9
    assert np.mean(high - low) < 2 * (4 * r.std())


@pytest.mark.parametrize(("people", "count"), [(0, "are 0"), (1, "is 1"), (3, "are 3")])
def test_there_is_no_ceiling_below_four_participants(people, count):
    trials = World().trials(3)
    found = reliability_so_far(trials[trials["participant"] <= f"sim00{people}"])
    assert (found.corrected_r, found.participants_needed(0.9)) == (None, None)
    assert found.reason == f"it needs 4 participants, and there {count}"


def test_halves_that_disagree_give_no_ceiling():
    found = Reliability(participants=8, split_half_r=-0.1, split_half_interval=(-0.3, 0.1))
    assert (found.corrected_r, found.corrected_interval) == (None, None)


def test_the_number_of_participants_needed_does_reach_the_reliability():
    world = World(40)
    needed = reliability_so_far(world.trials(6, trial_sd=0.5)).participants_needed(0.9)
    assert needed > 12
    reached = reliability_so_far(world.trials(needed, trial_sd=0.5)).corrected_r
    assert reached == pytest.approx(0.9, abs=0.02)


def test_outliers_are_dropped_where_no_folder_can_keep_the_compiled_code():
    script = """
import numba.core.caching, pandas as pd
numba.core.caching.CacheImpl._locator_classes.clear()
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import MeasureOptions
times = {"participant": list("abcde"), "rt_s": [0.9, 1.0, 1.0, 1.1, 9.0]}
trials = pd.DataFrame(times).assign(target="x", distractor="y")
print(measure(trials, MeasureOptions(outliers="mad")).dissimilarity.round(9))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[1.]\n"
