"""Dropout."""

from typing import Any

import numpy as np

from ..passes import current_pass
from ..simplemath import SparseNDArray, checks
from ..simplemath.kernels.rows import drop
from .base import Layer


class Dropout(Layer):
    """In training, zeroes each element with probability `rate` and scales the rest up to keep the mean.

        y = x ⊙ mask / (1 − rate)        dx = dy ⊙ mask / (1 − rate)

    The cache is the random key from which the mask follows. `forward` drops; calling the model never does.
    """

    takes, reads_ids, n_inputs = "rows", False, 1

    def __init__(self, rate: float = 0.5) -> None:
        self.rate = checks.fraction("rate", rate)

    def forward(self, x: Any) -> tuple[Any, int | None]:
        run = current_pass()
        if not (run.training and self.rate):
            return x, None
        key = run.draw_key()
        if isinstance(x, SparseNDArray):
            return x.with_data(drop(x.data, self.rate, key)), key
        return drop(x, self.rate, key), key

    def backward(self, key: int | None, dy: np.ndarray) -> np.ndarray:
        return dy if key is None else drop(dy, self.rate, key)
