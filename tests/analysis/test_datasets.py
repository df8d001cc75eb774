import pandas as pd
import pytest
from PIL import Image

from popout_analysis import datasets
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes


@pytest.fixture
def folder(tmp_path):
    """Makes a folder of images, each one pixel wider than the last."""

    def make(*names):
        for width, name in enumerate(names, 1):
            Image.new("RGB", (width, 1)).save(tmp_path / name)
        return tmp_path

    return make


def search(target, distractor, images):
    trials = {"participant": ["s"], "target": target, "distractor": distractor, "rt_s": 1.0}
    return datasets.load(pd.DataFrame(trials), "search", images=images)


def test_numbers_that_lost_their_zeros_find_their_images(folder):
    stimuli = search("7", "8", folder("007.png", "008.png", "8.png")).stimuli
    assert [stimuli.decode(name).width for name in ("7", "8")] == [1, 3]


@pytest.mark.parametrize("names", [("007", "7"), ("a.png", "A.png"), ("one/a.png", "two/a.png")])
def test_two_items_never_share_a_file(folder, names):
    dataset = search(*names, folder("007.png", "a.png"))
    assert dataset.stimuli is None
    assert "count as two items, but both mean the image" in dataset.errors[0]


def test_model_vs_human_images_are_found_under_their_own_names(folder):
    trials = NamedBytes(
        "t.csv",
        b"subj,object_response,category,condition,imagename\n"
        b"subject-01,cat,cat,c30,0007_cop_s01_c30_cat_10_n02123045_1.png\n"
        b"subject-01,cat,dog,c05,0008_cop_s01_c05_dog_00_dog-01-sketch-2.png\n",
    )
    names = "01_cop_dnn_c05_dog_00_dog-01-sketch-2.png", "02_cop_dnn_c30_cat_10_n02123045_1.png"
    stimuli = datasets.load(trials, "recognition", images=folder(*names)).stimuli
    widths = {name: stimuli.decode(name).width for name in stimuli.names}
    assert widths == {"dog-01-sketch-2.png": 1, "n02123045_1.png": 2}

    again = folder("03_cop_dnn_c01_cat_10_n02123045_1.png")
    assert "is ambiguous" in datasets.load(trials, "recognition", images=again).errors[0]


def test_a_part_of_the_items_keeps_the_background_of_them_all(tmp_path):
    for name, colour, side in [("a.png", "white", 9), ("b.png", "black", 3)]:
        Image.new("RGB", (side, side), colour).save(tmp_path / name)
    assert search("a", "b", tmp_path).stimuli.select(["b"]).background == (255, 255, 255)


def test_an_image_edited_between_two_analyses_of_one_set_is_read_again(folder):
    images = folder("a.png", "b.png")
    kept = StimulusSet.from_folder(images)
    before = search("a", "b", kept).stimuli.digests()
    Image.new("RGB", (50, 50), "red").save(images / "a.png")
    after = search("a", "b", kept).stimuli
    assert [after.digest(name) == before[name] for name in "ab"] == [False, True]
    assert after.background == (255, 0, 0)
    (images / "b.png").unlink()
    assert "cannot be read" in search("a", "b", kept).errors[0]
