import pytest

from popout_analysis.running import analyze
from tests.analysis.predictor.conftest import without_networks  # noqa: F401
from tests.analysis.predictor.studies import coloured_blobs

pytestmark = pytest.mark.usefixtures("without_networks")


def test_the_ensemble_is_scored_on_unseen_images_as_the_predictor_is():
    study = coloured_blobs(16, seed=1)
    trials = study.trials()
    (row,) = analyze("search", trials, images=study.stimuli, models="ensemble").summary["models"]
    predictor = analyze("predictor", trials, images=study.stimuli).summary
    assert (row["model"], row["split"]) == ("ensemble", "image")
    for name in ("r", "explained", "rmse"):
        assert row[name] == pytest.approx(predictor[name])
    assert 0 < row["r_low"] < row["r"] < row["r_high"]


def test_too_few_images_leave_the_ensemble_unscored():
    study = coloured_blobs(6, seed=1)
    result = analyze("search", study.trials(), images=study.stimuli, models="ensemble")
    assert result.document()["models"][0]["r"] is None
    assert any("ensemble is not scored" in warning for warning in result.warnings)
