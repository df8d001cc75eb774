import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import popout
from popout.cli import main
from popout_stimuli.errors import InputError

SLOPES = np.array([20, 26, 31, 43])


def searches():
    """Simulated. Absent targets double each person's slope, and a wrong answer takes 9 s."""
    rows = itertools.product(range(4), (1, 0), (4, 8, 16), (-5, 5, None))
    return pd.DataFrame(
        {
            "participant": f"s{who}",
            "target_present": present,
            "set_size": size,
            "correct": int(noise is not None),
            "rt_ms": 9000 if noise is None else 500 + SLOPES[who] * (2 - present) * size + noise,
        }
        for who, present, size, noise in rows
    )


def test_slopes_are_means_of_peoples_lines_through_their_correct_times():
    result = popout.analyze("slopes", searches())
    absent, present = result.summary["slopes"]
    assert (absent["target_present"], absent["slope_ms"]) == ("0", pytest.approx(60))
    interval = stats.ttest_1samp(SLOPES, 0)
    assert [
        present[name] for name in ("slope_ms", "low", "high", "intercept_ms", "error_rate")
    ] == (pytest.approx([30, *interval.confidence_interval(), 500, 1 / 3]))
    assert result.summary["effects"][0]["p"] == pytest.approx(interval.pvalue)
    assert not result.warnings


def test_only_a_participant_a_set_size_and_a_time_are_needed(tmp_path):
    trials = searches().query("correct == 1 and target_present == 1")
    trials = trials[["participant", "set_size", "rt_ms"]].rename(columns={"set_size": "N"})
    trials.to_csv(file := tmp_path / "trials.csv", index=False)
    assert main(["analyze", "slopes", str(file), "--column=set_size=N", f"--out={tmp_path}"]) == 0
    assert pd.read_csv(tmp_path / "slopes.csv")["slope_ms"].tolist() == pytest.approx([30])


def test_a_factor_may_be_the_targets_or_look_like_bookkeeping_or_be_the_studys_own():
    trials = searches().assign(target=lambda t: t["target_present"].map({0: "u", 1: "v"}))
    trials = trials.assign(distractor="w", age=trials.pop("target_present") + 20)
    items = pd.DataFrame({"item": ["u", "v", "w"], "symmetric": ["no", "yes", "no"]})
    for name, asked in [
        ("symmetric", popout.analyze("slopes", trials, items=items, by="symmetric")),
        ("Age", popout.analyze("slopes", trials, by="Age")),
        (
            "symmetric",
            popout.analyze("slopes", trials.assign(factors="set_size symmetric"), items=items),
        ),
    ]:
        assert asked.summary["factors"] == [name]
        assert [row["slope_ms"] for row in asked.summary["slopes"]] == pytest.approx([60, 30])


def test_each_persons_file_may_spell_the_levels_its_own_way():
    trials = searches()
    words = {"s0": ("no", "yes"), "s1": ("0.0", "1.0"), "s2": ("A", "P"), "s3": ("absent", "TRUE")}
    who = trials["participant"]
    trials["target_present"] = [
        words[p][n] for p, n in zip(who, trials["target_present"], strict=True)
    ]
    trials["pose"] = np.where(who == "s0", "Up", "up")
    trials["masked"] = who.map({"s0": "1", "s1": "yes", "s2": "TRUE", "s3": "yes"})
    result = popout.analyze("slopes", trials, by=["pose", "masked"])
    slopes = result.table("slopes").sort_values("slope_ms")
    assert slopes["slope_ms"].tolist() == pytest.approx([30, 60])
    assert slopes[["pose", "masked", "participants"]].to_numpy().tolist() == [["up", "yes", 4]] * 2
    assert 'In the column "pose", "Up" and "up" count as one level.' in result.warnings


def test_two_cases_that_one_person_had_are_two_levels():
    trials = pd.concat([searches().assign(word=word) for word in ("CAT", "cat")])
    result = popout.analyze("slopes", trials, by="word")
    assert sorted(result.table("slopes")["word"]) == ["CAT", "CAT", "cat", "cat"]
    assert "two levels, since someone had both" in result.warnings[0]


def test_trials_with_no_set_size_are_counted_aloud():
    trials = searches().astype({"set_size": str}).replace({"set_size": {"8": ""}})
    assert popout.analyze("slopes", trials).warnings == (
        "Trials with no set_size are left out: 24.",
    )


def test_one_set_size_gives_no_slope_and_says_why():
    result = popout.analyze("slopes", searches().query("set_size == 4"))
    assert [row["slope_ms"] for row in json.loads(result.render()["summary.json"])["slopes"]] == [
        None
    ] * 2
    assert "two set sizes" in result.warnings[0]


@pytest.mark.parametrize(
    ("changes", "by", "message"),
    [
        ({"set_size": "few"}, [], 'set_size is "few"'),
        ({}, ["colour"], 'no column "colour"'),
        ({"target_present": 2}, [], 'row 0: target_present "2" is neither present nor absent'),
    ],
)
def test_bad_input_is_named(changes, by, message):
    with pytest.raises(InputError, match=message):
        popout.analyze("slopes", searches().assign(**changes), by=by)
