"""What the images say about each pair, as the estimator takes it."""

import numpy as np
import pandas as pd

from popout_analysis.predictor.appearance import Appearance
from popout_analysis.predictor.terms import Terms
from popout_analysis.search.estimation.posterior import ImageTerms
from popout_analysis.stats.arrays import Floats, Ints


def image_terms(appearance: Appearance) -> ImageTerms:
    """The predictor's terms, for any of the appearance's pairs. No search time enters them."""
    terms = Terms.learn(appearance)
    looks = terms.positions(appearance.profiles)

    def keys(pairs: Ints) -> pd.Index:
        return pd.Index(np.sort(pairs, axis=1) @ [len(looks), 1])

    known = keys(appearance.pairs)

    def of(pairs: Ints) -> Floats:
        return terms.matrix(appearance.rows(known.get_indexer(keys(pairs))), looks)

    return ImageTerms(of, len(appearance.channels))
