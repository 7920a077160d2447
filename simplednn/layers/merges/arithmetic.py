"""Element-wise merges of inputs of one width."""

import functools
from typing import Any

import numpy as np

from .base import Merge, Rows, compiled_if_large


class Sum(Merge):
    """y = x₁ + … + xₖ        dxᵢ = dy"""

    def forward(self, xs: Rows) -> tuple[np.ndarray, int]:
        return total(*xs), len(xs)

    def backward(self, k: int, dy: np.ndarray) -> Rows:
        return (dy,) * k


class Average(Merge):
    """y = (x₁ + … + xₖ) / k        dxᵢ = dy / k"""

    def forward(self, xs: Rows) -> tuple[np.ndarray, int]:
        return _mean(*xs), len(xs)

    def backward(self, k: int, dy: np.ndarray) -> Rows:
        return (_share(k)(dy),) * k


class Product(Merge):
    """y = x₁ ⊙ … ⊙ xₖ        dxᵢ = dy ⊙ all the other inputs, which unlike y / xᵢ holds at zeros too"""

    def forward(self, xs: Rows) -> tuple[np.ndarray, Rows]:
        return _product(*xs), xs

    def backward(self, xs: Rows, dy: np.ndarray) -> Rows:
        return _times_the_others(dy, *xs)


class Difference(Merge):
    """y = x₁ − x₂        dx₁ = dy        dx₂ = −dy"""

    n_inputs = 2

    def forward(self, xs: Rows) -> tuple[np.ndarray, None]:
        return _difference(*xs), None

    def backward(self, cache: None, dy: np.ndarray) -> Rows:
        return dy, _negative(dy)


total = compiled_if_large(lambda *xs: functools.reduce(np.add, xs))
_mean = compiled_if_large(lambda *xs: functools.reduce(np.add, xs) * (1 / len(xs)))
_product = compiled_if_large(lambda *xs: functools.reduce(np.multiply, xs))
_difference = compiled_if_large(lambda a, b: a - b)
_negative = compiled_if_large(lambda dy: -dy)


@compiled_if_large
def _times_the_others(dy: Any, *xs: Any) -> Any:
    return tuple([functools.reduce(np.multiply, xs[:i] + xs[i + 1 :], dy) for i in range(len(xs))])


@functools.cache
def _share(k: int) -> Any:
    return compiled_if_large(lambda dy: dy * (1 / k))
