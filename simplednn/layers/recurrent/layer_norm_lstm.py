"""The LSTM with layer normalisation (Ba, Kiros and Hinton 2016)."""

from typing import Any, NamedTuple

import numpy as np

from ...activations import sigmoid
from ...initializers import Normal
from ...parameter import Parameter
from ..layer_norm import normalize, normalize_backward
from .base import RecurrentLayer, Weights

_EPSILON = 1e-5


class LayerNormLSTMStep(NamedTuple):
    h: Any  # The state before the step.
    c: Any
    i: Any  # The gates.
    f: Any
    g: Any
    o: Any
    squashed: Any  # φ(γ_c ⊙ N(c′) + β_c)
    g_kept: Any  # What φ's derivative needs, for its two uses.
    squashed_kept: Any
    z_hat: Any  # The result of each N, and the factor by which it scaled.
    z_scale: Any
    u_hat: Any
    u_scale: Any
    c_hat: Any
    c_scale: Any


class LayerNormLSTM(RecurrentLayer):
    """An LSTM in which N brings three signals to mean 0 and variance 1. The state is (h, c), and the output is h′.

        [aᵢ, a_f, a_g, aₒ] = γₓ ⊙ N(x W + b) + γₕ ⊙ N(h U) + β
        i = σ(aᵢ)     f = σ(a_f)     g = φ(a_g)     o = σ(aₒ)
        c′ = f ⊙ c + i ⊙ g           h′ = o ⊙ φ(γ_c ⊙ N(c′) + β_c)

    N magnifies the gradient of a flat signal. So b starts at random, or a run of zero inputs would overflow it, and γₕ
    at ¼, or it would grow along a long sequence. The other gains and the forget gate's β start at 1.
    """

    def build(self, new: Weights) -> None:
        n = self.hidden_size
        self.state_sizes = (n, n)
        self.input, self.recurrent_weight = new.input(gates=4), new.matrix(gates=4)  # W and b, U
        self.input.bias = Parameter.drawn(Normal(0.1), (4 * n,), new.dtype)
        self.input_gain, self.state_gain = new.vector(1, gates=4), new.vector(0.25, gates=4)  # γₓ, γₕ
        self.gate_bias = new.vector(0, gates=4)  # β
        self.gate_bias.value[n : 2 * n] = 1
        self.memory_gain, self.memory_bias = new.vector(1), new.vector(0)  # γ_c, β_c

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], LayerNormLSTMStep]:
        h, c = state
        z_hat, z_scale = normalize(z, _EPSILON)
        u_hat, u_scale = normalize(h @ self.recurrent_weight.value, _EPSILON)
        a = self.input_gain.value * z_hat + self.state_gain.value * u_hat + self.gate_bias.value
        a_i, a_f, a_g, a_o = np.split(a, 4, axis=1)
        i, f, o, (g, g_kept) = sigmoid(a_i), sigmoid(a_f), sigmoid(a_o), self.activation.forward(a_g)
        c_new = f * c + i * g
        c_hat, c_scale = normalize(c_new, _EPSILON)
        squashed, squashed_kept = self.activation.forward(self.memory_gain.value * c_hat + self.memory_bias.value)
        h_new, norms = o * squashed, (z_hat, z_scale, u_hat, u_scale, c_hat, c_scale)
        return h_new, (h_new, c_new), LayerNormLSTMStep(h, c, i, f, g, o, squashed, g_kept, squashed_kept, *norms)

    def step_backward(self, cache: LayerNormLSTMStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        h, c, i, f, g, o, squashed, g_kept, squashed_kept, z_hat, z_scale, u_hat, u_scale, c_hat, c_scale = cache
        dh_new = dy + d_state[0]
        d_memory = self.activation.backward(squashed_kept, dh_new * o)
        self.memory_gain.grad += (d_memory * c_hat).sum(axis=0)
        self.memory_bias.grad += d_memory.sum(axis=0)
        dc_new = d_state[1] + normalize_backward(c_hat, c_scale, d_memory * self.memory_gain.value)
        da_i, da_f = dc_new * g * i * (1 - i), dc_new * c * f * (1 - f)
        da_g, da_o = self.activation.backward(g_kept, dc_new * i), dh_new * squashed * o * (1 - o)
        da = np.concatenate([da_i, da_f, da_g, da_o], axis=1)
        self.input_gain.grad += (da * z_hat).sum(axis=0)
        self.state_gain.grad += (da * u_hat).sum(axis=0)
        self.gate_bias.grad += da.sum(axis=0)
        du = normalize_backward(u_hat, u_scale, da * self.state_gain.value)
        self.recurrent_weight.grad += h.T @ du
        dz = normalize_backward(z_hat, z_scale, da * self.input_gain.value)
        return dz, (du @ self.recurrent_weight.value.T, dc_new * f)
