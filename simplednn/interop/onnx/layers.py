"""Layers as ONNX nodes. Each function takes the graph, a layer and its input, and returns the output."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto

from ... import layers as ours
from ...activations import ReLU, Sigmoid, Softsign, Tanh
from ...models import DeepBiRNN
from .activations import activate
from .graph import Graph, Value

_CELL_ACTIVATIONS = {Tanh: "Tanh", ReLU: "Relu", Sigmoid: "Sigmoid", Softsign: "Softsign"}


class ExportError(ValueError):
    """Its message names the layer."""


def require_known(layer: ours.Layer) -> None:
    """By exact class, since a subclass may compute something else."""
    for path, part in {"": layer, **layer.modules()}.items():
        if isinstance(part, ours.Layer) and type(part) not in LAYERS:
            known = ", ".join(sorted(kind.__name__ for kind in LAYERS))
            raise ExportError(f"cannot export {type(part).__name__}{path and f' ({path})'}; ONNX export has {known}")


def add(g: Graph, layer: ours.Layer, x: Any) -> Any:
    try:
        if type(x) is tuple and type(layer) not in (ours.Sequential, ours.Parallel, *MERGES):
            raise ValueError("it is given several inputs")
        if layer.takes == "sequences" and not x.sequences:
            raise ValueError("it needs sequences but is given rows; nested sequences cannot be exported")
        return LAYERS[type(layer)](g, layer, x)
    except ValueError as error:
        raise error if type(error) is ExportError else ExportError(f"cannot export {layer!r}: {error}") from None


def _affine(g: Graph, x: str, weight: Any, bias: Any) -> str:
    product = g.op("MatMul", x, weight)
    return product if bias is None else g.op("Add", product, bias)


def _dense(g: Graph, layer: ours.Dense, x: Value) -> Value:
    return x.named(activate(g, _affine(g, x.name, layer.weight, layer.bias), layer.activation), layer.output_size)


def _embedding(g: Graph, layer: ours.Embedding, x: Value) -> Value:
    ids = g.op(
        "Where", g.op("Less", x.name, 0), layer.n_ids, x.name
    )  # An error, where Gather would count from the end.
    return x.named(g.op("Gather", layer.weight, ids), layer.output_size)


def _layer_norm(g: Graph, layer: ours.LayerNorm, x: Value) -> Value:
    return x.named(g.op("LayerNormalization", x.name, layer.gain, layer.bias, axis=-1, epsilon=layer.epsilon))


def _batch_norm(g: Graph, layer: ours.BatchNorm, x: Value) -> Value:
    if not layer.running:
        raise ValueError("without running statistics, its outputs depend on the rest of the batch")
    factor = layer.gain.value / np.sqrt(layer.running_variance + layer.epsilon)
    return x.named(g.op("Add", g.op("Mul", g.op("Sub", x.name, layer.running_mean), factor), layer.bias))


def _highway(g: Graph, layer: ours.Highway, x: Value) -> Value:
    halves = zip(np.hsplit(layer.weight.value, 2), np.hsplit(layer.bias.value, 2), strict=True)
    a_h, a_t = (_affine(g, x.name, weight, bias) for weight, bias in halves)
    change = g.op("Sub", activate(g, a_h, layer.activation), x.name)
    return x.named(g.op("Add", x.name, g.op("Mul", g.op("Sigmoid", a_t), change)))


def _convolution(g: Graph, layer: ours.Conv1D, x: Value) -> Value:
    """ONNX wants time last, and weights (out, in, width)."""
    if layer.padding == "valid":
        raise ValueError('padding="valid" shortens the sequences, and a graph has one set of lengths')
    dense, reach = layer.dense, (layer.width - 1) * layer.dilation
    before = reach // 2 if layer.padding == "same" else reach
    weights = [dense.weight.value.reshape(layer.width, layer.input_size, -1).T, *filter(None, [dense.bias])]
    signal = g.op("Transpose", g.only(g.real, x), perm=[0, 2, 1])
    z = g.op("Conv", signal, *weights, dilations=[layer.dilation], pads=[before, reach - before])
    return x.named(activate(g, g.op("Transpose", z, perm=[0, 2, 1]), dense.activation), layer.output_size)


def _squared_distance(g: Graph, layer: ours.SquaredDistance, x: Value) -> Value:
    return x.named(g.op("ReduceSumSquare", _dense(g, layer.projection, x).name, axes=[-1]), 1)


def _recurrent(g: Graph, layer: Any, x: Value) -> Value:
    """ONNX wants weights (out, in), a second bias, and the gates as i, o, f, g in an LSTM and u, r, g in a GRU."""
    if type(layer.activation) not in _CELL_ACTIVATIONS:
        raise ValueError(f"its activation must be tanh, relu, sigmoid or softsign, not {layer.activation.name}")
    phi, n = _CELL_ACTIVATIONS[type(layer.activation)], layer.hidden_size
    W, b, U = layer.input.weight.value, layer.input.bias.value, layer.recurrent_weight.value
    v, options = np.zeros_like(b), {}
    if type(layer) is ours.LSTM:
        kind, gates, functions = "LSTM", [0, 3, 1, 2], ["Sigmoid", phi, phi]
    elif type(layer) is ours.GRU:
        kind, gates, functions = "GRU", [1, 0, 2], ["Sigmoid", phi]
        U, options = (
            np.hstack([U, layer.recurrent_candidate.value]),
            {"linear_before_reset": int(not layer.reset_before)},
        )
        v[2 * n :] = 0 if layer.reset_before else layer.candidate_bias.value
    else:
        kind, gates, functions = "RNN", [0], [phi]
    order = np.arange(len(b)).reshape(-1, n)[gates].ravel()
    weights = W.T[None, order], U.T[None, order], np.append(b[order], v[order])[None]
    lengths = g.op("Cast", "lengths", to=TensorProto.INT32)
    y = g.op(kind, g.time_first(x.name), *weights, lengths, hidden_size=n, activations=functions, **options)
    return x.named(g.time_first(g.op("Squeeze", y, [1])), n)


def _bidirectional(g: Graph, layer: ours.Bidirectional, x: Value) -> Value:
    a, b = add(g, layer.layer, x), add(g, layer.reverse, g.reversed(x))
    return add(g, layer.merge, (g.last(a), g.last(b)) if layer.output == "final" else (a, g.reversed(b)))


def _mean_pool(g: Graph, _: Any, x: Value) -> Value:
    total, count = g.total(x, g.real), g.op("Cast", g.op("Max", g.length_column, 1), to=TensorProto.FLOAT)
    return total.named(g.op("Div", total.name, count))


def _max_pool(g: Graph, _: Any, x: Value) -> Value:
    highest = g.op("ReduceMax", g.only(g.real, x, -np.inf), axes=[1], keepdims=0)
    return Value(g.op("Where", g.op("Greater", g.length_column, 0), highest, 0.0), False, x.width)


def _in_series(g: Graph, layer: ours.Sequential, x: Any) -> Any:
    return functools.reduce(lambda y, inner: add(g, inner, y), layer.layers, x)


def _parallel(g: Graph, layer: ours.Parallel, x: Any) -> tuple[Value, ...]:
    inputs = x if type(x) is tuple else [x] * len(layer.layers)
    return tuple(add(g, branch, given) for branch, given in zip(layer.layers, inputs, strict=True))


def _merge(g: Graph, layer: ours.Layer, xs: Any) -> Value:
    if type(xs) is not tuple or any(type(x) is tuple or x.sequences != xs[0].sequences for x in xs):
        raise ValueError("it needs several inputs of one kind from a Parallel; a graph has only one input of its own")
    return MERGES[type(layer)](g, layer, xs)


def _concat(g: Graph, _: Any, xs: Any) -> Value:
    widths = [x.width for x in xs]
    return Value(g.op("Concat", *[x.name for x in xs], axis=-1), xs[0].sequences, sum(widths) if all(widths) else None)


def _fold(g: Graph, kind: str, xs: Any) -> Value:
    if len(widths := {x.width for x in xs} - {None}) > 1:  # ONNX would spread a single column over the others.
        raise ValueError(f"expected inputs of one width, got the widths {sorted(widths)}")
    return functools.reduce(lambda a, b: a.named(g.op(kind, a.name, b.name), b.width), xs)


def _affine_merge(g: Graph, layer: ours.Affine, xs: Any) -> Value:
    return add(g, layer.activate, _fold(g, "Add", [add(g, *pair) for pair in zip(layer.parts, xs, strict=True)]))


MERGES: dict[type, Callable[[Graph, Any, Any], Value]] = {
    ours.Affine: _affine_merge,
    ours.Average: lambda g, _, xs: xs[0].named(g.op("Div", _fold(g, "Add", xs).name, float(len(xs)))),
    ours.Concat: _concat,
    ours.ConcatDense: lambda g, layer, xs: add(g, layer.dense, _concat(g, None, xs)),
    ours.Difference: lambda g, _, xs: _fold(g, "Sub", xs),
    ours.Product: lambda g, _, xs: _fold(g, "Mul", xs),
    ours.Sum: lambda g, _, xs: _fold(g, "Add", xs),
}
LAYERS: dict[type, Callable[[Graph, Any, Any], Any]] = {
    ours.Activate: lambda g, layer, x: x.named(activate(g, x.name, layer.activation)),
    ours.BatchNorm: _batch_norm,
    ours.Bidirectional: _bidirectional,
    ours.Conv1D: _convolution,
    ours.Dense: _dense,
    ours.Dropout: lambda g, _, x: x,
    ours.Embedding: _embedding,
    ours.GRU: _recurrent,
    ours.Highway: _highway,
    ours.LastPool: lambda g, _, x: g.last(x),
    ours.LayerNorm: _layer_norm,
    ours.LSTM: _recurrent,
    ours.MaxPool: _max_pool,
    ours.MeanPool: _mean_pool,
    ours.Parallel: _parallel,
    ours.Residual: lambda g, layer, x: _fold(g, "Add", [x, add(g, layer.layer, x)]),
    ours.Sequential: _in_series,
    DeepBiRNN: _in_series,
    ours.SimpleRNN: _recurrent,
    ours.SquaredDistance: _squared_distance,
    ours.SumPool: lambda g, _, x: g.total(x, g.real),
    **dict.fromkeys(MERGES, _merge),
}
