"""The residual connection (He et al. 2016)."""

from typing import Any

import numpy as np

from ..simplemath import batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_same_lengths, rows_of
from .base import Layer, backpropagate, derived
from .boundary import InputError, named


class Residual(Layer):
    """Adds a layer's input to its output, which must have the same shape.

        y = x + f(x)        dx = dy + f′ dy

    >>> from simplednn.layers import Dense
    >>> Residual(Dense(4, 4, "relu"))(np.ones((2, 4))).shape
    (2, 4)
    """

    takes, reads_ids = "batches", False
    input_size = derived(lambda self: self.layer.input_size)

    def __init__(self, layer: Layer) -> None:
        if not isinstance(layer, Layer) or layer.reads_ids:
            raise TypeError(f"Residual expects a layer from vectors to vectors, got {layer!r}")
        self.layer = layer

    def read(self, x: Any) -> Batch:
        try:
            x = self.layer.read(x)
        except ValueError as error:
            raise named(self.layer, error) from None
        if type(rows_of(x)) is not np.ndarray:
            raise ValueError(f"expected one dense input, got {batches.describe(x)} ({type(rows_of(x)).__name__})")
        return x

    def forward(self, x: Batch) -> tuple[Batch, Any]:
        change, cache = self.layer.forward(x)
        if type(change) is tuple or rows_of(change).shape != rows_of(x).shape:
            got = batches.describe(rows_of(change))
            raise InputError(f"{self!r}: expected its layer to keep the input's shape {rows_of(x).shape}, got {got}")
        if type(x) is not np.ndarray:
            require_same_lengths(x, change, "the input of a Residual", "its layer's output")
        return batches.like(x, rows_of(x) + rows_of(change)), cache

    def backward(self, cache: Any, dy: Batch, need_dx: bool = True) -> Batch:
        dx = backpropagate(self.layer, cache, dy, need_dx)
        return None if dx is None else batches.like(dy, rows_of(dy) + rows_of(dx))
