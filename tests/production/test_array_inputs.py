"""Sparse arrays, `Ragged`, ops and graphs on arguments of any dtype, layout and shape."""

import operator

import numpy as np
import pytest
import scipy.sparse

from simplednn.autodiff import Graph
from simplednn.layers import CRF, GRU, Dense, SumPool
from simplednn.losses import MSE
from simplednn.simplemath import Ragged, SparseNDArray, ops
from simplednn.simplemath.ops.catalogue import CATALOGUE
from tests.ops.cases import calls, values
from tests.production.forms import FORMS, NO_NUMBERS, a_sample_of, held_as, outcome
from tests.support import assert_same, flat

DENSE = np.array([[0, 2, 0, 1, 0], [0, 0, 0, 0, 0], [3, 0, 4, 0, 5]], np.float32)
KEYS = [
    *(0, -3, 3, -4, 2**70, 1.0, None, ..., "a", [], [2, 2, -1], [3], [-4], [[0], [1]], [0.0], [True, False, True]),
    *([True], slice(None, None, -2), slice(9, -9), slice(2**70), np.array(1), np.array([2**64 - 1], np.uint64)),
    *(np.array([2, 0], dtype) for dtype in ("i1", "u8", ">i4", "f4", "O")),
    np.array([False, False, True]),
]


@pytest.mark.parametrize("form", FORMS)
def test_sparse_arrays_are_built_from_and_multiplied_by_any_array(form, rng):
    a = SparseNDArray.from_dense(DENSE)
    entries, (rows, columns, data) = held_as((*a.mask, a.data), form)
    assert_same(SparseNDArray(a.shape, *entries), scipy.sparse.coo_array((data, (rows, columns)), a.shape).toarray())
    odd, plain = held_as(DENSE, form)
    assert_same([SparseNDArray.from_dense(odd), a * odd, a.masked(odd)], [plain, DENSE * plain, plain * (DENSE != 0)])
    assert_same(a.with_data(entries[2]).data, data)
    for shape in (5,), (5, 1), (5, 19):
        odd, plain = held_as(rng.normal(size=shape).astype(np.float32), form)
        assert_same([a @ odd, odd.T @ a.T], [DENSE @ plain, plain.T @ DENSE.T], 1e-4)
        out = held_as(np.zeros((3, *shape[1:]), np.float32), form)[0]
        if outcome(a.add_product, plain, out) is not None:
            assert_same(out, DENSE @ plain, 1e-4)


@pytest.mark.parametrize("spoil", NO_NUMBERS.values(), ids=NO_NUMBERS)
def test_what_is_no_real_number_is_refused(spoil):
    a, x, graph = SparseNDArray.from_dense(DENSE), spoil(DENSE), Graph()
    fed = graph.placeholder("x", (None, 5)) * 2
    for call in (
        *(SparseNDArray.from_dense, a.masked, lambda x: a * x, lambda x: a.T @ x, lambda x: x @ a.T),
        *(lambda x: a.T.add_product(x, np.zeros((5, 5))), ops.exp, ops.sum, lambda x: fed.eval({"x": x})),
        *(lambda x: MSE()(x, DENSE), lambda x: MSE()(DENSE, x), lambda x: SumPool()([x, x])),
        lambda x: Dense(5, 1)(list(x)),
    ):
        with pytest.raises(ValueError, match="real numbers|masked array"):
            call(x)


@pytest.mark.parametrize("key", KEYS, ids=repr)
def test_an_index_picks_what_numpy_picks_or_is_refused(key):
    a, ragged = SparseNDArray.from_dense(DENSE), Ragged.from_list(DENSE)
    square, vector = a[:, :3], np.arange(5, dtype=np.float32)
    for pick, expected in (
        *((pick, lambda: DENSE[key]) for pick in (a.__getitem__, a.take, ragged.__getitem__, ragged.take)),
        (lambda key: a.take(key) @ vector, lambda: DENSE[key] @ vector),
        (lambda key: square[:, key], lambda: DENSE[:, :3][:, key]),
        (lambda key: square[key, [0, 1]], lambda: DENSE[key, [0, 1]] if type(key) is not slice else DENSE[key, :2]),
    ):
        if (found := outcome(pick, key)) is not None:
            assert_same(found, expected())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_arrays_of_a_sparse_array_cannot_damage_it():
    a = SparseNDArray.from_dense(DENSE)
    for made in a, a.T, a[[2, 0]], a[:, 1:], a + a, 2 * a, SparseNDArray.from_scipy(a.to_scipy()), a.stack([a, a]):
        before = made.to_dense()
        for array in made.offsets, made.columns, made.data, made.mask[1]:
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True
            with pytest.raises(ValueError, match="does not own"):
                array.resize(99, refcheck=False)
            array.dtype, array.shape = np.uint8, (1, -1)
        assert_same([made, made.T], [before, before.T], 0)


def test_the_offsets_of_a_ragged_cannot_be_written_to():
    given = np.array([0, 1, 3])
    ragged = Ragged(DENSE, given)
    given[1] = 99
    for made in ragged, ragged[::-1], Ragged.from_list(list(ragged)), GRU(5, 2)(ragged):
        assert made.offsets[1] < 3
        with pytest.raises(ValueError, match="WRITEABLE"):
            made.offsets.flags.writeable = True


@pytest.mark.parametrize("offsets", [[0, 9], [0, 9, 3], [1, 3], [0, -1, 3], [], [[0, 3]], np.int32([0, 9])], ids=str)
def test_offsets_that_do_not_fit_reach_no_kernel_even_unchecked(offsets):
    ragged = Ragged.unchecked(DENSE, np.array(offsets, getattr(offsets, "dtype", int)))
    crf, loss = CRF(5), lambda x: MSE()(x, x)
    for call in (
        lambda x: Ragged(DENSE, x.offsets),
        SumPool(),
        GRU(5, 2),
        crf.decode,
        crf.marginals,
        loss,
        Ragged.tolist,
    ):
        with pytest.raises(ValueError, match="offsets"):
            call(ragged)


@pytest.mark.parametrize("lengths", [[4, -1], [2**62] * 4 + [3], [[1, 2]], 3, [1.5, 1.5]], ids=str)
def test_lengths_that_do_not_fit_are_refused(lengths):
    with pytest.raises(ValueError, match="offsets|lengths"):
        Ragged.from_lengths(DENSE, lengths)


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 0, 4), ("indices", 0, 3), ("indices", 1, 5), ("indices", 0, -1), ("indptr", 1, 9), ("indptr", 2, 0)],
)
@pytest.mark.parametrize("transposed", [False, True])
def test_a_scipy_matrix_that_was_edited_in_place_is_read_as_it_now_is_or_refused(part, place, value, transposed):
    matrix = scipy.sparse.csc_array(DENSE.T) if transposed else scipy.sparse.csr_array(DENSE)
    assert matrix.has_canonical_format  # SciPy remembers this.
    getattr(matrix, part)[place] = value
    if part == "indices" and 0 <= value < 5:
        a = SparseNDArray.from_scipy(matrix)
        assert_same([a, a[:, :4], a * a], [matrix.toarray(), matrix.toarray()[:, :4], matrix.toarray() ** 2])
    else:
        with pytest.raises(ValueError, match="column numbers|offsets|index"):
            SparseNDArray.from_scipy(matrix)


@pytest.mark.parametrize("shape", [(), (0,), (3,), (5,), (3, 1), (5, 0), (5, 3), (3, 5), (1, 3, 5), (5, 2, 2)], ids=str)
@pytest.mark.parametrize("operation", [operator.add, operator.mul, operator.matmul])
def test_sparse_arithmetic_with_any_shape_is_numpys_or_is_refused(operation, shape, rng):
    a, other = SparseNDArray.from_dense(DENSE), rng.normal(size=shape)
    for order in 1, -1:
        if (found := outcome(operation, *[a, other][::order])) is not None:
            assert_same(found, operation(*[DENSE, other][::order]))


OPS = [name for name, entry in CATALOGUE.items() if entry.inputs]


def first_settings(name, rng):
    given = next(calls(name, rng))[1]
    return given | ({"cond": ops.abs_less_than(0.5)} if "cond" in CATALOGUE[name].parameters else {})


def both_passes(name, inputs, settings):
    op = ops.Op(name, **dict(zip(CATALOGUE[name].inputs, inputs, strict=True)), **settings)
    z = op.forward()
    return z, op.backward(np.ones(z.shape))


@a_sample_of("name", OPS)
@pytest.mark.parametrize("shape", [(2, 3, 4), (47, 47)], ids=["small", "fused"])
def test_an_op_on_any_layout_gives_the_result_of_a_plain_copy(name, shape, rng):
    inputs = [values(name, shape, rng).astype(np.float32) for _ in CATALOGUE[name].inputs]
    settings = first_settings(name, rng)
    for form in FORMS:
        odd, plain = held_as(inputs, form)
        found, expected = (outcome(both_passes, name, arrays, settings) for arrays in (odd, plain))
        precisions = "f" if name.startswith("spice") else "fd"  # Others have results, or random draws, of their own.
        if odd[0].dtype.char in precisions and expected is not None:
            np.testing.assert_allclose(flat(found), flat(expected), 2e-3, 1e-3, err_msg=form)


@a_sample_of("name", OPS)
def test_an_op_on_any_shapes_is_refused_by_name_or_is_the_same_in_a_graph(name, rng):
    settings = first_settings(name, rng)
    for _ in range(20):
        shapes = [rng.choice([0, 1, 2, 47], rng.integers(4)) for _ in CATALOGUE[name].inputs]
        inputs = {
            key: values(name, tuple(shape), rng) for key, shape in zip(CATALOGUE[name].inputs, shapes, strict=True)
        }
        if sum(x.size for x in inputs.values()) > 5000 or name == "tensordot":
            continue
        try:
            z = both_passes(name, inputs.values(), settings)[0]
        except (ValueError, TypeError) as error:
            assert str(error).startswith(name), error
            continue
        graph = Graph(np.float64)
        fed = {key: graph.placeholder(key, x.shape) for key, x in inputs.items()}
        np.testing.assert_allclose(ops.invoke(name, **fed, **settings).eval(inputs), z)


@pytest.mark.parametrize("form", FORMS)
def test_a_graph_is_fed_any_array(form, rng):
    graph = Graph()
    x = graph.placeholder("x", (None, 47))
    graph.set_loss(loss := ops.mean(ops.softmax(x @ graph.variable("w", shape=(47, 47))) * x))
    results = [
        [loss.eval({"x": fed}), *graph.gradients({"x": fed}, ["x", "w"]).values()]
        for fed in held_as(rng.normal(size=(47, 47)).astype(np.float32), form)
    ]
    assert_same(*results, 1e-4)
