"""The squared length under a trained metric (the structural probe of Hewitt and Manning 2019)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..initializers import GLOROT
from ..parameter import Initializer
from ..simplemath import checks, compiled
from .base import Layer, backpropagate, derived
from .dense import Dense


class SquaredDistanceCache(NamedTuple):
    u: np.ndarray  # (n, rank)
    projection: Any


class SquaredDistance(Layer):
    """The squared length of each row after a linear map to `rank` dimensions, by default as many as it has.

        u = x B        y = ‖u‖²        du = 2 u dy

    For the distance between two vectors, put a `Difference` first.

    >>> SquaredDistance(4, rank=2)(np.ones((3, 4))).shape
    (3, 1)
    """

    takes, reads_ids, output_size = "rows", False, 1
    dtype = derived(lambda self: self.projection.dtype)

    def __init__(
        self,
        input_size: int,
        rank: int | None = None,
        *,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size = checks.size("input_size", input_size)
        self.rank = self.input_size if rank is None else checks.size("rank", rank)
        self.projection = Dense(input_size, self.rank, bias=False, initializer=initializer, dtype=dtype)  # B

    def forward(self, x: Any) -> tuple[np.ndarray, SquaredDistanceCache]:
        u, projection = self.projection.forward(x)
        return _forward(u), SquaredDistanceCache(u, projection)

    def backward(self, cache: SquaredDistanceCache, dy: np.ndarray, need_dx: bool = True) -> np.ndarray | None:
        return backpropagate(self.projection, cache.projection, _backward(cache.u, dy), need_dx)


@compiled(rows=1)
def _forward(u: Any) -> Any:
    return (u * u).sum(axis=1, keepdims=True)


@compiled(rows=2)
def _backward(u: Any, dy: Any) -> Any:
    return u * (2 * dy)
