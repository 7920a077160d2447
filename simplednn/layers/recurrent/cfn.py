"""The chaos-free network (Laurent and von Brecht 2016)."""

from typing import Any, NamedTuple

import numpy as np

from ...activations import sigmoid
from .base import RecurrentLayer, Weights


class CFNStep(NamedTuple):
    h: Any  # The state before the step.
    i: Any  # The input and forget gates.
    f: Any
    g: Any  # The candidate.
    squashed: Any  # φ(h)
    g_kept: Any  # What φ's derivative needs, for its two uses.
    squashed_kept: Any


class CFN(RecurrentLayer):
    """Gates mix the input with the fading state h, which no matrix stirs. The output is h′.

        [zᵢ, z_f, z_g] = x W             [aᵢ, a_f] = [zᵢ, z_f] + b + h U
        i = σ(aᵢ)     f = σ(a_f)         g = φ(z_g)
        h′ = i ⊙ g + f ⊙ φ(h)

    A sequence starts from h = 0. SimpleDNN leaves out f ⊙ φ(h) at the first step, which differs only if φ(0) ≠ 0.
    """

    def build(self, new: Weights) -> None:
        self.input = new.input(gates=3, bias=False)  # W
        self.gate_bias = new.vector(0, gates=2)  # b
        self.recurrent_weight = new.matrix(gates=2)  # U

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], CFNStep]:
        (h,), (z_gates, z_g) = state, np.split(z, [2 * self.hidden_size], axis=1)
        a_i, a_f = np.split(z_gates + self.gate_bias.value + h @ self.recurrent_weight.value, 2, axis=1)
        i, f = sigmoid(a_i), sigmoid(a_f)
        g, g_kept = self.activation.forward(z_g)
        squashed, squashed_kept = self.activation.forward(h)
        h_new = i * g + f * squashed
        return h_new, (h_new,), CFNStep(h, i, f, g, squashed, g_kept, squashed_kept)

    def step_backward(self, cache: CFNStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        h, i, f, g, squashed, g_kept, squashed_kept = cache
        dh_new = dy + d_state[0]
        da_i = dh_new * g * i * (1 - i)
        da_f = dh_new * squashed * f * (1 - f)
        dz = np.concatenate([da_i, da_f, self.activation.backward(g_kept, dh_new * i)], axis=1)
        da = dz[:, : 2 * self.hidden_size]
        self.gate_bias.grad += da.sum(axis=0)
        self.recurrent_weight.grad += h.T @ da
        return dz, (self.activation.backward(squashed_kept, dh_new * f) + da @ self.recurrent_weight.value.T,)
