"""Sinusoidal position vectors (Vaswani et al. 2017)."""

import numpy as np

from ...simplemath import Ragged
from ..dense_input import DenseInputLayer


def places_in(x: Ragged) -> np.ndarray:
    """Each item's place in its sequence, from 0."""
    return np.arange(x.offsets[-1]) - x.offsets[:-1].repeat(x.lengths)


class Positions(DenseInputLayer):
    """Adds to each item a vector that tells its place t, since attention alone knows nothing of order.

        y[t, 2j] = x[t, 2j] + sin(t ωⱼ)        y[t, 2j + 1] = x[t, 2j + 1] + cos(t ωⱼ)        ωⱼ = 10000^(−2j / size)
        dx = dy

    It has no parameters and no longest sequence.

    >>> Positions()([np.zeros((2, 2))])[0].round(2).tolist()
    [[0.0, 1.0], [0.84, 0.54]]
    """

    takes, n_inputs, dtype = "sequences", 1, None

    def forward(self, x: Ragged) -> tuple[Ragged, None]:
        columns = np.arange(size := x.values.shape[1])
        angles = np.outer(np.arange(x.lengths.max(initial=0)), 10000 ** (-2 * (columns // 2) / size))
        table = np.where(columns % 2, np.cos(angles), np.sin(angles)).astype(x.values.dtype)
        return x.with_rows(x.values + table[places_in(x)]), None

    def backward(self, cache: None, dy: Ragged) -> Ragged:
        return dy
