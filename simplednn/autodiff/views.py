"""A graph as text."""

import html
from collections import defaultdict
from collections.abc import Iterable

from .values import CONSTANT, PLACEHOLDER, VARIABLE, Value

_OUTLINES = {
    VARIABLE: "ellipse",
    CONSTANT: "plaintext",
    PLACEHOLDER: "invhouse",
    "cond": "diamond",
    "while_loop": "diamond",
}


def _in_order(values: Iterable[Value]) -> list[Value]:
    return sorted(values, key=lambda value: value.number)


def _inner(value: Value) -> list[Value]:
    """What a branch or a loop gets from inside its blocks."""
    return [x for name in ("if_true", "if_false", "test", "body") for x in value.settings.get(name, [])]


def _form(value: Value) -> str:
    return "" if _inner(value) else f"{value.dtype} {value.shape}"


def summary(values: Iterable[Value], losses: Iterable[Value]) -> str:
    values = _in_order(values)
    rows = [["Name", "Op", "Array", "Inputs"]]
    for x in values:
        inputs = ", ".join(dict.fromkeys(needed.name for needed in x.needs + _inner(x)))
        rows.append(["  " * bool(x.block) + x.name, x.op, _form(x), inputs])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows]
    trained = sum(x.value.size for x in values if x.op == VARIABLE and not x.stored.frozen)
    return "\n".join([*lines, f"Trained numbers: {trained:,}. Loss: {' + '.join(x.name for x in losses) or 'none'}."])


def dot(values: Iterable[Value], losses: Iterable[Value]) -> str:
    blocks, edges, marked = defaultdict(list), [], set(losses)
    for x in _in_order(values):
        texts = [html.escape(text).replace("\\", "\\\\") for text in (x.name, x.op, _form(x)) if text]
        outline = f"shape={_OUTLINES.get(x.op, 'box')}{', peripheries=2' * (x in marked)}"
        blocks[x.block].append(f"n{x.number} [label=<{'<br/>'.join(texts)}>, {outline}];")
        edges += [f"n{needed.number} -> n{x.number};" for needed in x.needs]
        edges += [f"n{inner.number} -> n{x.number} [style=dashed];" for inner in _inner(x)]
        edges += [f"n{x.number} -> n{argument.number} [style=dashed];" for argument in x.settings.get("arguments", [])]
    lines = blocks.pop(0, [])
    for number, nodes in blocks.items():
        lines += [f"subgraph cluster_{number} {{", *[f"  {node}" for node in nodes], "}"]
    return "\n  ".join(["digraph {", *lines, *edges]) + "\n}\n"
