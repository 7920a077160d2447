"""A look-up before a recurrent layer computes each different id once, and must give what the layers give one by one."""

import sys

import numpy as np
import pytest

from simplednn.layers import LSTM, Bidirectional, Cell, Dense, Dropout, Embedding, Recurrent, Sequential, dense
from simplednn.simplemath import Ragged
from simplednn.simplemath.kernels.compiled import Formula
from simplednn.simplemath.kernels.timeline import Timeline, through_time
from tests.recurrent.test_cells import CELLS
from tests.support import flat, randomized


@pytest.fixture
def ids(rng):
    lengths = [0, *rng.integers(0, 9, 300), 40]  # More sequences than go through a step together.
    return Ragged.from_lengths(rng.integers(3, 20, sum(lengths)), lengths)


@pytest.fixture
def multiplied(monkeypatch):
    """The number of rows in each call of a dense layer, alone or inside a time loop."""
    seen, run = [], Formula.run

    def noting(formula, arguments, *others):
        inside = any(getattr(argument, "input", None) for argument in arguments)
        if (formula is dense._forward or inside) and sys._getframe(1).f_code is not run.__code__:  # Not its retry.
            seen.append(len(arguments[0]))
        return run(formula, arguments, *others)

    monkeypatch.setattr(Formula, "run", noting)
    return seen


def assert_as_one_by_one(model, x):
    y = randomized(model)(x)
    for layer in model.layers:
        x = layer(x)
    assert flat(y).tobytes() == flat(x).tobytes()


@pytest.mark.parametrize("name", CELLS)
def test_each_different_id_is_multiplied_once(name, ids, multiplied):
    assert_as_one_by_one(Sequential(Embedding(30, 5), Dropout(), CELLS[name](5, 6)), ids)
    assert multiplied == [17, len(ids.rows)]


@pytest.mark.parametrize("output", ["sequence", "final"])
def test_both_directions_of_nested_sequences(output, ids, multiplied):
    model = Sequential(Embedding(30, 5), Bidirectional(LSTM(5, 37), output=output))
    assert_as_one_by_one(model, Ragged.from_lengths(ids, [2, 0, 300]))
    assert multiplied[:2] == [17, 17]


class Scribbler(Cell):
    """Returns its input, and writes to it."""

    state_sizes = (4,)

    def __init__(self, compiled):
        self.input, self.compiled = Dense(5, 4), compiled

    def step(self, z, state):
        z += state[0]
        return z, (z * 0.5,), ()


@pytest.mark.parametrize(
    "layer",
    [
        Recurrent(Scribbler(compiled=True)),
        Recurrent(Scribbler(compiled=False)),
        LSTM(5, 3, dtype=np.float64),
        Bidirectional(LSTM(5, 3), reverse=LSTM(5, 3, dtype=np.float64)),
        Bidirectional(shared := LSTM(5, 3), reverse=shared),
        Bidirectional(Sequential(LSTM(5, 3), LSTM(3, 3))),
    ],
)
def test_unusual_recurrent_layers(layer, ids):
    assert_as_one_by_one(Sequential(Embedding(30, 5), layer), ids)


def test_a_stream_goes_on_from_its_state(ids):
    model, state = randomized(Sequential(Embedding(30, 5), LSTM(5, 3))), np.ones((2, len(ids), 3))
    expected = model.layers[1].advance(model.layers[0](ids), tuple(state))
    assert flat(model.advance(ids, tuple(state))).tobytes() == flat(expected).tobytes()


def test_errors_name_their_layer(ids):
    with pytest.raises(ValueError, match=r"layer 2, LSTM\(4, 3\): expected 4 features per item, got 5"):
        Sequential(Embedding(30, 5), Dropout(), LSTM(4, 3))(ids)
    with pytest.raises(ValueError, match=r"Embedding\(9, 5\): expected ids from 0 to 8"):
        Sequential(Embedding(9, 5), LSTM(5, 3))(ids)


@pytest.mark.parametrize("row", [-1, 2])
def test_the_time_loop_refuses_a_row_outside_its_table(row):
    timeline = Timeline.of(np.array([0, 2]))._replace(table_rows=np.array([0, row]))
    with pytest.raises(ValueError, match="rows of the table from 0 to 1"):
        through_time(Formula(lambda z: (z + z,), rows=1), timeline, False, (np.ones((2, 3)),))


@pytest.mark.parametrize("from_table", [False, True])
def test_products_made_before_and_after_the_loop_equal_those_made_in_it(from_table, ids, rng):
    def step(x, h, w, u, b):
        z, kept = x @ w + b, h @ u  # The first is made before the loop, and only the second needs to be in it.
        h[...] = np.tanh(z + kept + z @ u)
        return z, kept, h.copy() @ w.T, x

    table, weights = rng.normal(size=(20, 5)), [rng.normal(size=shape) / 9 for shape in [(5, 37), (37, 37), 37]]
    timeline, formula, states = Timeline.of(ids.offsets), Formula(step, rows=1, carried=1), np.zeros((2, len(ids), 37))
    given, x = (timeline._replace(table_rows=ids.rows), table) if from_table else (timeline, table[ids.rows])
    found = through_time(formula, given, False, (x, states[0], *weights))
    for rows in timeline.steps():
        for mine, expected in zip(found, step(table[ids.rows[rows]], states[1, : len(rows)], *weights), strict=True):
            np.testing.assert_allclose(mine[rows], expected, atol=1e-9)
