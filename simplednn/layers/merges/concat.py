"""Concatenation."""

import itertools

import numpy as np

from .base import Merge, Rows, compiled_if_large


class Concat(Merge):
    """y = [x₁; …; xₖ], and each input gets its own columns of dy."""

    any_widths = True

    def forward(self, xs: Rows) -> tuple[np.ndarray, list[int]]:
        return _join(*xs), [0, *itertools.accumulate([x.shape[1] for x in xs])]

    def backward(self, cuts: list[int], dy: np.ndarray) -> Rows:
        return tuple([dy[:, start:stop] for start, stop in itertools.pairwise(cuts)])


_join = compiled_if_large(lambda *xs: np.concatenate(xs, axis=1))
