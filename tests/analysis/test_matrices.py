"""Dissimilarities going in and coming out as Python's objects. All are simulated."""

import numpy as np
import pandas as pd
import pytest
from rsatoolbox.rdm import RDMs
from scipy.spatial.distance import squareform

from popout_analysis.running import analyze
from popout_stimuli.errors import InputError

NAMES = ["s10", "s2", "007", "s1", "b"]
PEOPLE = np.random.default_rng(0).uniform(1, 2, (4, 10))
MEAN = pd.DataFrame(squareform(PEOPLE.mean(axis=0)), NAMES, NAMES)


@pytest.mark.parametrize(
    ("given", "participants"),
    [
        (MEAN, 1),
        (MEAN[NAMES[::-1]], 1),
        ((MEAN.to_numpy(), NAMES), 1),
        ((np.triu(MEAN), NAMES), 1),
        ((PEOPLE.mean(axis=0), np.array(NAMES)), 1),
        ((np.array([squareform(one) for one in PEOPLE]), NAMES), 4),
        (RDMs(PEOPLE, pattern_descriptors={"picture": NAMES, "kind": list("aabbb")}), 4),
    ],
)
def test_each_form_gives_each_pair_its_own_value(given, participants):
    result = analyze("search", given, splits=10)
    square = result.dissimilarities()
    assert list(square.index) == list(square.columns) == ["007", "b", "s1", "s2", "s10"]
    np.testing.assert_allclose(square.loc[NAMES, NAMES], MEAN)
    assert result.summary["participants"] == participants


def test_rdms_go_out_and_back_with_a_gap():
    values = np.where(np.arange(10) == 3, np.nan, PEOPLE[0])
    result = analyze("search", (values, NAMES))
    rdms = result.rdms()
    order = [rdms.pattern_descriptors["item"].index(name) for name in NAMES]
    np.testing.assert_allclose(rdms.get_matrices()[0][np.ix_(order, order)], squareform(values))
    pd.testing.assert_frame_equal(
        analyze("search", rdms).dissimilarities(), result.dissimilarities()
    )
    with pytest.raises(InputError, match='has a column "dog"'):
        result.rdms("dog")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ((np.eye(3), NAMES), "There are 5 names"),
        ((np.eye(2), ["a", "a"]), 'called "a"'),
        (([["x"]], NAMES), "array of numbers"),
        ((3 - MEAN.to_numpy(), NAMES), "look like similarities"),
        (RDMs(PEOPLE, pattern_descriptors={"a": NAMES, "b": NAMES[::-1]}), "not clear which"),
    ],
)
def test_what_is_unclear_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        analyze("search", given)
