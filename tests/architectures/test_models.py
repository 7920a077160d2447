"""The deep BiRNN, the HAN and the pointer network. Their gradients are checked through tests/layer_cases."""

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.layers import GRU, LSTM
from simplednn.losses import PointerLoss
from simplednn.models import HAN, DeepBiRNN, PointerNetwork
from simplednn.optimizers import Adam
from tests.support import assert_same, flat, randomized, sequences, weights
from tests.test_against_torch import torch_layout


def test_deep_birnn_is_pytorchs_stacked_lstm(torch, rng):
    ours, x = randomized(DeepBiRNN(3, 3, dtype=np.float64)), sequences(rng, 3)
    theirs = torch.nn.LSTM(3, 3, num_layers=3, bidirectional=True).double()
    cells = [cell for level in ours.layers for cell in (level.layer, level.reverse)]
    values = [array for cell in cells for array in torch_layout(cell, lambda p: p.value)]
    for parameter, value in zip(theirs.parameters(), values, strict=True):
        parameter.data = torch.tensor(value.copy())
    assert_same(ours(x), [theirs(torch.tensor(s))[0].detach().numpy() for s in x], 1e-10)


def test_gains():
    assert [level.layer.hidden_size for level in DeepBiRNN(5, gains=[0.5, 1.3, 0.01]).layers] == [2, 3, 1]
    with pytest.raises(ValueError, match=r"a gain for each of 3 levels, got \[1, 1\]"):
        DeepBiRNN(5, 3, gains=[1, 1])


def by_recursion(han, node, level):
    """A node's vector and its words' importance, from one sequence at a time."""
    if not level:
        return node, np.ones(1)
    vectors, shares = zip(*[by_recursion(han, child, level - 1) for child in node], strict=True)
    _, encoder, pool = han.levels[level - 1].layers
    h = encoder([np.array(vectors)])[0]
    e = np.exp(np.tanh(h @ pool.keys.weight.value + pool.keys.bias.value) @ pool.context.weight.value)[:, 0]
    return e @ h / e.sum(), np.concatenate([a * share for a, share in zip(e / e.sum(), shares, strict=True)])


@pytest.mark.parametrize("levels", [1, 2, 3, 4])
def test_han_equals_a_recursion_over_the_tree(levels, rng):
    def tree(depth):
        return [tree(depth - 1) for _ in range(rng.integers(1, 4))] if depth else rng.normal(size=2)

    han, x = randomized(HAN(2, 3, 5, levels, dtype=np.float64)), [tree(levels) for _ in range(3)]
    roots, importance = zip(*[by_recursion(han, example, levels) for example in x], strict=True)
    assert_same(han(x), han.layers[-1](np.array(roots)), 1e-10)
    assert_same(han.importance(x), importance, 1e-10)
    assert [flat(example).sum() for example in han.importance(x)] == pytest.approx([1, 1, 1])
    assert [len(top) for top in han.attention_weights(x)[-1]] == list(map(len, x))


def test_han_refuses_a_missing_level(rng):
    with pytest.raises(ValueError, match=r"2 levels of sequences, got 1; for one example, use \[x\]"):
        HAN(2, 3, 5)(sequences(rng, 2))


@pytest.mark.parametrize("cell", [LSTM, GRU])
def test_pointing_step_by_step_agrees_with_reading_its_own_choices(cell, rng):
    network, x = randomized(PointerNetwork(3, 4, cell=cell, dtype=np.float64)), sequences(rng, 3, [4, 0, 7, 1])
    for repeat, steps in (True, [6, 0, 2, 3]), (False, None):
        places = network.predict(x, steps, repeat=repeat)
        assert list(map(len, places)) == (steps or [4, 0, 7, 1])
        for chosen, scores in zip(places, network((x, places)), strict=True):
            for step, s in enumerate(scores):
                s[chosen[: 0 if repeat else step]] = -np.inf
                assert chosen[step] == s.argmax()


def test_a_wrong_place_is_found_before_training(rng):
    network, x = PointerNetwork(1, 4), sequences(rng, 1, [2, 3])
    before, places = weights(network), [[1, 0], [0, 3, 1]]
    with pytest.raises(ValueError, match="sequence 1 has 3 items, so no place 3"):
        Trainer(network, PointerLoss(), Adam()).fit((x, places), places, batch_size=1)
    assert_same(weights(network), before, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda network, x: network(x), r"use predict\(items\)"),
        (lambda network, x: network((x, [[0]])), "places for each of 2 sequences"),
        (lambda network, x: network.predict(x, 3), "sequence 0 has 2 items: too few for 3 steps"),
        (lambda network, x: network.predict(x, [1, 1, 1]), "one for each of 2 sequences"),
        (lambda network, x: network.predict([x]), "got 2 levels"),
    ],
)
def test_pointer_network_names_bad_input(call, message, rng):
    with pytest.raises(ValueError, match=message):
        call(PointerNetwork(1, 4), sequences(rng, 1, [2, 3]))


@pytest.mark.parametrize("cell", ["grue", GRU(2, 2)])
@pytest.mark.parametrize(("kind", "sizes"), [(DeepBiRNN, [2]), (HAN, [2, 3, 4]), (PointerNetwork, [2, 3])])
def test_a_cell_must_be_a_class(kind, sizes, cell):
    with pytest.raises(ValueError, match="cell must be a class"):
        kind(*sizes, cell=cell)
