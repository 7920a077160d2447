"""Bidirectional recurrent layers in series."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..layers import LSTM, Bidirectional, Dropout, Layer, Sequential
from ..simplemath import checks
from .cells import cell_class


def level_sizes(input_size: int, levels: int | None, gains: Sequence[float] | None) -> list[int]:
    """The input's size, then each level's: gain × the size below, rounded half up, and then up to an even number."""
    if gains is None:
        gains = [2] + [1] * (checks.size("levels", 2 if levels is None else levels) - 1)
    if np.ndim(gains) != 1 or not len(gains) or levels not in (None, len(gains)):
        raise ValueError(f"expected a gain for each of {levels or 'one or more'} levels, got {gains!r}")
    sizes = [checks.size("input_size", input_size)]
    for gain in gains:
        size = max(1, math.floor(checks.positive("gains", gain) * sizes[-1] + 0.5))
        sizes.append(size + size % 2)
    return sizes


class DeepBiRNN(Sequential):
    """Each level reads the one below in both directions, and joins the two results.

    Args:
        levels: how many; by default as many as there are gains, or 2.
        cell: a recurrent layer's class, or anything else that takes (input_size, hidden_size, dtype=).
        gains: each level's output size over its input size; by default 2, 1, 1, ...
        dropout: on each level's input.
        output: "sequence", or "final" for one row per sequence.

    >>> DeepBiRNN(5, levels=3).output_size
    10
    """

    _built_in = ("cell", "dropout", "output")

    def __init__(
        self,
        input_size: int,
        levels: int | None = None,
        cell: Callable[..., Layer] = LSTM,
        *,
        gains: Sequence[float] | None = None,
        dropout: float = 0.0,
        output: str = "sequence",
        dtype: DTypeLike = np.float32,
    ) -> None:
        cell = cell_class(cell)
        sizes = level_sizes(input_size, levels, gains)
        self.input_size, self.output_size = sizes[0], sizes[-1]
        layers: list[Any] = []
        for level in range(1, len(sizes)):
            layer = cell(sizes[level - 1], sizes[level] // 2, dtype=dtype)
            layers += [Dropout(dropout)] if dropout else []
            layers += [Bidirectional(layer, output=output if level == len(sizes) - 1 else "sequence")]
        super().__init__(*layers)
