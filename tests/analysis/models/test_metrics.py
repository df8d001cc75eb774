import numpy as np
import pytest
from scipy.spatial.distance import pdist

from popout_analysis.models.metrics import every_metric, pair_distances

METRICS = ["euclidean", "cityblock", "cosine", "correlation"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.uint8])
def test_distances_equal_scipys(metric, dtype):
    features = np.random.default_rng(0).uniform(0, 255, (12, 9000)).astype(dtype)
    pairs = np.column_stack(np.triu_indices(12, 1))
    expected = pdist(features.astype(float), metric)
    np.testing.assert_allclose(pair_distances(features, pairs, metric), expected, rtol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
def test_equal_rows_are_exactly_zero_apart(metric):
    row = np.random.default_rng(0).normal(300, 50, 4096).astype(np.float32)
    assert pair_distances(np.stack([row, row]), np.array([[0, 1]]), metric) == [0]


def test_a_row_without_a_direction_has_no_angular_distance():
    features = np.array([[0, 0, 0], [0.1, 0.1, 0.1], [1, 2, 4]])
    pairs = np.array([[0, 2], [1, 2]])
    assert np.isnan(pair_distances(features, pairs, "cosine")).tolist() == [True, False]
    assert np.isnan(pair_distances(features, pairs, "correlation")).all()


def test_every_metric_at_once_equals_each_alone_with_copies_and_flat_rows():
    rows = np.random.default_rng(0).random((6, 50), np.float32)
    rows[1], rows[2], rows[3] = rows[0], 0, 0.1
    pairs = np.column_stack(np.triu_indices(6, 1))
    for metric, found in every_metric(rows, pairs).items():
        np.testing.assert_allclose(found, pair_distances(rows, pairs, metric), rtol=1e-4)
