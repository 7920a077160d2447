"""Graphs as layers and losses. tests/layer_cases/autodiff.py gives the layer the checks that all layers get."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simplednn import Trainer, save
from simplednn.autodiff import Graph, GraphLayer, GraphLoss
from simplednn.gradcheck import check_layer, check_loss
from simplednn.layers import Dense, Sequential
from simplednn.losses import MSE, SoftmaxCrossEntropy
from simplednn.optimizers import Adam
from simplednn.simplemath import ops
from tests.support import ROOT


@pytest.mark.parametrize(
    "function", [ops.loss_mse, lambda y, t: (y - t) ** 2 / 2, lambda y, t: ops.mean((y - t) ** 2, 1)]
)
def test_training_follows_the_hand_written_layer_and_loss(function, rng):
    first, dense = Dense(3, 4), Dense(4, 2, "tanh")
    mine = GraphLayer.from_function(lambda x, w, b: ops.tanh(x @ w + b), 4, w=dense.weight.value, b=dense.bias.value)
    models = Sequential(first.astype(np.float32), mine), Sequential(first, dense)
    trainers = Trainer(models[0], GraphLoss.from_function(function), Adam(0.05)), Trainer(models[1], MSE(), Adam(0.05))
    x, y = ([rng.normal(size=(length, width)) for length in (3, 5)] for width in (3, 2))
    ours, theirs = ([trainer.step(x, y) for _ in range(10)] for trainer in trainers)
    assert_allclose(ours, theirs, 1e-4)
    assert ours[-1] < ours[0]


def test_a_loss_on_class_numbers_with_sample_weights(rng):
    graph = Graph()
    z, label = graph.placeholder("z", (None, 3)), graph.placeholder("label", (None,), int)
    loss = GraphLoss(z, label, ops.logsumexp(z, 1) - ops.dot(z, graph.constant(np.eye(3))[label], 1))
    arguments = rng.normal(size=(4, 3)), [0, 2, 1, 2], [1, 2, 0, 3]
    for ours, theirs in zip(loss(*arguments), SoftmaxCrossEntropy()(*arguments), strict=True):
        assert_allclose(ours, theirs)
    assert check_loss(loss, *arguments[:2])


def test_a_function_without_variables_computes_in_its_inputs_precision(rng):
    layer, x = GraphLayer.from_function(lambda x: 0.1 * x), rng.normal(size=(2, 5))
    assert (layer(x) == 0.1 * x).all() and layer(x.astype(np.float32)).dtype == np.float32
    assert check_layer(GraphLayer.from_function(lambda x: ops.spice_mc(x, 0.5)), x)


def test_a_saved_trainer_loads_without_the_functions(rng, tmp_path):
    layer = GraphLayer.from_function(lambda x, a: a * ops.softsign(x), a=2)
    trainer = Trainer(Sequential(Dense(2, 1), layer), GraphLoss.from_function(ops.loss_l1), Adam())
    trainer.step([[1, 2]], [3])
    save(trainer, tmp_path / "trainer")
    code = (
        "import sys, simplednn; assert 'simplednn.autodiff' not in sys.modules;"
        "print(simplednn.load(sys.argv[1]).step([[1, 2]], [3]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, tmp_path / "trainer"], cwd=ROOT)
    assert float(printed) == trainer.step([[1, 2]], [3])


ROWS = np.ones((4, 2))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: GraphLayer.from_function(ops.sum), r"rows of shape \(None, width\), got <sum"),
        (lambda: GraphLayer.from_function(lambda x: x[1:])(ROWS), "a row for each of 4 items, got 3"),
        (lambda: GraphLayer.from_function(ops.sin, 3)(ROWS), "expected 3 features"),
        (lambda: GraphLayer.from_function(lambda x: x + x.graph.placeholder("y", ())), "also needs <placeholder 'y'"),
        (lambda: GraphLayer(ops.sin, 3), "see from_function"),
        (lambda: GraphLoss.from_function(lambda y, t: y * y.graph.variable("w", 1)), "'w'.* would not be trained"),
        (lambda: GraphLoss.from_function(ops.loss_l1)(ROWS, ROWS, [1, 1, 2, 2]), "need a loss for each row"),
        (lambda: GraphLoss.from_function(ops.subtract)(ROWS, ROWS[:, :1]), r"targets of shape \(rows, 2\)"),
    ],
)
def test_errors(mistake, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mistake()


def test_a_loss_from_a_function_keeps_the_digits_of_its_constants():
    loss = GraphLoss.from_function(lambda y, t: np.array([0.1, 1e-50]) * (y - t))
    assert loss(np.ones((1, 2)), np.zeros((1, 2))).gradient.tolist() == [[0.1, 1e-50]]
