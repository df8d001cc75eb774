import json

import numpy as np
import pandas as pd
import pytest
import torch

from popout.cli import main
from popout_analysis.models import lookup
from popout_analysis.models.networks import Network
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_analysis.recognition.classify import UNANSWERED, best_choices, class_scores, read_out
from popout_analysis.steps import Steps
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks.small import PLAIN, png
from tests.analysis.recognition.simulated import analysed, observer, trials_of


def coloured(categories, each=6):
    """A set in which the first category is red and the second green, in a folder for each."""
    rng, files = np.random.default_rng(0), {}
    for channel, category in enumerate(categories):
        for number in range(each):
            pixels = rng.integers(60, size=(8, 8, 3)) + 150 * (np.arange(3) == channel)
            files[f"{category}/{number}.png"] = png(pixels.astype(np.uint8))
    return StimulusSet.from_files(files)


@pytest.fixture
def colour_models(monkeypatch):
    """Two of a user's modules: a backbone, and a classifier that calls red a cat, green a knife."""
    head = torch.nn.Linear(3, 1000, bias=False)
    head.weight.data.zero_()
    head.weight.data[281, 0] = head.weight.data[499, 1] = 20
    module = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), head)
    monkeypatch.setattr(lookup, "_registered", {})
    lookup.register_model(Network.from_module(module[:2], "backbone", size_px=8, **PLAIN))
    lookup.register_model(
        Network.from_module(
            module, "classifier", penultimate="1", imagenet=True, size_px=8, **PLAIN
        )
    )


def test_a_category_is_scored_by_its_mean_probability_not_its_sum():
    probabilities = np.full((1, 1000), 1e-9)
    probabilities[0, IMAGENET_CLASSES["dog"]] = 0.008
    probabilities[0, IMAGENET_CLASSES["knife"]] = 0.01
    assert class_scores(np.log(probabilities), ["dog", "knife"]).argmax() == 1


def test_the_categories_are_the_published_ones(reference_data):
    table = pd.read_csv(reference_data / "recognition" / "imagenet_16_categories.csv")
    published = table.groupby("category")["imagenet_index"].agg(
        lambda classes: tuple(sorted(classes))
    )
    assert published.to_dict() == IMAGENET_CLASSES


def read_out_answers(features, labels, objects, rng):
    scores = read_out(features, labels, objects, labels.max() + 1, rng)
    return best_choices(scores, np.zeros(scores.shape, bool))


def test_a_read_out_learns_categories_but_cannot_remember_an_object():
    rng = np.random.default_rng(0)
    objects = np.arange(80).repeat(5)
    labels = objects % 4
    identity = rng.normal(size=(80, 100))[objects] + rng.normal(0, 0.1, (400, 100))
    assert np.mean(read_out_answers(identity, labels, objects, rng) == labels) < 0.4
    assert np.mean(read_out_answers(identity, labels, np.arange(400), rng) == labels) > 0.9
    assert (
        np.mean(
            read_out_answers(identity + rng.normal(size=(4, 100))[labels], labels, objects, rng)
            == labels
        )
        > 0.95
    )


def test_the_only_object_of_its_category_gets_no_answer():
    labels = np.array([0, 0, 1, 1, 2, 2])
    answers = read_out_answers(
        np.eye(3)[labels], labels, np.array([0, 1, 2, 3, 4, 4]), np.random.default_rng(0)
    )
    assert answers.tolist() == [0, 0, 1, 1, UNANSWERED, UNANSWERED]


@pytest.mark.usefixtures("colour_models")
@pytest.mark.parametrize(
    ("categories", "readout", "method", "accuracy"),
    [
        (["Cat", "bear"], "auto", "ImageNet classifier", 0.5),
        (["cat", "bear"], "always", "linear read-out", 1),
        (["greeble", "fribble"], "auto", "linear read-out", 1),
    ],
)
def test_models_alone_answer_by_their_classifier_or_a_read_out(
    categories, readout, method, accuracy
):
    result = analysed(
        pd.DataFrame(),
        coloured(categories),
        models=["classifier", "backbone"],
        readout=readout,
        distinct_images=True,
    )
    assert [observer(result, name)["accuracy"] for name in ("classifier", "backbone")] == [
        accuracy,
        1,
    ]
    assert result.provenance["models"]["classifier"]["answers"] == method
    assert result.summary["human_kappa"] is None


@pytest.mark.usefixtures("colour_models")
def test_a_model_that_fails_or_clashes_leaves_the_people_and_the_other_models():
    class Stored(Steps):
        def run(self, key, compute):
            return json.loads(json.dumps(compute(), default=np.ndarray.tolist))

    stimuli = coloured(["cat", "knife"])
    shown = {"item": stimuli.names, "category": ["cat"] * 6 + ["knife"] * 6}
    trials = trials_of({"a": [1] * 12, "backbone": [1] * 12}, **shown)
    models = ["nonsense", "backbone", "ssim", "classifier"]
    result = analysed(trials, stimuli, steps=Stored(), models=models, distinct_images=True)
    accuracy = {one["name"]: one["accuracy"] for one in result.summary["observers"]}
    assert accuracy == {"a": 0.5, "backbone": 0.5, "classifier": 1}
    for error, cause in zip(
        result.errors, ("no model", "already have", "only distances"), strict=True
    ):
        assert cause in error
    assert "differences.svg" in result.render()


def test_a_model_without_images_is_an_error_beside_the_human_results():
    result = analysed(trials_of({"a": [1, 0]}), models=["vgg16"])
    assert "needs images" in result.errors[0]
    assert observer(result, "a")["accuracy"] == 0.5


@pytest.mark.parametrize(("mistakes", "choices"), [(4, 16), (60, 2)])
def test_peoples_mistakes_show_how_many_buttons_they_had(mistakes, choices):
    shown = {
        "category": ["cat", "dog"] * (mistakes // 2),
        "response": ["dog", "cat"] * (mistakes // 2),
    }
    assert analysed(trials_of({"a": [0] * mistakes}, **shown)).summary["chance"] == 1 / choices


def test_the_command_runs_on_images_alone_and_reads_its_own_answers_back(tmp_path):
    coloured(["red", "green"]).save(tmp_path / "images")
    command = ["analyze", "recognition", "--distinct-images", "--out", str(tmp_path / "out")]
    assert (
        main([*command, "--images", str(tmp_path / "images"), "--model", "colour-histogram"]) == 0
    )
    first = json.loads((tmp_path / "out" / "summary.json").read_text())["observers"]
    assert main([*command, str(tmp_path / "out" / "model_trials.csv")]) == 0
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["observers"] == first
    assert (first[0]["kind"], first[0]["accuracy"]) == ("model", 1)


def versions():
    """20 unrelated pictures at three contrasts, in two arbitrary categories, and their table."""
    rng, files, rows = np.random.default_rng(0), {}, []
    for number, pixels in enumerate(rng.uniform(-120, 120, (20, 8, 8, 3))):
        for contrast in (1, 0.7, 0.4):
            name = f"{'xy'[number % 2]}/{rng.integers(10**9)}.png"
            files[name] = png((128 + contrast * pixels).astype(np.uint8))
            rows.append({"item": name, "object": f"picture {number}"})
    return StimulusSet.from_files(files), pd.DataFrame(rows)


@pytest.mark.parametrize("named", [0, 59])
def test_a_read_out_refuses_to_guess_which_images_are_versions_of_one_picture(named):
    stimuli, items = versions()
    items.loc[named:, "object"] = ""
    result = analysed(pd.DataFrame(), stimuli, items, models=["pixels"])
    assert result.summary["observers"] == []
    assert 'Name it in an "object" column' in str(result)


def test_versions_of_one_picture_stay_in_one_fold_and_the_read_out_is_named():
    stimuli, items = versions()
    leaking = analysed(pd.DataFrame(), stimuli, models=["pixels"], distinct_images=True)
    result = analysed(pd.DataFrame(), stimuli, items, models=["pixels"])
    assert observer(result, "pixels")["accuracy"] < 0.75 < observer(leaking, "pixels")["accuracy"]
    assert observer(result, "pixels")["answered_by"] == "linear read-out"
    assert all("read-out" in line.detail for line in result.headlines)
    assert "read-out" in result.figures["observers"].caption
    assert "read-out" in result.tables["conditions"].caption


@pytest.mark.usefixtures("colour_models")
def test_a_head_answers_any_categories_given_its_class_names_or_a_table_of_classes():
    stimuli, models = coloured(["rose", "leaf"]), ["backbone", "classifier"]
    classes = [("Rose", 281), ("leaf", 499), ("leaf", 3)]
    result = analysed(
        pd.DataFrame(), stimuli, models=models, classes=classes, class_names=["rose", "sky", "leaf"]
    )
    found = [(one["answered_by"], one["accuracy"]) for one in result.summary["observers"]]
    assert found[1] == ("ImageNet classifier", 1)
    result = analysed(
        pd.DataFrame(), stimuli, models=models[:1], class_names=["leaf", "rose", "sky"]
    )
    assert (found[0][0], observer(result, "backbone")["accuracy"]) == ("own classifier", 0)
    errors = analysed(
        pd.DataFrame(), stimuli, models=models, classes=classes[:1], class_names=["rose", "leaf"]
    ).errors
    assert "has 3 outputs, and 2 class names" in errors[0]
    assert '"leaf" is not in the table of classes' in errors[1]
