import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
import scipy
import skimage
from PIL import Image, ImageDraw

from popout_analysis.models.classical import MODELS, boundary, cortex, features, filters, model
from popout_analysis.models.classical.view import View
from popout_analysis.models.interface import Family
from popout_analysis.models.lookup import expand_groups
from popout_analysis.models.networks import SHORT_NAMES
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.classical.shapes import HOOK, STAR, blob, circle, polygon, stimulus_set

BOUNDARY = [name for name, one in MODELS.items() if one.family == "boundary"]
NEED_AN_OBJECT = [*BOUNDARY, "coarse-footprint", "geometric-blur", "sift", "portilla-simoncelli"]


def distances(name, images, pairs, metric="euclidean", **settings):
    found = MODELS[name].distances(stimulus_set(images, **settings), np.array(pairs), metric)
    return found.layers[found.headline], found.missing


def test_the_bank_has_at_least_23_models_in_five_families():
    assert len({*expand_groups(["classical"]), *SHORT_NAMES}) >= 23
    assert {one.family for one in MODELS.values()} == set(get_args(Family))


def test_listing_the_models_imports_nothing_slow():
    code = "import sys, popout_analysis.models.classical; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    slow = {"torch", "plenoptic", "matplotlib", "scipy.ndimage", "skimage.feature"}
    assert not slow & set(loaded.stdout.split())


@pytest.mark.parametrize("name", MODELS)
def test_a_blank_image_is_missing_with_a_reason_or_else_far_from_an_object(name):
    images = {"hook": polygon(HOOK), "blank": Image.new("L", (140, 140)), "star": polygon(STAR)}
    values, missing = distances(name, images, [(0, 1), (0, 2), (2, 0)])
    assert values[1] == pytest.approx(values[2])
    assert values[1] > 0
    if name in NEED_AN_OBJECT:
        assert np.isnan(values[0])
        assert list(missing) == ["blank"]
        assert "so it has no" in missing["blank"] or "no SIFT keypoints" in missing["blank"]
    else:
        assert values[0] > 0
        assert not missing


@pytest.mark.parametrize("name", MODELS)
def test_awkward_images_give_a_distance_or_a_reason(name):
    dot, line = Image.new("L", (140, 140)), Image.new("L", (140, 140))
    dot.putpixel((70, 70), 255)
    ImageDraw.Draw(line).line((0, 0, 139, 139), fill=255)
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (140, 140, 3), np.uint8))
    images = {"hook": polygon(HOOK), "dot": dot, "line": line, "noise": noise}
    images["tiny"] = Image.new("RGB", (1, 1), "red")
    values, missing = distances(name, images, [(0, n) for n in range(1, 5)], background=(0, 0, 0))
    for item, value in zip(list(images)[1:], values, strict=True):
        assert np.isnan(value) if item in missing else value > 0, item


def test_a_photograph_that_fills_its_frame_has_no_outline():
    scene = np.random.default_rng(0).integers(60, 256, (90, 140, 3), np.uint8)
    images = {"hook": polygon(HOOK), "scene": Image.fromarray(scene)}
    _, missing = distances("fourier-descriptors", images, [(0, 1)], background=(0, 0, 0))
    assert missing == {"scene": "it fills its frame, so it has no outline"}


@pytest.mark.parametrize("name", BOUNDARY)
def test_an_outline_is_the_same_on_any_background_and_in_any_colour(name):
    def between(fill, ground):
        images = {"a": polygon(HOOK, fill=fill, ground=ground)}
        images["b"] = polygon(STAR, fill=fill, ground=ground)
        return distances(name, images, [(0, 1)])[0]

    assert between("black", "white") == pytest.approx(between("white", "black"), rel=0.05)
    # These two are equal in luma.
    assert between((255, 0, 0), (0, 130, 0)) == pytest.approx(between("white", "black"), rel=0.05)


@pytest.mark.parametrize("name", BOUNDARY)
def test_the_smaller_piece_of_an_object_counts(name):
    def with_piece(corners):
        large, small = polygon(HOOK, shift=(-30, 0)), polygon(corners, scale=0.7, shift=(35, 0))
        return Image.fromarray(np.maximum(large, small))

    images = {"star": with_piece(STAR), "disc": with_piece(circle(22))}
    assert distances(name, images, [(0, 1)])[0] > 0.02


def test_a_circle_has_one_harmonic_and_hus_first_moment_is_one_over_two_pi():
    disc = stimulus_set({"disc": polygon(circle(50))})
    harmonics = MODELS["fourier-descriptors"].features(disc)[0]
    assert harmonics == pytest.approx(np.eye(32)[0], abs=0.005)
    assert MODELS["hu-moments"].features(disc)[0, 0] == pytest.approx(1 / (2 * np.pi), rel=0.005)


def test_convex_shapes_have_an_empty_curvature_scale_space():
    square = [(-40, -40), (40, -40), (40, 40), (-40, 40)]
    images = {"disc": polygon(circle(50)), "square": polygon(square), "star": polygon(STAR)}
    values, _ = distances("curvature-scale-space", images, [(0, 1), (0, 2)])
    assert values[0] == 0
    assert values[1] > 0.1


@pytest.mark.parametrize(("metric", "expected"), [("euclidean", 10), ("cityblock", 100)])
def test_pixel_distance_is_as_counted_by_hand(metric, expected):
    patch = Image.new("L", (140, 140))
    patch.paste(255, (20, 20, 30, 30))
    images = {"blank": Image.new("L", (140, 140)), "patch": patch}
    assert distances("pixels", images, [(0, 1)], metric)[0] == pytest.approx([expected])


def test_a_blank_image_has_no_cosine_distance():
    images = {"blank": Image.new("L", (140, 140)), "hook": polygon(HOOK)}
    values, missing = distances("pixels", images, [(0, 1)], "cosine")
    assert np.isnan(values).all()
    assert "no cosine distance" in missing["blank"]


@pytest.mark.parametrize("spill", [False, True])
def test_features_give_the_same_distances_in_memory_and_on_disk(spill, monkeypatch):
    if spill:
        monkeypatch.setattr(model, "_MOST_BYTES_IN_MEMORY", 0)
    images = {"blank": Image.new("L", (140, 140)), "hook": polygon(HOOK), "star": polygon(STAR)}
    rows = MODELS["fourier-descriptors"].features(stimulus_set(images))
    assert np.isnan(rows[0]).all()
    values, missing = distances("fourier-descriptors", images, [(1, 2)])
    assert values == pytest.approx([np.linalg.norm(rows[1] - rows[2])])
    assert not missing  # The blank image is in no pair.
    assert MODELS["ssim"].features(stimulus_set(images)) is None


def test_a_set_too_large_for_memory_gives_the_same_distances_and_is_decoded_once(monkeypatch):
    images = {"hook": polygon(HOOK), "blank": Image.new("L", (140, 140)), "star": polygon(STAR)}
    pairs = np.array([(2, 0), (0, 1), (0, 2), (1, 2)])
    in_memory, _ = distances("geometric-blur", images, pairs)
    assert np.isnan(in_memory).tolist() == [False, True, False, True]

    monkeypatch.setattr(model, "_MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr("popout_analysis.models.pictures.KEPT_BYTES", 0)
    once = {name: [encode_png(image)].pop for name, image in images.items()}
    stimuli = StimulusSet.from_files(once, background=(0, 0, 0))
    MODELS["pixels"].distances(stimuli, pairs)
    from_disk = MODELS["geometric-blur"].distances(stimuli, pairs).layers["output"]
    np.testing.assert_array_equal(from_disk, in_memory)


def speckled():
    colours = np.random.default_rng(0).integers(0, 256, (35, 35, 3), np.uint8)
    return View(np.asarray(Image.fromarray(colours).resize((140, 140))), (0, 0, 0))


def test_sift_keeps_the_largest_of_the_keypoints_that_scikit_image_describes():
    every = skimage.feature.SIFT(c_dog=0.03)
    every.detect_and_extract(speckled().grey)
    assert len(np.unique(every.sigmas)) > 64
    largest = every.descriptors[np.argsort(-every.sigmas, kind="stable")[:64]].astype(float)
    expected = largest / np.linalg.norm(largest, axis=1, keepdims=True)
    np.testing.assert_allclose(features.sift(speckled()), expected, atol=1e-6)


def test_an_outline_is_filled_as_scikit_image_fills_it():
    corners = blob(np.random.default_rng(0)) * 1.2 + 63
    expected = skimage.draw.polygon2mask((127, 127), corners[:, ::-1])
    np.testing.assert_array_equal(boundary._filled(corners @ [1, 1j], 127), expected)


@pytest.mark.parametrize("pool", [4, 6, 10, 12])
def test_c1_is_a_maximum_filter_at_every_half_pool(pool):
    s1 = np.random.default_rng(0).random((4, 140, 140))
    expected = scipy.ndimage.maximum_filter(s1, pool, axes=(1, 2))[:, :: pool // 2, :: pool // 2]
    np.testing.assert_array_equal(cortex._c1(s1, pool), expected)


def test_even_gabor_responses_are_the_real_part_of_the_complex_ones():
    image = speckled().contrast
    whole = scipy.fft.ifft2(scipy.fft.fft2(image, (160, 160)) * filters._gabor_spectra(3, 8))
    found = filters.even_gabor_responses(image, 3, 8)
    np.testing.assert_allclose(found, whole.real[:, :140, :140], atol=1e-6)


@pytest.mark.parametrize("name", ["gabor", "gist", "v1"])
def test_responses_as_small_as_rounding_errors_are_exactly_zero(name):
    small = np.asarray(polygon(HOOK, scale=0.2, shift=(30, 30)))
    responses = MODELS[name].describe(View(small, (0, 0, 0)))
    negligible = responses[responses < 1e-5 * responses.max()]
    assert len(negligible) > 10
    assert not negligible.any()
