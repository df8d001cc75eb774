import numpy as np
import pandas as pd
import pytest

from popout_analysis.search.measurement import measure
from popout_analysis.search.options import MeasureOptions
from popout_analysis.stats.correlation import pearson
from popout_stimuli.errors import InputError, LimitError
from tests.analysis.search import oracles
from tests.analysis.search.studies import World

COLUMNS = ["participant", "target", "distractor", "rt_s"]


def test_repeats_then_directions_then_participants_then_the_reciprocal():
    rows = [("p", "a", "b", 1), ("p", "a", "b", 3), ("p", "b", "a", 4), ("q", "b", "a", 1)]
    # p: (2 + 4) / 2 = 3 s; q: 1 s; the mean is 2 s. Pooling the trials would give 2.25 s.
    assert measure(pd.DataFrame(rows, columns=COLUMNS)).dissimilarity == pytest.approx([0.5])


def test_every_trial_left_out_is_counted_once_with_its_reason():
    rows = [
        ("p", "a", "b", 2.0, True, False, False),
        ("p", "b", "a", 9.0, False, False, False),
        ("p", "a", "b", np.nan, False, False, False),
        ("p", "a", "b", 9.0, False, True, False),
        ("p", "a", "b", 9.0, True, False, True),
        ("p", "a", "a", 9.0, True, False, False),
        ("q", "a", "c", 9.0, False, False, False),
    ]
    measured = measure(pd.DataFrame(rows, columns=[*COLUMNS, "correct", "practice", "spoiled"]))
    once = dict.fromkeys(["practice", "spoiled", "target same as distractor", "timed out"], 1)
    assert measured.left_out == once | {"wrong": 2}
    row = measured.table().iloc[0]
    assert row[["dissimilarity", "trials", "errors", "timeouts"]].tolist() == [0.5, 1, 1, 1]
    assert measured.accounting.unmeasured.to_numpy().tolist() == [["a", "c", 1, 0]]
    assert measured.trials.participants == ("p",)


@pytest.mark.parametrize("outliers", ["none", "mad"])
def test_unbalanced_trials_equal_pandas(outliers):
    trials = oracles.with_pairs(World(8).trials(5, repeats=3).sample(frac=0.6, random_state=0))
    table = measure(trials, MeasureOptions(outliers=outliers)).table()
    kept = oracles.without_outliers(trials) if outliers == "mad" else trials
    assert (len(kept) < len(trials)) == (outliers == "mad")
    assert table["outliers"].sum() == len(trials) - len(kept)
    expected = oracles.dissimilarities(kept).to_dict()
    assert oracles.by_name(table, "dissimilarity").to_dict() == pytest.approx(expected)


def test_the_order_of_rows_and_categorical_columns_change_nothing():
    trials = World(8).trials(7)
    other = trials.sample(frac=1, random_state=1).astype(dict.fromkeys(COLUMNS[:3], "category"))
    one, two = measure(trials), measure(other)
    pd.testing.assert_frame_equal(one.table(), two.table())
    assert one.reliability == two.reliability


def test_known_dissimilarities_are_recovered_inside_their_intervals():
    covered = []
    for seed in range(20):
        world = World(15, seed)
        table = measure(world.trials(12, repeats=2)).table()
        assert pearson(table["dissimilarity"], world.truth) > 0.93
        covered.append(np.mean((table["low"] < world.truth) & (world.truth < table["high"])))
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def slow_and_fast(world, anchors):
    """Two groups share out the pairs, and the second is twice as slow and has the easy ones."""
    order = np.argsort(world.truth)
    shared, own = order[:: len(order) // 10][:anchors], np.array_split(order, 2)
    fast, slow = (
        world.trials(people, np.union1d(shared, rows), repeats=4, speed_sd=0)
        for people, rows in zip((range(4), range(4, 8)), own, strict=True)
    )
    return pd.concat([fast, slow.assign(rt_s=2 * slow["rt_s"])])


def test_anchor_pairs_tell_a_slow_group_from_hard_pairs():
    world = World()
    trials = slow_and_fast(world, anchors=10)
    r = {
        rule: pearson(measure(trials, MeasureOptions(normalise=rule)).dissimilarity, world.truth)
        for rule in ("none", "mean", "anchors")
    }
    assert r["anchors"] > 0.95
    assert max(r["none"], r["mean"]) < 0.7


def test_normalising_by_the_mean_removes_speed_where_pairs_are_shared_out_at_random():
    world = World()
    shares = np.array_split(world.rng.permutation(len(world.pairs)), 2)
    fast = world.trials(range(4), shares[0], repeats=4)
    slow = world.trials(range(4, 8), shares[1], repeats=4)
    trials = pd.concat([fast, slow.assign(rt_s=2 * slow["rt_s"])])
    assert pearson(measure(trials).dissimilarity, world.truth) < 0.8
    normalised = measure(trials, MeasureOptions(normalise="mean"))
    assert pearson(normalised.dissimilarity, world.truth) > 0.93


def test_normalising_by_anchors_needs_some():
    with pytest.raises(InputError, match="no pair was seen by every group"):
        measure(slow_and_fast(World(), anchors=0), MeasureOptions(normalise="anchors"))


def test_too_many_pairs_are_refused(monkeypatch):
    monkeypatch.setattr("popout_analysis.search.trials.MAX_PAIRS", 9)
    with pytest.raises(LimitError, match="10 pairs; the limit is 9"):
        measure(World(5).trials())


def test_trials_that_show_no_single_pair_are_left_out():
    trials = pd.DataFrame(
        [
            ("a", "b", 2, "1", "b"),
            ("a", "b", 9, "absent", "b"),
            ("a", "b", 9, "1", "b|c"),
            ("", "b", 9, "1", "b"),
        ],
        columns=["target", "distractor", "rt_s", "target_present", "distractors"],
    )
    measured = measure(trials.assign(participant="p"))
    assert (measured.items, measured.dissimilarity.tolist()) == (("a", "b"), [0.5])
    reasons = ["target absent", "mixed distractors", "no target or distractor"]
    assert measured.left_out == dict.fromkeys(reasons, 1)
