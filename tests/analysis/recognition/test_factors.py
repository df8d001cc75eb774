import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import cohen_kappa_score

import popout
from popout_analysis.recognition.cells import PREFIX, spread
from popout_analysis.recognition.classify import UNANSWERED, best_choices
from popout_stimuli.errors import InputError


def study(people=6, durations=("10", "25", "50", "100", "250", "unlimited")):
    """Simulated, with two choices. The thresholds are 30 upright and 70 rotated."""
    rows = itertools.product([f"s{n}" for n in range(people)], range(80), durations)
    trials = pd.DataFrame(rows, columns=["observer", "number", "duration"]).assign(kind="human")
    model = pd.DataFrame({"observer": "net", "number": range(80), "duration": "", "kind": "model"})
    trials = pd.concat([trials, model], ignore_index=True)
    number, rng = trials.pop("number"), np.random.default_rng(0)
    rotated, duration = number >= 40, pd.to_numeric(trials["duration"], errors="coerce").fillna(1e9)
    right = rng.random(len(trials)) < 0.5 + 0.48 * expit(3 * np.log(duration / (30 + 40 * rotated)))
    right = right.where(trials["kind"] == "human", ~rotated | (number % 4 == 0))
    category, foil = "c" + (number % 5).astype(str), "f" + (number % 3).astype(str)
    return trials.assign(
        item=number.astype(str) + ".png",
        category=category,
        foil=foil,
        response=category.where(right, foil),
        pose=np.where(rotated, "rotated", "upright"),
    )


def analysed(trials, **options):
    return popout.analyze("recognition", trials, resamples=100, **options)


def rows(result, table):
    return result.tables[table].frame


def test_cells_thresholds_and_figures_of_a_studys_own_factors():
    trials = study().assign(factors="pose duration")
    trials.loc[trials["kind"] == "model", "pose"] = ""
    result = analysed(trials)
    cells = rows(result, "cells")
    assert list(cells) == ["observer", "kind", "pose", "duration", "trials", "accuracy", "chance"]
    assert (set(cells["chance"]), set(cells["trials"]), result.summary["chance"]) == (
        {0.5},
        {40},
        0.5,
    )
    net = cells[cells["observer"] == "net"]
    assert net["accuracy"].tolist() == [0.25] * 6 + [1] * 6
    assert net["duration"].tolist()[:6] == ["10", "25", "50", "100", "250", "unlimited"]
    assert result.summary["observers"][-1]["trials"] == 80
    thresholds = rows(result, "thresholds").set_index("pose")
    assert thresholds.index.tolist() == ["(all)", "rotated", "upright"]
    for pose, planted in {"rotated": 70, "upright": 30}.items():
        assert 0.7 * planted < thresholds["low"][pose] < planted < thresholds["high"][pose]
    assert [one["effect"] for one in result.summary["effects"]] == [
        "pose",
        "duration",
        "pose × duration",
    ]
    assert not [line for line in result.warnings if "divides" in line or "name no" in line]
    assert [len(result.figures[name].figure().axes) for name in ("factors", "psychometric")] == [
        2,
        1,
    ]


def test_kappa_is_within_each_cell_and_a_model_meets_people_at_each_duration():
    trials = study(1, ("10", "25")).assign(right=lambda t: t["response"] == t["category"])
    net = trials[trials["kind"] == "model"].set_index("item")["right"]
    by_cell = trials[trials["kind"] == "human"].groupby(["pose", "duration"])
    expected = np.mean([cohen_kappa_score(own["right"], net[own["item"]]) for _, own in by_cell])
    found = analysed(trials.drop(columns="right"), by=["pose", "duration"]).summary["observers"]
    assert found[-1]["kappa_with_humans"] == pytest.approx(expected)


def test_a_models_level_is_spelled_as_peoples():
    trials = pd.DataFrame({"kind": ["human", "model"], "item": "a", PREFIX + "x": ["0.50", "0.5"]})
    assert spread(trials, ["x"])[PREFIX + "x"].tolist() == ["0.50", "0.50"]


def test_observers_are_grouped_by_a_column_that_has_one_value_for_each():
    trials = study(4, ("25",)).assign(age=lambda t: t["observer"].map({"s0": "old", "s1": "old"}))
    means = rows(analysed(trials, group="age"), "cell_means")
    assert means[["observers", "count"]].to_numpy().tolist() == [
        ["old", 2],
        ["Other people", 2],
        ["Models", 1],
    ]
    with pytest.raises(InputError, match='s0 has both "upright" and "rotated"'):
        analysed(trials, group="pose")


@pytest.mark.parametrize("form", ["{}|{}|x y", "{}; {}; x y", '["{}", "{}", "x y"]', "{} {} x"])
def test_chance_follows_the_choices_however_they_are_listed(form):
    trials = study(2, ("25",))
    choices = list(map(form.format, trials.pop("foil"), trials["category"], strict=True))
    assert analysed(trials.assign(choices=choices)).summary["chance"] == pytest.approx(1 / 3)


def test_choices_must_hold_the_right_answer_and_a_wrong_one():
    trials = study(1, ("25",))
    with pytest.raises(InputError, match='must be its category, "c0"'):
        analysed(trials.assign(choices="f0|f1"))
    with pytest.raises(InputError, match='the foil "c0" is the right answer'):
        analysed(trials.assign(foil=trials["category"]))


def test_a_model_picks_among_the_choices_and_never_wins_by_not_knowing_the_foil():
    scores = np.array([[1, 2, 3], [1, 2, 3], [1, 2, np.nan], [1, 2, np.nan]])
    offered = np.array([[1, 1, 0], [0, 0, 0], [1, 0, 1], [0, 0, 0]], bool)
    assert best_choices(scores, offered).tolist() == [1, 2, UNANSWERED, 1]


@pytest.mark.parametrize("dropped", [[], ["category", "foil"]])
def test_correct_without_a_response_gives_the_same_accuracy_and_kappa(dropped):
    trials = study(3, ("25",))
    scored = trials.assign(correct=trials["response"] == trials["category"])
    found = analysed(scored.drop(columns=["response", *dropped]), by="pose")
    full = analysed(trials, by="pose")
    for name in ("accuracy", "kappa_with_humans"):
        assert rows(found, "observers")[name].tolist() == rows(full, "observers")[name].tolist()
    assert found.document()["chance"] == (None if dropped else 0.5)
    assert "confusions" not in found.figures
    assert found.figures["factors"].figure().axes


@pytest.mark.parametrize("told", ["names", "trials", "items"])
def test_shape_bias_counts_shape_and_texture_answers_to_images_in_conflict(told):
    trials = pd.DataFrame(
        {
            "observer": "s1",
            "item": [*(f"cat{n}-dog1.png" for n in range(6)), "cat1-cat2.png"],
            "category": "cat",
            "response": ["cat", "cat", "cat", "dog", "bear", "", "cat"],
        }
    )
    items = pd.DataFrame({"item": list("abcdefg"), "texture": ["dog"] * 6 + ["cat"]})
    if told != "names":
        trials = trials.assign(**(items if told == "trials" else items[["item"]]))
    result = analysed(trials, items=items if told == "items" else None)
    assert result.summary["observers"][0]["shape_bias"] == 0.75
    assert result.figures["shape_bias"].figure().axes


def test_a_confusion_matrix_of_many_categories_names_them():
    shown = [f"c{n}" for n in range(51)]
    trials = pd.DataFrame({"observer": "s1", "item": shown, "category": shown})
    trials = trials.assign(
        foil="f" + trials["item"], response=lambda t: t["foil"].where(t.index % 2 == 0, shown)
    )
    panel = analysed(trials).figures["confusions"].figure().axes[0]
    assert {label.get_text() for label in panel.get_xticklabels()} == {*shown, "(another)"}


def test_a_model_has_no_threshold_in_time_even_if_each_duration_had_its_own_images():
    trials = study(4, ("10", "25", "50", "100")).rename(columns={"duration": "exposure_ms"})
    number = trials["item"].str.removesuffix(".png").astype(int)
    own = np.array(["10", "25", "50", "100"])[number % 4]
    trials = trials[(trials["exposure_ms"] == own) | (trials["kind"] == "model")]
    assert set(rows(analysed(trials, by="exposure_ms"), "thresholds")["observers"]) == {"People"}
