"""What a numpy formula does, recorded as element-wise nodes and the steps that write them to memory."""

from dataclasses import dataclass, field

import numpy as np

# Which row of a buffer belongs to the row being computed: the row of the same number, the row of its sequence, a row
# of the running task's scratch space, none (a weight), or the row of a table that a list of places names for it.
ROWS, CARRIED, SCRATCH, FIXED, TABLE = range(5)
_CONDITIONS = {
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "equal",
    "not_equal",
    "bitwise_and",
    "bitwise_or",
    "invert",
}


@dataclass(eq=False)
class Buffer:
    """An array that the formula reads or writes. A width of 0 is a scalar."""

    kind: int
    width: int
    height: int | None = None  # Of a fixed matrix.
    argument: int | None = None  # Its place among the call's arguments and outputs; None if the program owns it.
    written: bool = False
    multiplied: bool = False  # Whether it is a product's left side or result.
    writers: list[Store | Product] = field(default_factory=list)


@dataclass(eq=False, frozen=True)
class Node:
    """An element-wise function of other nodes, a "load" of `width` columns of a buffer, or a "constant"."""

    function: str
    inputs: tuple[Node, ...]
    width: int
    per_row: bool
    buffer: Buffer | None = None
    start: float = 0  # The first column of a load; the value of a constant.


@dataclass(eq=False)
class Store:
    node: Node
    target: Node
    how: str = "set"  # Or "sum" or "max" along each row.


@dataclass(eq=False)
class Product:
    """target = left @ matrix, or left @ matrix.T, plus a vector if there is a `bias`."""

    left: Node
    matrix: Buffer
    transposed: bool
    target: Node
    bias: Node | None = None


@dataclass(eq=False)
class Total:
    """target += left.T @ right, or right.sum(axis=0) if there is no left. It runs once, after all the rows."""

    left: Node | None
    right: Node
    target: Buffer | None = None


class Graph:
    """Builds nodes, each distinct one once.

    If `indexed`, the rows being computed lie anywhere in their arrays. Loops can follow an index, but products cannot,
    so those work on copies.
    """

    def __init__(self, dtype: np.dtype, indexed: bool) -> None:
        self.dtype, self.indexed = dtype, indexed
        self.assigned: dict[Buffer, Node] = {}
        self.totals: list[Total] = []
        self._nodes: dict[tuple, Node] = {}
        self._homes: dict[Node, Node] = {}

    def _node(self, *fields: object) -> Node:
        return self._nodes.setdefault(fields, Node(*fields))  # type: ignore[arg-type]

    def constant(self, value: float) -> Node:
        return self._node("constant", (), 0, False, None, float(value))

    def load(self, buffer: Buffer, start: int = 0, width: int | None = None) -> Node:
        return self._node("load", (), buffer.width if width is None else width, buffer.kind != FIXED, buffer, start)

    def apply(self, function: str, *inputs: Node) -> Node:
        widths = [node.width for node in inputs]
        if len(set(widths) - {0, 1}) > 1:
            raise ValueError(f"np.{function} cannot combine rows of {' and '.join(map(str, widths))} columns")
        if function == "add" and all(node.function in _CONDITIONS for node in inputs):  # As in numpy.
            function = "bitwise_or"
        if function == "add" and (biased := self._with_bias(*inputs)):
            return biased
        return self._node(function, inputs, max(widths), any(node.per_row for node in inputs))

    def _with_bias(self, rows: Node, vector: Node) -> Node | None:
        """A product adds a vector for nothing, as it stores its result."""
        step = rows.buffer.writers[0] if rows.buffer and rows.buffer.writers else None
        if not (isinstance(step, Product) and step.target is rows and step.bias is None):
            return None
        if not vector.buffer or vector.per_row or vector.width != rows.width:
            return None
        return self.product(step.left, step.matrix, step.transposed, vector)

    def columns(self, node: Node, start: int, width: int) -> Node:
        """A slice of a formula is the formula of its operands' slices."""
        if node.width <= 1 or width == node.width:
            return node
        if node.buffer:
            return self.load(node.buffer, int(node.start) + start, width)
        inputs = tuple(self.columns(source, start, width) for source in node.inputs)
        return self._node(node.function, inputs, width, node.per_row)

    def _write(self, node: Node, target: Node, how: str = "set") -> Node:
        assert target.buffer
        target.buffer.writers.append(Store(node, target, how))
        return target

    def copy(self, node: Node) -> Node:
        """A load of a buffer that holds just this node."""
        if node not in self._homes:
            self._homes[node] = self._write(node, self.load(Buffer(SCRATCH, node.width)))
        return self._homes[node]

    def concatenate(self, parts: list[Node]) -> Node:
        buffer, start = Buffer(SCRATCH, sum(part.width for part in parts)), 0
        for part in parts:
            self._write(part, self.load(buffer, start, part.width))
            start += part.width
        return self.load(buffer)

    def reduce(self, how: str, node: Node) -> Node:
        return self._write(node, self.load(Buffer(SCRATCH, 1)), how)

    def product(self, left: Node, matrix: Buffer, transposed: bool, bias: Node | None = None) -> Node:
        assert matrix.height is not None
        depth, width = (matrix.width, matrix.height) if transposed else (matrix.height, matrix.width)
        if left.width != depth:
            raise ValueError(f"rows of {left.width} columns cannot be multiplied by a ({depth}, {width}) matrix")
        if not left.buffer or (self.indexed and left.buffer.kind == ROWS):
            left = self.copy(left)
        assert left.buffer
        result = Buffer(SCRATCH, width)
        left.buffer.multiplied = result.multiplied = True
        result.writers.append(Product(left, matrix, transposed, self.load(result), bias))
        return self.load(result)

    def for_all_rows(self, node: Node) -> Node:
        """A load of the node from a buffer that still holds every row when the last row is done."""
        if not node.buffer or node.buffer.kind == CARRIED or node.buffer in self.assigned:
            node = self.copy(node)
        assert node.buffer
        if self.indexed and node.buffer.multiplied:
            node = self.columns(self.copy(self.load(node.buffer)), int(node.start), node.width)
        assert node.buffer
        node.buffer.kind = ROWS
        return node
