import numpy as np
import pandas as pd
import pytest

from popout_analysis.analysis import Dataset
from popout_analysis.planning.plans import plan
from popout_analysis.planning.progress import GAUGES
from popout_analysis.search.simulation import all_pairs, item_name, simulate
from popout_stimuli.errors import InputError


def test_participants_hours_and_cost_by_hand():
    """435 pairs take 2 x 2 x 1.05 s each, so there are two shares. 0.8 takes 4 people a pair."""
    given = {"items": 30, "rt_s": 1, "pause_s": 1, "setup_minutes": 2, "between_people_r": 0.501}
    row = (
        plan("search", rate=10, **given)
        .tables["plan"]
        .frame.set_index("question")
        .loc["reliability"]
    )
    minutes = 2 + 218 * 4.2 / 60
    assert (row["participants"], row["each"]) == (8, 218)
    assert row[["minutes", "cost"]].tolist() == pytest.approx([minutes, 8 * minutes / 6])


def test_what_no_number_of_people_can_reach_is_said_to_be_out_of_reach(tmp_path):
    result = plan("recognition", images=100)
    assert "Kappa's interval, width 0.1: out of reach" in result.text()
    assert result.summary["answers"][0]["cost"] is None
    assert "out of reach" in result.save(tmp_path).read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "how many images"),
        ({"items": 4, "pairs": 7}, "only 6 pairs"),
        ({"items": 9, "minutes": 2}, "leave no time for pairs"),
        ({"items": 9, "best_r": 0.9, "rival_r": 0.1, "between_models_r": 0.9}, "no models have"),
    ],
)
def test_an_impossible_study_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        plan("search", **options)


def test_with_no_pilot_the_budget_covers_the_hardest_real_set():
    """Planned from all its own trials, `letters` needs 19 people."""
    result = plan("search", items=62)
    assert 19 <= result.summary["answers"][0]["participants"] <= 25
    assert "With no pilot" in result.text()


def test_longer_sessions_are_advised_only_if_there_is_more_to_show():
    assert "it takes more images)" in plan("search", items=20).text()
    assert "more images, or longer sessions)" in plan("search", items=20, minutes=5).text()


def test_a_pilot_needs_four_people():
    trials = simulate(all_pairs(6), np.linspace(0.5, 2, 15), range(3), np.random.default_rng(0))
    with pytest.raises(InputError, match="it needs 4 participants, and there are 3"):
        plan("search", trials)


def test_a_recognition_pilot_predicts_the_width_of_a_larger_study():
    rng = np.random.default_rng(0)
    right = rng.random((12, 600)) < rng.beta(1.5, 0.5, 600)
    observer, item = np.indices(right.shape).reshape(2, -1)
    category, response = (np.where(one % 2, "cat", "dog") for one in (item, item + ~right.ravel()))
    trials = pd.DataFrame({"observer": observer, "item": item, "category": category}).astype(str)
    trials = trials.assign(response=response, kind="human", condition="")
    curves = plan("recognition", trials[(observer < 4) & (item < 300)], images=600).tables["curves"]
    kappa = curves.frame.query("question == 'kappa'")
    people, width = GAUGES["recognition"].of(Dataset(trials=trials), (), None)
    assert np.interp(people, kappa["participants"], kappa["value"]) == pytest.approx(
        width, rel=0.15
    )


def test_pairs_of_items_that_nobody_has_seen_count_against_the_accuracy():
    rng = np.random.default_rng(0)
    seen = Dataset(trials=simulate(all_pairs(10), np.linspace(0.5, 2, 45), range(8), rng))
    names = [item_name(number) for number in range(20)]
    _, own = GAUGES["search"].of(seen, names, all_pairs(10))
    _, whole = GAUGES["search"].of(seen, names, all_pairs(20))
    assert own > 0.9
    assert whole == pytest.approx(own * (45 / 190) ** 0.5)
