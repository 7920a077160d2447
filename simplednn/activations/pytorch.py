"""Activations that SimpleDNN lacks, and that models from PyTorch bring along."""

from typing import Any

import numpy as np

from ..simplemath.activation_formulas import sigmoid, softplus
from .base import Activation

_VANISHED = -800.0  # Where eᶻ is 0 in either precision. Clipping to it keeps 0 × ∞ away.


class SiLU(Activation, name="silu"):
    """y = z σ(z), also called swish;  y′ = σ + z σ (1 − σ), which is kept."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        s = sigmoid(z)
        return np.maximum(z, _VANISHED) * s, s + np.clip(z, _VANISHED, -_VANISHED) * s * (1 - s)

    def backward(self, slope: Any, dy: Any) -> Any:
        return dy * slope


class Mish(Activation):
    """y = z t, where t = tanh ln(1 + eᶻ);  y′ = t + z (1 − t²) σ(z), which is kept."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        t = np.tanh(softplus(z))
        return np.maximum(z, _VANISHED) * t, t + np.clip(z, _VANISHED, -_VANISHED) * (1 - t * t) * sigmoid(z)

    def backward(self, slope: Any, dy: Any) -> Any:
        return dy * slope


class HardSwish(Activation):
    """y = z (z + 3) / 6 between −3 and 3, 0 below and z above. z is kept."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        return np.maximum(z, -3) * ((np.clip(z, -3, 3) + 3) / 6), z

    def backward(self, z: Any, dy: Any) -> Any:
        return dy * np.where(z >= 3, 1, np.where(z <= -3, 0, z / 3 + 0.5))


class ReLU6(Activation, name="relu6"):
    """y = z clipped to [0, 6]."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.clip(z, 0, 6)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * ((y > 0) & (y < 6))


class LogSoftmax(Activation):
    """y = z − ln Σ eᶻ along each row;  dz = dy − eʸ Σ dy."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        shifted = z - z.max(axis=-1, keepdims=True)
        y = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy - np.exp(y) * dy.sum(axis=-1, keepdims=True)
