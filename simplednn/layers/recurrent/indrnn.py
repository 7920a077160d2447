"""The independently recurrent layer (Li et al. 2018)."""

from typing import Any, NamedTuple

import numpy as np

from ...parameter import Parameter
from .base import RecurrentLayer, Weights


class IndRNNStep(NamedTuple):
    h: Any  # The state before the step.
    kept: Any  # What φ's derivative needs.


class IndRNN(RecurrentLayer):
    """Each unit reads only its own last output, so units meet only in a layer above. The output is h′.

        h′ = φ(x W + b + u ⊙ h)

    The vector u starts uniform on [0, 1), which gives the units memories of all lengths. It is not clipped in training.
    """

    def build(self, new: Weights) -> None:
        self.input = new.input(gates=1)  # W and b
        self.recurrent_weight = Parameter.drawn(_below_one, (self.hidden_size,), new.dtype)  # u

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], IndRNNStep]:
        (h,) = state
        h_new, kept = self.activation.forward(z + h * self.recurrent_weight.value)
        return h_new, (h_new,), IndRNNStep(h, kept)

    def step_backward(self, cache: IndRNNStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        da = self.activation.backward(cache.kept, dy + d_state[0])
        self.recurrent_weight.grad += (da * cache.h).sum(axis=0)
        return da, (da * self.recurrent_weight.value,)


def _below_one(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return rng.random(shape)
