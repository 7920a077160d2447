"""Concatenation."""

import itertools

import numpy as np

from ...simplemath import batches
from ..base import Layer


class Concat(Layer):
    """y = [x₁; …; xₖ], and each input gets its own columns of dy."""

    takes, reads_ids = "rows", False

    def forward(self, xs: tuple[np.ndarray, ...]) -> tuple[np.ndarray, list[int]]:
        if type(xs) is not tuple or not all(isinstance(x, np.ndarray) for x in xs):
            raise ValueError(f"{self!r}: expected a tuple of dense inputs, got {batches.describe(xs)}")
        return np.concatenate(xs, axis=1), [0, *itertools.accumulate(x.shape[1] for x in xs)]

    def backward(self, cuts: list[int], dy: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple([dy[:, start:stop] for start, stop in itertools.pairwise(cuts)])
