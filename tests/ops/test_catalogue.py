"""The names, values, dtypes and errors of the ops, and the Op contract."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simplednn.simplemath import ops
from simplednn.simplemath.ops import Kind, Op
from simplednn.simplemath.ops.catalogue import CATALOGUE
from tests.ops.cases import AXES

# Ours, then ND4J's where it differs.
NAMES = """
constant:val zeros:zero ones:one full:valueArrayOf equal:eq not_equal:neq logical_or:or add subtract:sub multiply:mul
divide:div minimum:min maximum:max power:pow arctan2:atan2 hypot negative:neg abs square sign sign:sgn floor ceil round
sqrt exp log log10 sin cos tan arcsin:asin arccos:acos arctan:atan sinh cosh tanh arcsinh:asinh arccosh:acosh
arctanh:atanh relu step leaky_relu:leakyRelu leaky_relu_derivative:leakyReluDerivative elu elu_derivative:eluDerivative
hard_tanh:hardTanh hard_tanh_derivative:hardTanhDerivative sigmoid sigmoid_derivative:sigmoidDerivative softsign
softsign_derivative:softsignDeriviative softplus softmax broadcast_to:broadcast repeat tile reshape
expand_dims:expandDims transpose permute_dims:permute rollaxis:rollAxis matmul:mmul tensordot:tensorMmul sum prod max
min mean var:variance std norm1 norm2 norm_max:normmax manhattan_distance:manhattanDistance
euclidean_distance:euclideanDistance cosine_similarity:cosineSimilarity spice_flat:flat spice_gauss:gauss spice_mc:mc
spice_rand:rand spice_random:random spice_if:ifx spice_buf:buf spice_inv:inv spice_u:u spice_uramp:uramp spice_pwr:pwr
spice_pwrs:pwrs loss_l1:lossL1 loss_mae:lossMAE loss_l2:lossL2 loss_mse:lossMSE loss_mape:lossMAPE loss_msle:lossMSLE
loss_kld:lossKLD loss_poisson:lossPoisson loss_hinge:lossHinge loss_squared_hinge:lossSquaredHinge
loss_cosine_proximity:lossCosineSimilarity loss_mcxent:lossMCXENT loss_negative_log_likelihood:lossNegativeLogLikelihood
loss_binary_xent:lossBinaryXENT argmax: argmin: arg_abs_max: arg_abs_min: dot cosine_distance: hamming_distance:
jaccard_distance: abs_sum: abs_max:amax abs_min:amin abs_mean: squared_norm: norm_p: logsumexp: entropy shannon_entropy:
log_entropy: count_nonzero: count_zero: any all skewness: kurtosis: match_condition:MatchConditionTransform
count_matches:MatchCondition all_match:BooleanIndexing.and any_match:BooleanIndexing.or first_index:firstIndex
last_index:lastIndex replace_where:replaceWhere assign_if:assignIf extract_where:chooseFrom
"""
NAN, INF = np.nan, np.inf
MODES = {  # In the order of ND4J's modes: what matches in [-inf, -2, -1, 0, 1, 1.000001, 2, nan], for v = 1.
    "eps_equals": "00001100",
    "eps_not_equals": "11110010",
    "less_than": "11110000",
    "greater_than": "00000110",
    "less_than_or_equal": "11111000",
    "greater_than_or_equal": "00001110",
    "abs_less_than": "00010000",
    "abs_greater_than": "11000110",
    "is_infinite": "10000000",
    "is_nan": "00000001",
    "equals": "00001000",
    "not_equals": "11110111",
    "abs_greater_than_or_equal": "11101110",
    "abs_less_than_or_equal": "00111000",
    "is_finite": "01111110",
    "not_finite": "10000001",
    "abs_equals": "00101000",
}
X = np.arange(6.0).reshape(2, 3)


def test_every_name_is_there():
    for pair in NAMES.split():
        ours, theirs = pair.split(":") if ":" in pair else (pair, pair)
        assert ours in ops.op_names() and getattr(ops, ours).name == ours
        assert not theirs or theirs in getattr(ops, ours).nd4j.split()
    assert pickle.loads(pickle.dumps(ops.sin)) is ops.sin


def test_published_vectors(shared):
    cases = json.loads((shared / "vectors" / "ops.json").read_text("utf-8"))
    assert len(cases) > 70
    for case in cases:
        found = ops.invoke(case["op"], *[np.array(x, float) for x in case["args"]], **case["options"])
        assert_allclose(
            np.asarray(found, float), np.array(case["expected"], float), 1e-6, 1e-7, err_msg=str(case), strict=True
        )


@pytest.mark.parametrize("name", "sum prod max min mean var std any all count_nonzero".split())  # noqa: SIM905
def test_reductions_are_numpys(name, rng):
    whole = rng.integers(3, size=(2, 3, 4))
    for x in whole, whole.astype(np.int8), whole > 0, whole.astype(np.float32), np.array(2.0):
        for axis in AXES if x.ndim else [None, ()]:
            for keepdims in False, True:
                listed = None if axis is None else tuple(np.atleast_1d(axis).astype(int))
                expected = getattr(np, name)(x, axis=listed, keepdims=keepdims)
                assert_allclose(ops.invoke(name, x, axis, keepdims), expected, 1e-6, strict=True)


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: ops.norm1([-1, 2], axis=()), np.array([1.0, 2])),
        (lambda: ops.abs_sum(np.int8([-100, 100])), np.int64(200)),
        (lambda: ops.var([5.0], bias_corrected=True), np.float64(0)),
        (lambda: ops.sum(np.float32([1e8, 1, -1e8]), dtype=np.float64), np.float64(1)),
        (lambda: ops.mean([1, 2], dtype=np.float32), np.float32(1.5)),
        (lambda: ops.mean(np.ones(70_000, np.float16)), np.float16(1)),
        (lambda: ops.norm_p([3e30, 4e30], 50) < 4.1e30, np.True_),
        (lambda: ops.logsumexp([[-INF, -INF], [INF, 0], [1000, -INF]], 1), np.array([-INF, INF, 1000])),
        (lambda: ops.entropy([0, 1]), np.float64(0)),
        (lambda: ops.shannon_entropy([0.5, 0.5]), np.float64(1)),
        (lambda: ops.skewness([0, 0, 3]), np.float64(0.5**0.5)),
        (lambda: ops.kurtosis([[0, 0, 3], [0.1, 0.1, 0.1]], 1), np.array([1.5, 0])),
        (lambda: ops.argmax(np.arange(24).reshape(2, 3, 4) == 13, axis=(2, 0)), np.array([5, 0, 0])),
        (lambda: ops.arg_abs_min([3, -1, 1]), np.int64(1)),
        (lambda: ops.count_zero([[0, 1], [0, 0]], 0), np.array([2, 1])),
        (lambda: ops.cosine_similarity([0, 0], [1, 2]), np.float64(0)),
        (lambda: ops.manhattan_distance(np.uint8([1]), np.uint8([3])), np.float64(2)),
        (lambda: ops.exp(np.int8([0])), np.array([1.0])),
        (lambda: ops.log([0, -1]), np.array([-INF, NAN])),
        (lambda: ops.multiply(np.float32([1]), 0.5), np.float32([0.5])),
        (lambda: ops.divide(np.uint8([150]), 300), np.array([0.5])),
        (lambda: ops.round([0.49999999999999994, -0.5, 2.5], "away"), np.array([0.0, -1, 3])),
        (lambda: ops.sigmoid([-1000, 1000]), np.array([0.0, 1])),
        (lambda: ops.step([1, 2], 1), np.array([0, 1])),
        (lambda: ops.full((2,), np.float32(3)), np.float32([3, 3])),
        (lambda: ops.ones(2, np.int32) + ops.zeros(2, np.int32) + ops.constant(np.int32(1)), np.int32([2, 2])),
        (lambda: ops.spice_rand([-1.0, 2.0**64, NAN]), np.array([0.8939429202831845, 0.8833108082136426, NAN])),
        (lambda: ops.loss_mape([1], [0], eps=0), np.float64(INF)),
        (lambda: ops.loss_mse(np.float32([[1, NAN]]), [[0, 0]], mask=[[1, 0]]), np.float32(0.5)),
        (lambda: ops.loss_mcxent([[0, 1000]], [[1, 0]], from_logits=True), np.float64(1000)),
        (lambda: ops.match_condition(np.float32([0.1]), ops.equals(np.float64(0.1))), np.array([True])),
        (lambda: ops.match_condition([1, 2], ops.less_than(1.5)), np.array([True, False])),
        (lambda: ops.match_condition(np.uint8([1]), ops.eps_equals(2, 0.1), eps=1), np.array([True])),
        (lambda: ops.count_matches(X, ops.eps_equals([0, 4, 9]), axis=0), np.array([1, 1, 0])),
        (
            lambda: ops.extract_where(X, ~(ops.less_than(4) ^ ops.greater_than(1)) | ops.equals(0)),
            np.array([0.0, 2, 3]),
        ),
        (lambda: ops.last_index(X, ops.less_than(2), axis=1), np.array([1, -1])),
        (lambda: ops.any_match(X, ops.is_nan()), np.False_),
        (lambda: ops.replace_where(np.float32([NAN, 1]), 0, ops.is_nan()), np.float32([0, 1])),
    ],
)
def test_values_and_dtypes(call, expected):
    assert_allclose(call(), expected, 1e-12, strict=True)


def test_slices_without_elements():
    empty = np.zeros((2, 0))
    results = {
        0: "sum norm1 norm2 norm_max count_zero any entropy",
        1: "prod all",
        NAN: "mean var std",
        -INF: "logsumexp",
    }
    for expected, names in results.items():
        for name in names.split():
            assert_array_equal(ops.invoke(name, empty, 1), [expected] * 2, name)
    for name in "max", "min", "abs_max", "argmax", "arg_abs_min":
        assert ops.invoke(name, empty, 0).shape == (0,)
        with pytest.raises(ValueError, match=f"^{name}: "):
            ops.invoke(name, empty, 1)
    assert_array_equal(ops.first_index(empty, ops.is_nan(), 1), [-1, -1])


def test_conditions():
    for mode, (name, expected) in enumerate(MODES.items()):
        cond = getattr(ops, name)(*[] if name.startswith(("is_", "not_f")) else [1])
        found = ops.match_condition([-INF, -2, -1, 0, 1, 1.000001, 2, NAN], cond)
        assert "".join(str(int(bit)) for bit in found) == expected, name
        assert cond.mode == (None if name == "abs_equals" else mode)


def test_random_ops():
    x = np.full(20_000, 2.0)
    flat, gauss, mc = ops.spice_flat(x), ops.spice_gauss(x), ops.spice_mc(x, 0.1)
    assert_allclose(
        [flat.min(), flat.max(), gauss.mean(), gauss.std(), mc.min(), mc.max()], [-2, 2, 0, 2, 1.8, 2.2], atol=0.05
    )
    assert (flat != ops.spice_flat(x)).all()
    assert_array_equal(*[ops.spice_gauss(x, np.random.default_rng(3)) for _ in range(2)])
    op = Op("spice_gauss", x)
    assert_allclose(op.forward() / 2, op.backward(np.ones_like(x))[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ops.invoke("sigmoidd", X), "no op is called 'sigmoidd'; did you mean 'sigmoid'"),
        (lambda: ops.invoke("mmul", X, X), "use 'matmul'"),
        (lambda: ops.add(X, X.T), r"add: .*\(2,3\) \(3,2\)"),
        (lambda: ops.matmul(X, X), r"matmul: shapes \(2, 3\) and \(2, 3\)"),
        (lambda: ops.tensordot(X, X, ([0], [1])), "tensordot: axes .* do not match"),
        (lambda: ops.sum(X, 2), "sum: axis 2 is out of bounds"),
        (lambda: ops.norm2(X, (1, -1)), "norm2: an axis is repeated"),
        (lambda: ops.mean(X, 0.5), "mean: expected axis to be an integer"),
        (lambda: ops.sum(X, axes=1), r"expected sum\(x, axis=None.*unknown axes="),
        (lambda: ops.add(X), "expected add.* got no y"),
        (lambda: ops.sum(X, 0, axis=1), "one twice"),
        (lambda: ops.sin(["a"]), "sin: expected x to be real numbers"),
        (lambda: ops.round(X, "up"), "round: expected ties"),
        (lambda: ops.norm_p(X, 0), "norm_p: expected p"),
        (lambda: ops.loss_mse(X, X[0]), "loss_mse: expected a target of the prediction's shape"),
        (lambda: ops.loss_l1(X, X, mask=[1, 0]), r"mask of shape \(2, 1\) or \(2, 3\)"),
        (lambda: ops.loss_l1(X, X, weights=[1, 0]), "a weight for each of 3 outputs"),
        (lambda: ops.loss_l1(X, X, reduction="all"), "expected reduction"),
        (lambda: ops.loss_cosine_proximity(X, X, mask=X), r"mask of shape \(2, 1\), got"),
        (lambda: ops.loss_cosine_proximity(X, X, weights=X[0]), "expected no weights"),
        (lambda: ops.loss_binary_xent(X, X, eps=0.6), "eps must be from 0 to 0.5"),
        (lambda: ops.count_matches(X, X > 0), "count_matches: expected a condition"),
        (lambda: ops.match_condition(X[0], ops.equals(X)), "does not broadcast"),
        (lambda: ops.is_nan() or ops.is_finite(), "combine conditions with &"),
        (lambda: ops.exp(X, out=np.empty((2, 3), np.float32)), "exp: expected out to be an array of float64"),
        (lambda: ops.exp(X[0], out=np.empty((2, 3))), r"of shape \(3,\)"),
        (lambda: ops.sum(X, 0, out=np.empty(2)), r"sum: expected out .* \(3,\)"),
    ],
)
def test_errors_name_the_op_and_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_out_is_filled_and_returned():
    x, out = X.copy(), np.empty(3)
    assert ops.norm1(x, 0, out=out) is out and out.tolist() == [3, 5, 7]
    assert ops.add(x, 1, x) is x and ops.replace_where(x, 0, ops.greater_than(2), out=x) is x
    assert x.tolist() == [[1, 2, 0], [0, 0, 0]]


def test_an_op_can_be_refilled_and_run_again():
    op = Op("add", X, 1)
    assert (op.name, op.kind, op.y, op.z, op.extra_args) == ("add", Kind.SCALAR, 1, None, ())
    op.y = X
    assert op.kind is Kind.PAIRWISE and (op.run() == 2 * X).all()
    op = Op("elu", X, alpha=2)
    op.clear_arrays()
    with pytest.raises(ValueError, match="elu: an input is not set"):
        op.run()
    op.x = op.z = np.array([-INF])
    assert op.run() == -2 and op.x == -2
    assert op.to_custom_op() == ("elu", [op.x], [op.x], [], [2.0], True)


def test_the_match_transform_as_an_op():
    op = Op("match_condition", X, ops.eps_equals(1), eps=1)
    assert (op.name, op.kind, op.number, op.extra_args) == (
        "match_condition_transform",
        Kind.TRANSFORM_BOOL,
        5,
        (1, 1, 0),
    )
    assert op.to_custom_op()[3:] == ([0], [1.0, 1.0], False) and op.run().sum() == 3
    op.extra_args = np.array([4.5, 0, 3])
    assert op.run().sum() == 1 and op.name in CATALOGUE


def test_what_backward_needs_cannot_be_overwritten():
    x = X.copy()
    op = Op("sin", x)
    op.forward()
    for overwrite in lambda: ops.exp(x[0], out=x[0]), Op("sin", x, z=x).forward:
        with pytest.raises(ValueError, match="the backward pass of sin still needs"):
            overwrite()
    assert_array_equal(op.backward(np.ones((2, 3)))[0], np.cos(X))
    assert ops.exp(x, out=x) is x
