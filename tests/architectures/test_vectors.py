"""Expected values from SimpleDNN's tests. Its dense and recurrent networks are in tests/recurrent/test_vectors.py."""

import json

import numpy as np
import pytest

from simplednn.layers import AttentionPool, SelfAttention
from simplednn.models import HAN

both_precisions = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def read(shared, file, name="basic"):
    cases = json.loads((shared / f"vectors/{file}.json").read_text("utf-8"))["cases"]
    return next(case for case in cases if case["name"] == name)


def assert_near(actual, expected, case, dtype):
    tolerance = case["tolerance"] + 1e-4 * (dtype is np.float32)
    np.testing.assert_allclose(np.reshape(actual, np.shape(expected)), expected, rtol=0, atol=tolerance)


def pool_with_context(input_size, context, dtype, outside_keys=True):
    pool = AttentionPool(input_size, len(context), outside_keys=outside_keys, dtype=dtype)
    pool.context.weight.value = np.array(context)[:, None]
    return pool


@both_precisions
def test_attention_mechanism(shared, dtype):
    """Pooling the rows of an identity matrix gives the weights themselves."""
    case = read(shared, "layers/attention_mechanism")
    pool = pool_with_context(3, case["params"]["v"], dtype)
    y, cache = pool.forward(([np.eye(3)], [case["input"]]))
    assert_near(y, case["output"], case, dtype)
    assert_near(pool.backward(cache, [case["output_grad"]])[1], case["input_grad"], case, dtype)


@both_precisions
def test_attention(shared, dtype):
    case = read(shared, "layers/attention")
    pool, x = pool_with_context(4, case["params"]["v"], dtype), tuple([part] for part in case["inputs"])
    y, cache = pool.forward(x)
    assert_near(y, case["output"], case, dtype)
    assert_near(pool.attention_weights(x), case["attention_weights"], case, dtype)
    for dx, expected in zip(pool.backward(cache, [case["output_grad"]]), case["input_grad"], strict=True):
        assert_near(dx, expected, case, dtype)


@both_precisions
def test_scaled_dot_attention(shared, dtype):
    case, layer = read(shared, "layers/scaled_dot_attention"), SelfAttention(4, 2, 4, dtype=dtype)

    def joined(field, letter):
        return np.concatenate([case[field][f"{letter}_{part}"] for part in "qkv"]).T

    layer.input.weight.value, layer.input.bias.value = joined("params", "W"), joined("params", "b")
    y, cache = layer.forward([case["input"]])
    assert_near(y, case["output"], case, dtype)
    assert_near(layer.attention_weights([case["input"]]), case["attention_weights"], case, dtype)
    assert_near(layer.backward(cache, [case["output_grad"]]), case["input_grad"], case, dtype)
    assert_near(layer.input.weight.grad, joined("param_grads", "W"), case, dtype)
    assert_near(layer.input.bias.grad, joined("param_grads", "b"), case, dtype)


@both_precisions
@pytest.mark.parametrize("name", ["attention_pooling", "attention_pooling_given_keys"])
def test_attention_network(shared, name, dtype):
    case = read(shared, "architectures", name)
    given, outside = case["parameters"], case["options"]["external_keys"]
    pool = pool_with_context(4, given["context"], dtype, outside)
    if not outside:
        pool.keys.weight.value, pool.keys.bias.value = np.transpose(given["weights"]), given["bias"]
    x = ([case["input"]], [case["keys"]]) if outside else [case["input"]]
    y, cache = pool.forward(x)
    dx = pool.backward(cache, [case["grad_output"]])
    assert_near(y, case["expected_output"], case, dtype)
    assert_near(pool.attention_weights(x), case["expected_attention"], case, dtype)
    assert_near(dx[0], case["expected_grad_input"], case, dtype)
    if outside:
        assert_near(dx[1], case["expected_grad_keys"], case, dtype)


def test_han_sizes(shared):
    case = read(shared, "architectures", "han_three_levels")
    sizes = [case["options"][f"{name}_size"] for name in ("input", "output", "attention")]
    han = HAN(*sizes, gains=case["options"]["gains_from_leaves"])
    cells = [level.layers[1].layer for level in han.levels]
    assert [cell.input_size for cell in cells] == case["expected_birnn_input_sizes"]
    assert [2 * cell.hidden_size for cell in cells] == case["expected_birnn_output_sizes"]
    assert list(han.layers[-1].weight.value.T.shape) == case["expected_output_weights_shape"]
