import operator
import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from simplednn.simplemath import (
    DenseNDArrayFactory,
    NDArrayFactory,
    Ragged,
    SparseBinaryNDArray,
    SparseBinaryNDArrayFactory,
    SparseNDArray,
    SparseNDArrayFactory,
)

FACTORIES = [DenseNDArrayFactory, SparseNDArrayFactory, SparseBinaryNDArrayFactory]
shapes = st.tuples(st.integers(1, 9), st.integers(1, 9))


def dense(array):
    return array.to_dense() if isinstance(array, SparseNDArray) else array


def holey(shape, seed):
    rng = np.random.default_rng([seed, *shape])
    return (rng.integers(-4, 5, shape) * (rng.random(shape) < 0.5)).astype(np.float32)


@pytest.mark.parametrize("factory", FACTORIES)
def test_factories(factory):
    assert isinstance(factory, NDArrayFactory)
    assert factory.empty((2, 3)).shape == (2, 3)
    assert factory.zeros((2, 3)).dtype == np.float32
    assert factory.eye(2, np.float64).dtype == np.float64
    assert dense(factory.zeros((1, 2))).tolist() == dense(factory.fill((1, 2), 0)).tolist() == [[0, 0]]
    assert dense(factory.ones((1, 2))).tolist() == [[1, 1]]
    assert dense(factory.one_hot(3, 1)).ravel().tolist() == [0, 1, 0]
    for data in [[1, 0], [0, 1]], scipy.sparse.eye(2), SparseNDArrayFactory.eye(2), factory.eye(2):
        assert dense(factory.from_data(data)).tolist() == [[1, 0], [0, 1]]
    for at in 3, -1:
        with pytest.raises(ValueError, match=f"from 0 to 2, got {at}"):
            factory.one_hot(3, at)


@pytest.mark.parametrize("factory", FACTORIES[:2])
def test_random_fills_its_range(factory):
    values = dense(factory.random((50, 50), -2, 3))
    assert -2 <= values.min() < -1.9 and 2.9 < values.max() < 3


def test_binary_arrays_hold_only_ones():
    with pytest.raises(ValueError, match="only 0 and 1, got 0.5"):
        SparseBinaryNDArrayFactory.fill((2, 2), 0.5)
    with pytest.raises(ValueError, match="only 0 and 1"):
        SparseBinaryNDArrayFactory.random((2, 2))
    array = SparseBinaryNDArray.from_indices([[2, 0, 2]], 3)
    assert dense(array).tolist() == [[1, 0, 1]]
    assert (type(array.T), type(array * 2)) == (SparseBinaryNDArray, SparseNDArray)
    with pytest.raises(ValueError, match="from 0 to 2, got 3"):
        SparseBinaryNDArray.from_indices([[3]], 3)


@given(shapes, st.integers(0, 9))
def test_sparse_arrays_act_as_their_dense_twins(shape, seed):
    a, b = holey(shape, seed), holey(shape, seed + 1)
    s, t = SparseNDArray.from_dense(a), SparseNDArray.from_dense(b)
    for function in operator.add, operator.sub, operator.mul:
        for ours, plain in (t, b), (scipy.sparse.csc_array(b), b), (b, b), (b[0], b[0]), (2.5, 2.5):
            np.testing.assert_array_equal(dense(function(s, ours)), function(a, plain))
        np.testing.assert_array_equal(dense(function(b, s)), function(b, a))
    for action in [
        lambda x: x.T,
        lambda x: -(abs(x) ** 2) / 4,
        lambda x: x @ b.T,
        lambda x: b.T @ x,
        lambda x: x @ b[0],
        lambda x: b[:, 0] @ x,
        lambda x: x[::-2],
        lambda x: x[[0, -1, 0]],
        lambda x: x[:, 1:],
        lambda x: x[-1, 0],
        lambda x: pickle.loads(pickle.dumps(x)),
        *[operator.methodcaller(name, axis) for name in ("sum", "mean", "max", "min") for axis in (None, 0, 1)],
    ]:
        np.testing.assert_allclose(dense(action(s)), action(a), rtol=1e-6)
    np.testing.assert_array_equal(dense(s.masked(b)), b * (a != 0))
    np.testing.assert_array_equal(s.to_scipy().toarray(), a)
    np.testing.assert_array_equal(dense(s * t / t), a * (b != 0))
    s[0, -1] = a[0, -1] = seed
    assert s.allclose(a) and not s.allclose(a + 1)
    assert dict(s.items()) == {where: value for where, value in np.ndenumerate(a) if value}


def test_repeated_entries_add_up_and_shapes_are_checked():
    array = SparseNDArray((2, 2), [1, 0, 1], [1, 0, 1], [1, 2, 3])
    assert dense(array).tolist() == [[2, 0], [0, 4]]
    with pytest.raises(ValueError, match="cannot multiply"):
        array @ np.ones((3, 1))
    with pytest.raises(ValueError, match="one shape"):
        array + SparseNDArrayFactory.eye(3)
    with pytest.raises(IndexError):
        array[2, 0]


def as_lists(value):
    return [as_lists(item) for item in value] if isinstance(value, list) else value.tolist()


@given(st.lists(st.lists(st.lists(st.integers(0, 9), max_size=3), max_size=3), min_size=1, max_size=4))
def test_nested_ragged_acts_as_its_lists(lists):
    ragged = Ragged.from_list(lists, depth=2)
    assert (ragged.depth, ragged.lengths.tolist()) == (2, [len(item) for item in lists])
    assert as_lists(ragged.tolist()) == as_lists([item.tolist() for item in ragged]) == lists
    assert as_lists(ragged[::-1].tolist()) == lists[::-1]
    assert as_lists(ragged.reversed().tolist()) == [item[::-1] for item in lists]


@pytest.mark.parametrize("offsets", [[], [1, 3], [0, 2], [0, 4, 3], [0, 1.5, 3], [[0, 3]]])
def test_ragged_refuses_offsets_that_do_not_fit(offsets):
    with pytest.raises(ValueError, match="offsets"):
        Ragged(np.zeros(3), offsets)
