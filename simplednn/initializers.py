"""Initial weights. An initializer is any function `(shape, generator) -> array`; matrices are (in, out)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .parameter import Initializer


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
class Normal:
    """Normal with mean 0."""

    std: float = 1.0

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
