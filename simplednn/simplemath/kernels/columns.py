"""Sums down the columns of a matrix, in double precision: the statistics of batch normalisation and scaling."""

import numpy as np

from .jit import kernel


@kernel()
def _moments(x: np.ndarray, weights: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    heaviest, total = 0, 0.0
    for i in range(len(x)):
        heaviest, total = i if weights[i] > weights[heaviest] else heaviest, total + weights[i]
    origin = x[heaviest]  # Measured from one of the rows, a large mean cannot drown a small variance.
    for i in range(len(x)):
        row, weight = x[i], weights[i]
        for j in range(len(row)):
            d = np.float64(row[j]) - np.float64(origin[j])
            mean[j] += weight * d
            variance[j] += weight * d * d
    for j in range(len(origin)):
        shift = mean[j] / total
        mean[j], variance[j] = origin[j] + shift, variance[j] / total - shift * shift


def moments(x: np.ndarray, weights: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and (biased) variance, in float64; zeros if there are no rows."""
    mean, variance = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    if len(x):
        _moments(np.ascontiguousarray(x), np.full(len(x), 1.0 if weights is None else weights, float), mean, variance)
    return mean, variance
