"""The long-term memory network (Nugaliyadde et al. 2019)."""

from typing import Any, NamedTuple

import numpy as np

from ...activations import Activation, sigmoid
from .base import RecurrentLayer, Weights


class LTMStep(NamedTuple):
    s: Any  # z + h
    l1: Any  # The gates.
    l2: Any
    l3: Any
    m: Any  # The memory with this step added.
    c_new: Any  # The same after V and φ, and what φ's derivative needs.
    kept: Any


class LTM(RecurrentLayer):
    """A memory c with no forget gate, and no biases. The state is (h, c), and the output is h′.

        s = z + h                        [l₁, l₂, l₃] = σ(s U)
        m = l₁ ⊙ l₂ + c                  c′ = φ(m V)                  h′ = c′ ⊙ l₃

    With equal input and hidden sizes z is x, as in SimpleDNN. Otherwise z = x W brings the input to the hidden size.
    φ is σ by default. U reads the input as well as the state, so `recurrent_dropout` falls on both.
    """

    def __init__(
        self, input_size: int, hidden_size: int, activation: str | Activation | None = "sigmoid", **options: Any
    ) -> None:
        super().__init__(input_size, hidden_size, activation, **options)

    def build(self, new: Weights) -> None:
        self.state_sizes = (self.hidden_size, self.hidden_size)
        if self.input_size != self.hidden_size:
            self.input = new.input(gates=1, bias=False)  # W
        self.recurrent_weight = new.matrix(gates=3)  # U
        self.recurrent_memory = new.matrix(gates=1)  # V

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], LTMStep]:
        h, c = state
        s = z + h
        l1, l2, l3 = np.split(sigmoid(s @ self.recurrent_weight.value), 3, axis=1)
        m = l1 * l2 + c
        c_new, kept = self.activation.forward(m @ self.recurrent_memory.value)
        h_new = c_new * l3
        return h_new, (h_new, c_new), LTMStep(s, l1, l2, l3, m, c_new, kept)

    def step_backward(self, cache: LTMStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        s, l1, l2, l3, m, c_new, kept = cache
        dh_new = dy + d_state[0]
        da_c = self.activation.backward(kept, d_state[1] + dh_new * l3)
        self.recurrent_memory.grad += m.T @ da_c
        dm = da_c @ self.recurrent_memory.value.T
        da_1 = dm * l2 * l1 * (1 - l1)
        da_2 = dm * l1 * l2 * (1 - l2)
        da_3 = dh_new * c_new * l3 * (1 - l3)
        da = np.concatenate([da_1, da_2, da_3], axis=1)
        self.recurrent_weight.grad += s.T @ da
        ds = da @ self.recurrent_weight.value.T
        return ds, (ds, dm)
