import copy

import numpy as np
import pandas as pd
import pytest
import torch

from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks import Network
from popout_analysis.symmetry.classes import true_classes
from popout_analysis.symmetry.frequency import (
    CYCLES_PER_PX,
    frequency_index,
    gabors,
    spatial_frequency,
)
from popout_analysis.symmetry.importance import unit_importance
from popout_analysis.symmetry.options import FrequencyOptions, ImportanceOptions
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks.small import PLAIN, as_input, noise_set
from tests.analysis.symmetry.drawn import small_objects

SILENT = [0, 1, 2]
OPTIONS = ImportanceOptions(images=8, units=4, resamples=50)


@pytest.fixture(scope="module")
def classifier():
    """A module, its network, and images of which every third is mislabelled."""
    torch.manual_seed(0)
    nn, images = torch.nn, noise_set(60)
    module = nn.Sequential(nn.Flatten(), nn.Linear(768, 24), nn.ReLU(), nn.Linear(24, 5))
    module.requires_grad_(False)
    inputs = as_input(images, 16, 0, 1)
    module[1].weight *= 20
    module[1].bias -= module[:2](inputs).mean(dim=0)
    module[1].bias[SILENT] = -1e4
    module[3].bias -= module(inputs).mean(dim=0)  # so that every class wins somewhere
    labels = (module(inputs).argmax(dim=1).numpy() + (np.arange(60) % 3 == 0)) % 5
    items = pd.DataFrame({"item": images.names, "class_index": labels.astype(str)})
    network = Network.from_module(module, "small", penultimate="2", size_px=16, **PLAIN)
    return module, network, images.with_items(items)


def ranked(classifier, options=OPTIONS, head=None):
    module, network, images = classifier
    head = head or (lambda features: module[3](torch.tensor(features)).numpy())
    return unit_importance(network, images, options, objects=small_objects(), head=head)


def test_importance_equals_really_zeroing_each_units_weights(classifier):
    module, _, images = classifier
    result = ranked(classifier)
    used = images.select(result.tables["images"].frame["item"])
    inputs, truth = as_input(used, 16, 0, 1), used.items["class_index"].astype(int).tolist()
    expected = []
    for unit in range(24):
        without = copy.deepcopy(module)
        without[3].weight[:, unit] = 0
        fall = module(inputs).softmax(dim=1) - without(inputs).softmax(dim=1)
        expected.append(float(fall[range(8), truth].mean()))
    table = result.tables["units"].frame
    assert table.sort_values("unit")["importance"].tolist() == pytest.approx(expected, abs=1e-5)
    assert table["unit"].iloc[0] == np.argmax(expected)
    assert module(inputs).argmax(dim=1).tolist() == truth
    assert sorted(np.bincount(truth)) == [1, 1, 2, 2, 2]


def test_top_and_bottom_units_are_compared_and_silent_ones_counted(classifier):
    result, objects = ranked(classifier), small_objects()
    summary, units = result.summary, result.tables["units"].frame
    features = classifier[1].features(objects)
    top, bottom, _ = summary["contrasts"]
    for row, own in ((top, units["unit"][:4]), (bottom, units["unit"][-4:])):
        mirrored = torch.tensor(features[::5][:, own])
        assert row["mean"] == pytest.approx(float(torch.pdist(mirrored).mean()), rel=1e-5)
    assert summary["top_less_bottom"][0]["difference"] == top["index"] - bottom["index"]
    unchanging = np.ptp(features, axis=0) == 0
    assert unchanging[SILENT].all()
    assert summary["single_units"][2]["silent"] == unchanging.sum()
    assert summary["silent"] >= len(SILENT)


def test_a_head_that_is_not_the_networks_and_too_many_units_are_refused(classifier):
    with pytest.raises(ModelError, match="not linear"):
        ranked(classifier, head=lambda features: features[:, :5])
    with pytest.raises(InputError, match="12 units or fewer"):
        ranked(classifier, ImportanceOptions())


def test_folders_name_classes_by_imagenet_id_category_or_order():
    def classes(folders, outputs):
        images = StimulusSet.from_files({f"{name}/a.png": b"" for name in folders})
        return true_classes(images, outputs, imagenet=outputs == 1000)

    assert classes(["n01443537", "Elephant"], 1000) == [(1,), (385, 386)]
    assert classes(["pear", "apple"], 2) == [(1,), (0,)]
    for folders, outputs in ((["cat", "unicorn"], 1000), (["2", "10"], 2), (["a", "b"], 3)):
        with pytest.raises(InputError, match="class_index"):
            classes(folders, outputs)


def test_each_gabor_has_its_frequency_and_orientation():
    images = gabors(200).astype(float) - 127.5
    assert images.shape == (6, 8, 200, 200)
    down, across = np.meshgrid(np.fft.fftfreq(200), np.fft.rfftfreq(200), indexing="ij")
    for frequency, row in zip(CYCLES_PER_PX, images, strict=True):
        peaks = np.abs(np.fft.rfft2(row)).reshape(8, -1).argmax(axis=1)
        angles = np.radians(22.5 * np.arange(8))
        assert across.flat[peaks] == pytest.approx(frequency * np.sin(angles), abs=0.004)
        assert abs(down.flat[peaks]) == pytest.approx(frequency * abs(np.cos(angles)), abs=0.004)
        assert row.max(axis=(1, 2)).min() > 127


def test_the_frequency_index_is_equation_6_where_it_is_defined():
    curves = np.array([[1, 1, 1, 2, 3, 4], [0] * 6, [-1, -1, -1, 2, 2, 2]], dtype=float)
    np.testing.assert_equal(frequency_index(curves), [0.5, np.nan, np.nan])


class Energies(torch.nn.Module):
    """A unit for fine detail, one for coarse, and a silent one."""

    def forward(self, images):
        coarse = torch.nn.functional.avg_pool2d(images - 0.5, 4, stride=1)
        energies = [images.diff(dim=3), coarse, 0 * images]
        return torch.stack([one.square().mean(dim=(1, 2, 3)) for one in energies], dim=1)


def test_units_built_to_prefer_high_and_low_frequencies_are_found_to():
    network = Network.from_module(Energies(), "energies", size_px=48, **PLAIN)
    result = spatial_frequency(network)
    fine, coarse, silent = result.tables["units"].frame["index"]
    assert fine > 0.5
    assert coarse < -0.5
    assert np.isnan(silent)
    assert result.summary["frequency"]["groups"][0]["silent"] == 1
    chosen = spatial_frequency(network, FrequencyOptions(units=(1,))).tables["units"].frame
    assert chosen[["unit", "index"]].to_numpy().tolist() == [[1, coarse]]
