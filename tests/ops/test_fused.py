"""Large arrays take the fused loops, and must give what the plain formulas give."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simplednn.simplemath import ops
from simplednn.simplemath.kernels import compiled
from simplednn.simplemath.ops import fused
from simplednn.simplemath.ops.conditions import TESTS
from tests.ops.cases import LOSSES, values

FUSED_REDUCTIONS = """mean var norm1 norm2 norm_max abs_min norm_p logsumexp entropy kurtosis dot manhattan_distance
    euclidean_distance cosine_similarity jaccard_distance""".split()  # noqa: SIM905
ACTIVATIONS = ["leaky_relu", "elu", "hard_tanh", "sigmoid", "softsign"]


@pytest.fixture
def compare(monkeypatch):
    def passes(name, inputs, settings):
        op = ops.Op(name, *inputs, **settings)
        z = op.forward()
        return z, *[dx for dx in op.backward(np.random.default_rng(1).normal(size=z.shape)) if dx is not None]

    def check(name, *inputs, **settings):
        ours = passes(name, inputs, settings)
        with monkeypatch.context() as patch:
            patch.setattr(fused, "PRECISIONS", set())
            patch.setattr(fused, "SMALL", np.inf)
            plain = passes(name, inputs, settings)
        tolerance = 2e-4 if inputs[0].dtype == np.float32 else 1e-10
        for found, expected in zip(ours, plain, strict=True):
            scale = np.abs(expected[np.isfinite(expected)], dtype=float).max(initial=1e-3)
            assert_allclose(found, expected, tolerance, tolerance * scale, err_msg=f"{name} {settings}", strict=True)

    return check


@pytest.mark.parametrize("name", FUSED_REDUCTIONS)
def test_reductions(name, compare, rng):
    inputs = [values(name, (3, 37, 41), rng) for _ in getattr(ops, name).inputs]
    settings = {"p": 3} if name == "norm_p" else {}
    for axis in None, 1, 2:
        compare(name, *inputs, axis=axis, **settings)
    inputs[0][1, 5, 7] = np.nan
    assert np.isnan(ops.invoke(name, *inputs, axis=1, **settings)).nonzero() == ([1], [7])
    assert np.isnan(ops.invoke(name, *inputs, **settings))


@pytest.mark.parametrize("name", FUSED_REDUCTIONS)
def test_reductions_down_long_columns(name, compare, rng):
    inputs = [values(name, (131, 260), rng) for _ in getattr(ops, name).inputs]
    settings = {"p": 3} if name == "norm_p" else {}
    compare(name, *inputs, axis=0, **settings)
    inputs[0][70, 7] = np.nan
    assert np.flatnonzero(np.isnan(ops.invoke(name, *inputs, axis=0, **settings))).tolist() == [7]


@pytest.mark.parametrize(
    "shape",
    [(4099,), (5, 1000), (1500, 3), (2, 170, 200), (700, 2, 3), (1, 4200, 1), (19, 300), (1030, 257), (11_111, 3)],
    ids=str,
)
def test_every_layout(shape, compare, rng):
    x, y = rng.normal(size=(2, *shape)).astype(np.float32)
    repeated = np.broadcast_to(y[..., :1], shape)
    for axis in [None, (), *range(len(shape)), *[(0, 1), (0, -1)] * (len(shape) > 2)]:
        for first, second in (x, y), (x.T, y.T), (x, y[0]), (x, y[..., :1]), (y[:1], x), (x[::-1], y), (x, repeated):
            compare("cosine_similarity", first, second, axis=axis)
        compare("var", x, axis=axis)
        compare("norm_max", x.T, axis=axis)
        if type(axis) is int:
            compare("softmax", x, axis=axis)
            compare("softmax", x.T, axis=axis)


@pytest.mark.parametrize("name", [*ACTIVATIONS, *[f"{name}_derivative" for name in ACTIVATIONS], "softplus"])
def test_activations(name, compare, rng):
    x = rng.normal(size=(70, 60)) * 3
    x[0, :7] = 0, 1, -1, 800, -800, np.inf, np.nan
    compare(name, x)
    compare(name, x.T)


@pytest.mark.parametrize("name", LOSSES)
def test_losses(name, compare, rng):
    p, t = values(name, (2, 70, 65), rng).astype(np.float32)
    mask = rng.integers(2, size=(70, 1))
    compare(name, p, t)
    p[mask[:, 0] == 0] = np.nan
    for settings in [{}, {"from_logits": True}][: 1 + ("xent" in name)]:
        compare(name, p, t, mask=mask, **settings)
        op = ops.Op(name, p, t, mask=mask, **settings)
        assert np.isfinite(op.forward()) and not op.backward(1)[0][mask[:, 0] == 0].any()


@pytest.mark.parametrize("name", LOSSES)
def test_the_total_over_many_short_rows(name, rng):
    p, t = values(name, (2, 4101, 3), rng)
    for settings in [{}, {"from_logits": True}][: 1 + ("xent" in name)]:
        assert_allclose(ops.invoke(name, p, t, **settings), ops.invoke(name, p, t, reduction="none", **settings).mean())


def test_weights_and_a_mask_for_each_output(compare, rng):
    p, t = rng.uniform(size=(2, 35, 70))
    compare("loss_mcxent", p, t, weights=rng.uniform(size=70), from_logits=True, reduction="none")
    compare("loss_mse", p, t, weights=rng.uniform(size=70))
    compare("loss_mse", p, t, axis=0, weights=rng.uniform(size=35), mask=p > 0.5)


def test_conditions(compare, rng):
    x = rng.integers(-3, 4, size=(70, 60)).astype(np.float32)
    x[0, :3] = np.nan, np.inf, -np.inf
    for name, bound in itertools.product(TESTS, [0, 1]):
        cond = ops.Condition(name, bound, eps=bound)
        assert_array_equal(ops.match_condition(x, cond), [ops.match_condition(row, cond) for row in x], strict=True)
        for axis in None, 0, 1:
            assert_array_equal(ops.count_matches(x, cond, axis), ops.match_condition(x, cond).sum(axis), strict=True)
    for axis in 0, 1:
        assert_array_equal(ops.all_match(x, ops.abs_less_than(4), axis), np.isfinite(x).all(axis))
        assert_array_equal(ops.any_match(x, ops.abs_greater_than(4), axis), np.isinf(x).any(axis))
    for new in 0.5, x + 1, x[0], x[:, :1]:
        compare("replace_where", x, new, cond=ops.abs_less_than(2))
        compare("assign_if", x, new, cond=ops.less_than(2))
    assert_array_equal(ops.count_matches(np.ones((2, 70_000)), ops.equals(1), axis=1), [70_000] * 2)


def test_long_float32_sums_keep_their_digits(rng):
    x = (rng.normal(size=2_000_000) + 1000).astype(np.float32)
    assert ops.var(x) == pytest.approx(x.var(dtype=np.float64), rel=1e-5)
    assert ops.norm1(x) == pytest.approx(x.sum(dtype=np.float64), rel=1e-6)


@pytest.mark.parametrize("spread", [0, 1000])
def test_a_large_offset_does_not_pass_for_variance(spread, rng):
    x = rng.normal(1.7e9, spread, 70_000).astype(np.float32)
    assert ops.std(x) == pytest.approx(x.std(dtype=np.float64), abs=2)


def test_the_least_integer_has_the_largest_absolute_value():
    x = np.int16([5, -32768])
    assert [f(x) for f in (ops.abs_max, ops.abs_min, ops.abs_sum, ops.arg_abs_max)] == [32768, 5, 32773, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_two_zeros_are_different_constants(dtype):
    def formula(x):
        return np.copysign(x, 0.0), np.copysign(x, -0.0), 1 / np.where(x > 0, 0.0, -0.0), 1 / (x * -0.0)

    x = np.array([[2, -3]], dtype)
    found = compiled(rows=1)(formula)(x)
    assert_array_equal(found, [[[2, 3]], [[-2, -3]], [[np.inf, -np.inf]], [[-np.inf, np.inf]]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_subnormal_numbers_are_counted_as_they_are_matched(dtype):
    tiny = np.finfo(dtype).tiny
    x = np.zeros((64, 128), dtype)
    x[3, 4:7] = tiny / 64, -tiny / 64, tiny
    assert ops.count_matches(x, ops.abs_greater_than(0)) == 3
    assert ops.count_matches(x, ops.abs_equals(tiny / 64)) == 2
    assert ops.count_matches(x, ops.eps_equals(-tiny / 64, eps=tiny)) == x.size - 1


@pytest.mark.parametrize(("name", "others"), [("abs_min", 1), ("abs_max", 0), ("norm_max", 0)])
def test_a_subnormal_extreme_gets_the_gradient(name, others):
    x = np.full((64, 128), others, np.float32)
    x[3, 4] = -1e-40
    op = ops.Op(name, x)
    op.forward()
    assert_array_equal(op.backward(1)[0], -1.0 * (x < 0))


def test_the_p_norm_of_subnormal_numbers_has_a_finite_gradient():
    op = ops.Op("norm_p", np.full((64, 128), 1e-40, np.float32), p=3)
    op.forward()
    assert np.isfinite(op.backward(1)[0]).all()
