import numpy as np
import pytest
from scipy import optimize, special

from popout_analysis.factors.psychometric import fit

LEVELS = np.array([10.0, 20, 40, 80, 160, 320])


def accuracy(threshold, slope=2.5, lapse=0.04):
    return 0.25 + (0.75 - lapse) * special.expit(slope * np.log(LEVELS / threshold))


def fitted(observed, trials, rng, levels=LEVELS, resamples=100):
    counts = np.full(observed.shape, float(trials))
    return fit(levels, observed, counts, 0.25, sampled=True, resamples=resamples, rng=rng)


@pytest.mark.parametrize("lapse", [0, 0.04, 0.25])
@pytest.mark.parametrize("slope", [2.5, -2.5])
def test_the_fit_is_the_likeliest_with_a_lapse_of_at_most_a_tenth(slope, lapse):
    rng = np.random.default_rng(1)
    observed = rng.binomial(60, accuracy(50, slope, lapse)) / 60

    def cost(parameters):
        p = accuracy(*parameters)
        return -np.sum(observed * np.log(p) + (1 - observed) * np.log1p(-p))

    bounds = [(5, 500), (-8, 8), (0, 0.1)]
    theirs = optimize.minimize(cost, [50, slope, 0.05], bounds=bounds, method="SLSQP", tol=1e-12).x
    ours = fitted(observed[None], 60, rng)
    assert ours.threshold == pytest.approx(theirs[0], rel=1e-3)
    halfway = (0.25 + 1 - ours.parameters[2]) / 2
    assert ours.accuracy(np.array([ours.threshold])) == pytest.approx(halfway)
    assert (ours.resampled, ours.outside) == ("trials", False)


def test_the_interval_covers_the_threshold_of_people_who_differ():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        people = accuracy(50 * rng.lognormal(0, 0.3, (8, 1)))
        found = fitted(rng.binomial(30, people) / 30, 30, rng)
        covered += found.low < 50 < found.high
    assert covered >= 52


def test_a_threshold_beyond_the_levels_is_marked_and_a_flat_curve_has_none():
    rng = np.random.default_rng(0)
    beyond = fitted(accuracy(500)[None], 1000, rng)
    assert (beyond.outside, beyond.threshold) == (True, pytest.approx(500, rel=0.15))
    for level in (0.25, 0.6, 1):
        flat = fitted(np.full((4, 6), level), 20, rng)
        assert flat.outside
        assert np.isnan(flat.threshold)


def test_levels_that_include_zero_are_fitted_as_they_are():
    angles = np.linspace(0, 150, 6)
    observed = 0.25 + 0.75 * special.expit((70 - angles) / 20)
    found = fitted(observed[None], 100, np.random.default_rng(0), angles)
    assert found.threshold == pytest.approx(70, abs=0.01)
