"""The variance for dyadic data, written plainly."""

import numpy as np


def dyadic_variance(values, pairs):
    """Of a mean: every product of two pairs' deviations counts if they share an image."""
    influence = (values - values.mean()) / len(values)
    share = np.array([[bool(set(one) & set(other)) for other in pairs] for one in pairs])
    return influence @ share @ influence / (1 - share.mean())
