"""The checks that every layer gets from one row in tests/layer_cases."""

import copy
import pickle

import numpy as np
import pytest

import simplednn.layers
from simplednn import edits, load, save
from simplednn.gradcheck import check_layer
from simplednn.layers import Layer
from simplednn.simplemath import Ragged
from tests.layer_cases import all_cases
from tests.support import assert_same, flat, randomized, weights

CASES = all_cases()
LENGTHS = [2, 5, 1, 3]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def example(batch, i):
    return tuple(example(member, i) for member in batch) if type(batch) is tuple else batch[i : i + 1]


def random_like(batch, rng):
    if isinstance(batch, list | tuple):
        return type(batch)(random_like(member, rng) for member in batch)
    return batch.with_rows(random_like(batch.rows, rng)) if type(batch) is Ragged else rng.normal(size=batch.shape)


def gradients(layer):
    result = flat([parameter.grad for parameter in layer.parameters().values()])
    layer.zero_grad()
    return result


def test_every_public_layer_has_a_row():
    built = [case.build() for case in CASES]
    tested = {type(part) for layer in built for part in (layer, *layer.modules().values())}
    public = {
        value for value in vars(simplednn.layers).values() if isinstance(value, type) and issubclass(value, Layer)
    }
    assert {kind for kind in public if not any(issubclass(other, kind) for other in tested)} == set()


@pytest.mark.parametrize("case", [case for case in CASES if case.true_gradient], ids=lambda case: case.name)
@pytest.mark.parametrize("lengths", [LENGTHS, [3, 0, 2]], ids=["unsorted", "one empty"])
def test_gradients_match_finite_differences(case, lengths, rng):
    assert check_layer(randomized(case.build()), case.inputs(rng, lengths), samples=16)


@every_case
def test_a_batch_equals_its_items_alone(case, rng):
    layer, x = randomized(case.build()).astype(np.float64), case.inputs(rng, LENGTHS)
    y = layer(x)
    for i in range(len(LENGTHS)):
        assert_same(layer(example(x, i)), example(y, i), 1e-10)
    if case.independent:
        dy, (trained, cache) = random_like(y, rng), layer.forward(x)
        assert_same(trained, y, 1e-10)
        layer.backward(cache, dy)
        together = gradients(layer)
        caches = [layer.forward(example(x, i))[1] for i in range(len(LENGTHS))]  # Every forward before any backward.
        for i, cache in enumerate(caches):
            layer.backward(cache, example(dy, i))
        assert_same(gradients(layer), together, 1e-10)


@every_case
@pytest.mark.parametrize("lengths", [[3, 0, 2], [0, 0], []], ids=str)
def test_empty_sequences_and_batches(case, lengths, rng):
    layer = randomized(case.build())
    y, cache = layer.forward(case.inputs(rng, lengths))
    dx = layer.backward(cache, random_like(y, rng))
    assert len(y[0] if type(y) is tuple else y) == len(lengths)
    assert np.isfinite(flat([y, dx, gradients(layer)])).all()


@every_case
def test_saving_and_pickling_keep_the_function(case, rng, tmp_path):
    layer, x = randomized(case.build()), case.inputs(rng, LENGTHS)
    layer.forward(x)  # Moves running statistics, if it has any.
    save(layer, tmp_path / "layer")
    for restored in load(tmp_path / "layer", classes=case.classes), pickle.loads(pickle.dumps(layer)):
        assert list(restored.parameters()) == list(layer.parameters())
        assert_same(restored(x), layer(x), 0)


@every_case
def test_float32_is_close_to_float64_and_nothing_given_is_changed(case, rng):
    single, x = randomized(case.build()), case.inputs(rng, LENGTHS)
    dy = random_like(single(x), rng)
    before, results = copy.deepcopy([x, dy, weights(single)]), []
    for layer in single.astype(np.float64), single:
        simplednn.seed(1)
        y, cache = layer.forward(x)
        results.append([y, layer.backward(cache, dy), gradients(layer)])
    assert_same(*results, 2e-4)
    assert_same([x, dy, weights(single)], before, 0)
    while isinstance(y, list | tuple):
        y = y[0]
    assert y.dtype == np.float32 or not single.parameters()


@every_case
def test_a_pass_does_not_make_models_forget_their_structure(case, rng):
    layer, x = case.build(), case.inputs(rng, LENGTHS)
    remembered = edits.until_edited(lambda _: object())
    before = remembered(layer)
    y, cache = layer.forward(x)
    layer.backward(cache, y)
    assert remembered(layer) is before
