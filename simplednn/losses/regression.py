"""Losses for real-valued targets."""

from typing import Any

import numpy as np

from ..simplemath import compiled
from .base import RowLoss


class MSE(RowLoss):
    """The mean of the squared errors, over rows and outputs.

        loss = mean (y − t)²        dy = 2 (y − t) / width

    >>> MSE()([[1.0], [2.0]], [1.0, 4.0]).mean
    2.0
    """

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _squared_error(y, targets)


@compiled(rows=2)
def _squared_error(y: Any, t: Any) -> Any:
    error = y - t
    return (error * error).mean(axis=1, keepdims=True), error * (2 / y.shape[1])
