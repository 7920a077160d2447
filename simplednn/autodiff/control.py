"""Branches and loops. Their builders run once, to record; the graph then decides in each run what is computed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .graph import Graph
from .values import Shape, Value, fits


def cond(test: Value, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """The value, or tuple of values, of the branch that a scalar bool chooses. The other branch is not computed.

    >>> x = Graph().placeholder("x", ())
    >>> cond(x > 0, lambda: x * x, lambda: -x).eval({"x": -3})
    array(3., dtype=float32)
    """
    graph = _graph_of("cond", [test])
    with graph.building("cond") as name:
        _require_test(test := graph.as_value(test))
        with graph.block() as block:
            given = if_true()
            yes = _values(graph, given)
        with graph.block() as other_block:
            no = _values(graph, if_false())
        kinds = _merged(yes, no, "the branches")
        outer = _outer([*yes, *no], {block, other_block})
        node = Value("cond", (), _ANY, (test, *outer), {"if_true": yes, "if_false": no})
        results = _results(graph, node, name, kinds)
    return results if isinstance(given, tuple | list) else results[0]


def while_loop(test: Callable[..., Value], body: Callable[..., Any], start: Sequence[Any]) -> tuple[Value, ...]:
    """`while test(*values): values = body(*values)`, from `start`. Returns the last values.

    >>> x = Graph().placeholder("x", ())
    >>> n, y = while_loop(lambda n, y: y < 100, lambda n, y: (n + 1, y * x), [0, x])
    >>> int(n.eval({"x": 3})), float(y.eval({"x": 3}))
    (4, 243.0)

    Args:
        start: values, arrays or numbers; at least one must be a value, which tells the graph.
    """
    if not isinstance(start, tuple | list):
        raise TypeError(f"while_loop: expected a list of the values to start from, got {start!r}")
    graph = _graph_of("while_loop", start)
    with graph.building("while_loop") as name:
        first = _values(graph, start)
        with graph.block() as block:
            arguments = [graph.add(Value("loop_value", x.shape, x.dtype)) for x in first]
            _require_test(goes_on := graph.as_value(test(*arguments)))
            following = _values(graph, body(*arguments))
        kinds = _merged(first, following, "the start and the body")
        settings = {"arguments": arguments, "test": [goes_on], "body": following}
        node = Value("while_loop", (), _ANY, (*first, *_outer([goes_on, *following], {block})), settings)
        return _results(graph, node, name, kinds)


_ANY = np.dtype(np.float64)  # For the node of a branch or loop: it is no array, but gradients pass through it.


def _graph_of(op: str, given: Sequence[Any]) -> Graph:
    for value in given:
        if type(value) is Value:
            return value.graph
    raise TypeError(f"{op}: expected a value of a graph, such as graph.constant(0), got {given!r:.80}")


def _require_test(test: Value) -> None:
    if test.shape or test.dtype.kind != "b":
        raise ValueError(f"expected the test to be a scalar bool, got {test!r}")


def _values(graph: Graph, given: Any) -> list[Value]:
    return [graph.as_value(x) for x in (given if isinstance(given, tuple | list) else [given])]


def _merged(some: list[Value], others: list[Value], sides: str) -> list[tuple[Shape, np.dtype]]:
    """The shapes and dtypes of results that may come from either side."""
    if len(some) != len(others) or not some:
        raise ValueError(f"expected as many values from {sides}, got {len(some)} and {len(others)}")
    kinds = []
    for a, b in zip(some, others, strict=True):
        if a.dtype.kind != b.dtype.kind or not fits(a.shape, b.shape):
            raise ValueError(f"expected the same shape and kind of number (0.0 is not 0) from {sides}, got {a} and {b}")
        shape = tuple([m if m == n else None for m, n in zip(a.shape, b.shape, strict=True)])
        kinds.append((shape, np.promote_types(a.dtype, b.dtype)))
    return kinds


def _outer(results: list[Value], blocks: set[int]) -> list[Value]:
    """The values from outside the blocks that the results need."""
    found, waiting = set(), list(results)
    while waiting:
        if (value := waiting.pop()) not in found:
            found.add(value)
            waiting += value.needs if value.block in blocks else []
    return sorted([value for value in found if value.block not in blocks], key=lambda value: value.number)


def _results(graph: Graph, node: Value, name: str, kinds: list[tuple[Shape, np.dtype]]) -> tuple[Value, ...]:
    graph.add(node, name)
    return tuple(
        [graph.add(Value("result", *kind, (node,), {"index": i}), f"{name}.{i}") for i, kind in enumerate(kinds)]
    )
