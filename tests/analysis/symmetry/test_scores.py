import io
import weakref

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from popout_analysis.models.symmetry import scores as scoring
from popout_analysis.models.symmetry.scores import (
    AXES_DEG,
    HORIZONTAL,
    VERTICAL,
    pair_strength,
    score_set,
    upright_scores,
)
from popout_analysis.symmetry.options import ScoreOptions
from popout_analysis.symmetry.scoring import read_boxes, score_images
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.analysis.models.networks.small import png
from tests.analysis.symmetry.drawn import image_set, noise, polygon

LOPSIDED = [(20, 10), (90, 30), (50, 45), (70, 85), (25, 60)]


def equation_3(image, mirrored):
    image, mirrored = image.astype(float), mirrored.astype(float)
    return 1 - np.abs(image - mirrored).sum() / np.abs(image + mirrored).sum()


def test_scores_stay_off_mps_which_a_network_may_be_using(monkeypatch):
    monkeypatch.setenv("POPOUT_DEVICE", "mps:99")  # which no machine has
    scene = np.random.default_rng(0).integers(256, size=(31, 48, 3), dtype=np.uint8)
    (scores,) = score_set(image_set({"scene.png": scene}))
    assert scores[VERTICAL] == pytest.approx(equation_3(scene, scene[:, ::-1]), abs=1e-4)


def test_scenes_of_any_shapes_in_one_batch_score_by_equation_3():
    rng = np.random.default_rng(0)
    shapes = [(31, 48, 3), (40, 17), (25, 25, 3)]
    scenes = [rng.integers(256, size=shape, dtype=np.uint8) for shape in shapes]
    found = score_set(image_set({f"{n}.png": one for n, one in enumerate(scenes)}))
    for scores, scene in zip(found, scenes, strict=True):
        assert scores[VERTICAL] == pytest.approx(equation_3(scene, scene[:, ::-1]), abs=2e-5)
        assert scores[HORIZONTAL] == pytest.approx(equation_3(scene, scene[::-1]), abs=2e-5)
    falling_diagonal = equation_3(scenes[2], scenes[2].swapaxes(0, 1))
    assert found[2, AXES_DEG.index(135)] == pytest.approx(falling_diagonal, abs=2e-5)


def test_corners_cost_an_oblique_axis_nothing():
    y, x = np.indices((60, 90))
    rings = (128 + 100 * np.cos(np.hypot(x - 44.5, y - 29.5) / 6)).astype(np.uint8)
    flat = np.full((20, 50), 200, np.uint8)
    found = score_set(image_set({"rings.png": rings, "flat.png": flat}), "scene")
    assert found[0].min() > 0.99
    assert found[1].tolist() == [1] * 8


@pytest.mark.parametrize("axis", range(8))
def test_an_off_centre_triangle_is_symmetric_about_its_own_axis_alone(axis):
    turn = np.exp(-1j * np.radians(AXES_DEG[axis]))  # y is downwards
    corners = 130 + 160j + turn * np.array([110, -50 + 40j, -50 - 40j])
    image = polygon([(z.real, z.imag) for z in corners], size=(300, 300))
    (scores,) = score_set(image_set({"a.png": image}))
    assert scores[axis] > 0.98
    assert np.delete(scores, axis).max() < 0.8


def test_an_object_scores_the_same_on_any_ground_anywhere_and_in_any_company():
    moved = [(x + 20, y + 7) for x, y in LOPSIDED]
    images = {
        "black.png": polygon(LOPSIDED),
        "white.png": polygon(LOPSIDED, 0, 255),
        "faint.png": polygon(LOPSIDED, 133, 128),
        "moved.png": polygon(moved, (200, 30, 30), (20, 120, 30), "RGB"),
        "clear.png": polygon(LOPSIDED, (0, 0, 0, 255), (0, 0, 0, 0), "RGBA"),
        "scene.png": noise(np.random.default_rng(0), mirrored=False),
    }
    (alone,) = score_set(image_set({"a.png": images["black.png"]}))
    assert 0.3 < alone[VERTICAL] < 0.7
    np.testing.assert_allclose(score_set(image_set(images))[:5], [alone] * 5, atol=1e-4)


def test_compression_noise_and_reduction_barely_move_a_score():
    image, jpeg = polygon(LOPSIDED, 20, 240), io.BytesIO()
    image.save(jpeg, "JPEG", quality=75)
    large = np.asarray(image.resize((2400, 2000), Image.Resampling.NEAREST))
    files = {"a.png": png(np.asarray(image)), "a.jpg": jpeg.getvalue(), "large.png": png(large)}
    found = score_set(StimulusSet.from_files(files))
    np.testing.assert_allclose(found[1:], [found[0]] * 2, atol=0.02)


def test_an_object_that_fills_most_of_its_border_is_not_taken_for_the_ground():
    bulky = Image.new("L", (60, 60), 255)
    ImageDraw.Draw(bulky).rectangle((40, 0, 59, 29), fill=0)
    company = {f"{n}.png": polygon(LOPSIDED) for n in range(3)}
    found = score_set(image_set({"bulky.png": bulky, **company}))[0]
    told = score_images(image_set({"bulky.png": bulky}), ScoreOptions(background="black"))
    assert found[VERTICAL] == told.tables["scores"].frame["vertical"][0] < 0.9


@pytest.mark.parametrize(("orientation", "axis"), [("horizontal", 4), ("vertical", 0)])
def test_exactly_the_seven_mirrored_two_part_objects_score_1(orientation, axis):
    objects = two_part_set(TwoPartOptions(orientation=orientation, size_px=64))
    scores, mirrored = score_set(objects)[:, axis], objects.items["symmetric"] == "true"
    assert scores[mirrored].tolist() == [1] * 7
    assert scores[~mirrored].max() < 0.9


def test_a_pair_has_the_larger_of_its_two_means():
    scores = np.array([[1.0, 0.5], [0.2, 0.9]])
    assert pair_strength(scores, np.array([[0, 1]])) == pytest.approx([0.7])


def test_the_two_upright_scores_alone_are_those_among_the_eight():
    rng, images = np.random.default_rng(0), {"blank.png": polygon(LOPSIDED, 0)}
    for n, shape in enumerate(rng.integers(1, 30, (40, 2))):
        pixels = rng.integers(256, size=(*shape, 3), dtype=np.uint8)
        images[f"scene {n}.png"] = pixels
        images[f"object {n}.png"] = np.pad(np.tril(pixels[..., 0], n % 5), 3)[:: (-1) ** n]
    images = image_set(images)
    expected = score_set(images)[:, [VERTICAL, HORIZONTAL]]
    np.testing.assert_allclose(upright_scores(images), expected, atol=2e-5)


def test_a_blank_image_has_no_score_and_is_named():
    result = score_images(
        image_set({"blank.png": polygon(LOPSIDED, 0), "a.png": polygon(LOPSIDED)})
    )
    assert result.tables["scores"].frame["vertical"].isna().tolist() == [True, False]
    assert '"blank.png"' in result.warnings[0]


def test_boxes_keep_their_order_and_are_cut_to_the_image():
    rng = np.random.default_rng(0)
    a, b = (noise(rng, mirrored=False, size=40) for _ in range(2))
    rows = b"Item;X;Y;Width;Height\nb;2;3;10,0;20\na.png;0;0;8;8\nb;30;-5;50;15\n"
    images = image_set({"a.png": a, "b.png": b})
    table = score_images(images, boxes=read_boxes(NamedBytes("boxes.csv", rows))).tables["scores"]
    crops = b[3:23, 2:12], a[:8, :8], b[:10, 30:]
    expected = [equation_3(crop, crop[:, ::-1]) for crop in crops]
    assert table.frame["vertical"].tolist() == pytest.approx(expected, abs=2e-5)
    outside = pd.DataFrame([{"item": "a", "x": 50, "y": 0, "width": 5, "height": 5}])
    with pytest.raises(InputError, match="lies outside a, which is 40 x 40"):
        score_images(images, boxes=outside)


@pytest.mark.parametrize(
    ("row", "message"),
    [("a,1,1,0,4", 'row 2: width "0"'), ("a,one,1,2,4", 'row 2: x "one"'), (",1,1,2,4", "row 2")],
)
def test_a_bad_box_is_located(row, message):
    with pytest.raises(InputError, match=message):
        read_boxes(NamedBytes("boxes.csv", f"item,x,y,width,height\n{row}\n".encode()))


def test_the_pictures_in_memory_do_not_grow_with_the_folder(monkeypatch):
    alive, counts, original = [], [], scoring.patch_of

    def watched(*arguments):
        patch = original(*arguments)
        alive.append(weakref.ref(patch))
        counts.append(sum(one() is not None for one in alive))
        return patch

    monkeypatch.setattr(scoring, "patch_of", watched)
    monkeypatch.setenv("POPOUT_DEVICE", "cpu")
    file = png(noise(np.random.default_rng(0), mirrored=True, size=64))
    assert len(score_set(StimulusSet.from_files({f"{n}.png": file for n in range(500)}))) == 500
    assert max(counts) < 250
