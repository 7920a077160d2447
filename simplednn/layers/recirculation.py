"""An auto-encoder that learns without back-propagation (after Hinton and McClelland 1988)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .. import activations
from ..activations import Activation
from ..initializers import GLOROT
from ..parameter import Initializer, Parameter
from ..simplemath import checks, compiled
from .base import derived
from .dense_input import DenseInputLayer


class RecirculationCache(NamedTuple):
    x: np.ndarray  # (n, size)
    z: np.ndarray  # (n, hidden): the code
    x_again: np.ndarray  # x̂


class Recirculation(DenseInputLayer):
    """Sends x to a code z, back to a reconstruction x̂, which is the output, and to a code ẑ once more.

        z = φ(x W + b)        x̂ = λ x + (1 − λ) z Wᵀ        ẑ = λ z + (1 − λ) φ(x̂ W + b)

    In place of a gradient, `backward` gives a local rule that makes the second trip more like the first:

        ΔW = x̂ᵀ (ẑ − z) + (x̂ − x)ᵀ z        Δb = Σ (ẑ − z)

    It reads no dy and gives no dx. So train it alone, with `Trainer(layer, MSE(), optimizer).fit(x, x)`; the loss only
    reports how well it reconstructs.

    Args:
        retention: λ, the share of the first trip's values that the second keeps.
    """

    takes = "rows"
    output_size = derived(lambda self: self.input_size)

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str | Activation | None = "sigmoid",
        *,
        retention: float = 0.75,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size = checks.size("input_size", input_size)
        self.hidden_size = checks.size("hidden_size", hidden_size)
        self.activation, self.retention = activations.get(activation), checks.fraction("retention", retention)
        self.weight = Parameter.drawn(initializer, (input_size, hidden_size), dtype)
        self.bias = Parameter(np.zeros(hidden_size), dtype)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, RecirculationCache]:
        z, x_again = _forward(x, self.weight.value, self.bias.value, self.retention, self.activation)
        return x_again, RecirculationCache(x, z, x_again)

    def backward(self, cache: RecirculationCache, dy: np.ndarray) -> None:
        weight, bias = self.weight, self.bias
        _learn(*cache, weight.value, bias.value, weight.grad, bias.grad, self.retention, self.activation)


@compiled(rows=1)
def _forward(x: Any, weight: Any, bias: Any, retention: float, activation: Activation) -> Any:
    z = activation(x @ weight + bias)
    return z, retention * x + (1 - retention) * (z @ weight.T)


@compiled(rows=3)
def _learn(
    x: Any, z: Any, x_again: Any, weight: Any, bias: Any, d_weight: Any, d_bias: Any, retention: float, activation: Any
) -> None:
    change = (1 - retention) * (activation(x_again @ weight + bias) - z)  # ẑ − z
    d_weight += x_again.T @ change
    d_weight += (x_again - x).T @ z
    d_bias += change.sum(axis=0)
