"""The sparse kernels on sizes and patterns that reach each of their paths. test_arrays.py has the small cases."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from simplednn.simplemath import SparseBinaryNDArray, SparseNDArray

entries = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 3), st.integers(-2, 2)), max_size=30)


@given(entries, st.sampled_from([4, 2**54, 2**62]))
def test_entries_in_any_order_are_added_up(entries, width):
    expected, (rows, columns, values) = np.zeros((6, 4)), np.array(entries, int).reshape(-1, 3).T
    np.add.at(expected, (rows, columns), values)
    array = SparseNDArray((6, width), rows, columns, values)
    assert list(array.items()) == [(where, value) for where, value in np.ndenumerate(expected) if value]
    np.testing.assert_array_equal(array[:, :4].to_dense(), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("width", [0, 1, 15, 16, 17, 64, 65, 131])
@pytest.mark.parametrize("density", [0.05, 0.6])
def test_products_on_either_side(dtype, width, density, rng):
    a = (rng.integers(-3, 4, (23, 9)) * (rng.random((23, 9)) < density)).astype(dtype)
    sparse, right, left = SparseNDArray.from_dense(a, dtype), rng.integers(5, size=(9, width)), rng.random((width, 23))
    np.testing.assert_array_equal(sparse @ right, a @ right)
    np.testing.assert_allclose(left @ sparse, left @ a, atol=1e-12)
    total = np.ones((9, width), dtype)
    np.testing.assert_allclose(sparse.add_product(left.T, total, transposed=True), 1 + a.T @ left.T, atol=1e-4)


@pytest.mark.parametrize("kind", [SparseNDArray, SparseBinaryNDArray])
def test_indexing_and_masks(kind, rng):
    a = (rng.random((7, 9)) < 0.4).astype(np.float32)
    sparse = kind.from_scipy(scipy.sparse.csc_array(a))
    for key in np.s_[2:5, 3:-1], np.s_[:, ::-2], np.s_[:, 5:2], np.s_[:, [8, 0, 0]], np.s_[[3, 1], 2:], a[:, 0] > 0:
        assert type(sparse[key]) is kind
        np.testing.assert_array_equal(sparse[key].to_dense(), a[key])
    pairs = rng.integers(-7, 7, 40), rng.integers(-9, 9, 40)
    np.testing.assert_array_equal(sparse[pairs], a[pairs])
    np.testing.assert_array_equal(sparse[sparse.mask], sparse.data)
    for shape in (7, 9), (9,), (7, 1), ():
        dense = rng.random(shape, np.float32)
        np.testing.assert_array_equal(sparse.masked(dense).to_dense(), a * dense)


def test_arithmetic_on_different_patterns_and_precisions():
    a, b = SparseNDArray.from_dense([[2, 0, 3, 0]]), SparseNDArray.from_dense([[4, 5, 0, 0]], np.float64)
    assert (a * b).dtype == np.float64
    assert [(a * b).nnz, (a - a).nnz] == [1, 0]
    with np.errstate(divide="ignore"):
        assert (a / b).to_dense().tolist() == [[0.5, 0, np.inf, 0]]
    assert (6 / a).to_dense().tolist() == [[3, 0, 2, 0]]


def test_reductions_count_missing_zeros_only_where_there_are_some():
    a = SparseNDArray.from_dense([[-1, -2], [-3, 0], [0, 0]])
    assert (a.max(1).tolist(), a[:2].max(0).tolist(), a[:1].max(), a.max()) == ([-1, 0, 0], [-1, 0], -1, 0)
    column = SparseNDArray.from_dense([[2.0**24], [1], [1]])
    assert column.sum() == column.sum(0) == column.T.sum(1) == 2**24 + 2  # float32 alone would lose the ones.
    a[0, 0] = np.nan
    assert np.isnan([a.max(), a.min(0)[0], a.max(1)[0], a.sum()]).all()


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (2, 3)])
def test_arrays_without_entries(shape):
    a = SparseNDArray.from_dense(np.zeros(shape))
    assert ((a + a * a).T.shape, a.sum(), a.sum(0).shape) == (shape[::-1], 0, shape[1:])
    np.testing.assert_array_equal(a @ np.ones((shape[1], 2)), np.zeros((shape[0], 2)))


def test_the_callers_arrays_stay_its_own():
    columns, values = np.array([0, 1]), np.ones(2, np.float32)
    array = SparseNDArray((1, 2), [0, 0], columns, values)
    columns[0], values[0] = 99, 5
    assert array.to_dense().tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (np.asarray, TypeError, r"call to_dense\(\)"),
        (lambda a: a @ a, TypeError, "one dense factor"),
        (lambda a: a @ np.ones(3), ValueError, "cannot multiply"),
        (lambda a: a @ 2.0, ValueError, "cannot multiply"),
        (lambda a: a.add_product(np.ones((2, 2)), np.ones((2, 4))[:, ::2]), ValueError, "contiguous"),
        (lambda a: a * np.ones(3), ValueError, r"broadcasts to \(2, 2\), got \(3,\)"),
        (lambda a: a.sum(2), ValueError, "axes 0 and 1"),
        (lambda a: a[:0].max(), ValueError, "no maximum"),
        (lambda a: a[0, 0, 0], IndexError, "two axes"),
        (lambda a: a[[0, 1], [0]], IndexError, "expected pairs"),
        (lambda a: a[[0], [2]], IndexError, "below 2"),
        (lambda a: a.__setitem__(0, 1), IndexError, "one element at a time"),
        (lambda a: SparseBinaryNDArray.from_indices([0, 1], 2), ValueError, "for each row"),
    ],
)
def test_bad_input(action, error, message):
    with pytest.raises(error, match=message):
        action(SparseNDArray.from_dense(np.eye(2)))


def test_a_mask_is_not_read_as_column_numbers():
    with pytest.raises(ValueError, match="use from_dense"):
        SparseBinaryNDArray.from_indices(np.array([[False, False, True, True]]), 4)
