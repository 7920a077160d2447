import numpy as np
import pytest

from simplednn import load, save
from simplednn.gradcheck import check_layer
from simplednn.layers import CFN, GRU, LSTM, LTM, RAN, TPR, DeltaRNN, IndRNN, LayerNormLSTM, SimpleRNN
from simplednn.models import presets
from tests.support import assert_same, randomized, sequences


def kinds(model):
    return " ".join(type(layer).__name__ for layer in model.layers)


def test_layers_of_each_preset():
    assert repr(presets.mlp(3, 6, 2, n_layers=0)) == "Sequential(Dense(3, 2))"
    assert repr(presets.rnn(3, 6, 2, n_layers=0)) == "Sequential(Dense(3, 2))"
    assert kinds(presets.mlp(3, 6, 2, n_layers=2, dropout=0.1)) == "Dense Dropout Dense Dropout Dense"
    assert kinds(presets.rnn(3, 6, 2, GRU, dropout=0.1, output="final")) == "GRU Dropout LastPool Dense"
    assert kinds(presets.highway(3, 6, 2, n_layers=2)) == "Dense Highway Highway Dense"


@pytest.mark.parametrize("cell", [SimpleRNN, LSTM, GRU, CFN, RAN, DeltaRNN, IndRNN, LTM, LayerNormLSTM])
def test_every_cell(cell, rng):
    x = sequences(rng, 3, [2, 5])
    model = presets.rnn(3, 6, 2, cell, n_layers=2, recurrent_dropout=0.2, dtype=np.float64)
    assert [y.shape for y in model(x)] == [(2, 2), (5, 2)]
    assert [(type(layer), layer.recurrent_dropout) for layer in model.layers[:2]] == [(cell, 0.2)] * 2


def test_final_output_is_the_last_step(rng):
    x, (every, final) = sequences(rng, 3), (randomized(presets.rnn(3, 6, 2, output=o)) for o in ("sequence", "final"))
    assert_same(final(x), [y[-1] for y in every(x)])


@pytest.mark.parametrize("preset", [presets.mlp, presets.rnn, presets.highway])
def test_options_gradients_and_saving(preset, rng, tmp_path):
    model = preset(3, 6, 2, activation="elu", n_layers=2, dropout=0.3, output_activation="softmax", dtype=np.float64)
    x = sequences(rng, 3)
    assert {layer.activation.name for layer in model.layers[:-1] if layer.parameters()} == {"elu"}
    assert {parameter.value.dtype.name for parameter in model.parameters().values()} == {"float64"}
    assert_same(np.concatenate(model(x)).sum(axis=1), np.ones(11))
    assert check_layer(randomized(model), x, samples=6)
    save(model, tmp_path / "model")
    assert_same(load(tmp_path / "model")(x), model(x), 0)


@pytest.mark.parametrize(
    ("preset", "options", "message"),
    [
        (presets.rnn, {"cell": "tpr"}, "cell must be a class"),
        (presets.rnn, {"cell": TPR}, "cell must be a class"),
        (presets.rnn, {"cell": GRU(3, 6)}, "cell must be a class"),
        (presets.rnn, {"output": "last"}, "output must be"),
        (presets.mlp, {"n_layers": -1}, "n_layers must be"),
        (presets.mlp, {"dropout": 1}, "dropout must be"),
        (presets.highway, {"n_layers": 0}, "n_layers must be a whole number of at least 1"),
    ],
)
def test_bad_arguments(preset, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        preset(3, 6, 2, **options)
