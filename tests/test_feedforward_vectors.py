"""The feed-forward layers and merges on the values of SimpleDNN's tests, whose matrices are (out, in)."""

import json

import numpy as np
import pytest

from simplednn import layers
from tests.support import flat


def dense(p, options):
    return layers.Dense(*p["W"].T.shape, options["activation"])


def two_widths(p):
    return (p["W_1"].shape[1], p["W_2"].shape[1]), len(p["b"])


def weight_and_bias(p):
    return [p["W"].T, p["b"]]


def gain_and_bias(p):
    return [p["g"], p["b"]]


PLAIN = {"sum": "Sum", "avg": "Average", "product": "Product", "sub": "Difference", "concat": "Concat"}
PLAIN |= {"cosine": "Cosine", "distance": "Distance"}

# For each file: our layer, from a case's parameters, options and inputs; and its parameters as we lay them out.
FILES = {
    "feedforward": (lambda p, o, x: dense(p, o), weight_and_bias),
    "highway": (
        lambda p, o, x: layers.Highway(len(p["b_h"]), o["activation"]),
        lambda p: [np.hstack([p["W_h"].T, p["W_t"].T]), np.hstack([p["b_h"], p["b_t"]])],
    ),
    "norm": (lambda p, o, x: layers.LayerNorm(len(p["g"]), o["eps"]), gain_and_bias),
    "batchnorm": (lambda p, o, x: layers.BatchNorm(len(p["g"]), o["eps"], running=False), gain_and_bias),
    "squared_distance": (lambda p, o, x: layers.SquaredDistance(x.shape[1], o["rank"]), lambda p: [p["B"].T]),
    "affine": (
        lambda p, o, x: layers.Affine(*two_widths(p), o["activation"]),
        lambda p: [p["W_1"].T, p["b"], p["W_2"].T],
    ),
    "biaffine": (
        lambda p, o, x: layers.Biaffine(*two_widths(p), o["activation"]),
        lambda p: [np.hstack([matrix.T for matrix in p["T"]]), p["W_1"].T, p["W_2"].T, p["b"]],
    ),
    "concat_feedforward": (
        lambda p, o, x: layers.ConcatDense([part.shape[1] for part in x], len(p["b"]), o["activation"]),
        weight_and_bias,
    ),
} | {file: (lambda p, o, x, name=name: getattr(layers, name)(), lambda p: []) for file, name in PLAIN.items()}

# Where SimpleDNN's own test expects a wrong input gradient: the true one, from automatic differentiation.
CORRECTED = {
    "batchnorm": [
        [-0.689406, 0, 0.032067, 0.067217],
        [0.000002, 0, -0.072130, -0.051381],
        [0.689404, 0, 0.040063, -0.015836],
    ],
    "cosine": [[0.300870, -0.188765, 0.402260, -0.405557], [-0.407323, -0.359631, 0.392839, 0.363517]],
}


def arrays(named):
    return {name: np.array(values) for name, values in named.items()}


@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize(("dtype", "slack"), [(np.float64, 0), (np.float32, 1e-4)])
def test_every_case(shared, file, dtype, slack):
    build, layout = FILES[file]
    cases = json.loads((shared / f"vectors/layers/{file}.json").read_text())["cases"]
    assert cases
    for case in cases:
        given = [np.atleast_2d(np.array(part, dtype)) for part in case.get("inputs") or [case["input"]]]
        x, values = tuple(given) if "inputs" in case else given[0], arrays(case["params"])
        layer = build(values, case["options"], x).astype(dtype)
        for parameter, value in zip(layer.parameters().values(), layout(values), strict=True):
            parameter.value = value
        y, cache = layer.forward(x)
        dx = layer.backward(cache, np.atleast_2d(case["output_grad"]))
        ours = [y, dx, *[parameter.grad for parameter in layer.parameters().values()]]
        expected = [case["output"], CORRECTED.get(file) or case["input_grad"], *layout(arrays(case["param_grads"]))]
        np.testing.assert_allclose(flat(ours), flat(expected), 0, case["tolerance"] + slack, err_msg=case["name"])
