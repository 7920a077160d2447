"""Stand-ins for arrays. A formula that is run on them computes nothing, but records itself in a `Graph`."""

import functools
import itertools
import operator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .functions import FUNCTIONS
from .graph import FIXED, Buffer, Graph, Node, Total

WHAT_IS_ALLOWED = "docs/extending.md lists what a compiled formula may use"
_TESTS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
_KEEP_BOOLS = {"add", "multiply", "maximum", "minimum", "bitwise_and", "bitwise_or", "invert"}


class UnsupportedError(TypeError, AttributeError):
    """numpy that a stand-in cannot record. As an AttributeError, it leaves `hasattr` working."""


def unsupported(what: str) -> UnsupportedError:
    return UnsupportedError(f"{what} cannot be compiled; {WHAT_IS_ALLOWED}")


class _StandIn:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name) or hasattr(type(self), name):
            return object.__getattribute__(self, name)
        raise unsupported(f"an array's .{name}")

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        raise unsupported("making an array of a value")


def _accumulate(graph: Graph, target: Buffer, total: Total) -> None:
    shape = (total.left.width if total.left else None), total.right.width
    if shape != (target.height, target.width):
        raise ValueError(f"a sum of shape {shape} cannot be added to an array of shape {target.height, target.width}")
    target.written = True
    graph.totals.append(Total(total.left, total.right, target))


class Matrix(_StandIn):
    """A weight matrix: the right side of `@`, or the target of `+= x.T @ y`."""

    __array_ufunc__ = None

    def __init__(self, graph: Graph, buffer: Buffer, transposed: bool = False) -> None:
        self.graph, self.buffer, self.transposed = graph, buffer, transposed
        self.shape = (buffer.height, buffer.width)[:: -1 if transposed else 1]

    @property
    def T(self) -> Matrix:
        return Matrix(self.graph, self.buffer, not self.transposed)

    def __rmatmul__(self, left: Symbol) -> Symbol:
        return Symbol(self.graph, self.graph.product(left.rows, self.buffer, self.transposed))

    def __iadd__(self, total: Total) -> Matrix:
        if not isinstance(total, Total) or self.transposed:
            raise unsupported("adding anything but x.T @ y to a matrix")
        _accumulate(self.graph, self.buffer, total)
        return self


class _Transposed:
    def __init__(self, node: Node) -> None:
        self.node = node

    def __matmul__(self, right: Symbol) -> Total:
        return Total(self.node, right.rows)


def _all_bool(values: Any) -> bool:
    """Truth values count as 0 and 1, except that numpy adds two of them with `or`."""
    return all(isinstance(value, Symbol) and value.is_bool for value in values)


class Symbol(_StandIn, NDArrayOperatorsMixin):
    """Rows (n, width), a vector (width,) or a scalar. `argument` is the buffer that writing to it changes."""

    def __init__(self, graph: Graph, node: Node, argument: Buffer | None = None, is_bool: bool = False) -> None:
        self.graph, self.node, self.argument, self.dtype = graph, node, argument, graph.dtype
        self.is_slice, self.is_bool = False, is_bool

    @property
    def shape(self) -> tuple[Any, ...]:
        return (None, self.node.width) if self.node.per_row else (self.node.width,) if self.node.width else ()

    @property
    def rows(self) -> Node:
        if not self.node.per_row:
            raise unsupported("a vector or a scalar in the place of rows")
        return self.node

    @property
    def T(self) -> _Transposed:
        return _Transposed(self.rows)

    def __bool__(self) -> bool:
        raise unsupported("`if` on a value (np.where can)")

    def _node(self, value: Any) -> Node:
        if isinstance(value, Symbol):
            return value.node
        if isinstance(value, int | float | np.number | np.bool_):
            return self.graph.constant(float(value))
        if value is None:
            raise unsupported("arithmetic with None, as in x.shape[0] or a missing bound of np.clip,")
        raise unsupported(f"element-wise arithmetic with a {type(value).__name__}")

    def _apply(self, function: str, *inputs: Any) -> Symbol:
        bools = function in _KEEP_BOOLS and _all_bool(inputs)
        node = self.graph.apply("bitwise_or" if bools and function == "add" else function, *map(self._node, inputs))
        return Symbol(self.graph, node, is_bool=bools or function in _TESTS)

    def dot(self, matrix: Any) -> Symbol:
        return self @ matrix

    def copy(self) -> Symbol:
        return Symbol(self.graph, self.node, is_bool=self.is_bool)

    def __getitem__(self, key: Any) -> Symbol:
        if key is Ellipsis:
            return self
        *others, columns = key if isinstance(key, tuple) else (key,)
        if others not in ([[slice(None)], [Ellipsis]] if self.node.per_row else [[], [Ellipsis]]):
            raise unsupported("indexing rows")
        if not isinstance(columns, slice) or (chosen := range(self.node.width)[columns]).step != 1 or not chosen:
            raise unsupported("an index other than a range of columns")
        part = Symbol(self.graph, self.graph.columns(self.node, chosen.start, len(chosen)), is_bool=self.is_bool)
        part.is_slice = self.is_slice = True  # In numpy they would now share memory.
        return part

    def __setitem__(self, key: Any, value: Any) -> None:
        if value is self:
            return
        if key is not Ellipsis or self.is_slice or (self.argument and self.argument.kind == FIXED):
            raise unsupported("writing to a weight, to a slice or to a sliced array")
        node = self._node(value)
        if node.width not in (0, 1, self.node.width):
            raise ValueError(f"{node.width} columns cannot be written to an array of {self.node.width}")
        if node.width != self.node.width or node.per_row != self.node.per_row:
            node = Node("widen", (node,), self.node.width, self.node.per_row)
        self.node = node
        if self.argument:
            self.argument.written = True
            self.graph.assigned[self.argument] = node

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, out: Any = None, **options: Any) -> Any:
        name = ufunc.__name__
        if name == "add" and isinstance(inputs[1], Total) and out and self.argument and not self.node.per_row:
            _accumulate(self.graph, self.argument, inputs[1])
            return self
        if name == "power" and type(inputs[1]) is int and inputs[1] > 0:
            result = functools.reduce(operator.mul, [self.copy()] * inputs[1])
        elif name == "matmul":
            raise unsupported("a product other than `rows @ matrix`, with the matrix among the arguments,")
        elif name in FUNCTIONS and method == "__call__" and not options:
            result = self._apply(name, *inputs)
        else:
            raise unsupported(f"this use of np.{name}")
        if not (out and out[0].shape):  # A scalar stands for a float, which `+=` replaces and does not change.
            return result
        out[0][...] = result
        return out[0]

    def _reduce(self, how: str, axis: int | None, keepdims: bool) -> Symbol:
        if axis not in (1, -1) or not keepdims:
            raise unsupported(f"{how} without axis=1, keepdims=True")
        return Symbol(self.graph, self.graph.reduce(how, self.rows))

    def sum(self, axis: int | None = None, keepdims: bool = False) -> Any:
        return Total(None, self.rows) if axis == 0 and not keepdims else self._reduce("sum", axis, keepdims)

    def mean(self, axis: int | None = None, keepdims: bool = False) -> Symbol:
        return self._reduce("sum", axis, keepdims) / self.node.width

    def max(self, axis: int | None = None, keepdims: bool = False) -> Symbol:
        return self._reduce("max", axis, keepdims)

    def _split(self, sections: Any) -> list[Symbol]:
        width, sections = self.node.width, np.asarray(sections).tolist()
        if isinstance(sections, int) and width % sections:
            raise ValueError(f"{width} columns cannot be split into {sections} equal parts")
        cuts = range(0, width + 1, width // sections) if isinstance(sections, int) else [0, *sections, width]
        return [self[..., start:stop] for start, stop in itertools.pairwise(cuts)]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if name in ("sum", "mean", "max"):
            return getattr(self, name)(*args[1:], **options)
        if name == "dot" and len(args) == 2 and not options:
            return args[0] @ args[1]
        if unknown := options.keys() - {"axis", "dtype" if options.get("dtype") == self.dtype else None}:
            raise unsupported(f"np.{name} with the keyword {min(unknown)}")
        if name == "where":
            return self._apply(name, *args)
        if name == "clip" and len(args) == 3:
            return np.minimum(np.maximum(args[0], args[1]), args[2])
        if name == "hsplit" or (name == "split" and options.get("axis") in (1, -1)):
            return self._split(args[1])
        if name == "hstack" or (name == "concatenate" and options.get("axis") in (1, -1)):
            return Symbol(
                self.graph, self.graph.concatenate([part.rows for part in args[0]]), is_bool=_all_bool(args[0])
            )
        if name in ("zeros_like", "ones_like"):
            filled = Symbol(self.graph, self.node, is_bool=self.is_bool and not options)
            filled[...] = float(name == "ones_like")
            return filled
        raise unsupported(f"this use of np.{name}")
