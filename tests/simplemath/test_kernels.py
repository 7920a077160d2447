"""Compiled formulas against the same formulas in numpy, on odd sizes and strides."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simplednn
from simplednn.activations import sigmoid
from simplednn.simplemath import compiled
from simplednn.simplemath.kernels import host
from simplednn.simplemath.kernels.gather import gather
from simplednn.simplemath.kernels.rows import distinct, drop

dtypes = st.sampled_from([np.float32, np.float64])
layouts = st.sampled_from(["plain", "fortran", "every other row", "every other column", "inside", "backwards"])
sizes = st.integers(1, 40) | st.sampled_from([63, 64, 65, 100, 257, 530])


def matrix(rows, columns, dtype, layout="plain"):
    big = np.random.default_rng([rows, columns]).normal(size=(2 * rows + 1, 2 * columns + 1)).astype(dtype)
    return {
        "plain": big[:rows, :columns].copy(),
        "fortran": np.asfortranarray(big[:rows, :columns]),
        "every other row": big[1::2, :columns],
        "every other column": big[:rows, 1::2],
        "inside": big[1 : rows + 1, 1 : columns + 1],
        "backwards": big[:rows, :columns][::-1],
    }[layout]


def assert_close(actual, expected, dtype):
    assert actual.dtype == dtype
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=100 * np.finfo(dtype).eps * max(1, np.abs(expected).max())
    )


@compiled(rows=2)
def products(x, d, weight, d_weight, d_bias):
    d_weight += x.T @ d
    d_bias += d.sum(axis=0)
    return x @ weight, d @ weight.T


@given(sizes, sizes, sizes, dtypes, layouts, layouts)
def test_products(rows, depth, columns, dtype, left, right):
    x, d, weight = (
        matrix(rows, depth, dtype, left),
        matrix(rows, columns, dtype, left),
        matrix(depth, columns, dtype, right),
    )
    frame, d_bias = np.ones((depth + 2, columns + 2), dtype), np.ones(columns, dtype)
    y, dx = products(x, d, weight, frame[1:-1, 1:-1], d_bias)
    x, d = x.astype(float), d.astype(float)
    assert_close(y, x @ weight, dtype)
    assert_close(dx, d @ weight.T, dtype)
    assert_close(frame, 1 + np.pad(x.T @ d, 1), dtype)
    assert_close(d_bias, 1 + d.sum(axis=0), dtype)


@compiled(rows=2)
def mixed(x, column, vector, number):
    centred = x - x.mean(axis=1, keepdims=True)
    y = np.where((x > number) | ~(vector < 0), centred * vector, np.clip(x, -0.5, 1 - number)) / np.sqrt(1 + column**2)
    return np.concatenate([y, column, sigmoid(x)[:, -1:]], axis=1), (-abs(y)).max(axis=1, keepdims=True), np.sign(x)


@given(sizes, sizes, dtypes, layouts)
def test_broadcasts_reductions_and_slices(rows, width, dtype, layout):
    arguments = matrix(rows, width, dtype, layout), matrix(rows, 1, dtype, layout), matrix(1, width, dtype)[0], 0.25
    for actual, expected in zip(mixed(*arguments), mixed.plain(*arguments), strict=True):
        assert_close(actual, expected, dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", [np.exp, np.expm1, np.tanh, np.log, np.log1p, sigmoid, lambda x: np.maximum(x, 0)])
def test_functions_are_accurate_and_keep_special_values(function, dtype, rng):
    ordinary = rng.normal(size=5000) * 10.0 ** rng.integers(-12, 2, 5000)
    x = np.append(ordinary, [0, 1, -1, 1000, -1000, np.inf, -np.inf, np.nan]).astype(dtype)[:, None]
    with np.errstate(all="ignore"):
        expected = function(x.astype(np.longdouble)).astype(dtype)
    np.testing.assert_allclose(compiled(rows=1)(lambda x: function(x))(x), expected, rtol=4 * np.finfo(dtype).eps)


def test_writes_to_arguments_see_the_old_values_and_only_the_chosen_rows():
    @compiled(rows=2)
    def rotate(a, b):
        old = a.copy()
        a[...] = np.concatenate([b, old[:, :-1]], axis=1)
        b[...] = old[:, -1:]

    a, b = np.arange(9.0).reshape(3, 3), -np.ones((3, 1))
    rotate.at(np.array([2, 0]), a, b)
    assert (a.tolist(), b.tolist()) == ([[-1, 0, 1], [3, 4, 5], [-1, 6, 7]], [[2], [-1], [8]])
    with pytest.raises(IndexError):
        rotate.at(np.array([3]), a, b)


@pytest.mark.skipif(not host.JIT, reason="plain numpy has errors of its own")
def test_what_does_not_fit_is_refused():
    x, weight = np.ones((3, 2)), np.ones((2, 2))
    with pytest.raises(ValueError, match="do not fit"):
        products(x, x[:2], weight, weight.copy(), np.ones(2))
    with pytest.raises(ValueError, match="do not fit"):
        products(x, x, weight, weight.astype(np.float32), np.ones(2))
    with pytest.raises(ValueError, match="cannot be multiplied"):
        compiled(rows=1)(lambda x, w: x @ w)(x, np.ones((3, 3)))
    with pytest.raises(TypeError, match="np.sin cannot be compiled"):
        compiled(rows=1)(lambda x: np.sin(x))(x)


@pytest.mark.skipif(not host.JIT, reason="plain numpy allows all of these")
@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        (lambda x, w: x.reshape(-1, 1), "array's .reshape cannot"),
        (lambda x, w: x @ w.astype(float), "array's .astype cannot"),
        (lambda x, w: np.array(x), "making an array"),
        (lambda x, w: x / x.shape[0], "arithmetic with None"),
        (lambda x, w: x @ np.eye(2), "among the arguments"),
        (lambda x, w: x / len(x), "has no len"),
        (lambda x, w: x @ (2 * w), "unsupported operand"),
        (lambda x, w: np.matmul(x, w), "ufuncs"),
    ],
)
def test_numpy_that_cannot_be_compiled_points_to_the_list(formula, cause):
    with pytest.raises(TypeError, match=f"(?s){cause}.*docs/extending.md"):
        compiled(rows=1)(formula)(np.ones((3, 2)), np.ones((2, 2)))


def test_dot_is_the_product(rng):
    x, weight = rng.normal(size=(3, 2)), rng.normal(size=(2, 4))
    assert np.allclose(compiled(rows=1)(lambda x, w: np.dot(x.dot(w), w.T))(x, weight), x @ weight @ weight.T)
    with pytest.raises(TypeError, match="rows=n"):
        compiled(np.dot)


def test_the_number_of_threads_changes_no_bit():
    x, d, weight = (matrix(*shape, np.float32) for shape in [(301, 270), (301, 77), (270, 77)])
    results, before = set(), simplednn.get_num_threads()
    for threads in 1, 2, 5:
        simplednn.set_num_threads(threads)
        sums = np.zeros_like(weight), np.zeros(77, np.float32)
        results.add(b"".join(array.tobytes() for array in (*products(x, d, weight, *sums), *sums)))
    simplednn.set_num_threads(before)
    assert len(results) == 1


def test_dropout_masks_are_independent_and_keep_the_mean():
    first, second = (drop(np.ones(20_000, np.float32), 0.3, key) for key in (2**62 + 5, 2**62 + 6))
    assert first.mean() == pytest.approx(1, abs=0.02)
    for other in second, np.roll(first, 1), np.roll(first, 100):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.03


@pytest.mark.parametrize(
    ("features", "expected"), [("+avx,+avx512f", (64, 32)), ("+avx,-avx512f", (32, 16)), ("+neon", (16, 32))]
)
def test_registers_follow_the_cpu(features, expected):
    assert host.vector_registers(features) == expected


@given(st.lists(st.lists(st.integers(0, 40), max_size=70), min_size=1, max_size=3))
def test_distinct_rows_come_in_the_order_of_their_first_occurrences(lists):
    parts, seen = tuple(np.array(ids, np.int64) for ids in lists), np.zeros(41, np.uint8)
    assert distinct(parts, seen).tolist() == list(dict.fromkeys(i for ids in lists for i in ids))
    assert [part.tolist() for part in parts] == lists and not seen.any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gathering_many_rows_keeps_every_bit(dtype, rng):
    table = np.frombuffer(rng.bytes(90 * 37 * np.dtype(dtype).itemsize), dtype).reshape(90, 37).copy()
    table[3, :3] = np.finfo(dtype).smallest_subnormal, -0.0, np.nan
    index = np.array([3, 89, 0, *rng.integers(90, size=600)])
    assert gather(table, index).tobytes() == table[index].tobytes()
    with pytest.raises((ValueError, IndexError), match="89"):
        gather(table[:-1], index)


def scales_a_scalar(x, alpha, total):
    factor = alpha
    factor *= alpha
    return x * factor * alpha


def adds_conditions(x, alpha, total):
    count = np.zeros_like(x, dtype=x.dtype)
    count[...] = x > -1
    count += x > 0
    return np.split(x * ((x > -1) * (x < 5) + (x > 0)) + count, np.int64(2), axis=1)[1]


@pytest.mark.parametrize("formula", [scales_a_scalar, adds_conditions])
def test_scalars_and_conditions_behave_as_in_numpy(formula):
    arguments = matrix(3, 4, np.float64), 0.5, np.zeros(4)
    np.testing.assert_allclose(compiled(rows=1)(formula)(*arguments), formula(*arguments))


def reads_its_total(x, total):
    total += x.sum(axis=0)
    return x * total


@pytest.mark.skipif(not host.JIT, reason="plain numpy has no such limits")
@pytest.mark.parametrize(
    "formula",
    [reads_its_total, lambda x, _: np.clip(x, -1, 1, out=x), lambda x, _: x.sum(axis=0), lambda x, _: [x + 1, x]],
)
def test_what_would_differ_from_numpy_is_refused(formula):
    with pytest.raises(TypeError, match="cannot be compiled"):
        compiled(rows=1)(formula)(np.ones((3, 4)), np.zeros(4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_end_of_a_row_is_written_and_nothing_after_it(dtype):
    @compiled(rows=2)
    def add(target, x, weight):
        target[...] = x + 1
        weight += x.T @ x

    for width in range(1, 40):
        rows, weights, x = np.zeros((7, 64), dtype), np.zeros((width, 64), dtype), matrix(7, width, dtype)
        add(rows[:, :width], x, weights[:, :width])
        np.testing.assert_allclose(rows, np.pad(x + 1, [(0, 0), (0, 64 - width)]))
        np.testing.assert_allclose(weights, np.pad(x.T @ x, [(0, 0), (0, 64 - width)]), atol=1e-4)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: (x.copy(), x),
        lambda x: (x.copy(), x.copy()),
        lambda x: (x * 2, x * 2),
        lambda x: (y := x * 2, copy := y.copy(), y, copy),
    ],
)
def test_results_share_memory_only_where_numpys_do(formula):
    x = np.arange(6.0).reshape(2, 3)
    ours, plain = ([x, *function(x)] for function in (compiled(rows=1)(formula), formula))
    assert np.array_equal(ours, plain)
    assert [np.shares_memory(a, b) for a in ours for b in ours] == [
        np.shares_memory(a, b) for a in plain for b in plain
    ]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_all_uses_of_a_product_see_one_value(dtype, rng):
    @compiled(rows=1)
    def below_the_top(x, scale):
        z = x * scale
        return z - z.max(axis=1, keepdims=True)

    assert not below_the_top(rng.normal(size=(100, 19)).astype(dtype), 1.7).max(axis=1).any()


def test_a_mask_in_front_leaves_the_precision_to_the_floats():
    chosen = compiled(rows=2)(lambda mask, x: np.where(mask, x, 0))
    assert chosen(np.array([[True, False]]), np.full((1, 2), 1e299)).tolist() == [[1e299, 0]]
