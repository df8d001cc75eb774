import threading
import tracemalloc

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.distance import pdist

from popout_analysis.models import decoding, pictures, runs
from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks import Network, devices, sweep
from popout_analysis.models.networks.backbone import Backbone
from popout_analysis.steps import Steps
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks import small
from tests.analysis.models.networks.small import PLAIN, all_pairs, noise_files, noise_set, png

METRICS = ["euclidean", "cityblock", "cosine", "correlation"]


def network_of(module=None, **settings):
    module = small.convolutions() if module is None else module
    return Network.from_module(module, "mine", size_px=16, **PLAIN, **settings)


@pytest.mark.parametrize("metric", METRICS)
def test_every_layer_equals_running_the_network_by_hand(metric):
    module, stimuli = small.convolutions().eval(), noise_set(7)
    found = network_of(module, layers=["0", "1"], batch_size=3).distances(
        stimuli, all_pairs(7), metric
    )
    assert (list(found.layers), found.headline) == (["0", "1", "penultimate"], "penultimate")
    with torch.no_grad():
        for layer, part in zip(
            found.layers.values(), (module[:1], module[:2], module), strict=True
        ):
            responses = part(small.as_input(stimuli, 16, **PLAIN)).flatten(1)
            np.testing.assert_allclose(layer, pdist(responses.numpy(), metric), rtol=1e-4)


@pytest.mark.parametrize("all_layers", [True, False])
def test_the_penultimate_layer_comes_under_every_metric_at_once(all_layers):
    network = network_of(layers=["0"], all_layers=all_layers)
    found = network.distances(noise_set(7), all_pairs(7), "cosine").by_metric
    for metric in METRICS:
        expected = pdist(network.features(noise_set(7)), metric)
        np.testing.assert_allclose(found[metric], expected, rtol=1e-4)


def test_a_layer_before_an_in_place_relu_keeps_its_negative_values():
    (batch,) = network_of().activations([noise_set(1).square("0.png", 16)], ["0", "1"])
    assert batch["0"].shape == (1, 4, 14, 14)
    assert batch["0"].min() < 0
    np.testing.assert_array_equal(batch["1"], batch["0"].clip(0))


def test_early_layers_alone_are_the_same_and_skip_the_rest_of_the_network(tmp_path, monkeypatch):
    network, pictures = Network(small.checkpoint(tmp_path)[1]), [noise_set(1).square("0.png", 160)]
    (whole,) = network.activations(pictures)
    monkeypatch.setattr(torch.nn.AdaptiveAvgPool2d, "forward", None)
    (early,) = network.activations(pictures, network.layers[:2])
    assert list(early) == list(network.layers[:2])
    for layer in early:
        np.testing.assert_array_equal(early[layer], whole[layer])


def test_linear_layers_of_any_shape_equal_torchs_own():
    torch.manual_seed(0)
    nn = torch.nn
    attention = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    layers = nn.Linear(16, 5, bias=False), nn.Flatten(2), nn.Linear(80, 8), attention
    module, stimuli = nn.Sequential(*layers).eval(), noise_set(5)
    with torch.no_grad():
        expected = module(small.as_input(stimuli, 16, **PLAIN)).flatten(1)
    np.testing.assert_allclose(network_of(module).features(stimuli), expected, atol=1e-5)


def test_a_module_in_training_mode_gives_one_result_at_any_batch_size_and_is_left_alone():
    module = small.convolutions().train()
    single, whole = (network_of(module, batch_size=n).features(noise_set(7)) for n in (1, 7))
    np.testing.assert_allclose(single, whole, atol=1e-5)
    assert module.training


@pytest.mark.parametrize("architecture", ["test_resnet.r160_in1k", "resnet10t.c3_in1k"])
def test_each_network_gets_its_own_normalisation_and_size(tmp_path, architecture):
    module, name = small.checkpoint(tmp_path, architecture)
    config, stimuli, network = module.pretrained_cfg, noise_set(2), Network(name)
    images = small.as_input(stimuli, config["input_size"][1], config["mean"], config["std"])
    with torch.no_grad():
        logits = module(images).numpy()
    np.testing.assert_allclose(network.logits(stimuli), logits, atol=1e-4)
    np.testing.assert_allclose(network.head(network.features(stimuli)), logits, atol=1e-4)


def test_transparent_palette_and_16_bit_images_reach_the_network_as_people_see_them(tmp_path):
    shape = np.zeros((16, 16), bool)
    shape[4:12, 6:9] = True
    grey = np.where(shape, 0, 200).astype(np.uint8)
    palette = Image.fromarray(shape.astype(np.uint8)).convert("P")
    palette.putpalette([0, 0, 0] * 2)
    palette.save(tmp_path / "palette.png", transparency=0)
    files = {
        "plain.png": png(grey),
        "transparent.png": png(np.dstack([np.zeros((16, 16, 3)), shape * 255]).astype(np.uint8)),
        "palette.png": tmp_path / "palette.png",
        "deep.png": png(grey.astype(np.uint16) * 257),
        "black.png": png(grey * 0),
    }
    stimuli = StimulusSet.from_files(files, background=(200, 200, 200))
    distances = network_of().distances(stimuli, all_pairs(5)[:4]).layers["penultimate"]
    assert (distances == 0).tolist() == [True, True, True, False]


@pytest.mark.parametrize("all_layers", [True, False])
@pytest.mark.parametrize("metric", METRICS)
def test_identical_images_are_at_zero_even_if_rounding_depends_on_the_batch(all_layers, metric):
    class Rounding(torch.nn.Module):
        def forward(self, images):
            return images + 1e-4 * torch.rand_like(images)

    files = noise_files(4)
    files["copy.png"] = png(noise_set(1).square("0.png", 16), compress_level=0)
    assert files["copy.png"] != files["0.png"]
    network = network_of(Rounding(), all_layers=all_layers)
    found = network.distances(
        StimulusSet.from_files(files), np.array([[0, 4], [2, 2], [0, 1]]), metric
    )
    assert (found.layers["penultimate"] == 0).tolist() == [True, True, False]


@pytest.mark.parametrize("all_layers", [True, False])
def test_a_blank_response_has_a_missing_cosine_distance_with_a_reason(all_layers):
    files = noise_files(2) | {"blank.png": png(np.zeros((16, 16), np.uint8))}
    network = network_of(torch.nn.Identity(), all_layers=all_layers)
    found = network.distances(StimulusSet.from_files(files), all_pairs(3), "cosine")
    assert np.isnan(found.layers["penultimate"]).tolist() == [False, True, True]
    assert list(found.missing) == ["blank.png"]


def test_a_network_that_gives_nan_is_an_error():
    module = small.convolutions()
    module[0].bias.data[0] = np.nan
    with pytest.raises(ModelError, match="NaN or infinity"):
        network_of(module).features(noise_set(2))


def test_all_layers_take_one_pass_and_several_networks_one_decoding(tmp_path, monkeypatch):
    passes, decoded = [], []
    forward, decode = Backbone.forward, decoding.picture
    monkeypatch.setattr(
        Backbone, "forward", lambda s, x, n: passes.append(len(x)) or forward(s, x, n)
    )
    monkeypatch.setattr(decoding, "picture", lambda *job: decoded.append(job) or decode(*job))
    stimuli = noise_set(5)
    for architecture in ("test_resnet", "test_vit"):
        network = Network(small.checkpoint(tmp_path, architecture)[1])
        assert len(network.distances(stimuli, all_pairs(5)).layers) > 5
        network.features(stimuli)
    assert (sum(passes), len(decoded)) == (10, 5)


def test_pairs_in_any_order_are_right_when_rows_spill_to_disk(monkeypatch):
    monkeypatch.setattr(sweep, "HELD_BYTES", 10_000)
    stimuli, pairs = noise_set(40), np.random.default_rng(0).integers(3, 40, size=(150, 2))
    found = network_of(torch.nn.Identity()).distances(stimuli, pairs)
    pixels = small.as_input(stimuli, 16, **PLAIN).flatten(1).numpy()
    expected = np.linalg.norm(pixels[pairs[:, 0]] - pixels[pairs[:, 1]], axis=1)
    np.testing.assert_allclose(found.layers["penultimate"], expected, rtol=1e-5)


def test_memory_is_bounded_however_many_wide_rows_wait_for_a_partner(monkeypatch):
    monkeypatch.setattr(sweep, "HELD_BYTES", 2_000_000)
    rows = ([np.full(50_000, n, np.float32)] * 2 for n in range(200))  # 80 MB in all
    pairs = np.column_stack([np.arange(100), np.arange(100, 200)])
    tracemalloc.start()
    distances = sweep.sweep(rows, pairs, 2, "cityblock")
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (distances == 100 * 50_000).all()
    assert peak_bytes < 8_000_000


def test_separate_groups_of_pairs_are_visited_one_after_another():
    pairs = np.concatenate([all_pairs(5) * 3 + group for group in range(3)])
    order, positions = sweep.visiting_order(pairs)
    assert np.count_nonzero(np.diff(order % 3)) == 2
    np.testing.assert_array_equal(order[positions], pairs)


def test_networks_run_together_agree_with_each_alone_beyond_the_kept_pictures(monkeypatch):
    monkeypatch.setattr(pictures, "KEPT_BYTES", 5 * 16 * 16 * 3)
    monkeypatch.setattr(devices, "networks_at_once", lambda: 3)
    networks = {
        "all": network_of(),
        "broken": network_of(torch.nn.Linear(5, 5)),
        "last": network_of(all_layers=False),
        "pixels": network_of(torch.nn.Identity()),
    }
    stimuli, names, all_three = noise_set(40), list(networks), threading.Barrier(3, timeout=60)

    def compute(name):
        if name != "pixels":
            all_three.wait()
        return dict(networks[name].distances(stimuli, all_pairs(40)).layers)

    together = dict(runs.run_each(names, compute, Steps(), (0, 1), names))
    assert list(together) == names
    assert "could not be run" in together.pop("broken")["error"]
    for name, found in together.items():
        alone = networks[name].distances(noise_set(40), all_pairs(40))
        np.testing.assert_array_equal(found["penultimate"], alone.layers["penultimate"])


def test_a_network_that_fails_leaves_the_pictures_usable_for_the_next():
    stimuli = noise_set(300)
    with pytest.raises(ModelError, match="could not be run"):
        network_of(torch.nn.Linear(5, 5)).features(stimuli)
    expected = small.as_input(stimuli, 16, **PLAIN).flatten(1)
    np.testing.assert_allclose(
        network_of(torch.nn.Identity()).features(stimuli), expected, atol=1e-6
    )
