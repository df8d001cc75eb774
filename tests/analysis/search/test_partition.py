import json

import numpy as np
import pandas as pd
import pytest

from popout.cli import main
from popout_analysis.search.partition import beyond_others, partial_table, partition_table
from popout_analysis.stats.partial import of_partial, of_r_squared, of_semipartial
from tests.analysis.search.calibration import Layout, coverage, partialled, studies


@pytest.fixture(scope="module")
def study():
    measured, models, _ = next(studies(Layout(14, 80), 1, np.random.default_rng(0)))
    blend = models["first"] + models["unrelated"]
    blend[:3] = np.nan
    return measured, {"a": models["first"], "b": 1e6 * models["second"], "c": blend}


def test_partial_correlations_are_pingouins(study):
    import pingouin

    measured, models = study
    frame = pd.DataFrame(models).assign(y=measured.dissimilarity, b=models["b"] / 1e6)
    expected = pingouin.partial_corr(frame, "a", "y", ["b", "c"])
    (row,) = partial_table(measured, models, [("a", ["b", "c"])]).itertuples()
    assert (row.partial_r, row.pairs) == pytest.approx((expected["r"].iloc[0], 77))


def test_the_parts_are_differences_between_regressions_on_the_same_pairs(study):
    measured, models = study

    def fit(names):
        x = np.column_stack([np.ones(77), *(models[name][3:] for name in names)])
        y = measured.dissimilarity[3:]
        return 1 - np.linalg.lstsq(x, y)[1][0] / (77 * y.var())

    table = partition_table(measured, models)
    found = table["variance"].tolist()
    assert found[0] == pytest.approx(fit("abc") - fit("bc"))
    assert found[3] == pytest.approx(fit("ac") + fit("bc") - fit("c") - fit("abc"))
    assert found[-1] == pytest.approx(fit("abc")) == sum(found[:-1])
    assert (table["low"] <= table["variance"]).all()
    assert (table["variance"] <= table["high"]).all()


@pytest.mark.parametrize("of", [of_partial, of_semipartial, None])
def test_influences_are_those_of_leaving_an_image_out_and_of_moving_a_value(study, of):
    measured, models = study
    xs, y = np.array(list(models.values())), measured.dissimilarity

    def found(y):
        return of(xs[0], y, xs[1:], measured.ends) if of else of_r_squared(xs, y, measured.ends)

    whole, without = found(y), found(np.where((measured.pairs == 5).any(axis=1), np.nan, y))
    stay = without.counted.sum() / whole.counted.sum()
    assert whole.by_image[0, 5] == pytest.approx((whole.value - without.value)[0] * stay)
    moved = found(y + 1e-6 * (np.arange(80) == 9))
    assert whole.slope[0, 9] == pytest.approx((moved.value - whole.value)[0] / 1e-6, rel=1e-3)


def test_a_copy_of_a_model_has_nothing_of_its_own(study):
    measured, models = study
    twins = {"a": models["a"], "copy": 3 * models["a"] + 1, "flat": np.full(80, 0.1)}
    part = beyond_others(measured, twins, ["a"], ["a", "copy"])
    assert np.isnan([row["partial_r"] for row in part.summary["partial_correlations"]]).all()
    alone, other, shared, total = (row["variance"] for row in part.summary["partition"])
    assert (alone, other, shared) == pytest.approx((0, 0, total), abs=1e-9)
    assert "flat has no partial correlation given a" in " ".join(part.warnings)


def test_nothing_is_partitioned_when_one_of_the_models_failed(study):
    part = beyond_others(*study, ["a", "lost"], ["a", "b", "lost"])
    assert part.summary == {}
    assert "with lost: it gave no distances" in part.warnings[0]


def test_the_intervals_cover():
    assert coverage(partialled, Layout(20, 190), 100).between(0.88, 1).all()


def test_the_command_gives_the_published_photographs_values(
    reference_data, right_answers, tmp_path
):
    folder = reference_data / "judgements" / "photographs"
    expected = right_answers["judgements"]["photographs"]
    cortex = f"distances:{folder / 'it_cortex.csv'}"
    flags = [f"--items={folder / 'items.csv'}", f"--model={cortex}", "--given=column:animal"]
    assert main(["analyze", "search", str(folder / "judged.csv"), *flags, f"--out={tmp_path}"]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    r = {row["model"]: row["r"] for row in summary["models"]}
    assert {
        "participants": summary["participants"],
        "pairs": summary["pairs"],
        "it_cortex_r": r[cortex],
        "animal_column_r": r["column:animal"],
        "it_cortex_r_given_animal": summary["partial_correlations"][0]["partial_r"],
    } == pytest.approx(expected, abs=1e-4)
