from itertools import product

import numpy as np
import pandas as pd
import pytest

from popout.paradigms.interface import Catalogue
from popout.paradigms.recognition.design import RecognitionDesign
from popout.paradigms.recognition.paradigm import RECOGNITION
from popout.paradigms.recognition.settings import RecognitionSettings
from popout_stimuli.errors import InputError

VIEWS = [("yaw", "0"), *product(["yaw", "pitch", "roll"], map(str, range(45, 360, 45)))]


def shown(design, items, seed):
    plan = design.plan(0, np.random.default_rng(seed))
    slots = pd.DataFrame([plan[n]._asdict() | plan[n].images for n in range(len(plan))])
    return slots.join(items, on="item")


def spread(counts):
    return counts.max() - counts.min()


@pytest.fixture(scope="module")
def paper():
    """Two participants' plans, on a set of the paper's size."""
    rows = [(f"c{c}", f"c{c}-{o}", *view) for c, o, view in product(range(16), range(11), VIEWS)]
    items = pd.DataFrame(rows, columns=["category", "object", "axis", "angle"])
    catalogue = Catalogue(tuple(f"{n}.png" for n in items.index), items)
    design = RecognitionDesign(RECOGNITION.presets["paper"].settings, catalogue, 0)
    assert design.notes == []
    return shown(design, items, 1), shown(design, items, 2)


def test_the_paper_s_preset_has_13_blocks_of_128_with_8_of_each_category(paper):
    plan = paper[0]
    assert plan.groupby("block")["phase"].first().tolist() == ["practice"] * 3 + ["main"] * 10
    assert pd.crosstab(plan["block"], plan["category"]).to_numpy().tolist() == [[8] * 16] * 13


def test_angles_and_objects_are_balanced(paper):
    test = paper[0].query("phase == 'main'")
    assert spread(test.value_counts(["axis", "angle"])) <= 1
    assert spread(test.value_counts(["category", "axis", "angle"])) <= 1
    assert spread(test.value_counts("object")) <= 2


def test_no_image_comes_twice_and_no_practice_object_returns(paper):
    assert paper[0]["item"].is_unique
    assert (paper[0].groupby("object")["phase"].nunique() == 1).all()


def test_everyone_sees_the_same_test_images_in_their_own_order(paper):
    first, second = (plan.query("phase == 'main'")["item"].tolist() for plan in paper)
    assert first != second
    assert sorted(first) == sorted(second)


def design(names, digests=None, **settings):
    return RecognitionDesign(
        RecognitionSettings(**settings), Catalogue(tuple(names), None, digests), 0
    )


def test_a_small_set_in_folders_gives_a_shorter_balanced_session_and_says_so():
    small = design(
        [f"pets/{kind}/{n}.png" for kind, size in [("cat", 9), ("Dog", 4)] for n in range(size)]
    )
    assert small.categories == ["cat", "Dog"]
    assert (small.trials, len(small.units)) == (8, 6)  # the dogs allow 1 + 3 of each
    assert "6 test trials, not 1280" in small.notes[1]


def test_with_one_image_a_category_there_is_no_practice_to_fail():
    tiny = design(["a/1.png", "b/1.png"])
    assert (tiny.trials, tiny.practice_criterion) == (2, 0)


def test_listed_categories_set_the_buttons_and_leave_others_out():
    chosen = design(["a/1.png", "b/1.png", "c/1.png"], categories=["C", "a"])
    assert (chosen.categories, chosen.units.ravel().tolist()) == (["C", "a"], [0, 2])


def test_a_copy_of_a_picture_is_not_shown():
    names = ["a/1.png", "a/copy.png", "b/1.png", "b/2.png"]
    assert len(design(names, ("x", "x", "y", "z"), practice_blocks=0).units) == 2


@pytest.mark.parametrize(
    ("names", "settings", "message"),
    [
        (["1.png", "2.png"], {}, "no categories"),
        (["a/1.png", "b/1.png", "2.png"], {}, r"2\.png has no category"),
        (["a/1.png", "b/1.png"], {"categories": ["a", "z"]}, 'No image has the category "z"'),
        ([f"{n}/1.png" for n in range(40)], {}, "40 categories"),
    ],
)
def test_a_set_that_cannot_be_used_says_why(names, settings, message):
    with pytest.raises(InputError, match=message):
        design(names, **settings)
