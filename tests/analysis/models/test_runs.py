import numpy as np
import pandas as pd
import pytest
from PIL import Image

import popout
from popout_analysis.models import lookup
from popout_analysis.models.classical.model import ClassicalModel
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet


@pytest.mark.parametrize(
    ("describe", "reason"),
    [
        (lambda view: 1 / 0, "ZeroDivisionError"),
        (lambda view: "dark", "real numbers"),
        (lambda view: np.ones(view.rgb.max()), "the same length"),
        (lambda view: [view.grey.mean(), 1], None),
    ],
)
def test_a_users_model_that_fails_costs_only_its_own_results(
    tmp_path, monkeypatch, describe, reason
):
    for name, grey in zip("abc", (10, 20, 90), strict=True):
        Image.new("L", (8, 8), grey).save(tmp_path / f"{name}.png")
    mine = ClassicalModel(name="mine", family="pixels", source="", settings="", describe=describe)
    monkeypatch.setitem(lookup._registered, "mine", mine)
    pairs = pd.DataFrame({"item_a": [*"aab"], "item_b": [*"bcc"], "distance": [1, 3, 2]})
    result = popout.analyze("search", pairs, images=tmp_path, models=["mine"], splits=10)
    assert result.summary["pairs"] == 3
    assert [reason in error for error in result.errors] == ([True] if reason else [])


def test_a_model_that_gives_only_nan_says_so():
    mine = ClassicalModel(
        name="m", family="pixels", source="", settings="", describe=lambda _: np.nan
    )
    with pytest.raises(popout.PopoutError, match="holds NaN"):
        mine.features(StimulusSet.from_files({"a.png": encode_png(Image.new("L", (8, 8)))}))
