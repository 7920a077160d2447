"""What the plots draw, read back from their figures."""

import numpy as np
import pytest

import simplednn
from simplednn import layers
from simplednn.layers import GRU, LSTM, Bidirectional, Dense, Embedding, Sequential, SimpleRNN
from simplednn.losses import MSE, CRFLoss

from .support import assert_same, randomized

pytest.importorskip("matplotlib", reason="matplotlib is not installed").use("Agg")
plots = pytest.importorskip("simplednn.plots")


@pytest.fixture(autouse=True)
def _closed():
    yield
    plots.pyplot.close("all")


def images(figure):
    return [np.array(ax.images[0].get_array()) for ax in figure.axes if ax.images]


def across(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def test_training_curves():
    loss, accuracy = plots.training_curves({"loss": [3, 2], "val_loss": [4, 3], "val_accuracy": [0.5, 0.7]}).axes
    assert [line.get_xydata().tolist() for line in loss.lines] == [[[1, 3], [2, 2]], [[1, 4], [2, 3]]]
    assert (accuracy.get_title(), [line.get_label() for line in accuracy.lines]) == ("accuracy", ["validation"])


def test_confusion_matrix():
    figure = plots.confusion_matrix([["b", "a"], ["a", "a"]], [["b", "b"], ["a", "a"]])
    assert_same(images(figure), [[2 / 3, 1 / 3], [0, 1]])
    assert [text.get_text() for text in figure.axes[0].texts] == ["2", "1", "1"]
    assert across(plots.confusion_matrix(np.array([10, 2]), [2, 2]).axes[0]) == ["2", "10"]
    assert across(plots.confusion_matrix([0, 1], np.array([1, 1]), ["no", "yes"]).axes[0]) == ["no", "yes"]
    assert_same(images(plots.confusion_matrix("aab", "abb", ["a"])), [[0.5]])


def test_attention_shows_each_head_and_words_as_they_are(rng):
    weights = layers.MultiHeadAttention(10, 5).attention_weights(rng.normal(size=(1, 2, 10)))[0]
    figure = plots.attention(weights, ["$\\nonsense{$", "\x00"])
    assert_same(images(figure), weights)
    figure.canvas.draw()  # As a formula, the first word would be an error.
    assert images(plots.attention([0.25, 0.75]))[0].tolist() == [[0.25, 0.75]]


def test_gates_are_those_of_inference_in_the_order_of_the_words():
    model = randomized(Sequential(Embedding(5, 3), Bidirectional(GRU(3, 2, recurrent_dropout=0.5))))
    reset, _, reverse_reset, _ = images(plots.gate_activity(model, [1, 2, 3], ["a", "b", "c"]))
    x, both = model.layers[0]([1, 2, 3]), model.layers[1]
    for shown, cell, rows in (reset, both.layer, x), (reverse_reset[:, ::-1], both.reverse, x[::-1]):
        h = np.vstack([np.zeros(2), cell([rows])[0][:-1]])
        assert_same(shown.T, 1 / (1 + np.exp(-cell.input(rows)[:, :2] - h @ cell.recurrent_weight.value[:, :2])))


@pytest.mark.parametrize("cell", [LSTM, layers.LayerNormLSTM, layers.RAN, layers.CFN, layers.DeltaRNN, layers.LTM])
def test_each_gated_cell_has_gates_to_show(cell, rng):
    shown = np.array(images(plots.gate_activity(cell(3, 3), rng.normal(size=(4, 3)))))
    assert shown.shape[1:] == (3, 4) and 0 < shown.min() < shown.max() < 1


def test_gradient_sizes():
    model = Sequential(Dense(1, 1, bias=False), Dense(1, 1).freeze(), Dense(1, 1, bias=False))
    for layer, value in zip(model.layers, [2, 1, 3], strict=True):
        layer.weight.value = [[value]]
    bars = plots.gradient_sizes(model, MSE(), [[1], [1]], [[0], [0]]).axes[0].patches
    assert_same([np.array(bar.get_width()) for bar in bars], [2 * 6 * 3, 2 * 6 * 2])
    assert not any(parameter.pending() for parameter in model.parameters().values())
    crf = layers.CRF(2)
    figure = plots.gradient_sizes(Sequential(Embedding(3, 2), crf), CRFLoss(crf), [[1, 2]], [[0, 1]])
    assert [bar.get_width() > 0 for bar in figure.axes[0].patches] == [True, True]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: plots.training_curves({}), "scores by name"),
        (lambda: plots.confusion_matrix([1], [1, 2]), "1 true labels but 2"),
        (lambda: plots.confusion_matrix([1], np.ones((1, 2))), "argmax"),
        (lambda: plots.confusion_matrix([0, 2], [0, 2], ["a", "b"]), "name each class"),
        (lambda: plots.attention([0.5, 0.5], ["one"]), "expected 2 keys"),
        (lambda: plots.gate_activity(Dense(1, 1), [[1]]), "expected a recurrent layer"),
        (lambda: plots.gate_activity(SimpleRNN(1, 1), [[1]]), "fields of its cache"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_tensors_and_floats_are_labels_like_any_other():
    torch = pytest.importorskip("torch")
    labels = [0.0, 10.0, 2.0, 2.0]
    figure = plots.confusion_matrix(torch.tensor(labels), list(torch.tensor(labels)))
    assert across(figure.axes[0]) == ["0.0", "2.0", "10.0"]
    assert_same(images(figure)[0], np.eye(3))
    with pytest.raises(ValueError, match="only print alike"):
        plots.confusion_matrix(["1", "2"], [1, 2])


def test_plotting_gradients_draws_no_random_numbers():
    simplednn.seed(0)
    model, expected = Sequential(Dense(2, 2), layers.Dropout(0.1)), Dense(2, 2).weight.value
    simplednn.seed(0)
    Dense(2, 2)
    plots.gradient_sizes(model, MSE(), np.ones((3, 2)), np.zeros((3, 2)))
    assert_same(Dense(2, 2).weight.value, expected, 0)
