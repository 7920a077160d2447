"""The biaffine merge (Dozat and Manning 2017)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ... import activations
from ...activations import Activation
from ...initializers import GLOROT, PerGate
from ...parameter import Initializer, Parameter
from ...simplemath import checks, compiled
from ...simplemath.kernels.bilinear import contract, contract_backward
from ..base import derived
from .base import Merge, Rows, input_sizes


class BiaffineCache(NamedTuple):
    x1: np.ndarray  # (n, in₁)
    x2: np.ndarray  # (n, in₂)
    u: np.ndarray  # (n, out × in₂)
    kept: np.ndarray  # (n, out): what φ's derivative needs


class Biaffine(Merge):
    """An affine merge of two inputs, plus a bilinear form for each output j.

        uⱼ = x₁ Tⱼ        zⱼ = uⱼ · x₂ + (x₁ W₁ + x₂ W₂ + b)ⱼ        y = φ(z)
        duⱼ = dzⱼ x₂      dTⱼ = x₁ᵀ duⱼ      dx₁ = Σⱼ duⱼ Tⱼᵀ + dz W₁ᵀ      dx₂ = Σⱼ dzⱼ uⱼ + dz W₂ᵀ

    Attributes:
        bilinear: the (in₁, in₂) matrices Tⱼ side by side, so that all uⱼ are one product.

    >>> Biaffine((4, 3), 2)((np.ones((5, 4)), np.ones((5, 3)))).shape
    (5, 2)
    """

    n_inputs, any_widths = 2, True
    dtype = derived(lambda self: self.bias.value.dtype)
    output_activation = derived(lambda self: self.activation)

    def __init__(
        self,
        input_size: Sequence[int],
        output_size: int,
        activation: str | Activation | None = None,
        *,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size, self.output_size = input_sizes(input_size, count=2), checks.size("output_size", output_size)
        self.activation = activations.get(activation)
        (n1, n2), m = self.input_size, self.output_size
        self.bilinear = Parameter.drawn(PerGate(initializer, m), (n1, m * n2), dtype)
        self.weight1 = Parameter.drawn(initializer, (n1, m), dtype)
        self.weight2 = Parameter.drawn(initializer, (n2, m), dtype)
        self.bias = Parameter(np.zeros(m), dtype)

    def forward(self, xs: Rows) -> tuple[np.ndarray, BiaffineCache]:
        x1, x2 = xs
        u = _project(x1, self.bilinear.value)
        w1, w2, bias = self.weight1.value, self.weight2.value, self.bias.value
        y, kept = _forward(contract(u, x2), x1, x2, w1, w2, bias, self.activation)
        return y, BiaffineCache(x1, x2, u, kept)

    def backward(self, cache: BiaffineCache, dy: np.ndarray, need_dx: bool = True) -> Rows | None:
        (x1, x2, u, kept), w1, w2 = cache, self.weight1, self.weight2
        dz = _affine_backward(x1, x2, kept, dy, w1.grad, w2.grad, self.bias.grad, self.activation)
        du, dx2 = contract_backward(u, x2, dz)
        return _backward(x1, dz, du, dx2, self.bilinear.value, self.bilinear.grad, w1.value, w2.value, need_dx)


@compiled(rows=1)
def _project(x1: Any, t: Any) -> Any:
    return x1 @ t


@compiled(rows=3)
def _forward(forms: Any, x1: Any, x2: Any, w1: Any, w2: Any, bias: Any, activation: Activation) -> Any:
    return activation.forward(forms + x1 @ w1 + x2 @ w2 + bias)


@compiled(rows=4)
def _affine_backward(x1: Any, x2: Any, kept: Any, dy: Any, d_w1: Any, d_w2: Any, d_bias: Any, activation: Any) -> Any:
    dz = activation.backward(kept, dy)
    d_w1 += x1.T @ dz
    d_w2 += x2.T @ dz
    d_bias += dz.sum(axis=0)
    return dz


@compiled(rows=4)
def _backward(x1: Any, dz: Any, du: Any, dx2: Any, t: Any, d_t: Any, w1: Any, w2: Any, need_dx: bool) -> Any:
    d_t += x1.T @ du
    return (du @ t.T + dz @ w1.T, dx2 + dz @ w2.T) if need_dx else None
