"""The forms that a batch may have, bad input, and recurrent state."""

import numpy as np
import pytest
import scipy.sparse

from simplednn.gradcheck import GradientError, check_layer
from simplednn.layers import GRU, LSTM, Bidirectional, Dense, Dropout, Embedding, Sequential
from simplednn.simplemath import Ragged
from tests.layer_cases.core import Gated
from tests.support import assert_same, randomized, sequences


def test_results_come_back_in_the_form_given():
    tagger = Sequential(Embedding(10, 4), Bidirectional(LSTM(4, 3)), Dense(6, 5))
    ids = [[4, 9, 2], [7, 7, 0]]
    as_list, as_array, as_ragged = tagger(ids), tagger(np.array(ids)), tagger(Ragged.from_list(ids))
    assert (type(as_list), as_array.shape, type(as_ragged)) == (list, (2, 3, 5), Ragged)
    assert_same([as_array, as_ragged, tagger.predict(ids)], [as_list] * 3, 0)
    assert [y.shape for y in tagger([[1], []])] == [(1, 5), (0, 5)]
    assert tagger([]) == tagger.predict([]) == []
    assert tagger(np.zeros((0, 3), int)).shape == (0, 3, 5)


def test_the_same_data_in_any_layout_gives_the_same_result(rng):
    layer, x = Dense(4, 3), rng.integers(0, 5, (6, 4))
    forms = [x.tolist(), list(x), x.astype(">f8"), x.astype(object), np.asfortranarray(x, np.float32)]
    for form in *forms, x.astype(np.float32).repeat(2, 1)[:, ::2], scipy.sparse.coo_matrix(x):
        assert layer(form).dtype == np.float32
        assert_same(layer(form), x @ layer.weight.value)


@pytest.mark.parametrize(
    ("layer", "x", "message"),
    [
        (Dense(4, 2), np.ones((3, 5)), r"Dense\(4, 2\): expected 4 features per item, got 5"),
        (Dense(4, 2), np.ones(4), r"x\[None\]"),
        (Dense(4, 2), 1.0, "expected a batch of vectors"),
        (Dense(2, 2), [[1, 2], [1, np.nan]], "finite, got nan in row 1"),
        (Dense(1, 2), [[1e300]], "finite, got inf"),
        (Dense(2, 2), [[1, 2], [1]], "items of one size"),
        (Dense(1, 2), [["a"]], "real numbers"),
        (Dense(1, 2), (np.ones((1, 1)), np.ones((1, 1))), "a tuple means several"),
        (LSTM(4, 2), np.ones((3, 4)), r"LSTM\(4, 2\): expected a batch of sequences.*x\[None\]"),
        (Embedding(10, 2), [[1, 10]], r"Embedding\(10, 2\): expected ids from 0 to 9, got 10"),
        (Embedding(10, 2), [-1], "got -1"),
        (Embedding(10, 2), [1.5], "whole numbers, got 1.5"),
        (Embedding(10, 2), [[1], 2], "sequences throughout"),
        (Sequential(Dense(1, 2), Dense(3, 1)), [[1]], r"layer 1, Dense\(3, 1\): expected 3 features per item, got 2"),
    ],
)
def test_bad_input_names_the_layer_and_the_cause(layer, x, message):
    for call in layer, layer.forward, layer.predict:
        with pytest.raises(ValueError, match=message):
            call(x)


def test_backward_checks_its_cache_and_gradient(rng):
    layer = LSTM(3, 2)
    _, cache = layer.forward(sequences(rng, 3, [3, 2]))
    with pytest.raises(ValueError, match="sequence 0 has 3 items in the output but 2 in its gradient"):
        layer.backward(cache, sequences(rng, 2, [2, 3]))
    with pytest.raises(ValueError, match="this layer's forward"):
        LSTM(3, 2).backward(cache, sequences(rng, 2, [3, 2]))


def test_final_output_joins_the_two_last_states(rng):
    both, x = randomized(Bidirectional(GRU(3, 2))), sequences(rng, 3, [3, 0, 5])
    final = Bidirectional(both.layer, output="final", reverse=both.reverse)
    assert_same(final(x), [[y[-1, :2], y[0, 2:]] if len(y) else np.zeros(4) for y in both(x)])
    fresh = Bidirectional(GRU(3, 2))
    assert not np.allclose(fresh.layer.recurrent_weight.value, fresh.reverse.recurrent_weight.value)


def test_a_stream_in_pieces_equals_the_whole(rng):
    model, x = randomized(Sequential(LSTM(3, 4), Dropout(0.5), GRU(4, 2))), sequences(rng, 3, [2, 6, 4])
    first, state = model.advance([s[:2] for s in x])
    second, last = model.advance([s[2:] for s in x], state)
    assert_same(list(zip(first, second, strict=True)), model(x))
    assert [array.shape for array in last] == [(3, 4), (3, 4), (3, 2)]
    assert_same([array[0] for array in last], [array[0] for array in state], 0)  # Its second piece was empty.
    with pytest.raises(ValueError, match="expected a state of shapes"):
        model.advance(x[:2], state)
    with pytest.raises(ValueError, match="expected a state of 3 arrays, got 4"):
        model.advance(x, (*state, state[0]))
    with pytest.raises(ValueError, match="whole sequences"):
        Bidirectional(GRU(3, 2)).advance(x)


def test_the_initial_state_has_a_gradient(rng):
    model, x = randomized(Sequential(LSTM(3, 4), GRU(4, 2))), sequences(rng, 3, [2, 0, 5, 3])
    state = [rng.normal(size=(4, size)) for size in (4, 4, 2)]
    assert {"state 0", "state 1", "state 2"} <= set(check_layer(model, x, state))
    y, final, cache = model.forward_from(x, state)
    _, d_state = model.backward_from(cache, y, final)
    assert_same([array[1] for array in d_state], [array[1] for array in state])  # Straight through the empty one.


def test_gates_can_be_read_from_the_cache(rng):
    layer = LSTM(3, 2)
    y, cache = layer.forward(sequences(rng, 3))
    assert_same(cache.gate("o") * cache.gate("squashed"), y)


def test_gradcheck_names_the_wrong_gradient(rng):
    class Flipped(Gated):
        def backward(self, cache, dy):
            dx = super().backward(cache, dy)
            self.gain.grad *= -1
            return dx

    with pytest.raises(GradientError, match="gain: at") as caught:
        check_layer(Flipped(3), rng.normal(size=(4, 3)))
    assert "input" not in str(caught.value) and "inner" not in str(caught.value)


def test_a_ragged_has_no_truth_value_and_no_second_index():
    ragged = Ragged.from_list([[1, 2], [3], [4]])
    with pytest.raises(ValueError, match="no one truth value"):
        bool(ragged == ragged + 1)
    with pytest.raises(IndexError, match=r"x\[i\]\[j\]"):
        ragged[2, 0]
