import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage import color, filters

from popout.cli import main
from popout_stimuli.distortions import DistortionOptions, distorted_files, item_table
from popout_stimuli.distortions.filters import with_phase_noise
from popout_stimuli.errors import InputError
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet

PIXELS = np.random.default_rng(0).integers(80, 176, (32, 32, 3), np.uint8)
VALUES = PIXELS / 255


def versions(pixels=PIXELS, **levels):
    files = {"a.png": encode_png(Image.fromarray(pixels))}
    source = StimulusSet.from_files(files, background=(0, 0, 0))
    made = dict(distorted_files(source, DistortionOptions(size_px=32, **levels)))
    found = StimulusSet.from_files(made)
    return [found.square(name, 32) / 255 for name in made]


def blurred(sigma):
    return filters.gaussian(VALUES, sigma, mode="nearest", channel_axis=-1)


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ({"contrast": 1, "noise": 0, "low_pass": 0, "high_pass": 0, "phase_noise": 0}, VALUES),
        ({"contrast": 0.25}, 0.375 + VALUES / 4),
        ({"greyscale": "yes"}, color.gray2rgb(color.rgb2gray(VALUES))),
        ({"low_pass": 1.5}, blurred(1.5)),
        ({"high_pass": 2}, VALUES - blurred(2) + 0.5),
        ({"rotation": 90}, np.rot90(VALUES)),
        ({"rotation": -90, "contrast": 0.5}, 0.25 + np.rot90(VALUES, -1) / 2),
    ],
)
def test_each_distortion_is_as_defined_to_half_a_grey_level(levels, expected):
    np.testing.assert_allclose(versions(**levels)[0], expected, atol=0.501 / 255)


def test_noise_is_uniform_comes_after_contrast_and_keeps_to_its_seed():
    (noisy,) = versions(contrast=0, noise=0.2)
    assert (np.ptp(noisy), noisy.std()) == pytest.approx((0.4, 0.2 / 3**0.5), abs=0.01)
    assert (versions(contrast=0, noise=[0.1, 0.2])[1] == noisy).all()
    assert (versions(contrast=0, noise=0.2, seed=1)[0] != noisy).any()


@pytest.mark.parametrize("side", [31, 32])
@pytest.mark.parametrize("degrees", [60, 180])
def test_phase_noise_keeps_every_amplitude_and_shifts_by_at_most_its_level(degrees, side):
    picture = VALUES[:side, :side]
    scrambled = with_phase_noise(picture, degrees, np.random.default_rng(0))
    change = np.fft.fft2(scrambled, axes=(0, 1)) / np.fft.fft2(picture, axes=(0, 1))
    np.testing.assert_allclose(np.abs(change), 1)
    assert np.abs(np.angle(change, deg=True)).max() == pytest.approx(degrees, rel=0.02)


def test_turning_cuts_no_corner_and_every_angle_has_the_same_size():
    upright, turned = versions(np.full((32, 32), 255, np.uint8), rotation=[0, 45])
    assert turned.sum() == pytest.approx(upright.sum(), rel=0.02)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {}, "at least one"),
        ({}, {"rotation": range(60), "low_pass": range(60)}, "72,000 images.*limit is 50,000"),
        ({}, {"rotation": range(60), "size_px": 2048}, "limit is 598"),
        ({"noise": "0.1"}, {"noise": 0}, 'already has a column "noise"'),
        ({"item": [f"{n:0240}.png" for n in range(20)]}, {"noise": 0}, "too long"),
    ],
)
def test_limits_are_checked_with_no_image(columns, options, message):
    originals = pd.DataFrame({"item": [f"{n}.png" for n in range(20)]} | columns)
    with pytest.raises(InputError, match=message):
        item_table(originals, DistortionOptions(**options))


def test_the_command_crosses_the_levels_and_an_analysis_finds_them_unasked(tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    for category, pixels in {"dark": PIXELS // 2, "light": PIXELS + 70}.items():
        (source / category).mkdir(parents=True)
        for name in ("a.png", "a.bmp", "b.png"):
            Image.fromarray(pixels := np.roll(pixels, 1)).save(source / category / name)
    flags = ["--contrast=1", "--contrast=0.5", "--rotation=0", "--rotation=90", "--greyscale=yes"]
    assert main(["stimuli", "distort", str(source), f"--out={source / 'v'}", *flags]) == 1
    assert main(["stimuli", "distort", str(source), f"--out={out}", "--size-px=32", *flags]) == 0
    items = pd.read_csv(out / "items.csv", dtype=str)
    assert (len(items), items["object"].nunique(), len(list(out.rglob("*.png")))) == (24, 6, 24)
    assert items.iloc[-1].to_dict() == {
        "item": "light/b_rotation-90_greyscale-yes_contrast-0.5.png",
        "original": "light/b.png",
        "object": "light/b",
        "rotation": "90",
        "greyscale": "yes",
        "contrast": "0.5",
        "factors": "rotation contrast",
    }
    analysis = ["analyze", "recognition", f"--images={out}", "--model=pixels"]
    assert main([*analysis, f"--out={tmp_path}"]) == 0
    cells = pd.read_csv(tmp_path / "cells.csv")[["rotation", "contrast", "trials"]]
    assert cells.to_numpy().tolist() == [[0, 0.5, 6], [0, 1, 6], [90, 0.5, 6], [90, 1, 6]]
