"""What a numpy formula does, recorded as element-wise nodes and the steps that write them to memory."""

from dataclasses import dataclass, field, replace

import numpy as np

from .job import AFTER, BEFORE, BODY

# Which row of a buffer belongs to the row being computed: the row of the same number, the row of its sequence, a row
# of the running task's scratch space, none (a weight), or the row of a table that a list of places names for it.
ROWS, CARRIED, SCRATCH, FIXED, TABLE = range(5)


@dataclass(eq=False)
class Buffer:
    """An array that the formula reads or writes. A width of 0 is a scalar."""

    kind: int
    width: int
    height: int | None = None  # Of a fixed matrix.
    argument: int | None = None  # Its place among the call's arguments and outputs; None if the program owns it.
    written: bool = False
    multiplied: int = 0  # Of how many products in the body it is the left side or the result.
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
    section: int = BODY


@dataclass(eq=False)
class Total:
    """target += left.T @ right, or right.sum(axis=0) if there is no left. It runs once, after all the rows."""

    left: Node | None
    right: Node
    target: Buffer | None = None


def _product_of(node: Node) -> Product | None:
    step = node.buffer.writers[0] if node.buffer and node.buffer.writers else None
    return step if isinstance(step, Product) and step.target is node else None


class Graph:
    """Builds nodes, each distinct one once.

    If `indexed`, the rows being computed lie anywhere in their arrays. Loops can follow an index, but products cannot,
    so those work on copies. If also `timed`, the formula is one step of a time loop. A product of an argument is then
    made before the loop, for all steps at once, and one that no later step needs can be `postponed` likewise.
    """

    def __init__(self, dtype: np.dtype, indexed: bool, timed: bool) -> None:
        self.dtype, self.indexed, self.timed = dtype, indexed, timed
        self.assigned: dict[Buffer, Node] = {}
        self.totals: list[Total] = []
        self._nodes: dict[tuple, Node] = {}
        self._homes: dict[Node, Node] = {}

    def _node(self, *fields: object) -> Node:
        return self._nodes.setdefault(fields, Node(*fields))  # type: ignore[arg-type]

    def constant(self, value: float) -> Node:
        if value == 0 and np.signbit(value):  # −0.0 == 0.0, so as a constant it would be taken for the other zero.
            return self.apply("copysign", self.constant(0), self.constant(-1))
        return self._node("constant", (), 0, False, None, float(value))

    def load(self, buffer: Buffer, start: int = 0, width: int | None = None) -> Node:
        return self._node("load", (), buffer.width if width is None else width, buffer.kind != FIXED, buffer, start)

    def apply(self, function: str, *inputs: Node) -> Node:
        widths = [node.width for node in inputs]
        if len(set(widths) - {0, 1}) > 1:
            raise ValueError(f"np.{function} cannot combine rows of {' and '.join(map(str, widths))} columns")
        if function == "add" and (biased := self._with_bias(*inputs)):
            return biased
        return self._node(function, inputs, max(widths), any(node.per_row for node in inputs))

    def _with_bias(self, rows: Node, vector: Node) -> Node | None:
        """A product adds a vector for nothing, as it stores its result."""
        step = _product_of(rows)
        if not step or step.bias:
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
            self._homes[node] = self.new_copy(node)
        return self._homes[node]

    def new_copy(self, node: Node) -> Node:
        return self._write(node, self.load(Buffer(SCRATCH, node.width)))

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
        kind = left.buffer.kind if left.buffer else None
        if self.timed and left.buffer and kind in (ROWS, TABLE) and not left.buffer.writers:
            return self._made(Product(left, matrix, transposed, self.load(Buffer(kind, width)), bias, BEFORE))
        if not left.buffer or (self.indexed and kind in (ROWS, TABLE)):
            left = self.copy(left)
        assert left.buffer
        left.buffer.multiplied += 1
        return self._made(Product(left, matrix, transposed, self.load(Buffer(SCRATCH, width, multiplied=1)), bias))

    def _made(self, product: Product) -> Node:
        assert product.target.buffer
        product.target.buffer.writers.append(product)
        return product.target

    def postponed(self, node: Node) -> Node:
        """If it is a product in a time loop's body, the same one made after the loop."""
        product = _product_of(node)
        if not (product and product.section == BODY and product.left.buffer):
            return node
        product.left.buffer.multiplied -= 1
        left, target = self.for_all_rows(product.left), self.load(Buffer(ROWS, node.width))
        return self._made(replace(product, left=left, target=target, section=AFTER))

    def for_all_rows(self, node: Node) -> Node:
        """A load of the node from a buffer that still holds every row when the last row is done."""
        if not node.buffer or node.buffer.kind in (CARRIED, TABLE) or node.buffer in self.assigned:
            node = self.copy(node)
        assert node.buffer
        if self.indexed and node.buffer.multiplied:
            node = self.columns(self.copy(self.load(node.buffer)), int(node.start), node.width)
        assert node.buffer
        node.buffer.kind = ROWS
        return node
