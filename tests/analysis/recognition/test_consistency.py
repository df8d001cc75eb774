import tracemalloc
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from popout_analysis.recognition import agreement
from popout_analysis.recognition.answers import tabulate
from popout_analysis.recognition.kappa import error_consistency, resampled_kappa
from popout_analysis.recognition.resampling import interval, view_weights
from popout_analysis.stats.bootstrap import draw_counts
from tests.analysis.recognition.simulated import alike, analysed, observer, trials_of


def answers_of(trials):
    blank = {"condition": "", "object": "", "axis": "", "angle": np.nan}
    full = trials.assign(**{name: value for name, value in blank.items() if name not in trials})
    return tabulate(full.assign(correct=full["response"] == full["category"]))


def test_kappa_and_its_bound_equal_arithmetic_by_hand():
    # Accuracies 0.8 and 0.6 give chance agreement 0.56. They agree on 0.6, and could on 0.8.
    result = analysed(trials_of({"a": [1] * 8 + [0] * 2, "b": [1] * 5 + [0] * 3 + [1, 0]}))
    (pair,) = result.tables["consistency"].frame.to_dict("records")
    assert (pair["kappa"], pair["highest_kappa"]) == pytest.approx((0.04 / 0.44, 0.24 / 0.44))
    assert pair["trials"] == 10


def test_kappa_keeps_its_sign():
    assert analysed(trials_of({"a": [1, 0] * 3, "b": [0, 1] * 3})).summary["human_kappa"] == -1


def test_shuffled_trials_with_gaps_equal_cohens_kappa_within_each_condition():
    trials = trials_of(alike(np.random.default_rng(0), "abcd", 120), condition=list("xyz") * 40)
    trials = trials.sample(frac=0.7, random_state=0)
    wide = trials.pivot(index=["condition", "item"], columns="observer", values="response")
    expected = [
        np.mean([cohen_kappa_score(*wide.loc[c, [a, b]].dropna().to_numpy().T) for c in "xyz"])
        for a, b in combinations("abcd", 2)
    ]
    result = analysed(trials)
    np.testing.assert_allclose(result.tables["consistency"].frame["kappa"], expected)
    assert result.summary["human_kappa"] == pytest.approx(np.mean(expected))
    assert observer(result, "a")["kappa_with_humans"] == pytest.approx(np.mean(expected[:3]))


def test_a_condition_that_is_hard_for_everyone_is_not_agreement():
    rng, accuracy = np.random.default_rng(0), np.repeat([0.9, 0.2], 1000)
    outcomes = {name: rng.random(2000) < accuracy for name in "abc"}
    assert analysed(trials_of(outcomes)).summary["human_kappa"] > 0.4
    separate = analysed(trials_of(outcomes, condition=accuracy.astype(str)))
    assert abs(separate.summary["human_kappa"]) < 0.05


def test_two_perfect_observers_have_no_kappa_and_the_cell_is_counted():
    result = analysed(trials_of({"a": [1] * 12, "b": [1] * 12}))
    assert result.summary["human_kappa"] is None
    assert any("undefined in 1 of 1 cells" in warning for warning in result.warnings)
    assert "report.html" in result.render()


def test_a_repeated_item_counts_twice_for_accuracy_and_once_for_kappa():
    trials = pd.concat(
        [trials_of({"a": [1, 0, 1, 0], "b": [1, 0, 1, 0]}), trials_of({"a": [0, 1, 1]})]
    )
    result = analysed(trials)
    assert result.summary["human_kappa"] == 1
    assert observer(result, "a")["accuracy"] == pytest.approx(4 / 7)


def test_five_items_give_a_message_and_no_interval():
    result = analysed(trials_of({"a": [1, 0, 1, 1, 0], "net": [1, 0, 0, 1, 0]}))
    assert observer(result, "net")["kappa_with_humans"] > 0
    assert observer(result, "net")["kappa_low"] is result.summary["gap"]["gap_low"] is None
    assert any("too few items" in warning for warning in result.warnings)


def test_weighting_an_item_equals_repeating_it_for_every_observer():
    rng = np.random.default_rng(0)
    trials = trials_of(alike(rng, "ab", 60), condition=list("xy") * 30).sample(
        frac=0.8, random_state=0
    )
    answers = answers_of(trials)
    weights = view_weights(answers, 1, rng)
    drawn = answers.views.loc[answers.views.index.repeat(weights[0].astype(int)), ["item"]]
    repeated = trials.merge(drawn.assign(copy=range(len(drawn))))
    expected = error_consistency(answers_of(repeated.assign(item=repeated["copy"].astype(str))))
    found = resampled_kappa(answers, np.array([0]), np.array([1]), weights)
    assert found.item() == pytest.approx(expected.kappa[0, 1])


@pytest.mark.parametrize("views", [1, 4])
def test_the_interval_covers_the_true_kappa_even_when_views_of_an_object_are_alike(views):
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        outcomes = {name: o.repeat(views) for name, o in alike(rng, "ab", 160).items()}
        answers = answers_of(trials_of(outcomes, object=np.arange(160).repeat(views).astype(str)))
        draws = resampled_kappa(
            answers, np.array([0]), np.array([1]), view_weights(answers, 300, rng)
        )
        low, high = interval(error_consistency(answers).kappa[0, 1], draws, answers.object_count)
        covered.append(low < 1 / 3 < high)
    assert 0.89 <= np.mean(covered) <= 0.99


def test_the_means_use_everyone_when_the_matrix_shows_a_panel(monkeypatch):
    trials = trials_of(alike(np.random.default_rng(0), [*"abcdefgh", "net"], 80))
    whole = analysed(trials)
    monkeypatch.setattr(agreement, "PANEL", 4)
    part = analysed(trials)
    assert len(part.tables["consistency"].frame) == 10
    for found, expected in zip(
        part.summary["consistency"][:2], whole.summary["consistency"], strict=False
    ):
        assert found["low"] < found["kappa"] == expected["kappa"] < found["high"]


def test_a_panel_of_models_is_announced(monkeypatch):
    monkeypatch.setattr(agreement, "MODEL_PANEL", 2)
    result = analysed(trials_of(alike(np.random.default_rng(0), ["a", "net1", "net2", "net3"], 80)))
    assert len(result.tables["consistency"].frame) == 3
    assert [group["pairs"] for group in result.summary["consistency"]] == [0, 3, 3]
    assert any("all 3 models" in warning for warning in result.warnings)


def test_taking_the_pairs_a_few_at_a_time_changes_nothing(monkeypatch):
    names = [*"abcde", "net1", "net2", "net3"]
    trials = trials_of(alike(np.random.default_rng(0), names, 90), condition=list("xyz") * 30)
    trials = trials.sample(frac=0.8, random_state=0)
    whole = analysed(trials, resamples=100)
    monkeypatch.setattr(agreement, "_TILE", 3)
    monkeypatch.setattr(agreement, "_DRAWS_AT_ONCE", 500)
    for name, table in analysed(trials, resamples=100).tables.items():
        pd.testing.assert_frame_equal(table.frame, whole.tables[name].frame)


def test_many_observers_get_every_resample():
    outcomes = alike(np.random.default_rng(0), [f"net{n}" for n in range(70)], 40)
    many, two = (
        analysed(trials_of(dict(list(outcomes.items())[:count])), resamples=10_000)
        for count in (70, 2)
    )
    for name in ("low", "high"):
        expected = two.tables["consistency"].frame[name][0]
        assert many.tables["consistency"].frame[name][0] == pytest.approx(expected, abs=1e-6)


def test_a_crowd_needs_no_matrix_of_all_its_pairs():
    answers = answers_of(trials_of(alike(np.random.default_rng(0), map(str, range(1200)), 12)))
    tracemalloc.start()
    found = agreement.agreement(answers, np.empty((0, 12), np.float32), np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.groups["kappa"][0] > 0.15
    assert peak < 8 * 1200**2


@pytest.mark.parametrize("objects", [20, 60])
def test_the_intervals_of_accuracy_and_of_a_groups_kappa_cover_95_in_100(objects):
    rng, covered = np.random.default_rng(0), []
    weights = draw_counts(objects, 400, rng).astype(np.float32)
    answers = answers_of(trials_of(alike(rng, "abcd", objects)))
    first, second = np.triu_indices(4, 1)
    for _ in range(1000):
        right = np.array(list(alike(rng, "abcd", objects).values()))
        answers = replace(answers, first_correct=right)
        kappa = resampled_kappa(answers, first, second, np.vstack([weights[0] * 0 + 1, weights]))
        draws = np.column_stack([kappa[1:].mean(axis=1), weights @ right.mean(axis=0) / objects])
        low, high = interval([kappa[0].mean(), right.mean()], draws, objects)
        covered.append((low < [1 / 3, 0.5]) & (high > [1 / 3, 0.5]))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_an_interval_is_of_the_resamples_that_are_defined():
    draws = np.random.default_rng(0).normal(0, 0.1, (200, 4))
    draws[:5, 1] = draws[-9:, 2] = draws[:20, 3] = np.nan
    expected = np.nanquantile(draws - np.nanmean(draws, axis=0), (0.025, 0.975), axis=0)
    expected[:, 3] = np.nan
    np.testing.assert_allclose(interval(0, draws, 10**9), expected)


def test_models_that_share_many_trials_do_not_hide_that_people_share_few():
    trials = trials_of(alike(np.random.default_rng(0), ["a", "b", "net 1", "net 2"], 400))
    number = trials.groupby("observer").cumcount()
    unseen = (trials["observer"] == "a") & (number >= 52) | (trials["observer"] == "b") & (
        number < 48
    )
    (warning,) = (
        line for line in analysed(trials[~unseen], resamples=100).warnings if "biased" in line
    )
    assert warning.startswith("In human-human pairs, two observers share 4.0 trials")


def test_two_models_bring_no_word_of_a_regression():
    result = analysed(trials_of(alike(np.random.default_rng(0), ["net 1", "net 2"], 50)))
    assert not any("regression" in line for line in result.warnings)
