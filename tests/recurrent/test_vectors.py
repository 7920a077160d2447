"""The expected values of SimpleDNN's own tests. Its matrices are (out, in), one for each gate."""

import json

import numpy as np
import pytest

from simplednn.layers import (
    CFN,
    GRU,
    LSTM,
    LTM,
    RAN,
    TPR,
    Bidirectional,
    DeltaRNN,
    Dense,
    IndRNN,
    Sequential,
    SimpleRNN,
)

W, B, U = "input.weight", "input.bias", "recurrent_weight"

# How to build each layer, and which of SimpleDNN's arrays lie side by side in each of its parameters.
CELLS = {
    "simple_rnn": (SimpleRNN, {W: "W", B: "b", U: "U"}),
    "lstm": (LSTM, {W: "W_i W_f W_g W_o", B: "b_i b_f b_g b_o", U: "U_i U_f U_g U_o"}),
    "gru": (
        lambda n, m, activation: GRU(n, m, activation, reset_before=True),
        {W: "W_r W_p W_g", B: "b_r b_p b_g", U: "U_r U_p", "recurrent_candidate": "U_g"},
    ),
    "cfn": (CFN, {W: "W_i W_f W_g", "gate_bias": "b_i b_f", U: "U_i U_f"}),
    "ran": (RAN, {W: "W_i W_f W_g", B: "b_i b_f b_g", U: "U_i U_f"}),
    "deltarnn": (
        lambda n, m, activation: DeltaRNN(n, m, activation, outer_activation=activation),
        {
            W: "W",
            U: "U",
            "alpha": "alpha",
            "beta1": "beta1",
            "beta2": "beta2",
            "candidate_bias": "b_g",
            "gate_bias": "b_p",
        },
    ),
    "indrnn": (IndRNN, {W: "W", B: "b", U: "u"}),
    "ltm": (LTM, {U: "W_1 W_2 W_3", "recurrent_memory": "W_c"}),
    "tpr": (
        lambda n, m, **options: TPR(n, **options),
        {W: "W_s W_r", B: "b_s b_r", U: "U_s U_r", "symbols": "S", "roles": "R"},
    ),
}
NEGATED = {("gru", "W_p"), ("gru", "U_p"), ("gru", "b_p")}  # SimpleDNN's gate p is 1 − u.
CASES = [(cell, name) for cell in CELLS for name in ("first_step", "with_state")] + [("lstm", "initial_h_only")]


def read_cases(path):
    return {case["name"]: case for case in json.loads(path.read_text(encoding="utf-8"))["cases"]}


def assert_near(actual, expected, tolerance):
    np.testing.assert_allclose(np.ravel(actual), np.ravel(expected), rtol=0, atol=tolerance)


def run_step(cell, case, dtype):
    """The layer's results, under the names of the case's fields."""
    (build, layout), given = CELLS[cell], case["params"]
    layer = build(len(case["input"]), len(case["output"]), **case["options"]).astype(dtype)
    signs = {key: -1 if (cell, key) in NEGATED else 1 for key in given}
    assert set(layout) == set(layer.parameters())
    for name, parameter in layer.parameters().items():
        parameter.value = np.concatenate([signs[key] * np.array(given[key]) for key in layout[name].split()]).T

    names = ["c"] if cell == "ran" else ["h", "c"][: len(layer.state_sizes)]
    state = [[case["previous_state"][name]] for name in names] if "previous_state" in case else None
    y, final, cache = layer.forward_from([[case["input"]]], state)
    dx, d_state = layer.backward_from(cache, [[case["output_grad"]]])
    grads = {}
    for name, parameter in layer.parameters().items():
        keys = layout[name].split()
        parts = np.split(parameter.grad.T, np.cumsum([len(given[key]) for key in keys])[:-1])
        grads |= {key: signs[key] * part for key, part in zip(keys, parts, strict=True)}
    final, d_state = (dict(zip(names, arrays, strict=True)) for arrays in (final, d_state))
    return {"output": y, "input_grad": dx, "param_grads": grads, "state": final, "previous_state_grad": d_state}


def test_no_case_is_left_out(shared):
    assert {(cell, name) for cell in CELLS for name in read_cases(shared / f"vectors/layers/{cell}.json")} == set(CASES)


@pytest.mark.parametrize(("dtype", "slack"), [(np.float64, 0), (np.float32, 1e-4)])
@pytest.mark.parametrize(("cell", "name"), CASES)
def test_one_step(shared, cell, name, dtype, slack):
    case = read_cases(shared / f"vectors/layers/{cell}.json")[name]
    for field, result in run_step(cell, case, dtype).items():
        if isinstance(result, dict):
            for key, expected in case.get(field, {}).items():
                assert_near(result[key], expected, case["tolerance"] + slack)
        elif field in case:
            assert_near(result, case[field], case["tolerance"] + slack)


def test_the_ran_gradients_that_simplednn_for_kotlin_has_wrong(shared):
    """The expected values are from automatic differentiation."""
    case = read_cases(shared / "vectors/layers/ran.json")["with_state"]
    results, d_bias = run_step("ran", case, np.float64), [0.000789, -0.021895, -0.002624, 0.064792, 0.089301]
    assert_near(results["input_grad"], [0.196935, 0.114283, -0.140079, 0.156086], 1e-6)
    for key, factor in ("b_f", 1), ("W_f", case["input"]), ("U_f", case["previous_state"]["c"]):
        assert_near(results["param_grads"][key], np.outer(d_bias, factor), 1e-6)


def network(case):
    """The model, and its layers in the order of the case's parameters."""
    shapes = [np.shape(arrays["weights"])[::-1] for arrays in per_layer(case["parameters"])]
    if case["kind"] == "feedforward":
        layers = [
            Dense(*shape, name, dtype=np.float64)
            for shape, name in zip(shapes, case["options"]["activations"], strict=True)
        ]
        return Sequential(*layers), layers
    layers = [SimpleRNN(*shape, case["options"]["activation"], dtype=np.float64) for shape in shapes]
    return Bidirectional(layers[0], reverse=layers[1]) if case["kind"] == "birnn" else layers[0], layers


def per_layer(arrays):
    if isinstance(arrays, list):
        return arrays
    return [arrays] if "weights" in arrays else [arrays["left_to_right"], arrays["right_to_left"]]


def pairs(layers, arrays):
    """Each parameter with its array."""
    for layer, own in zip(layers, per_layer(arrays), strict=True):
        for parameter, key in zip(layer.parameters().values(), ["weights", "bias", "recurrent_weights"], strict=False):
            yield parameter, np.transpose(own[key])


@pytest.mark.parametrize(("kind", "count"), [("feedforward", 3), ("recurrent", 2), ("birnn", 1)])
def test_networks(shared, kind, count):
    cases = [case for case in read_cases(shared / "vectors/architectures.json").values() if case["kind"] == kind]
    assert len(cases) == count
    for case in cases:
        model, layers = network(case)
        for parameter, value in pairs(layers, case["parameters"]):
            parameter.value = value
        y, cache = model.forward(np.array(case["input"], ndmin=2 if kind == "feedforward" else 3))
        dx = model.backward(
            cache, -np.array(case["gold"]) / y if "gold" in case else np.reshape(case["grad_output"], y.shape)
        )
        assert_near(y, case["expected_output"], case["tolerance"])
        if "expected_grad_input" in case:
            assert_near(dx, case["expected_grad_input"], case["tolerance"])
        if "expected_grad_parameters" in case:
            for parameter, expected in pairs(layers, case["expected_grad_parameters"]):
                assert_near(parameter.grad, expected, case["tolerance"])
