"""Layer normalisation (Ba, Kiros and Hinton 2016)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..parameter import Parameter
from ..simplemath import checks, compiled
from .base import derived
from .dense_input import DenseInputLayer


class LayerNormCache(NamedTuple):
    z: np.ndarray  # (n, size)
    scale: np.ndarray  # (n, 1): 1 / √(v + ε)


class LayerNorm(DenseInputLayer):
    """Gives each row mean 0 and variance 1, then a trained gain g and bias b. Means run along the row.

        z = (x − mean x) / √(v + ε), with v = mean (x − mean x)²        y = g ⊙ z + b
        dz = g ⊙ dy        dx = (dz − mean dz − z mean(dz ⊙ z)) / √(v + ε)        dg = Σ dy ⊙ z        db = Σ dy

    >>> LayerNorm(2)([[1.0, 3.0]]).round(3)
    array([[-1.,  1.]], dtype=float32)
    """

    takes, fusable = "rows", True
    input_size = output_size = derived(lambda self: self.size)

    def __init__(self, size: int, epsilon: float = 1e-5, *, dtype: DTypeLike = np.float32) -> None:
        self.size, self.epsilon = checks.size("size", size), checks.positive("epsilon", epsilon)
        self.gain, self.bias = Parameter(np.ones(size), dtype), Parameter(np.zeros(size), dtype)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, LayerNormCache]:
        y, z, scale = _forward(x, self.gain.value, self.bias.value, self.epsilon)
        return y, LayerNormCache(z, scale)

    def backward(self, cache: LayerNormCache, dy: np.ndarray, need_dx: bool = True) -> np.ndarray | None:
        return _backward(cache.z, cache.scale, dy, self.gain.value, self.gain.grad, self.bias.grad, need_dx)


def normalize(x: Any, epsilon: Any) -> tuple[Any, Any]:
    """z and 1 / √(v + ε), as a formula that other layers can be compiled with."""
    centred = x - x.mean(axis=1, keepdims=True)
    scale = 1 / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + epsilon)
    return centred * scale, scale


def normalize_backward(z: Any, scale: Any, dz: Any) -> Any:
    return (dz - dz.mean(axis=1, keepdims=True) - z * (dz * z).mean(axis=1, keepdims=True)) * scale


@compiled(rows=1)
def _forward(x: Any, gain: Any, bias: Any, epsilon: float) -> Any:
    z, scale = normalize(x, epsilon)
    return gain * z + bias, z, scale


@compiled(rows=3)
def _backward(z: Any, scale: Any, dy: Any, gain: Any, d_gain: Any, d_bias: Any, need_dx: bool) -> Any:
    d_gain += (dy * z).sum(axis=0)
    d_bias += dy.sum(axis=0)
    return normalize_backward(z, scale, gain * dy) if need_dx else None
