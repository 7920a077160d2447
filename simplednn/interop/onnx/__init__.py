"""Export to ONNX."""

import os
from typing import Any

from ...extras import needs
from ...layers import Layer
from ...serialization.atomic import write_atomically


def to_onnx(model: Any, path: str | os.PathLike[str] | None = None, *, sequences: bool | None = None) -> Any:
    """The model's inference as an `onnx.ModelProto` in float32, which is also written to `path` if there is one.

    Its input "x" holds rows or ids, and its output is "y". Sequences come padded to (batch, time, ...) with anything,
    beside a second input, "lengths"; the padding of y is zeros.

    Args:
        model: a layer. Or a fitted `NeuralClassifier` or `NeuralRegressor`: its scaling goes into the graph, and y is
            what `predict_proba` or `predict` gives. x or y is float64 if it has a column such as timestamps.
        sequences: whether x holds sequences; by default, if a layer needs them.

    Raises:
        ValueError: names the layer that cannot be exported.
    """
    with needs("onnx"):
        from .models import export

    if not (isinstance(model, Layer) or hasattr(model, "scaler_")):
        raise TypeError(
            f"to_onnx expects a layer, or a fitted NeuralClassifier or NeuralRegressor, got {type(model).__name__}"
        )
    proto = export(model, sequences)
    if path is not None:
        write_atomically(path, proto.SerializeToString())
    return proto
