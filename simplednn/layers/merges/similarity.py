"""Merges that say in one number how alike two vectors are."""

from typing import Any, NamedTuple

import numpy as np

from ...simplemath import compiled
from .base import Merge, Rows


class CosineCache(NamedTuple):
    a: np.ndarray  # (n, size)
    b: np.ndarray
    y: np.ndarray  # (n, 1)
    a_scale: np.ndarray  # (n, 1): 1 / ‖a‖
    b_scale: np.ndarray


class Cosine(Merge):
    """The cosine of the angle between a and b.

        y = a · b / (‖a‖ ‖b‖)        da = dy (b / (‖a‖ ‖b‖) − y a / ‖a‖²), and db likewise

    A zero vector, such as an empty sequence is pooled to, has no direction: y and both gradients are 0.

    >>> Cosine()(([[1.0, 0.0], [0.0, 0.0]], [[-2.0, 0.0], [1.0, 1.0]])).tolist()
    [[-1.0], [0.0]]
    """

    n_inputs, output_size = 2, 1

    def forward(self, xs: Rows) -> tuple[np.ndarray, CosineCache]:
        cache = CosineCache(xs[0], xs[1], *_cosine(*xs))
        return cache.y, cache

    def backward(self, cache: CosineCache, dy: np.ndarray) -> Rows:
        return _cosine_backward(*cache, dy)


def _inverse_length(x: Any) -> Any:
    squared = (x * x).sum(axis=1, keepdims=True)
    return np.where(squared == 0, 0, 1 / np.sqrt(squared))


@compiled(rows=2)
def _cosine(a: Any, b: Any) -> Any:
    a_scale, b_scale = _inverse_length(a), _inverse_length(b)
    y = (a * b).sum(axis=1, keepdims=True) * a_scale * b_scale
    return np.clip(y, -1, 1), a_scale, b_scale  # Rounding may overstep.


@compiled(rows=6)
def _cosine_backward(a: Any, b: Any, y: Any, a_scale: Any, b_scale: Any, dy: Any) -> Any:
    a_unit, b_unit = a * a_scale, b * b_scale
    return (b_unit - y * a_unit) * (dy * a_scale), (a_unit - y * b_unit) * (dy * b_scale)


class Distance(Merge):
    """The Manhattan distance turned into a similarity in (0, 1] (Mueller and Thyagarajan 2016).

    y = exp(−‖a − b‖₁)        da = −dy y sign(a − b)        db = −da
    """

    n_inputs, output_size = 2, 1

    def forward(self, xs: Rows) -> tuple[np.ndarray, Rows]:
        y = _distance(*xs)
        return y, (*xs, y)

    def backward(self, cache: Rows, dy: np.ndarray) -> Rows:
        return _distance_backward(*cache, dy)


@compiled(rows=2)
def _distance(a: Any, b: Any) -> Any:
    return np.exp(-np.abs(a - b).sum(axis=1, keepdims=True))


@compiled(rows=4)
def _distance_backward(a: Any, b: Any, y: Any, dy: Any) -> Any:
    db = np.sign(a - b) * (dy * y)
    return -db, db
