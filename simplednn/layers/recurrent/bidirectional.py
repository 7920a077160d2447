"""Reading each sequence in both directions."""

from typing import Any, NamedTuple

import numpy as np

from ...saveable import call_text
from ...simplemath import Ragged
from ...simplemath.kernels.segments import at_last_rows, last_rows
from ..base import Layer, derived
from ..merges import Concat
from . import directions


class BidirectionalCache(NamedTuple):
    ahead: Any
    behind: Any  # Of the layer that read each sequence from its end. A recurrent layer's rows are in x's order.
    merge: Any
    offsets: tuple[np.ndarray, np.ndarray]  # Of the two layers' outputs.


class Bidirectional(Layer):
    """One layer reads x₁ … x_T and gives aₜ; its twin reads x_T … x₁ and gives bₜ.

        yₜ = merge(aₜ, bₜ)        or, with output="final", one row per sequence:  y = merge(a_T, b₁)

    Args:
        layer: any layer from sequences of vectors to sequences. An `Embedding` goes before the `Bidirectional`.
        merge: a layer that takes two inputs; `Concat()` by default.
        output: "sequence" or "final". An empty sequence's a_T and b₁ are zeros.
        reverse: the second layer; by default `layer.twin()`, which has weights of its own (frozen ones are copied).
    """

    takes, reads_ids, n_inputs = "sequences", False, 1
    input_size = derived(lambda self: self.layer.input_size)
    dtype = derived(lambda self: self.layer.dtype)
    output_activation = derived(lambda self: self.merge.output_activation)

    def __init__(
        self, layer: Layer, merge: Layer | None = None, *, output: str = "sequence", reverse: Layer | None = None
    ) -> None:
        if not all(isinstance(part, Layer) for part in (layer, merge or layer, reverse or layer)):
            raise TypeError(f"Bidirectional expects layers, got {layer!r}, merge={merge!r} and reverse={reverse!r}")
        if output not in ("sequence", "final"):
            raise ValueError(f'output must be "sequence" or "final", got {output!r}')
        self.layer, self.reverse, self.merge, self.output = layer, reverse or layer.twin(), merge or Concat(), output

    def __repr__(self) -> str:
        shown = [repr(self.layer)] + [f"merge={self.merge!r}"] * (type(self.merge) is not Concat)
        shown += [f"output={self.output!r}"] * (self.output != "sequence")
        return call_text(type(self).__name__, shown + [f"reverse={self.reverse!r}"] * (repr(self.reverse) != shown[0]))

    def forward(self, x: Ragged) -> tuple[Any, BidirectionalCache]:
        (a, ahead), (b, behind) = directions.forward(self, x)
        if self.output == "final":
            y, merge = self.merge.forward((last_rows(a.values, a.offsets), last_rows(b.values, b.offsets, True)))
        else:
            y, merge = self.merge.forward((a, b))
        return y, BidirectionalCache(ahead, behind, merge, (a.offsets, b.offsets))

    def backward(self, cache: BidirectionalCache, dy: Any, need_dx: bool = True) -> Ragged | None:
        da, db = self.merge.backward(cache.merge, dy)
        if self.output == "final":
            da = Ragged.unchecked(at_last_rows(da, cache.offsets[0]), cache.offsets[0])
            db = Ragged.unchecked(at_last_rows(db, cache.offsets[1], True), cache.offsets[1])
        dx_ahead, dx_behind = directions.backward(self, cache.ahead, cache.behind, da, db, need_dx)
        return None if dx_ahead is None else dx_ahead.with_rows(dx_ahead.values + dx_behind.values)
