"""ReLU and its relatives: activations that grow like z."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..simplemath.activation_formulas import elu, leaky_relu, sigmoid, softplus
from .base import Activation
from .functions import FAR, scaled_erfc


class ReLU(Activation, name="relu"):
    """y = max(z, 0)."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.maximum(z, 0)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * (y > 0)


@dataclass(frozen=True)
class LeakyReLU(Activation, name="leaky_relu"):
    """y = z if z > 0, else slope z."""

    slope: float = 0.01

    def __post_init__(self) -> None:
        self._check("slope")

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = leaky_relu(z, self.slope)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return np.where(y > 0, dy, self.slope * dy)


@dataclass(frozen=True)
class ELU(Activation):
    """y = z if z > 0, else α (eᶻ − 1)."""

    alpha: float = 1.0

    def __post_init__(self) -> None:
        self._check("alpha")

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = elu(z, self.alpha)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * np.where(y > 0, 1, y + self.alpha)


@dataclass(frozen=True)
class CELU(Activation):
    """y = z if z > 0, else α (e^(z/α) − 1): an ELU whose slope is continuous for every α."""

    alpha: float = 1.0

    def __post_init__(self) -> None:
        self._check("alpha")

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.where(z > 0, z, self.alpha * np.expm1(np.minimum(z, 0) / self.alpha))
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * np.where(y > 0, 1, y / self.alpha + 1)


@dataclass(frozen=True)
class SELU(Activation):
    """y = scale z if z > 0, else scale α (eᶻ − 1). The defaults keep mean 0 and variance 1 from layer to layer."""

    scale: float = 1.0507009873554805
    alpha: float = 1.6732632423543772

    def __post_init__(self) -> None:
        self._check("scale", "alpha")

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = self.scale * elu(z, self.alpha)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * np.where(y > 0, self.scale, y + self.scale * self.alpha)


@dataclass(frozen=True)
class GELU(Activation):
    """y = z Φ(z), where Φ(z) = ½ (1 + erf(z / √2)) is the normal distribution function;  y′ = Φ + z Φ′.

    With `approximate=True`, as in SimpleDNN, Φ(z) = ½ (1 + tanh u) = σ(2u) with u = √(2/π) (z + 0.044715 z³).
    y does not tell y′, so y′ is what is kept.
    """

    approximate: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.approximate, bool):
            raise ValueError(f"GELU: approximate must be True (the tanh form) or False, got {self.approximate!r}")

    def forward(self, z: Any) -> tuple[Any, Any]:
        c = np.clip(z, -FAR, FAR)
        if self.approximate:
            k = 2 * math.sqrt(2 / math.pi)
            phi = sigmoid(c * (k + k * 0.044715 * (c * c)))
            density = phi * (1 - phi) * (k + 3 * k * 0.044715 * (c * c))
        else:
            bell = np.exp(-0.5 * (c * c))
            tail = 0.5 * bell * scaled_erfc(np.abs(c) * math.sqrt(0.5))  # Φ(−|z|), which 1 + erf would round to 0.
            phi, density = np.where(z > 0, 1 - tail, tail), bell * (1 / math.sqrt(2 * math.pi))
        return np.maximum(z, -FAR) * phi, phi + c * density

    def backward(self, slope: Any, dy: Any) -> Any:
        return dy * slope


@dataclass(frozen=True)
class Softplus(Activation):
    """y = ln(1 + e^(βz)) / β, or z itself where βz > threshold;  y′ = σ(βz), which is kept."""

    beta: float = 1.0
    threshold: float = 20.0

    def __post_init__(self) -> None:
        self._check("beta", "threshold")

    def forward(self, z: Any) -> tuple[Any, Any]:
        u = self.beta * z
        y = softplus(u) * (1 / self.beta)
        return np.where(u > self.threshold, z, y), np.where(u > self.threshold, 1, sigmoid(u))

    def backward(self, slope: Any, dy: Any) -> Any:
        return dy * slope


@dataclass(frozen=True)
class Softshrink(Activation):
    """y = z moved towards 0 by λ, the `threshold`, and 0 where |z| ≤ λ."""

    threshold: float = 0.5

    def __post_init__(self) -> None:
        self._check("threshold")

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = z - np.clip(z, -self.threshold, self.threshold)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * (y != 0)


@dataclass(frozen=True)
class Threshold(Activation):
    """y = z if z > threshold, else `value`. z is kept, since `value` may lie above the threshold."""

    threshold: float = 0.1
    value: float = 0.0

    def __post_init__(self) -> None:
        self._check("threshold", "value", positive=False)

    def forward(self, z: Any) -> tuple[Any, Any]:
        return np.where(z <= self.threshold, self.value, z), z  # This way round, NaN stays NaN.

    def backward(self, z: Any, dy: Any) -> Any:
        return dy * (z > self.threshold)
