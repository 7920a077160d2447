"""Activations with a bounded output."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..simplemath.activation_formulas import sigmoid, softmax, softmax_backward, softsign
from .base import Activation


class Sigmoid(Activation):
    """y = 1 / (1 + e⁻ᶻ)."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = sigmoid(z)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * y * (1 - y)


class Tanh(Activation):
    """y = tanh z."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.tanh(z)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * (1 - y * y)


class Softsign(Activation):
    """y = z / (1 + |z|)."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = softsign(z)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * np.square(1 - np.abs(y))


class HardTanh(Activation):
    """y = z, clipped to [−1, 1]."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.clip(z, -1, 1)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * (np.abs(y) < 1)


@dataclass(frozen=True)
class HardSigmoid(Activation):
    """y = slope z + ½, clipped to [0, 1]. The default slope is PyTorch's; SimpleDNN's is 0.2."""

    slope: float = 1 / 6

    def __post_init__(self) -> None:
        self._check("slope")

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.clip(self.slope * z, -0.5, 0.5) + 0.5
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * self.slope * ((y > 0) & (y < 1))


class Softmax(Activation):
    """y = eᶻ / Σ eᶻ along each row;  dz = y ⊙ (dy − y · dy)."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = softmax(z)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return softmax_backward(y, dy)
