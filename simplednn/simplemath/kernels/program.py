"""Turns a formula, for arguments of given widths, into the table of integers that `launch` executes."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import job, tasks
from .graph import CARRIED, FIXED, ROWS, TABLE, Buffer, Graph, Node, Product, Total
from .loops import fused_loop
from .schedule import Loop, needed_for, schedule
from .symbols import WHAT_IS_ALLOWED, Matrix, Symbol, UnsupportedError, unsupported
from .tiles import PANEL_BYTES, tile_table

ALL_ROWS, LISTED_ROWS, FEW_STEPS, MANY_STEPS, STEPS_ON_TABLE = range(5)  # The ways to run a formula.

_TERM_COST = 2  # An element-wise operation takes about as long as so many multiplications inside a product.
_SLOW_FUNCTIONS = {"exp", "expm1", "tanh", "log", "log1p", "sqrt", "divide"}


def _stand_in(graph: Graph, value: Any, place: int, kind: int) -> Any:
    if type(value) is float and kind == FIXED:
        buffer = Buffer(FIXED, 0, argument=place)
        return Symbol(graph, graph.load(buffer))
    if not isinstance(value, np.ndarray):
        return value
    if kind == FIXED and value.ndim == 2:
        return Matrix(graph, Buffer(FIXED, value.shape[1], value.shape[0], place))
    buffer = Buffer(kind, value.shape[-1], argument=place)
    return Symbol(graph, graph.load(buffer), None if kind == TABLE else buffer)  # A table is never written.


def _holds_a_stand_in(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return any(map(_holds_a_stand_in, value.values() if isinstance(value, dict) else value))
    return isinstance(value, Symbol | Matrix | Total)


class Program:
    """A traced formula.

    Attributes:
        plan: what `entry` needs. The table; the widths and dtype of the output arrays, which it appends to the
            arguments; what the formula returned besides arrays, which it appends after them; and a function that picks
            the formula's result out of all those.
        cost: of one row, in multiplications.
    """

    def __init__(
        self, formula: Callable[..., Any], arguments: Sequence[Any], rows: int, carried: int, mode: int
    ) -> None:
        self.dtype = arguments[0].dtype
        self.widths: list[int] = []
        self.cost = 0
        self._graph = graph = Graph(self.dtype, indexed=mode != ALL_ROWS, timed=mode >= FEW_STEPS)
        self._buffers: dict[Buffer, int] = {}
        self._constants: list[int] = []  # The bits of each, kept at the end of the table.
        self._described: list[int] = []
        self._packs: list[int] = []

        kinds = [ROWS] * rows + [CARRIED] * carried + [FIXED] * (len(arguments) - rows - carried)
        kinds[0] = TABLE if mode == STEPS_ON_TABLE else ROWS
        given = [_stand_in(graph, value, place, kinds[place]) for place, value in enumerate(arguments)]
        try:
            result = formula(*given)
        except TypeError as error:
            if not isinstance(error, UnsupportedError):
                error.add_note(f"In a formula, a Symbol or Matrix stands in for each array; {WHAT_IS_ALLOWED}.")
            raise
        returned = result if isinstance(result, tuple) else [result]
        nodes = [value.rows if isinstance(value, Symbol) else None for value in returned]
        outputs = [node and self._output(self._postponed(node, nodes), len(arguments)) for node in nodes]
        if not graph.timed:
            outputs = self._kept_apart(outputs, returned, given)
        others = tuple([value for value in returned if not isinstance(value, Symbol)])
        if any(map(_holds_a_stand_in, others)):
            raise unsupported("returning anything but rows and settings, alone or in one flat tuple,")
        spare = itertools.count(len(arguments) + len(self.widths))
        places: Any = [node.buffer.argument if node and node.buffer else next(spare) for node in outputs]
        single = isinstance(result, tuple) and len(places) == 1
        pick = operator.itemgetter(*([slice(places[0], places[0] + 1)] if single else places))
        for total in graph.totals:
            total.left, total.right = total.left and graph.for_all_rows(total.left), graph.for_all_rows(total.right)
        wanted = [node for node in [*outputs, *[n for t in graph.totals for n in (t.left, t.right)]] if node]
        steps = schedule(graph, wanted)
        read = {node.buffer for s in steps for node in (s.operands if isinstance(s, Loop) else [s.bias]) if node}
        read |= {step.matrix for step in steps if isinstance(step, Product)}
        if any(total.target in read for total in graph.totals):
            raise unsupported("reading an array to which the formula adds a sum over all rows")
        self._multiplies = any(isinstance(step, Product) for step in steps)
        code: dict[int, list[int]] = {job.BEFORE: [], job.BODY: [], job.AFTER: []}
        for step in steps:
            section = step.section if isinstance(step, Product) else job.BODY
            code[section] += self._instruction(step, pack=mode >= MANY_STEPS and section == job.BODY)
        table = self._link(code, self._totals(), tasks.rows_task if mode < FEW_STEPS else tasks.time_task)
        self.plan = table, tuple(self.widths), self.dtype, others, pick

    def _postponed(self, node: Node, outputs: list[Node | None]) -> Node:
        """An output on which nothing else depends need not be made step by step."""
        graph, others = self._graph, list(outputs)
        if not graph.timed:
            return node
        others.remove(node)
        others += [*graph.assigned.values(), *[side for total in graph.totals for side in (total.left, total.right)]]
        used = {other.buffer for other in needed_for(list(filter(None, others)))}
        return node if node.buffer in used else graph.postponed(node)

    def _output(self, node: Node, n_arguments: int) -> Node:
        if node.buffer and node.width != node.buffer.width:
            node = self._graph.copy(node)
        node = self._graph.for_all_rows(node)
        if node.buffer and node.buffer.argument is None:
            node.buffer.argument = n_arguments + len(self.widths)
            self.widths.append(node.width)
        return node

    def _kept_apart(self, outputs: list[Any], returned: Sequence[Any], given: list[Any]) -> list[Any]:
        """Equal results share a buffer. Where numpy would have made two arrays, the second gets its own."""
        owners = {value.argument: value for value in given if isinstance(value, Symbol)}
        homes = {}
        for node, value in zip(outputs, returned, strict=True):
            if node and id(value) not in homes:
                own = owners.setdefault(node.buffer, value) is value
                homes[id(value)] = node if own else self._output(self._graph.new_copy(node), len(given))
        return [node and homes[id(value)] for node, value in zip(outputs, returned, strict=True)]

    def _describe(self, kind: int, source: int, place: int, width: int, height: int, written: bool = False) -> int:
        self._described += [kind, source, place, width, height, written]
        return len(self._described) // job.BUFFER_WORDS - 1

    def _buffer(self, buffer: Buffer) -> int:
        if buffer not in self._buffers:
            source = job.OWN if buffer.argument is None else job.ARRAY if buffer.width else job.FLOAT
            height = job.VECTOR if buffer.height is None else buffer.height
            place = buffer.argument or 0
            self._buffers[buffer] = self._describe(buffer.kind, source, place, buffer.width, height, buffer.written)
        return self._buffers[buffer]

    def _constant(self, value: float, dtype: Any) -> list[int]:
        self._constants.append(np.full(2, value, dtype).view(np.int64).item(0))
        return [self._describe(FIXED, job.CONSTANT, len(self._constants) - 1, 0, 0), 0]

    def _operand(self, node: Node) -> list[int]:
        if node.buffer is None:
            return self._constant(node.start, np.float64)
        return [self._buffer(node.buffer), int(node.start) * self.dtype.itemsize]

    def _instruction(self, step: Loop | Product, pack: bool) -> list[int]:
        size = self.dtype.itemsize
        if isinstance(step, Loop):
            slow = sum(term.function in _SLOW_FUNCTIONS for term in step.terms)
            self.cost += step.width * (len(step.terms) + len(step.results) + 10 * slow) * _TERM_COST
            lists = {ROWS: 0, TABLE: job.LIST_WORDS} if self._graph.indexed else {}
            kinds = {i: node.buffer.kind for i, node in enumerate(step.operands) if node.buffer}
            indexed = {i: lists[kind] for i, kind in kinds.items() if kind in lists}
            function = fused_loop(size, step.terms, step.results, indexed)
            return [function, step.width, 0, len(step.operands), *[w for n in step.operands for w in self._operand(n)]]
        depth, width, matrix = step.left.width, step.target.width, self._buffer(step.matrix)
        self.cost += depth * width
        function = job.TRANSPOSED if step.transposed else job.STRAIGHT
        if pack:  # A time loop uses its matrices again and again.
            panel_items, panels = -(-depth // 16) * 16 * PANEL_BYTES // size, -(-width * size // PANEL_BYTES)
            packed = self._describe(FIXED, job.OWN, 0, panel_items, panels)
            self._packs += [function, width, depth, matrix, packed]
            function, matrix = job.PREPACKED, packed
        operands = [*self._operand(step.left), matrix, 0, *self._operand(step.target)]
        operands += self._operand(step.bias) if step.bias else []
        return [function, width, depth, len(operands) // 2, *operands]

    def _totals(self) -> list[int]:
        table = []
        for total in self._graph.totals:
            assert total.target
            height = total.left.width if total.left else 1
            left = self._operand(total.left) if total.left else self._constant(1, self.dtype)
            table += [height, total.right.width, *left, *self._operand(total.right), self._buffer(total.target)]
            self.cost += height * total.right.width
        return table

    def _link(self, code: dict[int, list[int]], totals: list[int], task: Any) -> np.ndarray:
        if len(self._described) > job.MOST_BUFFERS * job.BUFFER_WORDS:
            raise ValueError(f"a compiled formula may use at most {job.MOST_BUFFERS} arrays and constants")
        sections = [self._described, self._packs, *code.values(), totals]
        ends = np.cumsum([job.HEADER_WORDS, *map(len, sections)])
        header = [
            *ends,
            self.dtype.itemsize,
            id(self.dtype),
            tile_table(self.dtype.itemsize) if self._multiplies or totals else 0,
            self.cost,
            task.address,
            tasks.pack_task.address if self._packs else 0,
            tasks.before_task.address if code[job.BEFORE] else 0,
            tasks.total_task.address if totals or code[job.AFTER] else 0,
        ]
        return np.array([word for part in (header, *sections, self._constants) for word in part], np.int64)
