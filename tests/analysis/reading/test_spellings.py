import pandas as pd
import pytest

from popout_analysis.reading import read_trials, reconciled
from popout_analysis.search.format import FORMAT


def trials(*rows):
    return pd.DataFrame(rows, columns=["participant", "target", "distractor"]).assign(rt_s=1.0)


def items(*rows, images=()):
    return FORMAT.item_names(read_trials(trials(*rows), FORMAT, images=images).frame)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("cup.png", "cup"),
        ("7", "7.0"),
        ("7", "7.00"),
        ("img/cup.png", "img\\cup.png"),
        ("img/cup.png", "./img//cup.png"),
        ("img/cup.png", "IMG\\Cup.PNG"),
        ("apple", "Apple"),
        ("a.png", "a.PNG"),
    ],
)
def test_two_spellings_are_one_item_whatever_their_order(usual, other):
    rows = [("p", other, "z"), ("q", "z", usual)]
    assert items(*rows) == items(*rows[::-1]) == [usual, "z"]


@pytest.mark.parametrize(
    "names",
    [
        ("A", "a"),
        ("AB.png", "ab.png"),
        ("font_A", "font_a"),
        ("007", "7"),
        ("b.jpg", "b.png"),
        ("x/b", "y/b"),
    ],
)
def test_letters_and_other_files_stay_two_items(names):
    assert items(("p", names[0], "z"), ("q", names[1], "z")) == [*names, "z"]


def test_words_whose_case_is_studied_stay_two_items():
    assert len(items(("p", "DOG", "dog"), ("p", "CAT", "z"), ("q", "cat", "z"))) == 5
    words = ("dog", "cat", "hen", "DOG", "CAT", "HEN")
    assert len(items(*(("p", word, "z") for word in words))) == 7
    assert len(items(("p", "DOG", "z"), ("q", "dog", "z"), images=["DOG.png", "dog.png"])) == 3


def test_trials_read_apart_get_one_spelling():
    parts = [read_trials(trials(("p", name, "z")), FORMAT).frame for name in ("cup", "cup.png")]
    assert list(reconciled(parts, FORMAT).frame["target"]) == ["cup.png"] * 2


@pytest.mark.parametrize("other", ["images/i7.png", "I7", "C:\\lab\\i7.PNG"])
def test_names_that_find_one_image_are_one_item_unless_a_person_saw_both(other):
    images = ["i7.png", "z.png"]
    assert len(items(("p", "i7", "z"), ("q", "z", other), images=images)) == 2
    assert len(items(("p", "i7", "z"), ("p", "z", other), images=images)) == 3


def test_names_in_different_folders_are_not_joined_by_a_single_image():
    assert len(items(("p", "up/a", "z"), ("q", "down/a", "z"), images=["a.png", "z.png"])) == 3
