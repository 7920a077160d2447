"""Element-wise merges of inputs of one width."""

import functools

import numpy as np

from .base import Merge, Rows


class Sum(Merge):
    """y = x₁ + … + xₖ        dxᵢ = dy"""

    def forward(self, xs: Rows) -> tuple[np.ndarray, int]:
        return functools.reduce(np.add, xs), len(xs)

    def backward(self, k: int, dy: np.ndarray) -> Rows:
        return (dy,) * k


class Average(Merge):
    """y = (x₁ + … + xₖ) / k        dxᵢ = dy / k"""

    def forward(self, xs: Rows) -> tuple[np.ndarray, int]:
        return functools.reduce(np.add, xs) / len(xs), len(xs)

    def backward(self, k: int, dy: np.ndarray) -> Rows:
        return (dy / k,) * k


class Product(Merge):
    """y = x₁ ⊙ … ⊙ xₖ        dxᵢ = dy ⊙ all the other inputs, which unlike y / xᵢ holds at zeros too"""

    def forward(self, xs: Rows) -> tuple[np.ndarray, Rows]:
        return functools.reduce(np.multiply, xs), xs

    def backward(self, xs: Rows, dy: np.ndarray) -> Rows:
        return tuple([functools.reduce(np.multiply, xs[:i] + xs[i + 1 :], dy) for i in range(len(xs))])


class Difference(Merge):
    """y = x₁ − x₂        dx₁ = dy        dx₂ = −dy"""

    n_inputs = 2

    def forward(self, xs: Rows) -> tuple[np.ndarray, None]:
        return xs[0] - xs[1], None

    def backward(self, cache: None, dy: np.ndarray) -> Rows:
        return dy, -dy
