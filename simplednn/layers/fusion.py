"""Runs consecutive layers of a `Sequential` as one formula, traced from their own `forward` and `backward`.

For small layers a call costs more than its arithmetic, and together they are worth sharing among threads. A class takes
part by setting `fusable = True`: its methods only call formulas, and its cache is a flat tuple of arrays with rows.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from numpy import ndarray

from ..parameter import grads_of
from ..simplemath import Ragged
from ..simplemath.kernels.compiled import Formula
from .blueprint import Blueprint, can_be_traced, rebuild, take_apart

_MOST_LAYERS = 8


class FusedCache(NamedTuple):
    """Stands in a `Sequential`'s cache for each layer of a chain."""

    chain: Chain
    kinds: tuple[tuple[type, int], ...]  # Each layer's type of cache, and its length.
    fields: tuple[ndarray, ...]


class Chain:
    """Layers `start` to `stop` of a list."""

    def __init__(self, layers: Sequence[Any], start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self.blueprints = tuple([take_apart(layer)[0] for layer in layers[start:stop]])
        self.parameters = [parameter for layer in layers[start:stop] for parameter in take_apart(layer)[2]]
        self.weights = [parameter.value for parameter in self.parameters]
        self.input = self.weights[0].dtype, (layers[start].input_size,)

    def forward(self, x: Any, training: bool) -> tuple[Any, FusedCache | None] | None:
        """None if the input needs the layers' own checks or conversions."""
        rows = x.rows if type(x) is Ragged else x
        if type(rows) is not ndarray or (rows.dtype, rows.shape[1:]) != self.input:
            return None
        results = _forward(rows, self.blueprints, training, *self.weights)
        y = results[0] if rows is x else x.with_rows(results[0])
        return y, FusedCache(self, results[1], results[2:]) if training else None

    def backward(self, cache: FusedCache, dy: Any, need_dx: bool) -> Any:
        rows, grads = dy.rows if type(dy) is Ragged else dy, grads_of(self.parameters)
        formula = _backward(len(cache.fields))
        dx = formula(*cache.fields, rows, self.blueprints, cache.kinds, need_dx, *self.weights, *grads)
        return dx if rows is dy or dx is None else dy.with_rows(dx)


def _fits(before: Any, layer: Any) -> bool:
    both = before, layer
    if not all(can_be_traced(one) and one.trainable for one in both):
        return False
    dtypes = {parameter.value.dtype for one in both for parameter in take_apart(one)[2]}
    return len(dtypes) == 1 and before.output_size == layer.input_size


def chains(layers: Sequence[Any]) -> dict[int, Chain]:
    """The runs of two or more layers that can be fused, by where they start."""
    found, start = {}, 0
    for stop in range(1, len(layers) + 1):
        if stop == len(layers) or stop - start == _MOST_LAYERS or not _fits(layers[stop - 1], layers[stop]):
            if stop - start > 1:
                found[start] = Chain(layers, start, stop)
            start = stop
    return found


def _build(blueprints: Sequence[Blueprint], weights: Sequence[Any], grads: Sequence[Any]) -> Iterator[Any]:
    start = 0
    for blueprint in blueprints:
        own = slice(start, start := start + len(blueprint.parameters))
        yield blueprint.build([*weights[own], *grads[own]])


@functools.partial(Formula, rows=1)
def _forward(x: Any, blueprints: Sequence[Blueprint], keep: bool, *weights: Any) -> tuple[Any, ...]:
    caches = []
    for layer in _build(blueprints, weights, ()):
        x, cache = type(layer).forward.__wrapped__(layer, x)
        caches += [cache] * keep
    return x, tuple([(type(cache), len(cache)) for cache in caches]), *[field for cache in caches for field in cache]


@functools.cache
def _backward(n_fields: int) -> Formula:
    def backward(*arguments: Any) -> Any:
        fields, (dy, blueprints, kinds, need_dx, *arrays) = list(arguments[:n_fields]), arguments[n_fields:]
        layers = list(_build(blueprints, arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :]))
        for layer, (kind, length) in zip(layers[::-1], kinds[::-1], strict=True):
            cache, fields = rebuild(kind, fields[-length:]), fields[:-length]
            dy = type(layer).backward.__wrapped__(layer, cache, dy, need_dx or layer is not layers[0])
        return dy

    return Formula(backward, rows=n_fields + 1)
