"""Every layer of the table on arrays of any dtype and layout, on damaged batches, and after its user has edited it."""

import contextlib
import copy
import functools

import numpy as np
import pytest

import simplednn
from simplednn import Parameter
from simplednn.layers import Layer
from simplednn.module import Module
from simplednn.simplemath import Ragged, batches, kernels
from simplednn.simplemath.ragged import rows_of
from tests.production.forms import FORMS, NO_NUMBERS, a_sample_of, each_array, held_as, outcome
from tests.support import assert_same, flat, randomized, weights
from tests.test_layers import CASES, LENGTHS, gradients, random_like

every_case = a_sample_of("case", CASES, lambda case: case.name)


def prepared(case, rng, lengths=LENGTHS):
    """A layer, and an input as arrays and `Ragged`, which reach the kernels without being copied."""
    layer = randomized(case.build())
    x = layer.read(case.inputs(rng, lengths))
    return layer, each_array(x, lambda rows: rows.astype(np.float32) if rows.dtype.kind == "f" else rows)


def both_passes(layer, x, change=lambda dy: dy):
    simplednn.seed(1)
    y, cache = layer.forward(x)
    dy = each_array(random_like(y, np.random.default_rng(1)), lambda rows: rows.astype(np.float32))
    return y, layer.backward(cache, change(dy)), gradients(layer)


def has_dense_rows(x):
    return any(type(rows_of(member)) is np.ndarray for member in batches.members(x))


@contextlib.contextmanager
def in_plain_numpy():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels.host, "JIT", False)
        patch.setitem(kernels.compiled.__globals__, "JIT", False)
        yield


@every_case
def test_any_dtype_and_layout_gives_the_result_of_a_plain_copy(case, rng):
    layer, x = prepared(case, rng)
    for form in FORMS:
        odd, plain = held_as(x, form)
        if form == "one row repeated" and case.name.endswith(("pointer network", "at places")):
            continue  # The first sequence's place may be none of the others'.
        if form == "?" and case.name.endswith(("pointer network", "at places")):
            with pytest.raises(ValueError, match="got a mask"):
                layer(odd)
            continue
        found = both_passes(layer, odd, lambda dy, form=form: held_as(dy, form)[0])
        assert_same(found, both_passes(layer, plain, lambda dy, form=form: held_as(dy, form)[1]), 1e-3)


@every_case
def test_what_is_no_real_number_is_refused(case, rng):
    layer, x = prepared(case, rng)
    y, cache = layer.forward(x)
    for spoil in NO_NUMBERS.values():
        with pytest.raises(ValueError, match="real numbers|masked array"):
            layer.backward(cache, each_array(y, spoil))
    for spoil in [*NO_NUMBERS.values(), lambda rows: np.full(rows.shape, np.nan, np.float16)] * has_dense_rows(x):
        with pytest.raises(ValueError, match="real numbers|masked array|nan"):
            layer(each_array(x, spoil))


def any_batch(rng, depth=0):
    """Something like a batch, of any nesting and with axes of 0 to 5."""
    kind = rng.integers(8 if depth < 2 else 4)
    if kind < 3:
        return rng.integers(3, size=rng.choice([0, 1, 2, 3, 3, 4, 5], rng.integers(5))).astype(rng.choice(["f4", "i8"]))
    if kind == 3:
        return [None, 1.0, "ab", {}, [], (), simplednn.simplemath.SparseNDArray((2, 3), [1], [2], [1])][rng.integers(7)]
    if kind < 7:
        return (list if kind < 5 else tuple)(any_batch(rng, depth + 1) for _ in range(rng.integers(1, 4)))
    lengths = rng.integers(3, size=rng.integers(4))
    return Ragged.from_lengths(np.ones((lengths.sum(), *rng.integers(6, size=rng.integers(3)))), lengths)


@every_case
def test_any_shape_is_refused_or_gives_what_numpy_does(case, rng):
    layer, x = prepared(case, rng)
    y, cache = layer.forward(x)
    for _ in range(60):
        batch = any_batch(rng)
        with contextlib.suppress(ValueError):
            found = layer(batch)
            with in_plain_numpy():
                assert_same(found, outcome(layer, batch), 1e-3)
        with contextlib.suppress(ValueError, TypeError):
            layer.backward(cache, batch)
            assert flat(batch).size == flat(y).size


DAMAGE = {
    "rows cut short": lambda x: x.rows.resize((1, *x.rows.shape[1:]), refcheck=False),
    "rows added": lambda x: x.rows.resize((99, *x.rows.shape[1:]), refcheck=False),
    "offsets of another dtype": lambda x: setattr(x.offsets, "dtype", np.int32),
    "offsets of another shape": lambda x: setattr(x.offsets, "shape", (1, -1)),
}


@every_case
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_ragged_that_was_damaged_in_place_is_refused(case, rng):
    layer, x = prepared(case, rng)
    for damage in DAMAGE.values():
        for victim in range(len(batches.members(x))):
            mine = each_array(x, np.copy)
            member = batches.members(mine)[victim]
            if type(member) is Ragged and type(member.rows) is np.ndarray:
                y, cache = layer.forward(mine)
                dy = random_like(y, rng)
                damage(member)
                for call in layer, layer.forward, layer.predict:
                    with pytest.raises(ValueError, match="offsets|predict"):
                        call(mine)
                if not victim:  # Of a later input, a layer may have kept only the rows.
                    with pytest.raises(ValueError, match="offsets|changed in place"):
                        layer.backward(cache, dy)


@every_case
def test_backward_refuses_what_is_not_its_own_unchanged_cache(case, rng):
    layer, x = prepared(case, rng)
    y, cache = layer.forward(x)
    dy = random_like(y, rng)
    for wrong in None, y, cache.cache, case.build().forward(x)[1]:
        with pytest.raises(ValueError, match="this layer's forward"):
            layer.backward(wrong, dy)
    with pytest.raises(ValueError, match="gradient"):
        layer.backward(layer.forward(case.inputs(rng, [1, 2]))[1], dy)
    each_array(y, lambda rows: np.add(rows, 1, out=rows))
    with pytest.raises(ValueError, match="put was changed in place"):
        layer.backward(cache, dy)
    assert not gradients(layer).any()


@every_case
def test_a_refilled_input_gives_the_first_gradient_or_an_error(case, rng):
    layer, x = prepared(case, rng)
    expected = both_passes(layer, x)[1:]

    def refill(dy):
        each_array(x, lambda rows: np.multiply(rows, 0, out=rows))
        return dy

    try:
        assert_same(both_passes(layer, x, refill)[1:], expected)
    except ValueError as error:
        assert "input was changed in place" in str(error)


@every_case
@pytest.mark.parametrize("changed", ["input", "output"])
def test_an_array_goes_unchecked_only_if_changing_it_does_no_harm(case, changed, rng, monkeypatch):
    monkeypatch.setattr("simplednn.layers.calls._BYTES_THAT_REPAY_A_SEARCH", 0)
    layer, x = prepared(case, rng)
    y, cache = layer.forward(x)
    dy = random_like(y, rng)
    expected = flat([copy.deepcopy(layer.backward(cache, dy)), gradients(layer)])
    layer.zero_grad()
    each_array(x if changed == "input" else y, lambda rows: np.multiply(rows, -2, out=rows))
    try:
        assert_same(flat([layer.backward(cache, dy), gradients(layer)]), expected, 0)
    except ValueError as error:
        assert "put was changed in place" in str(error)


def replacements(value):
    """Parameters and arrays of other shapes and precisions, and other values of a setting."""
    if type(value) is Parameter:
        return [Parameter(other) for other in replacements(value.value)]
    if type(value) is np.ndarray:
        others = [value.astype(np.float64), value[..., None], value.ravel(), np.ones((), value.dtype)]
        return others + ([value[:1], value[..., :1], value[:0], value.repeat(2, 0), value.T] if value.ndim else [])
    if type(value) is int:
        return [-1, 0, value + 1, 50 * value]
    return [-1.0, 1.0, np.nan] if type(value) is float else []


@every_case
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_replaced_parameters_and_settings_are_refused_or_give_what_numpy_does(case, rng):
    layer, x = prepared(case, rng)
    edits = [
        (module, name, value, other)
        for module in (layer, *layer.modules().values())
        for name, value in vars(module).items()
        for other in replacements(value)
    ]
    for i in rng.permutation(len(edits))[:12]:
        module, name, value, other = edits[i]
        assign = Module.__setattr__ if name in getattr(module, "_built_in", ()) else setattr  # Past that refusal.
        assign(module, name, other)
        if found := outcome(both_passes, layer, x):
            with in_plain_numpy():
                np.testing.assert_allclose(flat(found), flat(both_passes(layer, x)), 1e-2, 1e-2, err_msg=name)
        layer.zero_grad()
        assign(module, name, value)


class Passing(Layer):
    """A user's layer that hands back its gradient in some other form."""

    def __init__(self, change):
        self.change = change

    def forward(self, x):
        return x, None

    def backward(self, cache, dy):
        return each_array(dy, self.change)


@every_case
def test_a_gradient_from_a_users_layer_is_converted_or_refused(case, rng):
    layer, x = prepared(case, rng)
    if type(layer(x)) is tuple:
        return
    below = functools.partial(simplednn.layers.Sequential, layer)
    for form in "i1", "f2", ">f4", "all backwards", "in records":
        models = [below(Passing(lambda dy, i=i, form=form: held_as(dy, form)[i])) for i in (0, 1)]
        if found := outcome(both_passes, models[0], x):
            assert_same(found, both_passes(models[1], x), 1e-2)
        layer.zero_grad()
    before = weights(layer)
    for cut in lambda dy: dy[:1], lambda dy: dy[:, :1], lambda dy: dy.repeat(9, 1), np.ravel:
        outcome(both_passes, below(Passing(cut)), x)
    assert_same(weights(layer), before, 0)


@every_case
def test_a_layers_other_methods_take_any_input_or_refuse_it(case, rng):
    layer, x = prepared(case, rng)
    owners = [layer, *getattr(layer, "layers", [])[-1:]]
    for name in "predict", "advance", "attention_weights", "importances", "marginals":
        for method in [getattr(owner, name) for owner in owners if hasattr(owner, name)]:
            given = layer(x) if name == "marginals" else x[0] if case.name == "pointer network" else x
            for form in ">f4", "f2", "in records":
                assert_same(*[outcome(method, batch) for batch in held_as(given, form)], 1e-3)
            for _ in range(5):
                outcome(method, any_batch(rng))
