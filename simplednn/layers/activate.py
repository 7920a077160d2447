"""An activation as a layer of its own."""

from typing import Any

import numpy as np

from .. import activations
from ..activations import Activation, Softmax
from ..simplemath import compiled
from ..simplemath.kernels.rows import all_finite
from .base import derived
from .boundary import InputError
from .dense_input import DenseInputLayer


class Activate(DenseInputLayer):
    """Applies an activation φ, for instance after a normalisation.

        y = φ(x)        dx = φ′ dy

    Softmax takes scores of −∞, and gives them a probability of exactly 0.

    >>> Activate("softmax")([[0.0, -np.inf, 0.0]])
    array([[0.5, 0. , 0.5]])
    """

    takes, n_inputs, dtype = "rows", 1, None
    output_activation = derived(lambda self: self.activation)
    accepts_infinity = derived(lambda self: type(self.activation) is Softmax)

    def __init__(self, activation: str | Activation | None) -> None:
        self.activation = activations.get(activation)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        y, kept = _forward(x, self.activation)
        if type(self.activation) is Softmax and not all_finite(y):
            row = np.isnan(y[:, 0]).argmax()
            raise InputError(
                f"{self!r}: expected each row's highest score to be finite, got {x[row].max()} in row {row}"
            )
        return y, kept

    def backward(self, kept: np.ndarray, dy: np.ndarray) -> np.ndarray:
        return _backward(kept, dy, self.activation)


@compiled(rows=1)
def _forward(x: Any, activation: Activation) -> Any:
    return activation.forward(x)


@compiled(rows=2)
def _backward(kept: Any, dy: Any, activation: Activation) -> Any:
    return activation.backward(kept, dy)
