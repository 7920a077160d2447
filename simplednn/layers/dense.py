"""The fully connected layer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import activations
from ..activations import Activation
from ..initializers import GLOROT
from ..parameter import Initializer, Parameter
from ..simplemath import SparseNDArray, checks, compiled
from .base import Layer, derived


class DenseCache(NamedTuple):
    x: Any  # (n, in)
    kept: np.ndarray  # (n, out): what the activation's derivative needs


class Dense(Layer):
    """An affine map and an activation φ, on dense or sparse rows.

        z = x W + b        y = φ(z)
        dz = φ′ dy         dW = xᵀ dz        db = Σ dz        dx = dz Wᵀ

    With sparse input only the rows of W that x names are read and updated, and there is no dx.

    >>> Dense(4, 3, activation="relu")(np.ones((2, 4))).shape
    (2, 3)
    """

    takes, reads_ids, fusable = "rows", False, True
    output_activation = derived(lambda self: self.activation)

    def __init__(
        self,
        input_size: int,
        output_size: int,
        activation: str | Activation | None = None,
        *,
        bias: bool = True,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size, self.output_size = (
            checks.size("input_size", input_size),
            checks.size("output_size", output_size),
        )
        self.activation = activations.get(activation)
        self.weight = Parameter.drawn(initializer, (input_size, output_size), dtype)
        self.bias = Parameter(np.zeros(output_size), dtype) if bias else None

    def forward(self, x: Any) -> tuple[np.ndarray, DenseCache]:
        bias = self.bias and self.bias.value
        if isinstance(x, SparseNDArray):
            y, kept = _activate(x @ self.weight.value, bias, self.activation)
        else:
            y, kept = _forward(x, self.weight.value, bias, self.activation)
        return y, DenseCache(x, kept)

    def backward(self, cache: DenseCache, dy: np.ndarray, need_dx: bool = True) -> np.ndarray | None:
        d_bias = self.bias and self.bias.grad
        if isinstance(cache.x, SparseNDArray):
            self.weight.add_sparse_product(cache.x, _activate_backward(cache.kept, dy, d_bias, self.activation))
            return None
        return _backward(cache.x, cache.kept, dy, self.weight.value, self.weight.grad, d_bias, self.activation, need_dx)


@compiled(rows=1)
def _activate(xw: Any, bias: Any, activation: Activation) -> Any:
    return activation.forward(xw if bias is None else xw + bias)


@compiled(rows=2)
def _activate_backward(kept: Any, dy: Any, d_bias: Any, activation: Activation) -> Any:
    dz = activation.backward(kept, dy)
    if d_bias is not None:
        d_bias += dz.sum(axis=0)
    return dz


@compiled(rows=1)
def _forward(x: Any, weight: Any, bias: Any, activation: Activation) -> Any:
    return _activate(x @ weight, bias, activation)


@compiled(rows=3)
def _backward(
    x: Any, kept: Any, dy: Any, weight: Any, d_weight: Any, d_bias: Any, activation: Any, need_dx: bool
) -> Any:
    dz = _activate_backward(kept, dy, d_bias, activation)
    d_weight += x.T @ dz
    return dz @ weight.T if need_dx else None
