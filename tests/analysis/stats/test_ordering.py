import numpy as np
import pytest

from popout_analysis.stats.ordering import natural_order


@pytest.mark.parametrize(
    "ordered",
    [
        ["c0.25", "c0.5", "c1", "c10"],
        ["-10", "-5", "0", "5"],
        ["2", "pitch -45", "pitch 90", "yaw-45", "yaw-135"],
        ["s-1", "s-2", "s-10"],
        ["s02", "s2", "s10", "t"],
        ["yaw -45", "yaw 90", "yaw 135"],
        ["9" * 30, "1" + "0" * 30, "1" + "0" * 29 + "1"],
    ],
)
def test_numbers_in_names_sort_by_their_value(ordered):
    shuffled = np.random.default_rng(0).permutation(ordered).tolist()
    assert sorted(shuffled, key=natural_order) == ordered
