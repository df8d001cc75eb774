"""Few studies, to be quick: benchmarks/calibration.py has each statistic's own coverage."""

import pytest

from tests.analysis.search.calibration import Layout, coverage, fitted, residual, unfitted


@pytest.mark.parametrize(
    ("statistics", "layout", "studies"),
    [
        (unfitted, Layout(20, 190, image_sd=0.1), 250),
        (unfitted, Layout(40, 100, experiments=2), 250),
        (residual, Layout(20, 100, image_sd=0.1), 250),
        (fitted, Layout(20, 190, image_sd=0.12), 100),
    ],
)
def test_intervals_cover_neither_too_seldom_nor_too_often(statistics, layout, studies):
    covered = coverage(statistics, layout, studies)
    assert 0.93 <= covered.mean() <= 0.97
    assert covered.min() >= 0.89
