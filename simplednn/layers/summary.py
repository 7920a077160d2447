"""A model as a table of its layers."""

from collections.abc import Iterator
from typing import Any

from ..passes import Pass
from ..simplemath import Ragged
from ..simplemath.batches import Batch
from .base import Layer
from .boundary import admit
from .parallel import Parallel
from .sequential import Container, Sequential


class Text(str):
    """A string that a prompt or a notebook shows as `print` would."""

    def __repr__(self) -> str:
        return str(self)


def summarize(model: Layer, x: Any = None) -> Text:
    """What `Layer.summary` returns."""
    batch = None if x is None else admit(model, x)
    rows = Pass(training=False).run(lambda: list(_rows(model, "", batch, "", set())))
    table = [("Layer", "" if x is None else "Output", "Parameters", ""), *rows]
    name, shape, count, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = [f"{a:{name}}  {b:{shape}}{'  ' * bool(shape)}{c:>{count}}  {d}".rstrip() for a, b, c, d in table]
    rule = "-" * len(lines[0])
    parameters = model.parameters().values()
    total, frozen = sum(p.value.size for p in parameters), sum(p.value.size for p in parameters if p.frozen)
    size = sum(p.value.nbytes for p in parameters)
    memory = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
    footer = f"{total:,} parameters{f', of which {frozen:,} are frozen' if frozen else ''} ({memory})"
    return Text("\n".join([lines[0], rule, *lines[1:], rule, footer]))


def _rows(layer: Layer, label: str, x: Batch, indent: str, seen: set[int]) -> Iterator[tuple[str, str, str, str]]:
    """The layer's row, and then those of its parts. Each parameter is counted once, in the first row that has it."""
    parts = _parts(layer)
    inner = {id(p) for part in parts.values() for p in part.parameters().values()}
    own = [p for p in layer.parameters().values() if id(p) not in inner]
    fresh = [p for p in own if id(p) not in seen]
    seen.update(map(id, own))
    frozen = ["frozen" if all(p.frozen for p in own) else "partly frozen"] * any(p.frozen for p in own)
    title = repr(layer) if not parts or (not isinstance(layer, Container) and _short(layer)) else type(layer).__name__
    yield (
        f"{indent}{label}{title}",
        "" if x is None else _shape(layer(x)),
        f"{sum(p.value.size for p in fresh):,}" if fresh else "",
        ", ".join(frozen + ["shared"] * (len(fresh) < len(own))),
    )
    for place, (name, part) in enumerate(parts.items()):
        given = x if isinstance(layer, Sequential | Parallel) else None  # Other layers wire their parts in their code.
        given = given[place] if isinstance(layer, Parallel) and type(given) is tuple else given
        yield from _rows(part, f"{name}: ", given, indent + "  ", seen)
        x = part(x) if isinstance(layer, Sequential) and x is not None else x


def _short(layer: Layer) -> bool:
    return len(repr(layer)) <= 60 and "\n" not in repr(layer)


def _parts(layer: Layer) -> dict[str, Layer]:
    """The layers directly inside, if this one is a container or holds one."""
    if isinstance(layer, Container):
        return {str(place): part for place, part in enumerate(layer.layers)}
    inside = {path: module for path, module in layer.modules().items() if isinstance(module, Layer)}
    if not any(isinstance(module, Container) for module in inside.values()):
        return {}
    return {path: part for path, part in inside.items() if not any(path.startswith(f"{other}.") for other in inside)}


def _shape(batch: Batch) -> str:
    """Such as (2, 1-3, 8) for two sequences of one to three rows of eight."""
    if type(batch) is tuple:
        return ", ".join(map(_shape, batch))
    sizes = [str(len(batch))]
    while type(batch) is Ragged:
        shortest, longest = (batch.lengths.min(), batch.lengths.max()) if len(batch) else (0, 0)
        sizes.append(f"{shortest}-{longest}" if shortest < longest else str(longest))
        batch = batch.values
    return f"({', '.join([*sizes, *map(str, batch.shape[1:])])})"
