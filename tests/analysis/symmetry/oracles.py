"""The symmetry statistics written plainly, with scikit-learn."""

import numpy as np
from sklearn.covariance import ledoit_wolf


def discriminant(features, positive):
    """Fisher's weights on Ledoit and Wolf's covariance, and then the intercept."""
    means = np.array([features[~positive].mean(axis=0), features[positive].mean(axis=0)])
    within = features - means[positive.astype(int)]
    sd = within.std(axis=0)
    covariance = ledoit_wolf(within / sd)[0] * np.outer(sd, sd)
    weights = np.linalg.solve(covariance, means[1] - means[0])
    return np.append(weights, -weights @ means.mean(axis=0))
