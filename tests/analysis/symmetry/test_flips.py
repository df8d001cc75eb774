from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import timm
import torch

from popout_analysis.symmetry.flips import compare_flips
from popout_analysis.symmetry.labels import labels_of
from popout_analysis.symmetry.options import ContrastOptions, TrainingOptions
from popout_analysis.symmetry.training import has_bfloat16, train
from popout_stimuli.errors import InputError
from tests.analysis.models.networks import cards
from tests.analysis.symmetry.drawn import image_set, small_objects

TRAINING = TrainingOptions(epochs=4, batch_size=8, learning_rate=0.003)
CONTRAST = ContrastOptions(resamples=50)
ARCHITECTURE = "test_resnet"


@pytest.fixture(autouse=True)
def small_inputs(monkeypatch):
    """32 pixels, in place of the architecture's 160."""
    monkeypatch.setattr(timm.models.get_pretrained_cfg(ARCHITECTURE), "input_size", (3, 32, 32))
    monkeypatch.setenv("POPOUT_DEVICE", "cpu")


@pytest.fixture(scope="module")
def slopes():
    """Two categories that are each other's mirror images, so flips make them one."""
    rng, ramp = np.random.default_rng(0), np.linspace(0, 200, 32)
    sides = {"left": ramp[::-1], "right": ramp}
    return image_set(
        {
            f"{name}/{n}.png": (side + rng.uniform(0, 50, (32, 32))).astype(np.uint8)
            for name, side in sides.items()
            for n in range(20)
        }
    )


def test_only_the_run_without_flips_can_tell_mirror_images_apart(slopes, tmp_path):
    # Batch normalisation takes some fifty steps to learn its statistics.
    objects, longer = small_objects(), TRAINING.model_copy(update={"epochs": 10})
    result = compare_flips(ARCHITECTURE, slopes, tmp_path, longer, CONTRAST, objects=objects)
    flipped, unflipped = result.summary["training"]
    assert unflipped["loss"] < 0.1 < 0.6 < flipped["loss"]
    assert unflipped["accuracy"] == 1
    first, second = result.summary["contrasts"]
    assert result.summary["with_less_without"][0]["difference"] == first["index"] - second["index"]
    assert b"held-out accuracy" in result.render()["training.svg"]

    swapped = compare_flips(
        ARCHITECTURE,
        None,
        tmp_path / "unused",
        options=CONTRAST,
        with_flips=tmp_path / "without_flips.safetensors",
        without_flips=tmp_path / "with_flips.safetensors",
        objects=objects,
    )
    indices = [row["index"] for row in swapped.summary["contrasts"]]
    assert indices == pytest.approx([second["index"], first["index"]])


def test_an_interrupted_run_ends_exactly_where_an_unbroken_one_does(slopes, tmp_path):
    reached = []

    def run(name, stop_at=2.0, options=TRAINING):
        def progress(fraction, message):
            reached.append(fraction)
            if fraction > stop_at:
                raise KeyboardInterrupt

        path, labels = tmp_path / f"{name}.safetensors", labels_of(slopes)
        train(ARCHITECTURE, slopes, labels, options, flips=True, path=path, progress=progress)
        return safetensors.torch.load_file(path)

    unbroken = run("unbroken")
    with pytest.raises(KeyboardInterrupt):
        run("broken", stop_at=0.6)
    reached.clear()
    torch.testing.assert_close(run("broken"), unbroken, rtol=0, atol=0)
    assert min(reached) > 0.5
    reached.clear()
    run("broken")
    assert not reached
    with pytest.raises(InputError, match="differs in epochs"):
        run("broken", options=TRAINING.model_copy(update={"epochs": 5}))


def trained(images, path, progress=lambda *_: None, epochs=2):
    options = TRAINING.model_copy(update={"epochs": epochs})
    return train(
        ARCHITECTURE, images, labels_of(images), options, flips=False, path=path, progress=progress
    )


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="only Linux lists mapped files")
def test_a_resumed_run_does_not_keep_mapped_the_file_that_it_must_replace(slopes, tmp_path):
    def interrupt(fraction, message):
        if fraction > 0.5:
            raise KeyboardInterrupt

    def look(fraction, message):
        mapped.append(str(tmp_path).encode() in Path("/proc/self/maps").read_bytes())

    mapped = []
    with pytest.raises(KeyboardInterrupt):
        trained(slopes, tmp_path / "run.safetensors", interrupt)
    trained(slopes, tmp_path / "run.safetensors", look)
    assert mapped == [False] * 5


def test_training_beside_an_unusable_gpu_leaves_it_alone(slopes, tmp_path, monkeypatch):
    cards.install_card(monkeypatch, cards.OLD_DRIVER)
    assert len(trained(slopes, tmp_path / "run.safetensors", epochs=1)) == 1


@pytest.mark.parametrize(("capability", "expected"), [((7, 5), False), ((8, 0), True)])
def test_bfloat16_is_used_only_where_it_is_not_emulated(monkeypatch, capability, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert has_bfloat16(torch.device("cuda")) == expected


@cards.needs_cuda
def test_a_network_learns_on_cuda(slopes, tmp_path, monkeypatch):
    monkeypatch.setenv("POPOUT_DEVICE", "cuda")
    last = trained(slopes, tmp_path / "run.safetensors", epochs=10)[-1]
    assert last["loss"] < 0.1
    assert last["accuracy"] == 1


def test_a_run_needs_images_or_a_checkpoint(tmp_path):
    with pytest.raises(InputError, match="`with_flips=`"):
        compare_flips(ARCHITECTURE, None, tmp_path, objects=small_objects())
