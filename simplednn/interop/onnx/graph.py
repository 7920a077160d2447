"""A growing ONNX graph, and its view of sequences: padded arrays with their lengths."""

import functools
from typing import Any, NamedTuple

import numpy as np
from onnx import helper, numpy_helper

from ...parameter import Parameter

OPSET = 17


class Value(NamedTuple):
    """Rows (batch, width), or sequences (batch, time, width) whose padding holds anything. Ids have no width."""

    name: str
    sequences: bool
    width: int | None

    def named(self, name: str, width: int | None = None) -> Value:
        return Value(name, self.sequences, width or self.width)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._parameters: dict[Parameter, str] = {}

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node, and return the name of its output. Inputs that are no names become constants."""
        output = f"{kind}_{len(self.nodes)}"
        names = [given if isinstance(given, str) else self._constant(given) for given in inputs]
        self.nodes.append(helper.make_node(kind, names, [output], output, **attributes))
        return output

    def _constant(self, value: Any) -> str:
        if isinstance(value, Parameter):  # A shared one is stored once.
            self._parameters[value] = self._parameters.get(value) or self._constant(value.value)
            return self._parameters[value]
        array = np.asarray(value)
        return self.exact(array.astype(np.float32 if array.dtype.kind == "f" else np.int64))

    def exact(self, array: np.ndarray) -> str:
        """A constant in the array's own precision."""
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    @functools.cached_property
    def steps(self) -> str:
        """0, 1, ... for the time axis."""
        return self.op("Range", 0, self.op("Gather", self.op("Shape", "x"), 1), 1)

    @functools.cached_property
    def length_column(self) -> str:
        return self.op("Unsqueeze", "lengths", [1])

    @functools.cached_property
    def real(self) -> str:
        """(batch, time): which steps are no padding."""
        return self.op("Less", self.steps, self.length_column)

    def only(self, steps: str, x: Value, elsewhere: float = 0.0) -> str:
        """x at the steps that a (batch, time) mask picks."""
        return self.op("Where", self.op("Unsqueeze", steps, [2]), x.name, elsewhere)

    def time_first(self, name: str) -> str:
        """Swap the axes of batch and time, there or back."""
        return self.op("Transpose", name, perm=[1, 0, 2])

    def reversed(self, x: Value) -> Value:
        return x.named(self.op("ReverseSequence", x.name, "lengths", batch_axis=0, time_axis=1))

    def total(self, x: Value, steps: str) -> Value:
        return Value(self.op("ReduceSum", self.only(steps, x), [1], keepdims=0), False, x.width)

    def last(self, x: Value) -> Value:
        """Each sequence's last row, or zeros if it has none."""
        return self.total(x, self.op("Equal", self.op("Add", self.steps, 1), self.length_column))
