"""A user's cell, in plain numpy and compiled."""

import numpy as np
import pytest

from simplednn import Parameter, load, save
from simplednn.gradcheck import GradientError, check_layer
from simplednn.layers import Cell, Recurrent, SimpleRNN
from tests.support import assert_same, sequences

pytestmark = pytest.mark.parametrize("compiled", [False, True])


class Elman(Cell):
    def __init__(self, weight, compiled):
        self.state_sizes, self.recurrent_weight, self.compiled = (len(weight),), Parameter(weight), compiled

    def step(self, z, state):
        h = np.tanh(z + state[0] @ self.recurrent_weight.value)
        return h, (h,), (state[0], h)

    def step_backward(self, cache, dy, d_state):
        dz = (dy + d_state[0]) * (1 - cache[1] ** 2)
        self.recurrent_weight.grad += cache[0].T @ dz
        return dz, (dz @ self.recurrent_weight.value.T,)


def test_equals_the_built_in_cell_and_is_saved(compiled, rng, tmp_path):
    built_in, x = SimpleRNN(4, 4, dtype=np.float64), sequences(rng, 4, [2, 0, 5])
    built_in.input.weight.value = np.eye(4)
    layer = Recurrent(Elman(built_in.recurrent_weight.value, compiled), recurrent_dropout=0.3)
    assert check_layer(layer, x, [rng.normal(size=(3, 4))])
    save(layer, tmp_path / "model")
    assert_same(load(tmp_path / "model", classes=[Elman]).advance(x), built_in.advance(x), 1e-12)


def test_a_forgotten_gradient_of_the_state_is_found(compiled, rng):
    class Forgetful(Elman):
        def step_backward(self, cache, dy, d_state):
            return super().step_backward(cache, dy, (0,))

    with pytest.raises(GradientError, match="recurrent_weight"):
        check_layer(Recurrent(Forgetful(np.eye(4), compiled)), sequences(rng, 4))


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda h: (h, h, (h,)), "its new state as a tuple of 1 arrays"),
        (lambda h: (h, (h,), h), "its cache as a flat tuple"),
        (lambda h: (h, (h,), None), "its cache as a flat tuple"),
        (lambda h: (h, (h,), (h, 3.0)), "its cache as a flat tuple"),
        (lambda h: (h, (h,), (h, (h, h))), "its cache as a flat tuple"),
    ],
)
def test_a_result_of_the_wrong_form_is_named(compiled, result, message, rng):
    class Wrong(Elman):
        def step(self, z, state):
            return result(z + state[0])

    with pytest.raises(ValueError, match=message):
        Recurrent(Wrong(np.eye(4), compiled)).forward(sequences(rng, 4))
