"""Sums down the columns of a matrix, in double precision: the statistics of batch normalisation."""

import numpy as np

from .jit import kernel


@kernel()
def _moments(x: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> None:
    first = x[0]  # Measured from one of the rows, a large mean cannot drown a small variance.
    for i in range(len(x)):
        row = x[i]
        for j in range(len(row)):
            d = np.float64(row[j] - first[j])
            mean[j] += d
            variance[j] += d * d
    for j in range(len(first)):
        shift = mean[j] / len(x)
        mean[j], variance[j] = first[j] + shift, variance[j] / len(x) - shift * shift


def moments(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean and (biased) variance, in float64; zeros if there are no rows."""
    mean, variance = np.zeros(x.shape[1]), np.zeros(x.shape[1])
    if len(x):
        _moments(np.ascontiguousarray(x), mean, variance)
    return mean, variance
