import numpy as np
import pandas as pd
import pytest

import popout
from popout_stimuli.errors import InputError


def study():
    """Simulated: six people search 30 ordered pairs at two sizes, more slowly at the smaller."""
    rng, items = np.random.default_rng(0), list("abcdef")
    cells = pd.MultiIndex.from_product([list("uvwxyz"), items, items, ["1", "3"]])
    trials = cells.to_frame(False, ["participant", "target", "distractor", "size"])
    gap = abs(trials["target"].map(ord) - trials["distractor"].map(ord))
    rt_s = (1 + 2 / gap) * trials["size"].map({"1": 2, "3": 1}) * rng.lognormal(0, 0.2, len(gap))
    return trials.assign(rt_s=rt_s)[gap > 0]


def test_each_level_is_measured_as_it_would_be_alone():
    result = popout.analyze("search", study(), by="size", splits=20)
    alone = [popout.analyze("search", study(), keep=f"size={n}", splits=20) for n in (1, 3)]
    values = [one.tables["pairs"].frame["dissimilarity"] for one in alone]
    ceilings = [one.summary["reliability"]["corrected_r"] for one in alone]
    assert result.tables["level_pairs"].frame["dissimilarity"].tolist() == [*values[0], *values[1]]
    assert [level["corrected_r"] for level in result.summary["levels"]] == ceilings
    (agreement,), r = result.summary["level_agreement"], np.corrcoef(values)[0, 1]
    assert (agreement["r"], agreement["corrected_r"]) == pytest.approx(
        (r, r / np.sqrt(np.prod(ceilings)))
    )
    assert result.figures["levels"].figure().axes
    assert not [line for line in result.warnings if "divides" in line]


def test_a_model_is_scored_at_each_level_as_it_would_be_there_alone():
    trials = study().query("size == '1' or (target != 'a' and distractor != 'a')")
    items = pd.DataFrame({"item": list("abcdef"), "place": [0, 1, 3, 4, 8, 9]})
    options = {"items": items, "models": ["column:place"], "splits": 20}
    result = popout.analyze("search", trials, by="size", **options)
    for size, row in zip((1, 3), result.summary["level_models"], strict=True):
        (alone,) = popout.analyze("search", trials, keep=f"size={size}", **options).summary[
            "models"
        ]
        same = ["r", "r_low", "ceiling", "explained", "pairs"]
        assert row["level"] == f"size {size}"
        np.testing.assert_allclose(
            *(np.array([one[n] for n in same], float) for one in (row, alone))
        )
    assert [row["pairs"] for row in result.summary["level_models"]] == [15, 10]
    assert result.figures["level_models"].figure().axes


def test_an_items_column_keeps_both_directions_of_a_pair_together():
    items = pd.DataFrame({"item": list("abcdef"), "round": ["yes"] * 2 + ["no"] * 4})
    levels = popout.analyze("search", study(), items=items, by="round", splits=20).summary["levels"]
    assert {one["round"]: one["pairs"] for one in levels} == {"no": 6, "no / yes": 8, "yes": 1}


def test_trials_with_no_items_are_sent_to_the_slopes_analysis():
    trials = study().drop(columns=["target", "distractor"]).rename(columns={"size": "set_size"})
    with pytest.raises(InputError, match="run the slopes analysis"):
        popout.analyze("search", trials)
