"""Activation functions and their derivatives. These formulas serve numpy arrays and compiled code alike."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from .saveable import Saveable

_BY_NAME: dict[str, type[Activation]] = {}


def sigmoid(x: Any) -> Any:
    """1 / (1 + e⁻ˣ), written so that it cannot overflow."""
    e = np.exp(-np.abs(x))
    return np.where(x > 0, 1, e) / (1 + e)


@dataclass(frozen=True)
class Activation(Saveable):
    """`forward(z)` returns y and what `backward(kept, dy)` needs to give dz: for most functions, y itself.

    A subclass of yours runs as plain numpy unless it sets `compiled = True`.
    """

    name: ClassVar[str]
    compiled: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        cls.name = name or re.sub("(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()
        if cls.__module__ == __name__:
            _BY_NAME[cls.name], cls.compiled = cls, True

    def forward(self, z: Any) -> tuple[Any, Any]:
        raise NotImplementedError

    def backward(self, kept: Any, dy: Any) -> Any:
        raise NotImplementedError

    def __call__(self, z: Any) -> Any:
        return self.forward(z)[0]


class Identity(Activation):
    """y = z."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        return z, z

    def backward(self, y: Any, dy: Any) -> Any:
        return dy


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


class ReLU(Activation, name="relu"):
    """y = max(z, 0)."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.maximum(z, 0)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * (y > 0)


@dataclass(frozen=True)
class ELU(Activation):
    """y = z if z > 0, else α (eᶻ − 1)."""

    alpha: float = 1.0

    def forward(self, z: Any) -> tuple[Any, Any]:
        y = np.where(z > 0, z, self.alpha * np.expm1(np.minimum(z, 0)))
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return dy * np.where(y > 0, 1, y + self.alpha)


class Softmax(Activation):
    """y = eᶻ / Σ eᶻ along each row;  dz = y ⊙ (dy − y · dy)."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        e = np.exp(z - z.max(axis=-1, keepdims=True))
        y = e / e.sum(axis=-1, keepdims=True)
        return y, y

    def backward(self, y: Any, dy: Any) -> Any:
        return y * (dy - (y * dy).sum(axis=-1, keepdims=True))


def get(activation: str | Activation | None) -> Activation:
    """The activation with this name; None is the identity."""
    if isinstance(activation, Activation):
        return activation
    if activation is not None and activation not in _BY_NAME:
        raise ValueError(f"expected an Activation or one of {', '.join(_BY_NAME)}, got {activation!r}")
    return _BY_NAME[activation or "identity"]()
