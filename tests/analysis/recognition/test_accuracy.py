import numpy as np
import pandas as pd
import pytest

from popout_stimuli.errors import InputError
from tests.analysis.recognition.simulated import analysed, observer, trials_of


def rotation_study():
    """Ten objects at five views. An observer knows as many at each view as the numbers say."""
    known = {"a": (10, 8, 6, 7, 4), "b": (10, 6, 2, 5, 2), "net": (9, 6, 3, 2, 6)}
    outcomes = {
        name: np.ravel([np.arange(10) < n for n in counts]) for name, counts in known.items()
    }
    items = pd.DataFrame(
        {
            "item": [f"{n}.png" for n in range(50)],
            "object": list("abcdefghij") * 5,
            "axis": np.repeat(["yaw", "yaw", "yaw", "pitch", "pitch"], 10),
            "angle": np.repeat(["0", "45", "135", "45", "135"], 10),
        }
    )
    trials = trials_of(outcomes, rt_s=np.repeat([0.5, 0.6, 0.7, 0.8, 0.9], 10))
    trials.loc[trials["response"] != "cat", "rt_s"] = 9
    return trials, items


def test_each_axis_has_a_curve_that_begins_at_the_one_upright_view():
    trials, items = rotation_study()
    result = analysed(trials, items=items)
    curves = result.tables["curves"].frame
    assert curves["axis"].tolist() == ["yaw"] * 3 + ["pitch"] * 3
    expected = {
        "level": [0, 45, 135] * 2,
        "human": [1, 0.7, 0.4, 1, 0.6, 0.3],
        "human_sem": [0, 0.1, 0.2, 0, 0.1, 0.1],
        "gap": [0.1, 0.1, 0.1, 0.1, 0.4, -0.3],
        "rt_s": [0.5, 0.6, 0.7, 0.5, 0.8, 0.9],
    }
    for column, values in expected.items():
        np.testing.assert_allclose(curves[column], values, atol=1e-9)
    yaw, pitch = result.summary["axes"]
    assert yaw["curve_r"] == pytest.approx(1)
    assert pitch["curve_r"] == pytest.approx(np.corrcoef([10, 6, 3], [9, 2, 6])[0, 1])
    assert observer(result, "net")["curve_r_with_humans"] == pytest.approx(
        np.corrcoef([10, 7, 4, 6, 3], [9, 6, 3, 2, 6])[0, 1]
    )
    assert result.summary["gap"]["gap"] == pytest.approx(0.08)


def test_the_gaps_interval_has_the_binomial_width():
    rng = np.random.default_rng(0)
    gap = analysed(trials_of({"a": rng.random(900) < 0.8, "net": rng.random(900) < 0.5})).summary[
        "gap"
    ]
    width = 2 * 1.96 * np.sqrt((0.8 * 0.2 + 0.5 * 0.5) / 900)
    assert gap["gap_high"] - gap["gap_low"] == pytest.approx(width, rel=0.1)


def test_the_gap_is_on_the_items_that_both_groups_saw():
    assert analysed(trials_of({"a": [1, 1], "net": [1, 1, 0, 0]})).summary["gap"]["gap"] == 0


def test_no_answer_is_wrong_but_practice_and_spoiled_trials_are_missing():
    trials = trials_of(
        {"a": [1, 1, 1, 0, 0]}, practice=np.arange(5) == 3, spoiled=np.arange(5) == 4
    )
    trials.loc[0, "response"] = ""
    result = analysed(trials)
    assert observer(result, "a")["accuracy"] == pytest.approx(2 / 3)
    assert result.summary["left_out"] == {"practice": 1, "spoiled": 1}
    shares = result.tables["confusions"].frame.set_index("response")["share"]
    assert shares.to_dict() == pytest.approx({"(no answer)": 1 / 3, "cat": 2 / 3})


def test_practice_alone_is_a_warning_not_an_error():
    result = analysed(trials_of({"a": [1, 0]}, practice=True))
    assert (result.summary["human_kappa"], result.errors) == (None, ())
    assert "practice" in result.warnings[0]


def test_a_condition_is_excluded_however_its_number_is_written():
    trials = trials_of({"a": [0, 0, 1, 1]}, condition=["0.0", "0.0", "90", "90"])
    assert observer(analysed(trials, exclude_conditions=["0"]), "a")["accuracy"] == 1
    with pytest.raises(InputError, match=r'no condition "9" to exclude. There are "0.0", "90"'):
        analysed(trials, exclude_conditions=["9"])
    with pytest.raises(InputError, match="Every condition is excluded"):
        analysed(trials, exclude_conditions=["0", "90"])


def test_an_angle_that_is_not_a_number_is_named():
    trials, items = rotation_study()
    items.loc[7, "angle"] = "left"
    with pytest.raises(InputError, match=r'angle of "7\.png" is "left"'):
        analysed(trials, items=items)


def test_items_are_ranked_by_how_much_people_and_models_differ():
    items = (
        analysed(trials_of({"a": [1, 1, 0], "b": [1, 0, 0], "net": [1, 0, 1]}))
        .tables["items"]
        .frame
    )
    assert dict(zip(items["item"], items["difference"], strict=True)) == {
        "2.png": -1,
        "1.png": 0.5,
        "0.png": 0,
    }
    assert items["item"].tolist() == ["2.png", "1.png", "0.png"]


def test_a_true_or_false_condition_is_excluded_in_any_capitals():
    trials = trials_of({"a": [0, 1]}, condition=["true", "false"])
    assert analysed(trials, exclude_conditions=["True"]).summary["excluded_conditions"] == ["true"]
