import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import stats

from popout_analysis.running import analyze
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.residuals import properties
from popout_analysis.search.residuals.patterns import CONTROL, Residuals, patterns
from popout_analysis.search.simulation import all_pairs
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.analysis.search.studies import World, drawn, use_models


def test_shared_parts_are_counted_at_either_end_and_within_a_set():
    parts = ["AB", "BA", "AA", "CD", "AB", "A "]
    items = pd.DataFrame([[*two] for two in parts], columns=["part_1", "part_2"]).replace(" ", "")
    pairs = np.array([(0, other) for other in range(1, 6)])
    found = properties.shared_parts(items.assign(set=[*"xxxxyx"]), pairs)
    np.testing.assert_array_equal(found, [2, 1, 0, 0, np.nan])


def test_relations_come_from_the_item_table_and_blanks_relate_nothing():
    items = pd.DataFrame(
        {
            "item": ["a.png", "b.png", "c.png", "d.png"],
            "object": ["dog", "dog", "dog", ""],
            "mirror_of": ["", "", "a", ""],
            "texture": ["", "fur", "", "fur"],
        }
    )
    pairs = all_pairs(4)
    found = {k: pairs[rows].tolist() for k, rows in properties.relations(items, pairs).items()}
    assert found == {"mirror image": [[0, 2]], "view": [[0, 1], [1, 2]], "texture": [[1, 3]]}


def test_the_area_ratio_is_the_larger_object_over_the_smaller():
    found = properties.area_ratio(World(5).stimuli())(np.array([[0, 4], [3, 1]]))
    assert found == pytest.approx([6 / 2, 5 / 3])


def residuals(world, monkeypatch, items=None, images=None):
    models = use_models(monkeypatch, near=world.places, far=world.places[:, :1])
    trials, images = world.trials(12, repeats=2), images or world.stimuli()
    result = analyze("residuals", trials, images=images, items=items, models=models, resamples=200)
    return result, result.tables["patterns"].frame.set_index(["model", "property"])


def test_planted_biases_show_in_the_models_and_not_in_the_control(monkeypatch):
    world = World(36)
    first, second = np.divmod(np.arange(36), 6)
    items = pd.DataFrame(
        {"item": world.names, "part_1": first, "part_2": second, "shape": (first + 2 * second) % 5}
    )
    swapped = (first[world.pairs] == second[world.pairs[:, ::-1]]).all(axis=1)
    world.truth += 0.25 * np.log((world.pairs[:, 1] + 2) / (world.pairs[:, 0] + 2))
    world.truth[swapped] *= 0.5
    result, found = residuals(world, monkeypatch, items)

    for model in ("near", "comb2"):
        assert found["low"][model, "area ratio"] > 0.3
        assert found["high"][model, "two shared parts"] < -0.2
        assert found["p"][model, "shape"] > 0.01
    assert found.loc[CONTROL, "p"].min() > 0.05
    assert found["pairs"]["near", "two shared parts"] == 15

    table = result.tables["residuals"].frame
    error = table["residual near"]
    assert found["value"]["near", "area ratio"] == pytest.approx(error.corr(table["area ratio"]))
    assert found["value"]["near", "shape"] == pytest.approx(error[table["shape"]].mean())
    naive = stats.pearsonr(error, table["area ratio"]).pvalue
    assert found["paper_p"]["near", "area ratio"] == pytest.approx(naive, rel=1e-6, abs=0)
    near = result.summary["models"][0]
    assert near["underestimated"] == (error > error.mean() + error.std(ddof=0)).sum()
    worst = result.tables["extremes"].frame.query("model == 'near'").nsmallest(1, "residual")
    assert worst["residual"].item() == error[swapped].min()
    assert drawn(result) == {
        "residuals",
        "control",
        "image_properties",
        "shared_parts",
        "relations",
    }


def test_symmetric_objects_that_stand_out_are_found(monkeypatch):
    world = World(24)
    symmetric = np.arange(24) % 3 == 0
    blobs = world.rng.random((24, 12, 12)) < 0.4
    blobs[symmetric, :, 6:] = blobs[symmetric, :, 5::-1]
    pictures = (Image.fromarray(np.pad(blob, 6)).convert("L") for blob in blobs)
    images = StimulusSet.from_files(dict(zip(world.names, map(encode_png, pictures), strict=True)))
    world.truth += 0.3 * symmetric[world.pairs].sum(axis=1)
    _, found = residuals(world, monkeypatch, images=images)
    assert found["value"]["near", "symmetry"] > 0.6
    assert found["p"]["near", "symmetry"] < 0.01
    assert found["p"][CONTROL, "symmetry"] > 0.05


def test_images_with_biases_of_their_own_fool_only_the_papers_test():
    world = World(24)
    measured = measure(world.trials(1))
    biases, scores = world.rng.normal(size=(20, 24)), world.rng.random((20, 24))
    errors = {str(k): Residuals(b[world.pairs].sum(axis=1), 0) for k, b in enumerate(biases)}
    amounts = {str(k): lambda pairs, s=s: s[pairs].mean(axis=1) for k, s in enumerate(scores)}
    table = patterns(measured, errors, amounts, {}, ModelOptions(resamples=100))
    assert (table["p"] < 0.05).mean() == pytest.approx(0.05, abs=0.025)
    assert (table["paper_p"] < 0.05).mean() > 0.3
