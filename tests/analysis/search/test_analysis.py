import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from popout.cli import main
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
    assert drawn(result) == {"pairs", "matrix", "reliability", "asymmetry", "layers", "models"}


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


def test_a_models_interval_covers_its_r_in_new_people_and_images(monkeypatch):
    rows = []
    for seed in range(30):
        world = World(16, seed)
        options = {"models": use_models(monkeypatch, half=world.places[:, :2]), "resamples": 100}
        result = analyze("search", world.trials(), images=world.stimuli(), splits=1, **options)
        rows += result.summary["models"]
    table = pd.DataFrame(rows)
    assert (
        (table["r_low"] < table["r"].mean()) & (table["r"].mean() < table["r_high"])
    ).mean() >= 0.9
    assert (table["r_high"] - table["r_low"]).mean() < 2 * (4 * table["r"].std())


def test_five_stimuli_are_too_few_to_bootstrap(monkeypatch):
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
