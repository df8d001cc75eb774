import io

import numpy as np
import pytest
from PIL import Image

from popout_analysis.search.simulation import all_pairs
from popout_analysis.stats import splits
from popout_stimuli.sets import StimulusSet

PAIRS = all_pairs(22)
# The last two items are copies of the first two.
IDENTITIES = np.r_[:20, 0, 1]


def images(rows):
    return set(IDENTITIES[PAIRS[rows]].ravel())


def distinct(rows):
    return {frozenset(pair) for pair in IDENTITIES[PAIRS[rows]].tolist()}


def test_by_image_tests_only_on_images_that_training_never_saw_even_as_copies():
    found = splits.by_image(PAIRS, IDENTITIES, np.random.default_rng(0))
    assert len({split.test.tobytes() for split in found}) == 30
    for split in found:
        assert (len(images(split.train)), len(images(split.test))) == (14, 6)
        assert not images(split.train) & images(split.test)


def test_by_pair_tests_each_pair_once_in_five_splits_and_never_trains_on_its_copy():
    found = splits.by_pair(PAIRS, IDENTITIES, np.random.default_rng(0))
    assert sorted(np.concatenate([split.test for split in found[:5]])) == list(range(len(PAIRS)))
    assert not any(distinct(split.train) & distinct(split.test) for split in found)


def test_by_experiment_never_trains_on_a_pair_that_both_measured():
    members = {"a": np.arange(30, 120), "b": np.arange(100, 200)}
    one, other = splits.by_experiment(PAIRS, IDENTITIES, members)
    assert (one.name, one.test.tolist()) == ("a", members["a"].tolist())
    assert not any(distinct(split.train) & distinct(split.test) for split in (one, other))


def test_many_experiments_share_32_fits_and_none_is_tested_on_what_its_fit_saw():
    members = {f"e{k}": np.arange(3 * k, 3 * k + 4) for k in range(70)}
    found, fitted = splits.by_experiment(PAIRS, IDENTITIES, members), []

    def predict(split):
        fitted.append(split)
        return split.test / 2

    held = splits.hold_out(np.zeros(len(PAIRS)), found, predict)
    assert [split.name for split in found] == list(members)
    assert [list(2 * own) for own in held.predictions] == [list(own) for own in members.values()]
    assert len(fitted) == 32
    assert not any(distinct(split.train) & distinct(split.test) for split in fitted)
    assert fitted[1].test.tolist() == [3, 4, 5, 6, 99, 100, 101, 102, 195, 196, 197, 198]


def test_too_few_images_give_no_splits():
    assert splits.by_image(all_pairs(5), range(5), np.random.default_rng(0)) == []


def test_r_is_averaged_over_splits_and_not_pooled():
    observed = np.array([1.0, 2, 3, 11, 12, 13])
    both = [splits.Split("", np.arange(0), rows) for rows in np.split(np.arange(6), 2)]
    held = splits.hold_out(observed, both, lambda split: observed[split.test][::-1])
    assert (held.r, held.rmse) == pytest.approx((-1, np.sqrt(8 / 3)))


def test_the_same_pixels_in_another_format_are_the_same_image():
    def file(colour, kind):
        buffer = io.BytesIO()
        Image.new("RGB", (4, 4), colour).save(buffer, kind)
        return buffer.getvalue()

    files = {"a.png": file("red", "PNG"), "b.bmp": file("red", "BMP"), "c.png": file("blue", "PNG")}
    a, b, c = splits.image_identities(StimulusSet.from_files(files))
    assert a == b != c
