import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from popout.paradigms.interface import Catalogue
from popout.paradigms.plans import SlotTable
from popout.paradigms.search.design import SearchDesign
from popout.paradigms.search.pairs import read_pairs
from popout.paradigms.search.settings import SearchSettings
from popout_stimuli.errors import InputError, LimitError


def design(items=9, *, catalogue=None, seed=0, **settings):
    catalogue = catalogue or Catalogue(tuple(f"{n}.png" for n in range(items)))
    return SearchDesign(SearchSettings(**settings), catalogue, seed)


def slots(design, share=0, seed=0, phase="main"):
    plan = design.plan(share, np.random.default_rng(seed))
    return [plan[n] for n in range(len(plan)) if plan[n].phase == phase]


def named(design):
    return {frozenset(design.names[n] for n in pair) for pair in design.units}


def test_each_item_of_each_pair_is_the_target_in_half_its_trials():
    shown = Counter(tuple(slot.images.values()) for slot in slots(design(trials_per_pair=4)))
    assert shown == {(a, b): 2 for a in range(9) for b in range(9) if a != b}


def test_the_target_is_equally_often_in_each_cell():
    cells = Counter(slot.numbers["cells"][0] for slot in slots(design(trials_per_pair=4)))
    assert cells == dict.fromkeys(range(16), 9)


def test_sides_are_balanced_in_a_session_too_short_to_use_every_cell():
    short = design(3)
    for seed in range(10):
        assert Counter(short.expected(s, 1) for s in slots(short, seed=seed)) == {
            "left": 3,
            "right": 3,
        }


def test_a_repeat_moves_the_target():
    cells = np.array([slot.numbers["cells"] for slot in slots(design(max_attempts=4))])
    assert cells.shape == (72, 4)
    assert np.diff(cells).all()


def test_a_plan_follows_from_its_seed_and_survives_storage():
    large = design(200, pairs={"choose": "sample", "sample_size": 300})
    plan = large.plan(0, np.random.default_rng(1))
    stored = SlotTable.from_bytes(plan.to_bytes())
    assert np.array_equal(stored.rows, large.plan(0, np.random.default_rng(1)).rows)
    assert not np.array_equal(stored.rows, large.plan(0, np.random.default_rng(2)).rows)
    assert stored.units.max() == 299


def test_baseline_and_practice_come_first_and_blocks_keep_to_their_size():
    plan = design(baseline_trials=6, block_trials=30).plan(0, np.random.default_rng(0))
    blocks = [plan.in_block(block) for block in range(plan.blocks)]
    assert [(plan[own[0]].phase, len(own)) for own in blocks] == [
        ("baseline", 6), ("practice", 10), ("main", 24), ("main", 24), ("main", 24),
    ]  # fmt: skip


def test_a_sample_of_every_pair_is_every_pair():
    assert named(design(12, pairs={"choose": "sample", "sample_size": 66})) == named(design(12))


def test_a_small_sample_of_a_billion_pairs_is_drawn_without_listing_them():
    assert len(named(design(50_000, pairs={"choose": "sample", "sample_size": 50}))) == 50


def test_pairs_stay_within_a_column_s_groups_or_within_folders():
    names = ("set/a/1.png", "set/a/2.png", "set/b/3.png", "set/b/4.png")
    catalogue = Catalogue(names, pd.DataFrame({"item": names, "kind": ["x", "y", "x", "x"]}))
    by_folder = design(catalogue=catalogue, pairs={"choose": "within_groups"})
    by_column = design(catalogue=catalogue, pairs={"choose": "within_groups", "group_by": "Kind"})
    assert named(by_folder) == {frozenset(names[:2]), frozenset(names[2:])}
    assert named(by_column) == set(map(frozenset, combinations([names[0], *names[2:]], 2)))


def test_a_file_s_pairs_are_found_by_name_and_counted_once(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("Item A;Item B\n1;2.png\n2;1\n0;3\n")
    listed = design(pairs={"choose": "list", "listed": read_pairs(path)})
    assert listed.units.tolist() == [[1, 2], [0, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "item_a and item_b"),
        ("item_a,item_b\n", "no pairs"),
        ("target,distractor\n1,2\n3,\n", "row 3"),
    ],
)
def test_a_file_that_is_no_list_of_pairs_says_why(tmp_path, text, message):
    (path := tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_pairs(path)


def test_identical_images_are_not_paired():
    twins = design(catalogue=Catalogue(("a", "b", "c"), digests=("x", "y", "x")))
    assert named(twins) == {frozenset("ab"), frozenset("bc")}
    assert "a and c" in twins.notes[0]


def test_shares_hold_every_anchor_and_each_other_pair_once():
    shared = design(20, pairs={"per_participant": 50, "anchors": 10})
    own = [{slot.unit for slot in slots(shared, share)} for share in range(shared.shares)]
    assert [len(pairs) for pairs in own] == [46] * 5  # 10 anchors, and 180 others in fives
    assert Counter(Counter(pair for pairs in own for pair in pairs).values()) == {5: 10, 1: 180}


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"items": 1}, InputError, "no pair"),
        ({"items": 2000}, LimitError, "1,999,000 pairs"),
        ({"items": 200}, LimitError, "39,810 trials"),
        ({"pairs": {"choose": "sample", "sample_size": 37}}, InputError, "36 pairs, fewer than"),
        ({"pairs": {"choose": "list", "listed": [("1", "11")]}}, InputError, 'pair 1: "11"'),
        ({"pairs": {"choose": "list", "listed": [("1", "1.png")]}}, InputError, "twice"),
        ({"pairs": {"choose": "within_groups", "group_by": "set"}}, InputError, 'no column "set"'),
        ({"pairs": {"sample_size": 5}}, InputError, "sample_size would be ignored"),
        ({"pairs": {"per_participant": 5, "anchors": 5}}, InputError, "no room"),
        ({"trials_per_pair": 3}, InputError, "multiple of 2"),
        ({"item_deg": 5}, InputError, "could overlap"),
        ({"left_key": "KeyM"}, InputError, "both KeyM"),
        ({"display": {"calibration": "known_screen"}}, InputError, "screen_width_cm"),
    ],
)
def test_settings_that_cannot_be_run_say_why(settings, error, message):
    with pytest.raises(error, match=message):
        design(**settings)


def test_forty_thousand_shares_of_two_thousand_anchors_are_not_all_made():
    tracemalloc.start()
    shared = design(300, pairs={"per_participant": 2001, "anchors": 2000})
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (shared.shares, shared.trials) == (44_850 - 2000, 2 * 2001 + 10)
    assert peak_bytes < 10 * 2**20
