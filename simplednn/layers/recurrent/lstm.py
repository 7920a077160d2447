"""Long short-term memory (Hochreiter and Schmidhuber 1997; the forget gate is from Gers et al. 2000)."""

from typing import Any, NamedTuple

import numpy as np

from ...activations import sigmoid
from .base import RecurrentLayer, Weights


class LSTMStep(NamedTuple):
    h: Any  # The state before the step.
    c: Any
    i: Any  # The gates.
    f: Any
    g: Any
    o: Any
    squashed: Any  # φ(c′)
    g_kept: Any  # What φ's derivative needs, for its two uses.
    squashed_kept: Any


class LSTM(RecurrentLayer):
    """A memory c that gates write to, keep and read. The state is (h, c), and the output is h′.

        [aᵢ, a_f, a_g, aₒ] = x W + b + h U
        i = σ(aᵢ)     f = σ(a_f)     g = φ(a_g)     o = σ(aₒ)
        c′ = f ⊙ c + i ⊙ g           h′ = o ⊙ φ(c′)

    The gates are in PyTorch's order. The forget gate's bias starts at 1, so that the memory lasts from the start.

    >>> [y.shape for y in LSTM(4, 8)([np.ones((5, 4)), np.ones((2, 4))])]
    [(5, 8), (2, 8)]
    """

    def build(self, new: Weights) -> None:
        n = self.hidden_size
        self.state_sizes = (n, n)
        self.input = new.input(gates=4)  # W and b
        self.input.bias.value[n : 2 * n] = 1
        self.recurrent_weight = new.matrix(gates=4)  # U

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], LSTMStep]:
        h, c = state
        a_i, a_f, a_g, a_o = np.split(z + h @ self.recurrent_weight.value, 4, axis=1)
        i, f, o = sigmoid(a_i), sigmoid(a_f), sigmoid(a_o)
        g, g_kept = self.activation.forward(a_g)
        c_new = f * c + i * g
        squashed, squashed_kept = self.activation.forward(c_new)
        h_new = o * squashed
        return h_new, (h_new, c_new), LSTMStep(h, c, i, f, g, o, squashed, g_kept, squashed_kept)

    def step_backward(self, cache: LSTMStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        h, c, i, f, g, o, squashed, g_kept, squashed_kept = cache
        dh_new = dy + d_state[0]  # h′ is both the output and the next step's input.
        dc_new = d_state[1] + self.activation.backward(squashed_kept, dh_new * o)
        da_i = dc_new * g * i * (1 - i)
        da_f = dc_new * c * f * (1 - f)
        da_g = self.activation.backward(g_kept, dc_new * i)
        da_o = dh_new * squashed * o * (1 - o)
        da = np.concatenate([da_i, da_f, da_g, da_o], axis=1)
        self.recurrent_weight.grad += h.T @ da
        return da, (da @ self.recurrent_weight.value.T, dc_new * f)
