"""A graph, or a function written with ops, as a layer or a loss whose backward pass nobody has to derive."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..layers import Layer
from ..losses import LossValue, RowLoss
from ..passes import current_pass
from ..simplemath import batches, checks
from ..simplemath.batches import Batch
from .graph import Graph
from .plan import ancestors
from .values import PLACEHOLDER, VARIABLE, Value


def _check_ends(owner: str, inputs: Sequence[Value], output: Value) -> Graph:
    if not all(type(value) is Value for value in (*inputs, output)):
        raise TypeError(f"{owner}: expected values of a graph, got {(*inputs, output)!r:.200}; see from_function")
    graph = output.graph
    for value in inputs:
        if graph[value].op != PLACEHOLDER or not value.shape:
            raise ValueError(f"{owner}: expected each input to be a placeholder for rows, got {value!r}")
    for value in ancestors([graph.as_value(output)], inputs):
        if value.op == PLACEHOLDER:
            raise ValueError(f"{owner}: {output.name!r} also needs {value!r}, which is not among the inputs")
    return graph


class GraphLayer(Layer):
    """A layer that computes one value of a graph from placeholders of shape (None, width), a row for each item.

    The graph's variables are its parameters. It is saved with its graph, so loading needs none of your code.

    Args:
        inputs: a placeholder, or a list of several.

    >>> from simplednn.simplemath import ops
    >>> swish = GraphLayer.from_function(lambda x, beta: x * ops.sigmoid(beta * x), 3, beta=np.ones(3))
    >>> swish(np.zeros((2, 3))).shape, list(swish.parameters())
    ((2, 3), ['graph.beta'])
    """

    takes, reads_ids, mixes_examples = "rows", False, None

    def __init__(self, inputs: Any, output: Value) -> None:
        inputs = tuple(inputs) if isinstance(inputs, tuple | list) else (inputs,)
        self.graph = _check_ends("GraphLayer", inputs, output)
        for value in *inputs, output:
            if len(value.shape) != 2 or value.shape[0] is not None or value.dtype.kind != "f":
                raise ValueError(f"GraphLayer: expected float rows of shape (None, width), got {value!r}")
        self.inputs, self.output, self.n_inputs = inputs, output, len(inputs)
        widths = tuple([value.shape[1] for value in inputs])
        self.input_size = widths if len(widths) > 1 else widths[0]

    @classmethod
    def from_function(
        cls,
        function: Callable[..., Value],
        input_size: int | tuple[int, ...] | None = None,
        *,
        dtype: DTypeLike = np.float32,
        **variables: ArrayLike,
    ) -> GraphLayer:
        """Record `function(x, **variables)` once.

        Args:
            input_size: the width of x; None for any; a tuple for several inputs.
            variables: the first values of the parameters.
        """
        graph, widths = Graph(dtype), input_size if type(input_size) is tuple else (input_size,)
        made = {name: graph.variable(name, value) for name, value in variables.items()}
        inputs = [graph.placeholder(f"input_{i}", (None, width)) for i, width in enumerate(widths)]  # type: ignore[arg-type]
        return cls(inputs, function(*inputs, **made))

    def __repr__(self) -> str:
        return f"GraphLayer({', '.join(value.name for value in self.inputs)} → {self.output.name})"

    @np.errstate(all="ignore")
    def forward(self, x: Any) -> tuple[np.ndarray, Any]:
        rows = batches.members(x)
        if not all(type(member) is np.ndarray for member in rows):
            raise ValueError(f"{self!r}: expected dense rows, got {batches.describe(x)}")
        plan = self.graph.plan((self.output,), self.inputs, rows[0].dtype)
        slots = plan.forward(rows, keep=current_pass().training)
        y = np.array(plan.results(slots)[0], rows[0].dtype, order="C")
        if len(y) != len(rows[0]):
            raise ValueError(f"{self!r}: expected a row for each of {len(rows[0])} items, got {len(y)}")
        return y, (plan, slots)

    @np.errstate(all="ignore")
    def backward(self, cache: Any, dy: np.ndarray, need_dx: bool = True) -> Any:
        plan, slots = cache
        trained, n = [value for value in plan.variables if not value.stored.frozen], len(self.inputs) * need_dx
        found = plan.backward(slots, [dy], (*range(n), *[plan.slot[value] for value in trained]))
        for value, gradient in zip(trained, found[n:], strict=True):
            if gradient is not None:
                value.stored.grad += gradient
        dx = [np.zeros_like(slots[i]) if found[i] is None else np.array(found[i], order="C") for i in range(n)]
        return tuple(dx) if n > 1 else dx[0] if n else None


class GraphLoss(RowLoss):
    """A loss that a graph computes from a placeholder for the model's outputs and one for the targets.

    Args:
        loss: a loss for each row, or a row of terms to add up. A scalar is taken as the batch's mean, and then sample
            weights cannot be applied.

    >>> from simplednn.simplemath import ops
    >>> log_cosh = GraphLoss.from_function(lambda y, t: ops.log(ops.cosh(y - t)))
    >>> log_cosh([[1.0, 2.0]], [[1.0, 2.0]]).mean
    0.0
    """

    def __init__(self, outputs: Value, targets: Value, loss: Value) -> None:
        self.graph = _check_ends("GraphLoss", (outputs, targets), loss)
        if loss.dtype.kind != "f" or loss.shape[:1] not in ((), (None,)):
            raise ValueError(f"GraphLoss: expected a float loss for each row, or a scalar, got {loss!r}")
        for value in ancestors([loss]):
            if value.op == VARIABLE:
                raise ValueError(f"GraphLoss: {value!r} would not be trained; move it to a layer, or use to_constant()")
        self.outputs, self.targets, self.loss = outputs, targets, loss

    @classmethod
    def from_function(cls, function: Callable[[Value, Value], Value]) -> GraphLoss:
        """Record `function(outputs, targets)` once. Both are rows of the same width."""
        graph = Graph(np.float64)  # So that constants keep their digits. It runs in the outputs' precision.
        outputs, targets = (graph.placeholder(name, (None, None)) for name in ("outputs", "targets"))
        return cls(outputs, targets, function(outputs, targets))

    def __repr__(self) -> str:
        return f"GraphLoss({self.loss.name})"

    def read_rows(self, targets: np.ndarray, width: int) -> np.ndarray:
        if self.outputs.shape[1:] not in ((None,), (width,)):
            raise ValueError(f"expected outputs of shape {self.outputs.shape}, got rows of {width}")
        if self.targets.shape[1:] == (None,) or self.targets.shape[1:] == (width,):
            targets = super().read_rows(targets, width)
        batches.require_finite("the targets", targets := checks.numbers("the targets", targets))
        fitted = self.targets.fitted(targets)
        return targets if targets.dtype.kind == fitted.dtype.kind == "f" else fitted

    def compute(self, outputs: Batch, targets: Batch, weights: Batch | None) -> LossValue:
        if weights is not None and not self.loss.shape:
            raise ValueError(f'{self!r}: sample weights need a loss for each row, as reduction="none" gives')
        return super().compute(outputs, targets, weights)

    @np.errstate(all="ignore")
    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not len(y):
            return np.zeros(0), np.zeros_like(y)
        plan = self.graph.plan((self.loss,), (self.outputs, self.targets), y.dtype)
        slots = plan.forward([y, targets.astype(y.dtype, copy=False) if targets.dtype.kind == "f" else targets], True)
        z = plan.results(slots)[0]
        if z.ndim and len(z) != len(y):
            raise ValueError(f"{self!r}: expected a loss for each of {len(y)} rows, got {len(z)}")
        (gradient,) = plan.backward(slots, [np.full(z.shape, 1 if z.ndim else len(y), z.dtype)], (0,))
        losses = z.reshape(len(y), -1).sum(axis=1) if z.ndim else np.full(len(y), z)
        return losses, np.zeros_like(y) if gradient is None else np.ascontiguousarray(gradient, y.dtype)
