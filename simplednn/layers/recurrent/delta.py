"""The Delta-RNN (Ororbia, Mikolov and Reitter 2017)."""

from typing import Any, NamedTuple

from ... import activations
from ...activations import Activation, sigmoid
from .base import RecurrentLayer, Weights


class DeltaRNNStep(NamedTuple):
    h: Any  # The state before the step.
    w: Any  # x W and h U
    u: Any
    g: Any  # The candidate and its gate.
    p: Any
    g_kept: Any  # What the derivatives of φ and ψ need.
    outer_kept: Any


class DeltaRNN(RecurrentLayer):
    """A gated layer with hardly more weights than a simple one, since the gate reuses x W. The output is h′.

        w = x W                          u = h U
        g = φ(β₁ ⊙ w + β₂ ⊙ u + α ⊙ w ⊙ u + b_g)
        p = σ(w + bₚ)                    h′ = ψ(p ⊙ g + (1 − p) ⊙ h)

    α, β₁ and β₂ start at 1. ψ is `outer_activation`, by default none. SimpleDNN uses its one activation as φ and ψ.
    """

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str | Activation | None = "tanh",
        *,
        outer_activation: str | Activation | None = None,
        **options: Any,
    ) -> None:
        self.outer_activation = activations.get(outer_activation)
        super().__init__(input_size, hidden_size, activation, **options)

    def build(self, new: Weights) -> None:
        self.input = new.input(gates=1, bias=False)  # W
        self.recurrent_weight = new.matrix(gates=1)  # U
        self.alpha, self.beta1, self.beta2 = new.vector(1), new.vector(1), new.vector(1)
        self.candidate_bias, self.gate_bias = new.vector(0), new.vector(0)  # b_g and bₚ

    def step(self, w: Any, state: Any) -> tuple[Any, tuple[Any, ...], DeltaRNNStep]:
        (h,), alpha, beta1, beta2 = state, self.alpha.value, self.beta1.value, self.beta2.value
        u = h @ self.recurrent_weight.value
        g, g_kept = self.activation.forward(beta1 * w + beta2 * u + alpha * w * u + self.candidate_bias.value)
        p = sigmoid(w + self.gate_bias.value)
        h_new, outer_kept = self.outer_activation.forward(h + p * (g - h))
        return h_new, (h_new,), DeltaRNNStep(h, w, u, g, p, g_kept, outer_kept)

    def step_backward(self, cache: DeltaRNNStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        h, w, u, g, p, g_kept, outer_kept = cache
        d_mix = self.outer_activation.backward(outer_kept, dy + d_state[0])
        da_p = d_mix * (g - h) * p * (1 - p)
        da_g = self.activation.backward(g_kept, d_mix * p)
        self.gate_bias.grad += da_p.sum(axis=0)
        self.candidate_bias.grad += da_g.sum(axis=0)
        self.beta1.grad += (da_g * w).sum(axis=0)
        self.beta2.grad += (da_g * u).sum(axis=0)
        self.alpha.grad += (da_g * w * u).sum(axis=0)
        dw = da_g * (self.beta1.value + self.alpha.value * u) + da_p
        du = da_g * (self.beta2.value + self.alpha.value * w)
        self.recurrent_weight.grad += h.T @ du
        return dw, (d_mix * (1 - p) + du @ self.recurrent_weight.value.T,)
