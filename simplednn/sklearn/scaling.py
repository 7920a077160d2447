"""Bringing columns of any units to the range that networks learn from."""

from typing import Any

import numpy as np

from ..saveable import Saveable
from ..simplemath import SparseNDArray, compiled
from ..simplemath.kernels.columns import moments

_BLOCK = 1 << 18  # Numbers at a time, so that any copies stay small.
_ROUNDING = 16 * np.finfo(np.float64).eps


class ColumnScaler(Saveable):
    """x′ = (x − mean) / scale, with statistics that more rows can be added to.

    Dense columns get mean 0 and variance 1, except that a constant column, or one of zeros and ones, keeps scale 1: a
    rare indicator would otherwise become huge. Sparse columns must keep their zeros, so they are only shrunk to ±1.
    """

    def __init__(self, width: int, sparse: bool = False) -> None:
        self.sparse, self.shrinks, self.weight = sparse, False, 0.0
        self.mean, self.variance, self.scale = np.zeros(width), np.zeros(width), np.ones(width)
        self.indicator = np.ones(width, bool)

    def observe(self, x: Any, weights: np.ndarray | None) -> None:
        """Add these rows to the statistics. Arrays are replaced, never written to, so a shallow copy is a snapshot."""
        if self.sparse:
            x = x if isinstance(x, SparseNDArray) else SparseNDArray.from_dense(x, np.float64)
            self.scale = self.scale.copy()
            np.maximum.at(self.scale, x.columns, np.abs(x.data, dtype=np.float64))
            self.shrinks = bool(self.scale.max() > 1)
            return
        x = x.to_dense() if isinstance(x, SparseNDArray) else x
        weights = np.ones(len(x)) if weights is None else weights
        rows = max(64, _BLOCK // x.shape[1])
        for start in range(0, len(x), rows):
            self._add(x[start : start + rows], weights[start : start + rows])
        spread = np.sqrt(self.variance)
        self.scale = np.where(self.indicator | (spread <= _ROUNDING * np.abs(self.mean)), 1, spread)

    def _add(self, x: np.ndarray, weights: np.ndarray) -> None:
        added = float(weights.sum())
        share = added / (self.weight + added)
        mean, variance = moments(x, weights)  # The variance is exactly 0 in a constant column.
        shift = mean - self.mean
        self.variance = (1 - share) * self.variance + share * variance + share * (1 - share) * shift * shift
        self.mean, self.weight = self.mean + share * shift, self.weight + added
        if self.indicator.any():
            self.indicator = self.indicator & ((x == 0) | (x == 1)).all(axis=0)

    def transform(self, x: Any) -> Any:
        """In x's own precision, so that float64 timestamps lose nothing before they are centred."""
        if isinstance(x, SparseNDArray):
            if self.sparse:
                return x.with_data(x.data / self.scale.take(x.columns)) if self.shrinks else x
            x = x.to_dense()
        return _standardize(x, self.mean.astype(x.dtype), (1 / self.scale).astype(x.dtype))

    def inverse(self, x: np.ndarray) -> np.ndarray:
        return x * self.scale + self.mean


@compiled(rows=1)
def _standardize(x: Any, mean: Any, factor: Any) -> Any:
    return (x - mean) * factor
