"""One row for each sequence. An empty sequence gives zeros, and of nested sequences the innermost are pooled."""

from typing import Any

import numpy as np

from ..simplemath import Ragged
from ..simplemath.kernels import segments
from .dense_input import DenseInputLayer


class _Pool(DenseInputLayer):
    takes, n_inputs, dtype = "sequences", 1, None


class SumPool(_Pool):
    """y = Σₜ xₜ        dxₜ = dy"""

    def forward(self, x: Ragged) -> tuple[np.ndarray, np.ndarray]:
        return segments.sums(x.values, x.offsets, mean=False), x.offsets

    def backward(self, offsets: np.ndarray, dy: np.ndarray) -> Ragged:
        return Ragged.unchecked(segments.spread(dy, offsets, mean=False), offsets)


class MeanPool(_Pool):
    """y = Σₜ xₜ / T        dxₜ = dy / T

    >>> MeanPool()([[[1.0], [3.0]], [[5.0]], []]).tolist()
    [[2.0], [5.0], [0.0]]
    """

    def forward(self, x: Ragged) -> tuple[np.ndarray, np.ndarray]:
        return segments.sums(x.values, x.offsets, mean=True), x.offsets

    def backward(self, offsets: np.ndarray, dy: np.ndarray) -> Ragged:
        return Ragged.unchecked(segments.spread(dy, offsets, mean=True), offsets)


class MaxPool(_Pool):
    """yⱼ = maxₜ xₜⱼ, and dyⱼ goes to the step that had it: to the first, if several tie."""

    def forward(self, x: Ragged) -> tuple[np.ndarray, Any]:
        y = segments.maxima(x.values, x.offsets)
        return y, (x, y.copy())  # The winners are found again by their values, so the caller must not change those.

    def backward(self, cache: tuple[Ragged, np.ndarray], dy: np.ndarray) -> Ragged:
        x, y = cache
        return x.with_rows(segments.at_maxima(x.values, x.offsets, y, dy))


class LastPool(_Pool):
    """y = x_T, and dy goes to that step.

    A `Sequential` refuses it after a `Bidirectional`, whose `output="final"` is what has seen the whole sequence.
    """

    def forward(self, x: Ragged) -> tuple[np.ndarray, np.ndarray]:
        return segments.last_rows(x.values, x.offsets), x.offsets

    def backward(self, offsets: np.ndarray, dy: np.ndarray) -> Ragged:
        return Ragged.unchecked(segments.at_last_rows(dy, offsets), offsets)
