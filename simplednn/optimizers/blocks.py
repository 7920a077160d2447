"""Visits all the parameters that have whole gradients in one call, by seeing each array as rows of one width."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..parameter import as_blocks
from ..simplemath import compiled
from ..simplemath.kernels.compiled import Groups
from ..simplemath.kernels.rows import total


class Blocks:
    """Views of gradients, and of the arrays that are updated with them. All come from `aligned_zeros`.

    Attributes:
        updated: for each gradient, all arrays that the update takes, by how many steps its parameter has missed.
        key: the objects that the views were made for.
    """

    def __init__(self, grads: Sequence[np.ndarray]) -> None:
        self.key: list[Any] = []
        self.updated: dict[int, list[Sequence[np.ndarray]]] = {}
        self._norms = []
        for blocks in _by_dtype([[grad] for grad in grads]):
            ends = list(itertools.accumulate(len(grad) for (grad,) in blocks))
            squares = np.empty((ends[-1], 1), blocks[0][0].dtype)
            pairs = [(grad, squares[end - len(grad) : end]) for (grad,), end in zip(blocks, ends, strict=True)]
            self._norms.append((Groups(pairs), squares))

    def sum_of_squares(self) -> float:
        """Of the gradients. Each block is summed in its own precision, so what overflows there shows."""
        result = 0.0
        for groups, squares in self._norms:
            _square.each(groups)
            result += total(squares)
        return result

    @functools.cached_property
    def groups(self) -> list[tuple[int, Groups]]:
        """Of the arrays in `updated`."""
        return [(missed, Groups(blocks)) for missed, sets in self.updated.items() for blocks in _by_dtype(sets)]


def _by_dtype(sets: Sequence[Sequence[np.ndarray]]) -> list[list[list[np.ndarray]]]:
    found: dict[np.dtype, list[list[np.ndarray]]] = {}
    for arrays in sets:
        if arrays[0].size:
            found.setdefault(arrays[0].dtype, []).append([as_blocks(array) for array in arrays])
    return list(found.values())


@compiled(rows=2)
def _square(grad: Any, squares: Any) -> None:
    squares[...] = (grad * grad).sum(axis=1, keepdims=True)
