"""The recurrent additive network (Lee, Levy and Zettlemoyer 2017)."""

import copy
from typing import Any, NamedTuple

import numpy as np

from ...activations import sigmoid
from ...passes import Pass
from ..boundary import InputError, admit
from .base import RecurrentLayer, Weights


class RANStep(NamedTuple):
    c: Any  # The state before the step.
    i: Any  # The input and forget gates.
    f: Any
    g: Any  # What the input offers to add.
    kept: Any  # What φ's derivative needs.


class RAN(RecurrentLayer):
    """A state c that is a weighted sum of the inputs so far. The activation is applied only to the output y.

        [zᵢ, z_f, g] = x W + b           [aᵢ, a_f] = c U
        i = σ(zᵢ + aᵢ)                   f = σ(z_f + a_f)
        c′ = i ⊙ g + f ⊙ c               y = φ(c′)

    That is SimpleDNN's form, in which the gates read c and not y.
    """

    def build(self, new: Weights) -> None:
        self.input = new.input(gates=3)  # W and b
        self.recurrent_weight = new.matrix(gates=2)  # U

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], RANStep]:
        (c,), (z_i, z_f, g) = state, np.split(z, 3, axis=1)
        a_i, a_f = np.split(c @ self.recurrent_weight.value, 2, axis=1)
        i, f = sigmoid(z_i + a_i), sigmoid(z_f + a_f)
        c_new = i * g + f * c
        y, kept = self.activation.forward(c_new)
        return y, (c_new,), RANStep(c, i, f, g, kept)

    def step_backward(self, cache: RANStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        c, i, f, g, kept = cache
        dc_new = d_state[0] + self.activation.backward(kept, dy)
        dz = np.concatenate([dc_new * g * i * (1 - i), dc_new * c * f * (1 - f), dc_new * i], axis=1)
        da = dz[:, : 2 * self.hidden_size]
        self.recurrent_weight.grad += c.T @ da
        return dz, (dc_new * f + da @ self.recurrent_weight.value.T,)

    def importances(self, x: Any) -> list[np.ndarray]:
        """For each sequence, a (steps, steps) matrix of how much step k's input counts in the state after step t.

        Element [t, k] is the largest component of iₖ ⊙ fₖ₊₁ ⊙ … ⊙ fₜ, and 0 for k > t. Nothing is dropped out.

        >>> RAN(4, 8).importances([np.ones((3, 4))])[0].shape
        (3, 3)
        """
        layer, x = copy.copy(self), admit(self, x)
        if x.depth > 1:
            raise InputError(f"{self!r}: importances expects a batch of sequences of vectors, got nested sequences")
        layer.recurrent_dropout = 0.0
        cache = Pass(training=True).run(layer.forward, x)[1]  # Only a training pass keeps the gates.
        return [_largest_shares(i, f) for i, f in zip(cache.gate("i"), cache.gate("f"), strict=True)]


def _largest_shares(i: np.ndarray, f: np.ndarray) -> np.ndarray:
    shares, largest = i.copy(), np.zeros((len(i), len(i)), i.dtype)
    for t in range(len(i)):
        shares[:t] *= f[t]
        largest[t, : t + 1] = shares[: t + 1].max(axis=1)
    return largest
