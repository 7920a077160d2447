"""What every cell must do beyond the shared layer test."""

from functools import partial

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.activations import Activation
from simplednn.gradcheck import check_layer
from simplednn.layers import (
    CFN,
    GRU,
    LSTM,
    LTM,
    RAN,
    TPR,
    Bidirectional,
    DeltaRNN,
    Dense,
    IndRNN,
    LayerNormLSTM,
    Sequential,
    SimpleRNN,
)
from simplednn.losses import MSE
from simplednn.optimizers import SGD, Adam
from simplednn.simplemath import SparseNDArray
from tests.support import assert_same, flat, randomized, sequences


def tpr(input_size, hidden_size, quantization=0.01, **options):
    sizes = {"n_symbols": 7, "d_symbols": hidden_size // 2, "n_roles": 4, "d_roles": 2}
    return TPR(input_size, quantization=quantization, **sizes, **options)


CELLS = {kind.__name__: kind for kind in (SimpleRNN, LSTM, GRU, CFN, RAN, DeltaRNN, IndRNN, LTM, LayerNormLSTM)}
CELLS |= {"GRU, reset before": partial(GRU, reset_before=True), "TPR": tpr}


class Sine(Activation):
    """Uses numpy that cannot be compiled."""

    def forward(self, z):
        return np.sin(z), z

    def backward(self, z, dy):
        return dy * np.cos(z)


class PlainTanh(Activation):
    def forward(self, z):
        return np.tanh(z), z

    def backward(self, z, dy):
        return dy / np.cosh(z) ** 2


@pytest.fixture(params=CELLS)
def kind(request):
    return CELLS[request.param]


def build(kind, input_size=3, **options):
    return randomized(kind(input_size, 6, dtype=np.float64, **options))


def random_state(rng, count, *layers):
    return tuple(rng.normal(size=(count, size)) for layer in layers for size in layer.state_sizes)


def both_passes(layer, x, dy):
    layer.zero_grad()
    y, cache = layer.forward(x)
    return y, layer.backward(cache, dy), [parameter.grad.copy() for parameter in layer.parameters().values()]


def test_gradient_of_the_initial_state(kind, rng):
    layer = build(kind)
    errors = check_layer(layer, sequences(rng, 3, [2, 0, 5, 3]), random_state(rng, 4, layer), samples=12)
    assert "state 0" in errors


def test_each_sequence_keeps_its_own_state(kind, rng):
    layer, x = build(kind), sequences(rng, 3, [2, 0, 5, 3])
    state = random_state(rng, 4, layer)
    y, final = layer.advance(x, state)
    for i in range(4):
        alone = layer.advance(x[i : i + 1], [array[i : i + 1] for array in state])
        assert_same(alone, [y[i], [array[i] for array in final]], 1e-10)
    assert_same([array[1] for array in final], [array[1] for array in state], 0)
    assert not np.allclose(flat(y), flat(layer(x)))


@pytest.mark.parametrize("activation", ["gelu", "softmax", None, Sine()], ids=["gelu", "softmax", "none", "a user's"])
def test_choice_of_activation(kind, activation, rng):
    layer, x = build(kind, activation=activation), sequences(rng, 3, [2, 3])
    assert check_layer(layer, x, random_state(rng, 2, layer), samples=6)
    assert not np.allclose(flat(layer(x)), flat(build(kind, activation="tanh")(x)))


@pytest.mark.parametrize("lengths", [[2, 5, 1, 3], [9, 40, 3] * 70], ids=["small", "split among threads"])
def test_compiled_and_plain_numpy_agree(kind, lengths, rng):
    x, dy = sequences(rng, 3, lengths), sequences(rng, 6, lengths)
    compiled, plain = build(kind, activation="tanh"), build(kind, activation=PlainTanh())
    assert_same(both_passes(compiled, x, dy), both_passes(plain, x, dy), 1e-6)


def test_recurrent_dropout(kind, rng):
    layer, x = build(kind, recurrent_dropout=0.5), sequences(rng, 3)
    assert check_layer(layer, x, samples=8)
    assert_same(layer(x), build(kind)(x), 0)
    runs = [layer(x), *[layer.forward(x)[0] for _ in range(6)]]
    assert len({flat(y).tobytes() for y in runs}) > 3
    if kind is not LTM:  # Whose recurrent weights read the input too.
        assert_same([y[0] for y in runs[1]], [y[0] for y in runs[0]], 1e-12)


@pytest.mark.parametrize("width", [6, 20])
def test_sparse_input_equals_dense(kind, width, rng):
    layer, dy = build(kind, width), sequences(rng, 6)
    dense = [x * (rng.random(x.shape) < 0.3) for x in sequences(rng, width)]
    y, dx, grads = both_passes(layer, [SparseNDArray.from_dense(x, np.float64) for x in dense], dy)
    assert dx is None
    assert_same([y, grads], both_passes(layer, dense, dy)[::2], 1e-9)


def test_stacking(kind, rng):
    lower, upper, x = build(kind), build(kind, 6), sequences(rng, 3)
    stack = Sequential(lower, upper)
    assert_same(stack(x), upper(lower(x)), 0)
    assert check_layer(stack, x, random_state(rng, 4, lower, upper), samples=6)


def test_both_directions_have_weights_of_their_own(kind):
    both = Bidirectional(kind(3, 6))
    assert not np.allclose(both.layer.recurrent_weight.value, both.reverse.recurrent_weight.value)


def test_streaming_equals_the_whole(kind, rng):
    model, x = Sequential(build(kind), build(kind, 6)), sequences(rng, 3, [6, 1, 4])
    first, state = model.advance([sequence[:2] for sequence in x])
    second, state = model.advance([sequence[2:] for sequence in x], state)
    assert_same(list(zip(first, second, strict=True)), model(x), 1e-12)
    assert_same(model.advance(x), [model(x), state], 1e-12)


def test_learns_to_echo_the_previous_input(kind, rng):
    x = rng.choice([-1.0, 1.0], (64, 6, 1))
    y = np.concatenate([np.zeros((64, 1, 1)), x[:, :-1]], axis=1)
    trainer = Trainer(Sequential(kind(1, 16), Dense(16, 1)), MSE(), Adam(0.02))
    losses = [trainer.step(x, y) for _ in range(150)]
    assert losses[-1] < 0.1  # With no memory, 5 / 6 is the least possible.


@pytest.mark.parametrize("zeros", [0, 30, 100])
def test_gradients_start_small_on_long_sequences_and_after_zeros(kind, zeros, rng):
    layer, x, dy = kind(4, 64), rng.normal(size=(2, 1010, 4)), np.zeros((2, 1010, 64))
    x[:, :zeros], dy[:, zeros + 9], dy[:, -1] = 0, 1, 1
    assert np.abs(flat(both_passes(layer, x, dy)[2])).max() < 1e4


def test_bad_input_is_named(kind):
    with pytest.raises(ValueError, match="expected 3 features per item, got 4"):
        kind(3, 6)(np.ones((1, 2, 4)))
    with pytest.raises(ValueError, match=r"expected a state of shapes \[\(1, 6\)"):
        kind(3, 6).advance(np.ones((1, 2, 3)), [np.ones((1, 5))])
    with pytest.raises(ValueError, match="recurrent_dropout must be"):
        kind(3, 6, recurrent_dropout=1)


def test_ltm_projects_only_input_of_another_size():
    assert list(LTM(4, 4).parameters()) == ["recurrent_weight", "recurrent_memory"]
    assert LTM(3, 4).input.weight.shape == (3, 4)


def test_tpr_reports_its_penalty_in_the_training_loss(rng):
    layer, x, y = build(tpr, quantization=0.5), sequences(rng, 3), sequences(rng, 6)
    cache = layer.forward(x)[1]
    attention = cache.gate("a_s").rows, cache.gate("a_r").rows
    penalty = 0.5 * sum((a**2 * (1 - a) ** 2).sum() + (((a**2).sum(axis=1) - 1) ** 2).sum() for a in attention)
    assert cache.penalty == pytest.approx(penalty)
    trainer = Trainer(layer, MSE(), SGD(0.01))
    without = trainer.evaluate(x, y)["loss"]
    assert trainer.step(x, y) == pytest.approx(without + penalty / sum(map(len, x)))


def test_ran_importances(rng):
    layer, x = build(RAN), sequences(rng, 3, [2, 0, 5])
    cache = layer.forward(x)[1]
    found = build(RAN, recurrent_dropout=0.5).importances(x)
    assert [matrix.shape for matrix in found] == [(2, 2), (0, 0), (5, 5)]
    for matrix, i, f in zip(found, cache.gate("i"), cache.gate("f"), strict=True):
        for t, k in np.ndindex(matrix.shape):
            assert matrix[t, k] == pytest.approx((i[k] * f[k + 1 : t + 1].prod(axis=0)).max() if k <= t else 0)
    with pytest.raises(ValueError, match="got nested sequences"):
        layer.importances(np.ones((2, 2, 2, 3)))


def test_gates_of_nested_sequences_have_all_the_levels():
    layer, sentences = LSTM(3, 2), [np.ones((4, 3)), np.ones((2, 3)), np.zeros((1, 3))]
    nested = layer.forward([sentences[:2], sentences[2:]])[1].gate("f")
    assert nested.lengths.tolist() == [2, 1]
    assert np.array_equal(nested.rows, layer.forward(sentences)[1].gate("f").rows)
