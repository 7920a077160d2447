"""Concatenation."""

import itertools

import numpy as np

from .base import Merge, Rows


class Concat(Merge):
    """y = [x₁; …; xₖ], and each input gets its own columns of dy."""

    any_widths = True

    def forward(self, xs: Rows) -> tuple[np.ndarray, list[int]]:
        return np.concatenate(xs, axis=1), [0, *itertools.accumulate(x.shape[1] for x in xs)]

    def backward(self, cuts: list[int], dy: np.ndarray) -> Rows:
        return tuple([dy[:, start:stop] for start, stop in itertools.pairwise(cuts)])
