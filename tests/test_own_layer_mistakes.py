"""Slips in a user's own layer or cell, and habits from other libraries, which must never pass silently."""

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.activations import Activation, ReLU
from simplednn.gradcheck import GradientError, check_layer
from simplednn.initializers import He
from simplednn.layers import (
    LSTM,
    Activate,
    Cell,
    Dense,
    Embedding,
    Layer,
    MeanPool,
    Parameter,
    Recurrent,
    Residual,
    Sequential,
    TransformerBlock,
)
from simplednn.losses import MSE, RowLoss
from simplednn.optimizers import Adam

X = np.random.default_rng(0).normal(size=(6, 4))


class Doubling(Layer):
    def __init__(self, gradient):
        self.gradient = gradient

    def forward(self, x):
        return 2 * x, None

    def backward(self, cache, dy):
        return self.gradient(dy)


def step(*layers):
    return Trainer(Sequential(*layers, Dense(4, 4)), MSE(), Adam()).step(X, X)


@pytest.mark.parametrize("x", [X, X[:2], [X, X[:1]]])
def test_a_forward_without_a_cache_is_refused(x):
    class LikePyTorch(Layer):
        def forward(self, x):
            return 2 * x

    with pytest.raises(TypeError, match="LikePyTorch.forward must return the output and a cache"):
        LikePyTorch()(x)


def test_a_backward_that_returns_nothing_is_refused_where_layers_would_not_learn():
    forgetful = Doubling(lambda dy: None)
    for layer in forgetful, Sequential(forgetful, Dense(4, 4)):
        with pytest.raises(TypeError, match="(?s)layer 1, .* returned None, so the layers before it cannot learn"):
            step(Dense(4, 4), layer)
    assert step(forgetful) > 0 and step(Dense(4, 4).freeze(), forgetful) > 0


@pytest.mark.parametrize("below", [1, 2])
def test_a_gradient_of_the_wrong_shape_is_traced_to_its_layer(below):
    with pytest.raises(ValueError, match=rf"(?s)layer {below}, Doubling.* returned an array of shape \(4,\)"):
        step(*[Dense(4, 4) for _ in range(below)], Doubling(lambda dy: dy.sum(axis=0)))


@pytest.mark.parametrize(
    "result", [lambda d: (d.mean(), d), lambda d: (d, d), lambda d: d.sum(axis=1), lambda d: (d[:, 0], d[:, 0])]
)
def test_a_loss_that_does_not_go_by_rows_is_refused(result):
    class Mine(RowLoss):
        def measure(self, y, targets):
            return result(y - targets)

    with pytest.raises(ValueError, match="Mine.measure must return each row's loss and its gradient"):
        Mine()(X, X)


def test_slips_in_a_cell_are_named():
    class Mine(Cell):
        def step(self, z, state):
            return z, (z,)

    with pytest.raises(TypeError, match="Mine must set state_sizes"):
        Recurrent(Mine())
    Mine.state_sizes = (4,)
    with pytest.raises(ValueError, match="step must return 3 values"):
        Recurrent(Mine())([X])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: X @ Dense(4, 4).weight, "compute with its `.value`"),
        (lambda: Dense(4, 4).bias * X, "compute with its `.value`"),
        (lambda: setattr(Dense(4, 4).weight, "requires_grad", False), "frozen = True"),
        (lambda: setattr(Dense(4, 4).weight, "data", X), "`value`"),
        (lambda: setattr(Adam(), "lr", 0.1), "`learning_rate`"),
        (lambda: Dense(4, 4, initializer="he"), r"such as He\(\)"),
        (lambda: Dense(4, 4, initializer=He), r"such as He\(\)"),
        (lambda: check_layer(Dense, X), "expects a layer"),
        (lambda: Sequential([Dense(4, 4)]), "unpack the list"),
        (lambda: Sequential(Dense(4, 4), ReLU()), r"Activate\(ReLU\(\)\)"),
        (lambda: Sequential(Dense(4, 4), MeanPool), r"make one with MeanPool\("),
    ],
)
def test_habits_from_other_libraries_are_answered(mistake, message):
    with pytest.raises((TypeError, AttributeError), match=message):
        mistake()


def test_assigning_frozen_to_a_layer_freezes_it():
    layer = Dense(4, 4)
    layer.frozen, before = True, layer.weight.value.copy()
    step(layer)
    assert layer.frozen and np.array_equal(layer.weight.value, before)


def test_annotations_may_name_what_only_a_type_checker_knows():
    class Doubled(Layer):
        def __init__(self, size: NotImported = 2):  # noqa: F821
            self.size = size

        def forward(self, x):
            return 2 * x, None

        def backward(self, cache: NotImported, dy):  # noqa: F821
            return 2 * dy

    layer = Doubled(3)
    assert repr(layer) == "Doubled(size=3)"
    assert layer.backward(layer.forward([[1.0]])[1], [[4.0]]) == 8


def test_a_layer_may_change_its_input_and_its_gradient_in_place():
    class Rectifier(Layer):
        def forward(self, x):
            x *= x > 0
            return x, x > 0

        def backward(self, positive, dy):
            dy *= positive
            return dy

    model = Residual(Rectifier())
    y, cache = model.forward(np.array([[-1.0, 2.0]]))
    assert y.tolist() == [[-1, 4]] and model.backward(cache, np.ones((1, 2))).tolist() == [[1, 2]]


def test_a_gradient_that_is_set_and_not_added_is_found():
    class Shift(Layer):
        def __init__(self):
            self.by = Parameter(np.zeros(2))

        def forward(self, x):
            return x + self.by.value, None

        def backward(self, cache, dy):
            self.by.grad = dy.sum(axis=0)
            return dy

    with pytest.raises(GradientError, match="must add to the gradient of by"):
        check_layer(Shift(), np.ones((3, 2)))


def test_a_gradient_in_whole_numbers_takes_any_sample_weight():
    class Absolute(RowLoss):
        def measure(self, y, targets):
            return abs(y - targets).sum(axis=1), np.where(y > targets, 1, -1)

    assert Absolute()([[1.0], [1.0]], [0, 2], [0.5, 1.5]).gradient.tolist() == [[0.5], [-1.5]]


def test_an_activation_that_holds_a_parameter_is_refused():
    class Sloped(Activation):
        def __init__(self):
            self.slope = Parameter(np.ones(2))

    with pytest.raises(TypeError, match="only a Layer can train"):
        Dense(2, 2, Sloped())


def test_an_activation_can_be_assigned_by_name():
    layer = Dense(2, 2)
    layer.activation = "relu"
    assert layer.activation == ReLU()


@pytest.mark.parametrize("compiles", [False, True])
def test_a_cell_or_an_activation_may_work_in_place(compiles):
    class Running(Cell):
        compiled, state_sizes = compiles, [1]

        def step(self, z, state):
            z += state[0]
            return z, (z,), ()

        def step_backward(self, cache, dy, d_state):
            dy += d_state[0]
            return dy, (dy,)

    class Doubling(Activation):
        compiled = compiles

        def forward(self, z):
            z *= 2
            return z, z

        def backward(self, kept, dy):
            dy *= 2
            return dy

    for layer, expected in (Recurrent(Running()), [2, 3, 4]), (Activate(Doubling()), [3, 3, 3]):
        assert Residual(layer)(np.ones((1, 3, 1))).ravel().tolist() == expected
        check_layer(Residual(layer), np.ones((1, 3, 1)))
    with pytest.raises(ValueError, match='named "recurrent'):
        Recurrent(Running(), recurrent_dropout=0.5)


def test_a_setting_that_would_have_no_effect_cannot_be_assigned():
    with pytest.raises(AttributeError, match="make a new one"):
        TransformerBlock(4, 2).causal = True


def test_the_check_finds_a_forgotten_factor_that_starts_at_one():
    class Gain(Layer):
        def __init__(self):
            self.gain = Parameter(np.ones(4))

        def forward(self, x):
            return x * self.gain.value, x

        def backward(self, x, dy):
            self.gain.grad += (dy * x).sum(axis=0)
            return dy

    with pytest.raises(GradientError, match="input: at"):
        check_layer(Gain(), X)


def test_the_check_passes_rectifiers_whose_input_is_all_zero():
    model = Sequential(Dense(4, 1, "relu"), Dense(1, 3, "relu"))
    assert not model.layers[0](np.vstack([X, -X])).all()
    assert max(check_layer(model, np.vstack([X, -X])).values()) < 1e-6


def test_a_list_that_is_noted_on_a_layer_changes_nothing():
    model = Sequential(LSTM(4, 3), Dense(3, 3), Dense(3, 2))
    before = model(X[None])
    for layer in model.modules().values():
        layer.labels = ["a", "b"]
    assert np.array_equal(model(X[None]), before)


def test_a_compiled_cell_with_a_list_is_told_its_name():
    class Logged(LSTM):
        pass

    layer = Logged(4, 3)
    layer.log = []
    with pytest.raises(TypeError, match="Logged is compiled, so its attribute log must be hashable"):
        layer(X[None])
    layer.compiled = False
    assert layer(X[None]).shape == (1, 6, 3)


def test_the_check_finds_a_wrong_gradient_behind_wide_layers(rng):
    class Twice(Activation):
        def forward(self, z):
            return np.tanh(z), np.tanh(z)

        def backward(self, y, dy):
            return 2 * dy * (1 - y * y)

    model = Sequential(Dense(800, 500, "relu"), Dense(500, 500, "relu"), Dense(500, 2, Twice()))
    with pytest.raises(GradientError):
        check_layer(model, rng.random((2, 800)), samples=2)


def test_the_check_excuses_only_a_null_row_without_a_gradient():
    class Masked(Embedding):
        def forward(self, ids):
            return super().forward(ids)[0] * (ids != self.null_id)[:, None], ids

        def backward(self, ids, dy):
            self.weight.add_to_rows(ids, dy)

    assert check_layer(Embedding(3, 2, null_id=0), [0, 1, 0])["weight"] < 1e-6
    with pytest.raises(GradientError, match=r"weight: at \[0"):
        check_layer(Masked(3, 2, null_id=0), [0, 1, 0])


def test_a_cache_may_hold_itself():
    class Circular(Layer):
        def forward(self, x):
            cache = []
            cache.append(cache)
            return x, cache

        def backward(self, cache, dy):
            return dy

    layer, x = Circular(), np.ones((1000, 256), np.float32)
    assert layer.backward(layer.forward(x)[1], x).shape == x.shape


def test_settings_that_live_in_inner_layers_cannot_be_assigned():
    with pytest.raises(AttributeError, match="heads is built into"):
        TransformerBlock(8, 2).heads = 4
    with pytest.raises(TypeError, match="layer is a layer"):
        Residual(Dense(2, 2)).layer = 0.3
