"""Bringing columns of any units to the range that networks learn from."""

from typing import Any

import numpy as np

from ..saveable import Saveable
from ..simplemath import SparseNDArray, compiled
from ..simplemath.kernels.columns import moments

_BLOCK = 1 << 18  # Numbers at a time, so that any copies stay small.
_ROWS_THAT_SETTLE = 1000
_ROUNDING = 16 * np.finfo(np.float64).eps


class ColumnScaler(Saveable):
    """x′ = (x − mean) / scale, with statistics that more rows can be added to.

    Dense columns get mean 0 and variance 1, except that a constant column, or one of zeros and ones, keeps scale 1: a
    rare indicator would otherwise become huge. Sparse columns must keep their zeros, so they are only shrunk to ±1.

    Changing a column's scaling undoes what a network has learnt from it. So that settles, once the column has varied:
    with a whole fit, or after a thousand rows.
    """

    room: Any = 0  # For each column, how many more rows it takes in.

    def __init__(self, width: int, sparse: bool = False) -> None:
        self.sparse, self.shrinks, self.weight = sparse, False, 0.0
        self.mean, self.variance, self.scale = np.zeros(width), np.zeros(width), np.ones(width)
        self.indicator, self.room = np.ones(width, bool), np.full(width, _ROWS_THAT_SETTLE)

    def observe(self, x: Any, weights: np.ndarray | None, partial: bool) -> None:
        """Add these rows to the statistics. Arrays are replaced, never written to, so a shallow copy is a snapshot."""
        if np.any(self.room):
            before, varied = vars(self).copy(), self._take_in(x, weights) | (self.room < _ROWS_THAT_SETTLE)
            for name in "mean", "variance", "scale", "indicator":
                setattr(self, name, np.where(self.room, getattr(self, name), before[name]))
            if not self.room.all():  # Many constant rows make the spread of a column that varies late look tiny.
                self.scale = np.maximum(self.scale, before["scale"])
            self.room = np.maximum(self.room - varied * (len(x) if partial else _ROWS_THAT_SETTLE), 0)

    def _take_in(self, x: Any, weights: np.ndarray | None) -> np.ndarray:
        """Returns which columns vary."""
        if self.sparse:
            x = x if isinstance(x, SparseNDArray) else SparseNDArray.from_dense(x, np.float64)
            self.scale = self.scale.copy()
            np.maximum.at(self.scale, x.columns, np.abs(x.data, dtype=np.float64))
            self.shrinks = bool(self.scale.max() > 1)
            return np.bincount(x.columns, minlength=x.shape[1]) > 0
        x = x.to_dense() if isinstance(x, SparseNDArray) else x
        weights = np.ones(len(x)) if weights is None else weights
        rows = max(64, _BLOCK // x.shape[1])
        for start in range(0, len(x), rows):
            self._add(x[start : start + rows], weights[start : start + rows])
        spread = np.sqrt(self.variance)
        varies = spread > _ROUNDING * np.abs(self.mean)
        self.scale = np.where(varies & ~self.indicator, spread, 1)
        return varies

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
