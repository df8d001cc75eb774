import pytest

from popout_analysis.predictor import appearance, ridge


@pytest.fixture(scope="module")
def without_networks():
    """The same recipe on the channels that need no weights, with two candidate penalties."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(appearance, "NETWORKS", {})
        patch.setattr(ridge, "_CANDIDATES", (ridge._CANDIDATES[0], ridge._CANDIDATES[-1]))
        patch.setattr("popout_analysis.predictor.terms.COMPONENTS", 8)
        yield
