"""Initial weights. An initializer is any function `(shape, generator) -> array`; matrices are (in, out)."""

import math
from dataclasses import dataclass

import numpy as np

from .parameter import Initializer
from .simplemath import checks

__all__ = ["Constant", "Glorot", "He", "Normal", "Orthogonal", "Uniform"]


def fans(shape: tuple[int, ...]) -> tuple[int, int]:
    """How many inputs and outputs a weight has. A vector counts as one row."""
    return math.prod(shape[:-1]), shape[-1]


@dataclass(frozen=True)
class Glorot:
    """Uniform on ±gain √(6 / (inputs + outputs))."""

    gain: float = 1.0

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        bound = self.gain * math.sqrt(6 / sum(fans(shape)))
        return rng.uniform(-bound, bound, shape)


@dataclass(frozen=True)
class He:
    """Normal with a standard deviation of gain / √inputs. The default gain keeps the signal's size through ReLU."""

    gain: float = math.sqrt(2)

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return Normal(self.gain / math.sqrt(fans(shape)[0]))(shape, rng)


@dataclass(frozen=True)
class Orthogonal:
    """Gain times a random matrix whose rows or columns, whichever are fewer, are orthonormal."""

    gain: float = 1.0

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        inputs, outputs = fans(shape)
        q, r = np.linalg.qr(rng.standard_normal((max(inputs, outputs), min(inputs, outputs))))
        q *= np.copysign(1, np.diagonal(r)) * self.gain  # With these signs all such matrices are equally likely.
        return (q if inputs >= outputs else q.T).reshape(shape)


@dataclass(frozen=True)
class Uniform:
    """Uniform from low to high."""

    low: float
    high: float

    def __post_init__(self) -> None:
        checks.non_negative("high - low", self.high - self.low)

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(self.low, self.high, shape)


@dataclass(frozen=True)
class Constant:
    """The same value everywhere."""

    value: float = 0.0

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        return np.full(shape, self.value)


@dataclass(frozen=True)
class Normal:
    """Normal with mean 0."""

    std: float = 1.0

    def __post_init__(self) -> None:
        checks.non_negative("std", self.std)

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        values = rng.standard_normal(shape, np.float32)
        values *= self.std
        return values


@dataclass(frozen=True)
class PerGate:
    """Draws each of several matrices that lie side by side as if it stood alone."""

    initializer: Initializer
    gates: int

    def __call__(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        one = (*shape[:-1], shape[-1] // self.gates)
        return np.concatenate([self.initializer(one, rng) for _ in range(self.gates)], axis=-1)


GLOROT = Glorot()
