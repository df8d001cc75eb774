import numpy as np
import pandas as pd
import pytest

from popout_analysis.analysis import Dataset, Steps
from popout_analysis.registry import lookup
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import MeasureOptions
from tests.analysis.recognition.simulated import analysed, trials_of
from tests.analysis.search.studies import World


def hasty(count, rt_s=0.02):
    """Five people with 20 trials each, of whom the last answers `count` too fast."""
    trials = World(5).trials(5).assign(rt_s=lambda t: t["rt_s"] + 0.2)
    trials.loc[trials.index[-count:], "rt_s"] = rt_s
    return trials


def run(name, trials, **options):
    analysis = lookup(name)
    return analysis.run(Dataset(trials=trials), analysis.options(splits=5, **options), Steps())


@pytest.mark.parametrize("name", ["search", "evaluation", "residuals", "structure", "symmetry"])
def test_someone_with_over_a_tenth_too_fast_is_left_out_and_named(name):
    result = run(name, hasty(3))
    assert result.summary["participants"] == 4
    assert result.summary["left_out"] == {"participant often too fast": 20}
    assert any("sooner than 150 ms: sim005 (3 of 20)" in line for line in result.warnings)


def test_the_others_dissimilarities_are_as_if_they_had_not_come():
    trials = hasty(20)
    expected = measure(trials[trials["participant"] != "sim005"]).dissimilarity
    assert measure(trials).dissimilarity.tolist() == expected.tolist()
    assert len(measure(trials, MeasureOptions(min_rt_ms=0)).trials.participants) == 5


@pytest.mark.parametrize(
    ("rt_s", "options", "used", "counted"),
    [
        (0.02, {}, 100, 2),
        (0.02, {"drop_too_fast": True}, 98, 2),
        (0, {}, 98, 2),
        (0.15, {}, 100, 0),
    ],
)
def test_a_tenth_is_counted_and_dropped_on_request_or_at_zero(rt_s, options, used, counted):
    summary = run("search", hasty(2, rt_s), **options).summary
    assert summary["trials"] == used
    assert summary["too_fast"] == {"participants": [], "other_answers": counted}


def test_practice_is_not_held_against_anyone_but_wrong_answers_are():
    trials = hasty(3)
    fast = trials["rt_s"] < 0.1
    assert measure(trials.assign(practice=fast)).fast.participants == {}
    assert measure(trials.assign(correct=~fast)).fast.participants == {"sim005": (3, 20)}


def test_a_studys_own_limit_is_the_default():
    trials = hasty(3, 0.1).assign(min_rt_ms=50.0)
    assert not measure(trials).fast.participants
    assert measure(trials.assign(min_rt_ms=np.nan)).fast.participants
    assert measure(trials, MeasureOptions(min_rt_ms=120)).fast.participants


def test_someone_is_left_out_of_every_experiment_or_of_none():
    trials = hasty(3).assign(experiment=np.tile(np.repeat(["a", "b"], 10), 5))
    alone = World(7).trials(range(4, 5), [20]).assign(experiment="a", rt_s=1.0)
    assert run("evaluation", pd.concat([trials, alone])).summary["pairs"] == 10


def test_recognition_leaves_out_hasty_people_and_never_a_model():
    trials = trials_of({"a": [1] * 20, "b": [0] * 20, "net": [1] * 20})
    summary = analysed(trials.assign(rt_s=np.repeat([0.6, 0.02, 0], 20))).summary
    assert [one["name"] for one in summary["observers"]] == ["a", "net"]
    assert summary["too_fast"]["participants"] == ["b"]


def test_a_study_of_only_hasty_people_says_why_it_is_empty():
    result = analysed(trials_of({"a": [1] * 20}, rt_s=0.0))
    assert result.summary["observers"] == []
    assert "`min_rt_ms=0`" in result.warnings[0]
