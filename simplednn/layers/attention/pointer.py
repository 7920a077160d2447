"""Scores with which to point at an item of the input (Vinyals et al. 2015)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...simplemath import Ragged, checks, offsets
from ...simplemath.kernels.rows import sum_by_row
from ...simplemath.pairs import Pairs, best_places
from ..activate import Activate
from ..base import Layer
from ..dense import Dense
from ..merges import Sum
from ..sequential import Sequential
from .base import Attending, dense_rows


class PointerCache(NamedTuple):
    inputs: tuple[Ragged, Ragged]
    projections: list[Any]
    rows: tuple[np.ndarray, np.ndarray]  # For each pair, the row of its item and of its query.
    merge: Any
    context: Any
    scores: np.ndarray  # (pairs, 1)

    @property
    def weights(self) -> list[np.ndarray]:
        pairs = Pairs(self.inputs[1].offsets, self.inputs[0].offsets)
        return pairs.split(pairs.softmax(self.scores.copy()))


class Pointer(Attending):
    """Given sequences of items x and of queries q, as a tuple, scores every item for every query.

        sₜᵢ = c · merge(xᵢ, qₜ)        by default  merge(x, q) = tanh(x W + q U + b)

    For each query the output is a sequence of raw scores, (items, 1), which `PointerLoss` trains. `predict` gives the
    place of the best item, and `attention_weights` the softmax of the scores.

    Args:
        attention_size: of the merge's output.
        merge: a layer that takes two inputs. If it only adds them, q cancels in the softmax: give it an activation.
    """

    def __init__(
        self,
        item_size: int,
        query_size: int,
        attention_size: int,
        merge: Layer | None = None,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        if not isinstance(merge, Layer | None):
            raise TypeError(f"Pointer expects its merge to be a layer, got {merge!r}")
        self.item_size, self.query_size = checks.size("item_size", item_size), checks.size("query_size", query_size)
        self.attention_size = checks.size("attention_size", attention_size)
        self.input_size = self.item_size, self.query_size
        self.projections: list[Dense] = []
        if merge is None:  # x W and q U are computed once for each row rather than for each pair.
            self.projections.append(Dense(item_size, attention_size, dtype=dtype))
            self.projections.append(Dense(query_size, attention_size, bias=False, dtype=dtype))
        self.merge = merge or Sequential(Sum(), Activate("tanh"))
        self.context = Dense(attention_size, 1, bias=False, dtype=dtype)

    def forward(self, inputs: tuple[Ragged, Ragged]) -> tuple[Ragged, PointerCache]:
        x, q = inputs
        sides, projections = [dense_rows(x), dense_rows(q)], []
        for i, projection in enumerate(self.projections):
            sides[i], cache = projection.forward(sides[i])
            projections.append(cache)
        choices, items = offsets.take(x.offsets, np.arange(len(q)).repeat(q.lengths))
        queries = np.arange(len(q.values)).repeat(np.diff(choices))
        merged, merge = self.merge.forward((sides[0].take(items, 0), sides[1].take(queries, 0)))
        s, context = self.context.forward(merged)
        y = q.with_rows(Ragged.unchecked(s, choices))
        return y, PointerCache(inputs, projections, (items, queries), merge, context, s)

    def backward(self, cache: PointerCache, dy: Ragged) -> tuple[Ragged, ...]:
        d_pairs, gradients = self.merge.backward(cache.merge, self.context.backward(cache.context, dy.rows)), []
        for i, side in enumerate(cache.inputs):
            dx: Any = sum_by_row(len(side.values), cache.rows[i], d_pairs[i])
            dx = self.projections[i].backward(cache.projections[i], dx) if self.projections else dx
            gradients.append(side.with_rows(dx))
        return tuple(gradients)

    def read(self, x: Any) -> Any:
        items, queries = x = super().read(x)
        if len(items) != len(queries):
            raise ValueError(f"got {len(items)} sequences of items but {len(queries)} of queries")
        return x

    def decode(self, y: Ragged) -> Ragged:
        return best_places(y)
