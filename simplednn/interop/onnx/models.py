"""A whole ONNX model: its inputs and output, and what an estimator does around its network."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from ... import __version__
from ...layers import Layer
from . import layers
from .graph import OPSET, Graph, Value

_MOST_ROUNDING = 1e-4  # As a share of a column's spread.


def export(model: Any, sequences: bool | None) -> Any:
    network = model if isinstance(model, Layer) else model.model_
    layers.require_known(network)
    parts = [part for part in (network, *network.modules().values()) if isinstance(part, Layer)]
    if sequences is None:
        sequences = any(part.takes == "sequences" for part in parts)
    if sequences and any(getattr(part, "rows_only", False) for part in parts):
        raise layers.ExportError("cannot export for sequences a Sequential that is marked `rows_only`")
    ids = bool(network.reads_ids)
    width = None if ids else _input_width(parts)

    g, x = Graph(), Value("x", sequences, width)
    if sequences:  # Whatever the padding holds, it must not be looked up or computed with.
        x = x.named(g.op("Where", g.real, "x", 0) if ids else g.only(g.real, x))
    y = layers.add(g, network, x) if model is network else _estimator(g, model, x)
    if type(y) is tuple:
        raise layers.ExportError("cannot export a Parallel at the end: a graph has one output, so merge its branches")
    g.nodes.append(helper.make_node("Identity", [g.only(g.real, y) if y.sequences else y.name], ["y"]))

    shape = _axes(x) + [width or "features"] * (not ids)
    x_type, y_type = (_float_type(getattr(model, name, None)) for name in ("scaler_", "target_scaler_"))
    inputs = [helper.make_tensor_value_info("x", TensorProto.INT64 if ids else x_type, shape)]
    inputs += [helper.make_tensor_value_info("lengths", TensorProto.INT64, ["batch"])] * sequences
    output = helper.make_tensor_value_info("y", y_type, [*_axes(y), y.width])
    graph = helper.make_graph(g.nodes, type(model).__name__, inputs, [output], g.constants)
    proto = helper.make_model_gen_version(  # The oldest file version that will do, so that older runtimes read it.
        graph, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="simplednn", producer_version=__version__
    )
    try:
        onnx.checker.check_model(proto, full_check=True)
    except onnx.shape_inference.InferenceError as error:
        raise layers.ExportError(f"cannot export {network!r}: its layers do not fit together ({error})") from None
    return proto


def _axes(value: Value) -> list[Any]:
    return ["batch", "time"] if value.sequences else ["batch"]


def _input_width(parts: list[Any]) -> int | None:
    """That of the first layer which has one, unless a merge comes before it."""
    for part in parts:
        if type(part.input_size) is int or type(part) in layers.MERGES:
            return None if type(part) in layers.MERGES else part.input_size
    return None


def _float_type(scaler: Any) -> int:
    """float64 only where float32 would blur a column that lies far from 0, such as timestamps."""
    blurred = scaler and (np.abs(scaler.mean) * np.finfo(np.float32).eps > _MOST_ROUNDING * scaler.scale).any()
    return TensorProto.DOUBLE if blurred else TensorProto.FLOAT


def _statistics(g: Graph, scaler: Any) -> list[str]:
    dtype = helper.tensor_dtype_to_np_dtype(_float_type(scaler))
    return [g.exact(values.astype(dtype)) for values in (scaler.mean, scaler.scale)]


def _estimator(g: Graph, estimator: Any, x: Value) -> Value:
    if scaler := estimator.scaler_:
        mean, scale = _statistics(g, scaler)
        x = x.named(g.op("Cast", g.op("Div", g.op("Sub", x.name, mean), scale), to=TensorProto.FLOAT))
    y = layers.add(g, estimator.model_, x)
    if hasattr(estimator, "classes_"):
        return y.named(g.op("Sigmoid" if estimator.multilabel_ else "Softmax", y.name))
    mean, scale = _statistics(g, estimator.target_scaler_)
    wide = g.op("Cast", y.name, to=_float_type(estimator.target_scaler_))
    return y.named(g.op("Add", g.op("Mul", wide, scale), mean))
