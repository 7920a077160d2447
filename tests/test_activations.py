"""The activations: SimpleDNN's vectors, PyTorch, extreme values and bad options."""

import json
import math

import numpy as np
import pytest

from simplednn import activations, load, save
from simplednn.activations import CELU, ELU, GELU, SELU, HardSigmoid, LeakyReLU, Softplus, Softshrink, Threshold
from simplednn.gradcheck import check_layer
from simplednn.layers import Activate, Dense
from tests.support import assert_same

# Ours, and the name and options of PyTorch's function.
SAME_AS_TORCH = [
    *[(name, name, {}) for name in ("sigmoid", "tanh", "softsign", "relu", "leaky_relu", "elu", "celu", "selu")],
    *[(name, name.replace("_", ""), {}) for name in ("gelu", "softplus", "softshrink", "hard_tanh", "hard_sigmoid")],
    ("threshold", "threshold", {"threshold": 0.1, "value": 0.0}),
    ("softmax", "softmax", {"dim": 1}),
    (LeakyReLU(0.3), "leaky_relu", {"negative_slope": 0.3}),
    (ELU(2), "elu", {"alpha": 2.0}),
    (CELU(0.5), "celu", {"alpha": 0.5}),
    (GELU(approximate=True), "gelu", {"approximate": "tanh"}),
    (Softplus(2, 3), "softplus", {"beta": 2, "threshold": 3}),
    (Softshrink(1.5), "softshrink", {"lambd": 1.5}),
    (Threshold(-1, 4), "threshold", {"threshold": -1.0, "value": 4.0}),
]
ALL = [row[0] for row in SAME_AS_TORCH]


def both_passes(activation, z, dy):
    layer = Activate(activation)
    y, cache = layer.forward(z)
    return y, layer.backward(cache, dy)


def test_simplednns_vectors(shared):
    cases = json.loads((shared / "vectors/activations.json").read_text())["cases"]
    assert len({case["kind"] for case in cases}) == 15
    for case in cases:
        options = {"threshold" if name == "lambda" else name: value for name, value in case["options"].items()}
        options |= {"gelu": {"approximate": True}, "hard_sigmoid": {"slope": 0.2}}.get(case["kind"], {})
        activation, z = type(activations.get(case["kind"]))(**options), np.array([case["input"]])
        y, slope = both_passes(activation, z, np.ones_like(z))
        checks = {"rtol": 0, "atol": case["tolerance"], "err_msg": case["name"]}
        np.testing.assert_allclose([y[0], activation(z)[0]], [case["expected_output"]] * 2, **checks)
        if case["kind"] != "softmax":
            np.testing.assert_allclose(slope[0], case["expected_derivative"], **checks)


@pytest.mark.parametrize(("activation", "name", "options"), SAME_AS_TORCH, ids=str)
def test_beside_pytorch(torch, activation, name, options, rng):
    z, dy = rng.normal(size=(5, 19)) * [[0.01], [1], [3], [10], [100]], rng.normal(size=(5, 19))
    z[0, 0] = 0  # A kink of several.
    leaf = torch.tensor(z, requires_grad=True)
    expected = getattr(torch.nn.functional, name)(leaf, **options)
    expected.backward(torch.tensor(dy))
    exact = 1e-7 if name == "hardsigmoid" else 1e-12  # PyTorch's slope is a float32.
    for dtype, tolerance in (np.float64, exact), (np.float32, 1e-5):
        y, dz = both_passes(activation, z.astype(dtype), dy)
        assert y.dtype == dz.dtype == dtype
        assert_same([y, dz], [expected.detach().numpy(), leaf.grad.numpy()], tolerance)


@pytest.mark.parametrize("activation", [*ALL, SELU(1.2, 0.7), HardSigmoid(0.2), None], ids=str)
def test_gradients_and_saving(activation, rng, tmp_path):
    layer, z = Activate(activation), 2 * rng.normal(size=(5, 19))
    assert check_layer(layer, z)
    save(layer, tmp_path / "layer")
    assert load(tmp_path / "layer").activation == layer.activation


@pytest.mark.parametrize("activation", ALL, ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_huge_values_stay_finite_and_nan_stays_nan(activation, dtype):
    z = np.resize([1000, -1000, 1e30, -1e30, 0], (1, 19)).astype(dtype)
    y, dz = both_passes(activation, z, np.ones_like(z))
    assert np.isfinite([y, dz]).all()
    if activation in ("sigmoid", "hard_sigmoid", "softmax"):
        assert (y.min(), y.max() <= 1) == (0, True)
    source = Dense(1, 19, activation, dtype=dtype)
    source.bias.value[3] = np.nan
    assert np.isnan(source([[1.0]])[0, 3])


def test_softmax_gives_minus_infinity_no_probability():
    assert Activate("softmax")([[-np.inf, 2.0, 2.0]]).tolist() == [[0, 0.5, 0.5]]
    for row in [-np.inf] * 3, [np.inf, 0, 0]:
        with pytest.raises(ValueError, match="highest score to be finite, got -?inf in row 1"):
            Activate("softmax")([[0.0] * 3, row])
    with pytest.raises(ValueError, match="finite, got inf"):
        Activate("relu")([[np.inf]])


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 5e-7), (np.float64, 2e-15)])
def test_erf_keeps_its_relative_accuracy(dtype, tolerance):
    x = np.concatenate([np.linspace(-7, 7, 1001), np.geomspace(1e-20, 1, 50)]).astype(dtype)
    np.testing.assert_allclose(activations.erf(x), [math.erf(value) for value in x], rtol=tolerance)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Activate("rleu"), "one of celu, .*relu.*got 'rleu'"),
        (lambda: Activate(ELU), r"such as ELU\(alpha=2\)"),
        (lambda: Activate(np.tanh), "expected an Activation"),
        (lambda: LeakyReLU(-0.1), "slope must be a finite number above 0, got -0.1"),
        (lambda: Softplus(beta=0), "beta must be"),
        (lambda: Threshold(value=np.nan), "value must be a finite number, got nan"),
        (lambda: GELU("none"), "approximate must be True"),
    ],
)
def test_bad_options(build, message):
    with pytest.raises(ValueError, match=message):
        build()
