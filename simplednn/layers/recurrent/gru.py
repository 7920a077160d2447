"""The gated recurrent unit (Cho et al. 2014)."""

from typing import Any, NamedTuple

import numpy as np

from ...activations import Activation, sigmoid
from .base import RecurrentLayer, Weights


class GRUStep(NamedTuple):
    h: Any  # The state before the step.
    r: Any  # The reset and update gates.
    u: Any
    g: Any  # The candidate, and what φ's derivative needs.
    g_kept: Any
    gated: Any  # What r multiplied.


class GRU(RecurrentLayer):
    """A state h that an update gate u mixes with a candidate g. The output is h′.

        [zᵣ, zᵤ, z_g] = x W + b          [aᵣ, aᵤ] = h U
        r = σ(zᵣ + aᵣ)                   u = σ(zᵤ + aᵤ)
        g = φ(z_g + r ⊙ (h V + v))       h′ = u ⊙ h + (1 − u) ⊙ g

    That is PyTorch's form and gate order. With `reset_before=True` it is SimpleDNN's: g = φ(z_g + (r ⊙ h) V).
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str | Activation | None = "tanh",
        *,
        reset_before: bool = False,
        **options: Any,
    ) -> None:
        self.reset_before = reset_before
        super().__init__(input_size, hidden_size, activation, **options)

    def build(self, new: Weights) -> None:
        self.input = new.input(gates=3)  # W and b
        self.recurrent_weight = new.matrix(gates=2)  # U
        self.recurrent_candidate = new.matrix(gates=1)  # V
        if not self.reset_before:
            self.candidate_bias = new.vector(0)  # v

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], GRUStep]:
        (h,), V = state, self.recurrent_candidate.value
        z_r, z_u, z_g = np.split(z, 3, axis=1)
        a_r, a_u = np.split(h @ self.recurrent_weight.value, 2, axis=1)
        r, u = sigmoid(z_r + a_r), sigmoid(z_u + a_u)
        gated = h if self.reset_before else h @ V + self.candidate_bias.value
        g, g_kept = self.activation.forward(z_g + ((r * gated) @ V if self.reset_before else r * gated))
        h_new = g + u * (h - g)
        return h_new, (h_new,), GRUStep(h, r, u, g, g_kept, gated)

    def step_backward(self, cache: GRUStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        (h, r, u, g, g_kept, gated), V = cache, self.recurrent_candidate
        dh_new = dy + d_state[0]
        dz_g = self.activation.backward(g_kept, dh_new * (1 - u))
        if self.reset_before:
            V.grad += (r * h).T @ dz_g
            d_reset = dz_g @ V.value.T  # Of r ⊙ gated.
            dh = d_reset * r
        else:
            d_reset, d_gated = dz_g, dz_g * r
            V.grad += h.T @ d_gated
            self.candidate_bias.grad += d_gated.sum(axis=0)
            dh = d_gated @ V.value.T
        dz = np.concatenate([d_reset * gated * r * (1 - r), dh_new * (h - g) * u * (1 - u), dz_g], axis=1)
        da = dz[:, : 2 * self.hidden_size]
        self.recurrent_weight.grad += h.T @ da
        return dz, (dh + dh_new * u + da @ self.recurrent_weight.value.T,)
