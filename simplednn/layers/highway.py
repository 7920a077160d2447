"""The highway layer (Srivastava, Greff and Schmidhuber 2015)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import activations
from ..activations import Activation, sigmoid
from ..initializers import GLOROT, PerGate
from ..parameter import Initializer, Parameter
from ..simplemath import checks, compiled
from .base import derived
from .dense_input import DenseInputLayer


class HighwayCache(NamedTuple):
    x: np.ndarray  # All are (n, size).
    h: np.ndarray
    t: np.ndarray
    kept: np.ndarray  # What φ's derivative needs.


class Highway(DenseInputLayer):
    """A gate t chooses, for each feature, between a dense layer's output h and the input itself.

        [a_h, a_t] = x W + b        h = φ(a_h)        t = σ(a_t)        y = t ⊙ h + (1 − t) ⊙ x

    The gate's bias starts at −1, so that a deep stack begins by mostly passing its input on.

    >>> Highway(4)(np.ones((2, 4))).shape
    (2, 4)
    """

    takes, fusable = "rows", True
    input_size = output_size = derived(lambda self: self.size)

    def __init__(
        self,
        size: int,
        activation: str | Activation | None = "relu",
        *,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.size, self.activation = checks.size("size", size), activations.get(activation)
        self.weight = Parameter.drawn(PerGate(initializer, 2), (size, 2 * size), dtype)
        self.bias = Parameter(np.repeat([0, -1], size), dtype)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, HighwayCache]:
        y, h, t, kept = _forward(x, self.weight.value, self.bias.value, self.activation)
        return y, HighwayCache(x, h, t, kept)

    def backward(self, cache: HighwayCache, dy: np.ndarray, need_dx: bool = True) -> np.ndarray | None:
        return _backward(*cache, dy, self.weight.value, self.weight.grad, self.bias.grad, self.activation, need_dx)


@compiled(rows=1)
def _forward(x: Any, weight: Any, bias: Any, activation: Activation) -> Any:
    a_h, a_t = np.split(x @ weight + bias, 2, axis=1)
    h, kept = activation.forward(a_h)
    t = sigmoid(a_t)
    return t * h + (1 - t) * x, h, t, kept


@compiled(rows=5)
def _backward(
    x: Any, h: Any, t: Any, kept: Any, dy: Any, weight: Any, d_weight: Any, d_bias: Any, activation: Any, need_dx: bool
) -> Any:
    da_h = activation.backward(kept, dy * t)
    da_t = dy * (h - x) * t * (1 - t)
    da = np.concatenate([da_h, da_t], axis=1)
    d_weight += x.T @ da
    d_bias += da.sum(axis=0)
    return da @ weight.T + dy * (1 - t) if need_dx else None
