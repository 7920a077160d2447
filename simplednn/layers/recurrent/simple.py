"""The simple recurrent layer (Elman 1990)."""

from typing import Any, NamedTuple

from .base import RecurrentLayer, Weights


class SimpleRNNStep(NamedTuple):
    h: Any  # The state before the step.
    kept: Any  # What φ's derivative needs.


class SimpleRNN(RecurrentLayer):
    """A dense layer that also reads its own last output. The state is h, and the output is h′.

        h′ = φ(x W + b + h U)

    >>> [y.shape for y in SimpleRNN(1, 8)([[[1.0], [2.0], [3.0]], [[4.0]]])]
    [(3, 8), (1, 8)]
    """

    def build(self, new: Weights) -> None:
        self.input = new.input(gates=1)  # W and b
        self.recurrent_weight = new.matrix(gates=1)  # U

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], SimpleRNNStep]:
        (h,) = state
        h_new, kept = self.activation.forward(z + h @ self.recurrent_weight.value)
        return h_new, (h_new,), SimpleRNNStep(h, kept)

    def step_backward(self, cache: SimpleRNNStep, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        da = self.activation.backward(cache.kept, dy + d_state[0])  # h′ is both the output and the next step's input.
        self.recurrent_weight.grad += cache.h.T @ da
        return da, (da @ self.recurrent_weight.value.T,)
