from collections import Counter
from itertools import pairwise
from math import prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from popout.paradigms.factors.rotation import block_order, combination, order_count
from tests.backend.paradigms.factors.plans import catalogue, design, factor, spread, trials

WAYS = st.sampled_from(["mixed", "in_blocks", "between_participants"])
POSES = ["up", "side", "down"]


def factors(**levels):
    """Up to three of these, each with two or three levels, varied in any way."""
    one = st.tuples(st.sampled_from(list(levels)), st.integers(2, 3), WAYS)
    drawn = st.lists(one, min_size=1, max_size=3, unique_by=lambda each: each[0])
    return drawn.map(lambda own: [factor(n, *levels[n][:k], vary=way) for n, k, way in own])


def names(own, *ways):
    return [one["name"] for one in own if not ways or one["vary"] in ways]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.integers(1, 6), max_size=4))
def test_a_rotation_has_every_combination_and_is_even_wherever_it_stops(sizes):
    rows = [tuple(combination(number, sizes)) for number in range(prod(sizes))]
    assert len(set(rows)) == len(rows)
    for column, size in enumerate(sizes):
        so_far = np.eye(size)[[row[column] for row in rows]].cumsum(axis=0)
        assert np.ptp(so_far, axis=1).max() <= 1


@pytest.mark.parametrize("blocks", range(2, 9))
def test_each_block_has_each_place_and_follows_each_other_equally_often(blocks):
    orders = [block_order(row, blocks) for row in range(order_count(blocks))]
    places = Counter(each for order in orders for each in enumerate(order))
    follows = Counter(each for order in orders for each in pairwise(order))
    assert (len(places), len(follows)) == (blocks**2, blocks * (blocks - 1))
    assert len(set(places.values())) == len(set(follows.values())) == 1


def check_cells(plan, own, made):
    """What holds for any paradigm and any number of participants."""
    between, blocked = names(own, "between_participants"), names(own, "in_blocks")
    for _, person in plan.groupby("person"):
        assert (person[between].nunique() == 1).all()
        counts = person.value_counts(names(own))
        assert set(counts) == set(made.cell_trials)
        assert len(counts) == prod(len(f["levels"]) for f in own if f["name"] not in between)
        for _, block in person.groupby("block"):
            assert (block[blocked].nunique() == 1).all()
            assert spread(block, *names(own)) <= 1
    firsts = plan.groupby("person").head(1)
    for one in own:
        if one["name"] in between:
            assert np.ptp([(firsts[one["name"]] == level).sum() for level in one["levels"]]) <= 1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    factors(exposure_ms=["17", "50", "unlimited"], size_deg=["2", "4", "8"], pose=POSES),
    st.sampled_from(["image", "object"]),
    st.integers(1, 7),
    st.integers(2, 5),
    st.integers(7, 40),
)
def test_recognition_is_balanced_for_any_factors_and_number_of_people(
    own, once, people, categories, block_trials
):
    images = catalogue(40, categories, pose=POSES)
    made = design(
        "recognition", images, factors=own, show_once=once, block_trials=block_trials,
        test_blocks=4, practice_blocks=1,
    )  # fmt: skip
    whole = trials(made, people, None).merge(images.items[["item", "object"]])
    plan = whole.query("phase == 'main'")
    check_cells(plan, own, made)
    assert whole.value_counts(["person", "block"]).max() <= block_trials
    assert not whole.duplicated(["person", "item" if once == "image" else "object"]).any()
    assert (whole.groupby("object")["phase"].nunique() == 1).all()
    if "pose" in plan:
        assert all(
            f"-{pose}." in item for item, pose in zip(whole["item"], whole["pose"], strict=True)
        )
    for _, person in plan.groupby(["person", "category"]):
        assert (
            spread(person, *(["pose"] if once == "image" and "pose" in plan else ["person"])) <= 1
        )


@settings(max_examples=12, derandomize=True, deadline=None)
@given(factors(exposure_ms=["17", "50"], pose=POSES[:2]), st.sampled_from(["image", "object"]))
def test_over_a_rotation_each_object_meets_each_cell_and_each_block_each_place_equally(own, once):
    images = catalogue(8, pose=POSES[:2])
    made = design("recognition", images, factors=own, show_once=once, practice_blocks=0)
    plan = trials(made, made.shares).merge(images.items[["item", "object"]])
    assert plan["object"].nunique() == 8
    assert spread(plan, "object", *names(own)) == 0
    assert spread(plan, "block", *names(own)) == 0


@settings(max_examples=20, derandomize=True, deadline=None)
@given(
    factors(set_size=["6", "8", "16"], distractor_kinds=["1", "2"], pose=POSES),
    st.integers(1, 5),
    st.integers(7, 40),
)
def test_search_is_balanced_for_any_factors_and_number_of_people(own, people, block_trials):
    pairs = {"choose": "sample", "sample_size": 6}
    made = design(
        "search", catalogue(4, pose=POSES), factors=own, pairs=pairs, block_trials=block_trials
    )
    plan = trials(made, people)
    check_cells(plan, own, made)
    for _, cell in plan.groupby(["person", *names(own)]):
        assert spread(cell, "expected") == 0
        ways = Counter(zip(cell["target"], cell["distractor"], strict=True))
        assert all(count == ways[way[::-1]] == 1 for way, count in ways.items())
    for trial in plan.fillna("").to_dict("records"):
        shown = [trial["target"], *(trial.get("distractors") or trial["distractor"]).split("|")]
        assert len(set(shown)) == 1 + int(trial.get("distractor_kinds", 1))
        assert all(f"-{trial['pose']}." in name for name in shown if "pose" in trial)


def test_shared_out_pairs_are_crossed_with_the_groups():
    own = [factor("set_size", 4, 8, vary="between_participants")]
    made = design("search", catalogue(4), factors=own, pairs={"per_participant": 3})
    plan = trials(made, made.shares)
    assert made.shares == 4
    assert plan.value_counts(["set_size", "target", "distractor"]).tolist() == [1] * 24


def test_two_choices_among_many_categories_have_the_right_one_on_each_side_equally():
    own = [factor("image_ms", 40, "Unlimited")]
    made = design("recognition", catalogue(60, 60), factors=own, choice_count=2, practice_blocks=0)
    plan = trials(made)
    left, right = plan["choices"].str.split("|", expand=True).to_numpy().T
    plan["is_left"] = left == plan["category"]
    assert plan["foil"].tolist() == np.where(plan["is_left"], right, left).tolist()
    assert (plan["foil"] != plan["category"]).all()
    assert plan.value_counts(["exposure_ms", "is_left"]).tolist() == [15] * 4
    assert set(plan["exposure_ms"]) == {"40", "unlimited"}
    assert (made.chance, made.needs_keyboard) == (0.5, True)


def test_the_item_table_s_foils_are_used():
    images = catalogue(2)
    images.items["foil"] = ["C1", "kettle"]
    made = design("recognition", images, choice_count=2, practice_blocks=0)
    assert trials(made).set_index("category")["foil"].to_dict() == {"c0": "c1", "c1": "kettle"}
    assert "no image's category, such as kettle" in made.notes[-1]


@pytest.mark.parametrize(
    ("levels", "criterion", "practised", "warned"),
    [
        ([17, 100, "unlimited"], 0.5, {"100", "unlimited"}, False),
        ([17, 33, 50], 0.6, {"50"}, True),
        ([17, 200], 0, {"17", "200"}, False),
    ],
)
def test_nobody_is_screened_out_on_the_briefest_exposures(levels, criterion, practised, warned):
    own = [factor("exposure_ms", *levels)]
    made = design(
        "recognition", catalogue(120), factors=own, practice_blocks=1, practice_criterion=criterion
    )
    assert set(trials(made, phase="practice")["exposure_ms"]) == practised
    assert any("attentive people" in note for note in made.notes) == warned
