import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

from popout.cli import main
from popout_analysis.models.metrics import METRICS
from popout_analysis.running import analyze
from tests.analysis.search.studies import Known, World, drawn, use_models

ANALYSES = ["search", "evaluation", "residuals", "structure"]


def test_every_layer_has_its_r_with_the_ceiling_and_the_formula_beside_it(monkeypatch):
    world = World()
    layers = {"early": world.places, "late": world.places[:, :1]}
    models = use_models(monkeypatch, net=Known("net", layers), flat=np.ones((20, 2)))
    result = analyze("search", world.trials(), images=world.stimuli(), models=models, spearman=True)
    early, late, flat = result.document()["models"]
    observed = result.tables["pairs"].frame["dissimilarity"]
    assert early["r"] == pytest.approx(stats.pearsonr(observed, world.distances).statistic)
    assert early["rho"] == pytest.approx(stats.spearmanr(observed, world.distances).statistic)
    assert early["r_low"] < early["r"] < early["r_high"]
    assert early["rho_low"] < early["rho"] < early["rho_high"]
    assert early["ceiling"] == result.summary["reliability"]["corrected_r"]
    assert early["explained"] == pytest.approx(early["r"] ** 2 / early["ceiling"])
    assert "r² / ceiling" in result.tables["models"].caption
    assert [early["headline"], late["headline"]] == [False, True]
    assert [line.label for line in result.headlines if "late" in line.detail] == ["net"]
    assert flat["r"] is None
    assert any("flat (output) has no r" in warning for warning in result.warnings)
    assert drawn(result) == {
        "pairs",
        "matrix",
        "reliability",
        "asymmetry",
        "layers",
        "models",
        "matrices",
    }


def test_pairs_are_joined_by_name_when_people_and_model_have_different_gaps(monkeypatch):
    world = World()
    features = np.where(np.arange(20)[:, None] == 7, np.nan, world.places)
    blind = Known("blind", {"output": features}, {world.names[7]: "it has no outline."})
    given = world.ready_made(world.truth).sample(frac=0.6, random_state=0)
    given = given[(given["item_a"] != world.names[3]) & (given["item_b"] != world.names[3])]
    images = world.stimuli().select(world.names[::-1])
    result = analyze("search", given, images=images, models=use_models(monkeypatch, blind=blind))
    (row,) = result.document()["models"]
    assert row["r"] == pytest.approx(1)
    assert row["pairs"] == (~given.isin([world.names[7]]).any(axis="columns")).sum()
    assert any("it has no outline" in warning for warning in result.warnings)
    assert (row["explained"], result.summary["asymmetry"]["tested"]) == (None, 0)


def test_ready_made_dissimilarities_of_several_people_are_averaged_and_have_a_ceiling():
    world = World()
    values = world.truth + world.rng.normal(0, 0.2, (6, len(world.truth)))
    given = pd.concat(world.ready_made(v).assign(participant=f"p{k}") for k, v in enumerate(values))
    result = analyze("search", given.assign(dissimilarity=given["dissimilarity"] + 1))
    found = result.tables["pairs"].frame["dissimilarity"].to_numpy()
    assert found == pytest.approx(values.mean(axis=0) + 1)
    expected = world.truth.var() / (world.truth.var() + 0.2**2 / 6)
    assert result.summary["reliability"]["corrected_r"] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("analysis", ["search", "evaluation", "residuals"])
def test_every_model_has_a_card_that_names_its_metric(monkeypatch, analysis):
    world = World(12)
    models = use_models(monkeypatch, **{f"m{k}": world.rng.random((12, 3)) for k in range(6)})
    result = analyze(
        analysis, world.trials(4), images=world.stimuli(), models=models, metric="cosine"
    )
    cards = {line.label: line.detail for line in result.headlines}
    assert set(models) <= set(cards)
    assert any("cosine distance" in cards[name] for name in models)


@pytest.mark.parametrize("chosen", ["euclidean", "correlation"])
def test_the_headline_layer_has_its_r_under_every_metric(monkeypatch, chosen):
    world = World(12, dimensions=5)
    models = use_models(
        monkeypatch, net=Known("net", {"early": world.places**2, "late": world.places})
    )
    result = analyze(
        "search", world.trials(4), images=world.stimuli(), models=models, metric=chosen
    )
    early, late = result.document()["models"]
    observed = result.tables["pairs"].frame["dissimilarity"]
    for metric in METRICS:
        expected = stats.pearsonr(observed, pdist(world.places, metric)).statistic
        assert late[f"r_{metric}"] == pytest.approx(expected, abs=1e-5)
    assert (late["metric"], late["r"]) == (chosen, pytest.approx(late[f"r_{chosen}"]))
    assert early["r_cosine"] is None
    assert f"{late['r_cosine']:.2f} by cosine" in str(result)
    assert f"{chosen} distance" in result.figures["models"].figure().axes[0].get_xlabel()


def test_a_model_with_a_comparison_of_its_own_claims_no_metric():
    world = World(5)
    result = analyze("search", world.trials(4), images=world.stimuli(), models=["ssim"])
    (row,) = result.document()["models"]
    assert (row["metric"], row["r_euclidean"]) == ("own", None)


def test_judgements_are_not_spoken_of_as_search():
    world = World(12)
    result = analyze("search", world.ready_made(world.truth), images=world.stimuli())
    figure = result.figures["pairs"].figure()
    words = [str(result), *(axes.get_title() + axes.get_xlabel() for axes in figure.axes)]
    assert not re.search("search|hardest|odd_even", " ".join(words), re.IGNORECASE)


def test_the_bootstrap_is_still_offered_and_is_far_wider_in_a_sparse_design(monkeypatch):
    world = World(80)
    models, images = use_models(monkeypatch, half=world.places[:, :2]), world.stimuli()
    trials = world.trials(8, world.rng.permutation(len(world.pairs))[:200])
    (new,), (old,) = (
        analyze(
            "search", trials, images=images, models=models, intervals=way, spearman=True
        ).summary["models"]
        for way in ("dyadic", "bootstrap")
    )
    for r in ("r", "rho"):
        assert new[r] == pytest.approx(old[r])
        assert old[f"{r}_high"] - old[f"{r}_low"] > 1.2 * (new[f"{r}_high"] - new[f"{r}_low"])


def test_five_stimuli_are_too_few_for_an_interval(monkeypatch):
    world = World(5)
    models = use_models(monkeypatch, true=world.places)
    result = analyze("search", world.trials(), images=world.stimuli(), models=models)
    (row,) = result.document()["models"]
    assert row["r"] > 0.5
    assert row["r_low"] is None
    assert any("5 images are too few" in warning for warning in result.warnings)


def scant(name):
    world = World(12)
    return {
        "one participant": lambda: world.trials(1),
        "one pair": lambda: world.trials(4, [0]),
        "three pairs": lambda: world.trials(4, [0, 1, 11]),
        "all wrong": lambda: world.trials(4).assign(correct=False),
        "equal times": lambda: world.trials(4).assign(rt_s=1.1),
    }[name]()


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize(
    "name", ["one participant", "one pair", "three pairs", "all wrong", "equal times"]
)
def test_too_little_data_gives_nulls_with_reasons_and_no_error(analysis, name, monkeypatch):
    world = World(12)
    models = use_models(monkeypatch, true=world.places, flat=np.ones((12, 2)))
    items = pd.DataFrame(
        {"item": world.names, "part_1": [*"abc"] * 4, "part_2": sorted("abcd" * 3)}
    )
    trials = scant(name).assign(
        experiment=lambda t: np.where(t["participant"] < "sim003", "x", "y")
    )
    options = {} if analysis == "structure" else {"resamples": 50}
    result = analyze(
        analysis, trials, images=world.stimuli(), items=items, models=models, **options
    )
    document = json.loads(json.dumps(result.document(), allow_nan=False))
    assert not result.errors
    assert "nan" not in str(result)
    if name != "three pairs":
        assert document["reliability"]["corrected_r"] is None
        assert any("no noise ceiling" in warning for warning in result.warnings)
    if name in ("one pair", "three pairs"):
        drawn(result)


@pytest.fixture
def files(tmp_path):
    world = World(5)
    world.trials(4).to_csv(tmp_path / "trials.csv", index=False)
    world.stimuli().save(tmp_path / "images")
    return tmp_path


def command(files, *more):
    return main(
        ["analyze", "search", str(files / "trials.csv"), "--out", str(files / "out"), *more]
    )


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("missing image", '"00002.png" is not in'),
        ("corrupt image", "00002.png is corrupt"),
        ("no images", "needs images"),
        ("unknown model", 'no model "nonesuch"'),
    ],
)
def test_a_bad_image_or_model_is_named_and_people_are_still_analysed(files, capsys, fault, message):
    image = files / "images" / "00002.png"
    if fault == "missing image":
        image.unlink()
    if fault == "corrupt image":
        image.write_bytes(b"not an image")
    images = [] if fault == "no images" else ["--images", str(files / "images")]
    assert command(files, *images, "--model", "nonesuch") == 1
    assert message in " ".join(capsys.readouterr().err.split())
    summary = json.loads((files / "out" / "summary.json").read_text())
    assert (summary["pairs"], summary["models"]) == (10, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("participant,target,rt_s\np,a,1\n", "distractor"),
        ("participant,target,distractor,rt_s\np,a,b,1\np,b,a,-1\n", "row 3"),
    ],
)
def test_bad_trials_are_refused_with_their_cause_and_nothing_is_written(
    files, capsys, text, message
):
    (files / "trials.csv").write_text(text)
    assert command(files) != 0
    assert message in " ".join(capsys.readouterr().err.split())
    assert not (files / "out").exists()


def test_people_said_to_be_the_same_in_two_experiments_are_counted_in_the_result():
    world = World()
    one, other = world.trials(4, slice(90)), world.trials(range(2, 6), slice(90, None))
    result = analyze(
        "search",
        pd.concat([one.assign(experiment="a"), other.assign(experiment="b")]),
        same_participants=True,
    )
    assert result.summary["participants"] == 6
    assert any(warning.startswith("2 participant names are in") for warning in result.warnings)


def test_the_outlier_rule_warns_when_ties_make_it_drop_much():
    times = {"participant": list("abcde"), "rt_s": [0.5, 1.0, 1.0, 1.0, 1.5]}
    trials = pd.DataFrame(times).assign(target="x", distractor="y")
    result = analyze("search", trials, outliers="mad")
    assert any("dropped 40% of the trials" in line for line in result.warnings)
