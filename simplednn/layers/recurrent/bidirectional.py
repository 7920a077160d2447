"""Reading each sequence in both directions."""

from typing import Any, NamedTuple

import numpy as np

from ...simplemath import Ragged
from ..base import Layer, backpropagate, derived
from ..merges import Concat


class BidirectionalCache(NamedTuple):
    ahead: Any
    behind: Any  # Of the layer that read each sequence from its end, and so in that order.
    merge: Any
    x: Ragged


class Bidirectional(Layer):
    """One layer reads x₁ … x_T and gives aₜ; its twin reads x_T … x₁ and gives bₜ.

        yₜ = merge(aₜ, bₜ)        or, with output="final", one row per sequence:  y = merge(a_T, b₁)

    Args:
        layer: any layer from sequences to sequences.
        merge: a layer that takes two inputs; `Concat()` by default.
        output: "sequence" or "final". An empty sequence's a_T and b₁ are zeros.
        reverse: the second layer; by default `layer.twin()`, which has weights of its own.
    """

    takes, reads_ids, n_inputs = "sequences", False, 1
    input_size = derived(lambda self: self.layer.input_size)
    dtype = derived(lambda self: self.layer.dtype)

    def __init__(
        self, layer: Layer, merge: Layer | None = None, *, output: str = "sequence", reverse: Layer | None = None
    ) -> None:
        if not all(isinstance(part, Layer) for part in (layer, merge or layer, reverse or layer)):
            raise TypeError(f"Bidirectional expects layers, got {layer!r}, merge={merge!r} and reverse={reverse!r}")
        if output not in ("sequence", "final"):
            raise ValueError(f'output must be "sequence" or "final", got {output!r}')
        self.layer, self.reverse, self.merge, self.output = layer, reverse or layer.twin(), merge or Concat(), output

    def forward(self, x: Ragged) -> tuple[Any, BidirectionalCache]:
        a, ahead = self.layer.forward(x)
        b, behind = self.reverse.forward(x.reversed())
        y, merge = self.merge.forward((last_rows(a), last_rows(b)) if self.output == "final" else (a, b.reversed()))
        return y, BidirectionalCache(ahead, behind, merge, x)

    def backward(self, cache: BidirectionalCache, dy: Any, need_dx: bool = True) -> Ragged | None:
        da, db = self.merge.backward(cache.merge, dy)
        da, db = (
            (at_last_rows(cache.x, da), at_last_rows(cache.x, db)) if self.output == "final" else (da, db.reversed())
        )
        dx_ahead = backpropagate(self.layer, cache.ahead, da, need_dx)
        dx_behind = backpropagate(self.reverse, cache.behind, db, need_dx)
        return None if dx_ahead is None else dx_ahead + dx_behind.reversed()


def last_rows(x: Ragged) -> np.ndarray:
    """The last row of each sequence, or zeros if it has none."""
    filled, y = x.lengths > 0, np.zeros((len(x), x.values.shape[1]), x.values.dtype)
    y[filled] = x.values[x.offsets[1:][filled] - 1]
    return y


def at_last_rows(x: Ragged, dy: np.ndarray) -> Ragged:
    """The gradient of `last_rows`: sequences like x that are zero but for their last rows."""
    filled, dx = x.lengths > 0, np.zeros((len(x.values), dy.shape[1]), dy.dtype)
    dx[x.offsets[1:][filled] - 1] = dy[filled]
    return x.with_rows(dx)
