from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import smacof

from popout_analysis import plotting
from popout_analysis.running import analyze
from popout_analysis.search.structure import figures, part_sum, scaling
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.analysis.search.studies import World, drawn, use_models


def test_a_flat_world_is_recovered_from_a_third_of_its_pairs():
    world = World(40, dimensions=2)
    values = np.where(world.rng.random(len(world.pairs)) < 1 / 3, world.distances, np.nan)
    (found,) = scaling.maps(world.pairs, values, 2, world.rng)
    assert found.r > 0.9999
    assert pdist(found.places) == pytest.approx(world.distances, abs=0.01)


def test_a_map_of_all_pairs_is_as_good_as_scikit_learns():
    world = World(25, dimensions=5)
    (found,) = scaling.maps(world.pairs, world.truth, 2, world.rng)
    theirs = smacof(squareform(world.truth), n_init=4, random_state=0, eps=1e-9)[0]
    ours, best = (np.sum((pdist(places) - world.truth) ** 2) for places in (found.places, theirs))
    assert ours <= 1.01 * best
    assert found.r == pytest.approx(np.corrcoef(pdist(found.places), world.truth)[0, 1])


def test_groups_that_no_pair_joins_have_their_own_maps_and_models_lie_as_people_do(monkeypatch):
    world = World(22, dimensions=2)
    apart = np.flatnonzero((world.pairs[:, 0] < 12) == (world.pairs[:, 1] < 12))
    models = use_models(monkeypatch, mirrored=world.places * [-1, 1])
    result = analyze("structure", world.trials(12, apart), images=world.stimuli(), models=models)
    found = [(row["source"], row["items"]) for row in result.summary["maps"]]
    assert found == [("people", 12), ("people", 10), ("mirrored", 12), ("mirrored", 10)]
    places = result.tables["places"].frame.query("group == 1").groupby("source")
    model, people = (rows[["dimension_1", "dimension_2"]].to_numpy() for _, rows in places)
    assert procrustes(people, world.places[:12])[2] < 0.1
    assert np.corrcoef(people.ravel(), model.ravel())[0, 1] > 0.95
    assert drawn(result) == {"map", "map_1"}


def test_items_on_a_map_do_not_hide_each_other_with_their_ground():
    stimuli = two_part_set(TwoPartOptions(size_px=64))
    world = World(4)
    (found,) = scaling.maps(world.pairs, world.truth, 2, world.rng)
    draw = partial(figures.maps, [found], stimuli.names, "1/s", stimuli)
    (axes,) = plotting.drawn(draw, (4, 4)).axes
    alpha = np.array([item.offsetbox.get_data()[..., 3] for item in axes.artists])
    assert len(alpha) == 4
    assert not alpha[:, 0, 0].any()
    assert alpha.any(axis=(1, 2)).all()
    assert axes.get_xlim()[0] < found.places[:, 0].min()


def test_a_map_of_a_chain_is_not_to_be_trusted():
    world = World()
    result = analyze("structure", world.trials(4, np.flatnonzero(np.diff(world.pairs) == 1)))
    assert result.summary["map_r"] == pytest.approx(1)
    assert any("its r is inflated" in warning for warning in result.warnings)


def two_part_study(second_offset=0):
    """Sixteen objects whose dissimilarities follow the part-sum model exactly."""
    world = World(16)
    tables = [squareform(world.rng.uniform(0, 0.3, 28)) for _ in range(3)]
    first, second = np.divmod(np.arange(16), 4)
    second += second_offset
    (a, c), (b, d) = first[world.pairs].T, second[world.pairs].T
    same, across, within = tables
    values = same[a, c] + same[b, d] + across[a, d] + across[b, c] + within[a, b] + within[c, d]
    items = pd.DataFrame({"item": world.names, "part_1": first, "part_2": second})
    result = analyze("structure", world.ready_made(values + 0.4), items=items)
    return result, dict(zip(["corresponding", "opposite", "within"], tables, strict=True))


def test_the_part_sum_weights_are_recovered():
    result, tables = two_part_study()
    *weights, constant = result.tables["part_weights"].frame.itertuples()
    assert (len(weights), constant.weight) == (18, pytest.approx(0.4))
    for row in weights:
        assert row.weight == pytest.approx(tables[row.table][int(row.part_a), int(row.part_b)])
    (fit,) = result.summary["part_sum"]
    assert (fit["r_unseen_pairs"], fit["unidentified"]) == (pytest.approx(1), [])
    assert "part_sum_1" in drawn(result)


def test_weights_that_the_pairs_cannot_identify_are_named_and_have_no_value():
    result, tables = two_part_study(second_offset=4)  # no part is ever at both ends
    weights = result.tables["part_weights"].frame.set_index(["table", "part_a", "part_b"])
    assert weights["weight"]["corresponding", "0", "1"] == pytest.approx(
        tables["corresponding"][0, 1]
    )
    assert weights["unidentified"]["corresponding", "0", "4"] == "in no pair"
    assert weights["unidentified"]["within", "0", "4"] == "confounded with other weights"
    assert weights["weight"].isna().tolist() == (weights["unidentified"] != "").tolist()
    assert "within(0, 4)" in result.summary["part_sum"][0]["unidentified"]


@pytest.mark.parametrize("pairs", [40, 64, 400])
def test_a_fold_gets_the_shortest_least_squares_weights_however_few_its_pairs(pairs):
    rng = np.random.default_rng(0)
    design, observed = part_sum._design(rng.integers(7, size=(pairs, 4)), 7), rng.random(pairs)
    expected = np.linalg.lstsq(design.toarray(), observed)[0]
    assert part_sum._solved(design, observed) == pytest.approx(expected, abs=1e-5)


def test_the_part_sum_model_fits_bigrams_as_published(reference_data):
    folder = reference_data / "search" / "bigrams"
    result = analyze("structure", folder / "trials.csv", items=folder / "items.csv", outliers="mad")
    (fit,) = result.summary["part_sum"]
    assert (fit["weights"], fit["rank"], fit["r"]) == (64, 64, pytest.approx(0.878, abs=5e-4))


@pytest.mark.parametrize(
    "columns", [["item", "part_1", "part_2", "set"], ["item", "part_1", "part_2"]]
)
def test_each_set_of_parts_is_fitted_on_its_own(reference_data, columns):
    folder = reference_data / "search" / "two-part"
    items = pd.read_csv(folder / "items.csv")[columns]
    result = analyze("structure", folder / "trials.csv", items=items)
    assert [fit["pairs"] for fit in result.summary["part_sum"]] == [492, 492]
