"""The recipe with its networks, on real search times and judgements."""

import numpy as np
import pytest

from popout_analysis import datasets
from popout_analysis.predictor import FILE_NAME, Predictor
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.regression import cross_validate
from popout_analysis.running import analyze
from popout_analysis.search.measurement import measure
from popout_analysis.search.reliability import explained
from popout_analysis.stats.splits import by_image


@pytest.mark.timeout(600)
def test_it_explains_most_of_search_among_unseen_letters_and_none_when_shuffled(reference_data):
    folder = reference_data / "search/letters"
    dataset = datasets.load([folder / "trials.csv"], "search", images=folder / "images")
    measured = measure(dataset.trials)
    appearance = observe(dataset.stimuli.select(measured.items), measured.pairs)
    rng = np.random.default_rng(0)
    splits = by_image(measured.pairs, appearance.identities, rng, repeats=10)
    real = cross_validate(appearance, measured.dissimilarity, splits)
    shuffled = cross_validate(appearance, rng.permutation(measured.dissimilarity), splits)
    assert explained(real.r, measured.reliability.corrected_r) > 0.75
    assert abs(shuffled.r) < 0.1


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_it_explains_over_half_of_judgements_of_unseen_photographs(reference_data):
    folder = reference_data / "judgements/photographs"
    result = analyze("predictor", folder / "judged.csv", images=folder / "images")
    assert result.summary["explained"] > 0.55
    pairs = result.table("predictions").head(3)
    predicted = Predictor.from_bytes(result.files[FILE_NAME]).predict(
        folder / "images", zip(pairs["item_a"], pairs["item_b"], strict=True)
    )
    np.testing.assert_allclose(predicted["dissimilarity"], pairs["dissimilarity"], rtol=0.2)
