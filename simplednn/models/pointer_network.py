"""The pointer network (Vinyals et al. 2015)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..layers import LSTM, AttentionPool, Bidirectional, Layer, Pointer
from ..layers.base import State, backpropagate
from ..layers.boundary import admit
from ..layers.inference import split
from ..simplemath import Ragged, batches, checks
from ..simplemath.kernels.rows import sum_by_row
from ..simplemath.pairs import best_places
from .cells import cell_class
from .places import read_places, rows_at


class PointerNetworkCache(NamedTuple):
    encoder: Any
    pool: Any
    sources: np.ndarray  # For each step, the row that the decoder read: of the encoded items, then the summaries.
    decoder: Any
    pointer: Any


class PointerNetwork(Layer):
    """Answers with a sequence of places in its input, such as the order that sorts it.

        e = BiRNN(x)        q = RNN(pool(e), e[p₁], e[p₂], …)        sₜᵢ = Pointer(eᵢ, qₜ)

    In training the decoder reads the right earlier places p, so the input is a tuple: `trainer.fit((x, p), p)`, with
    `PointerLoss`. `predict(x)` has it read its own choices instead.

    Args:
        hidden_size: of each direction of the encoder; the decoder's is twice that.
        attention_size: by default hidden_size.
        cell: a recurrent layer's class, or anything else that takes (input_size, hidden_size, dtype=).

    >>> [sorted(places.tolist()) for places in PointerNetwork(1, 8).predict([[[0.3], [0.9], [0.1]], [[0.5]]])]
    [[0, 1, 2], [0]]
    """

    takes, reads_ids = "batches", False

    def __init__(
        self,
        item_size: int,
        hidden_size: int,
        attention_size: int | None = None,
        cell: Callable[..., Layer] = LSTM,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        cell = cell_class(cell)
        self.item_size, self.hidden_size = checks.size("item_size", item_size), checks.size("hidden_size", hidden_size)
        size, attention_size = 2 * hidden_size, hidden_size if attention_size is None else attention_size
        self.encoder = Bidirectional(cell(item_size, hidden_size, dtype=dtype))
        self.pool = AttentionPool(size, attention_size, dtype=dtype)
        self.decoder = cell(size, size, dtype=dtype)
        self.pointer = Pointer(size, size, attention_size, dtype=dtype)

    def read(self, x: Any) -> tuple[Ragged, Ragged]:
        if type(x) is not tuple or len(x) != 2:
            raise ValueError("expected a tuple (items, the right places); to have it choose them, use predict(items)")
        items = self.encoder.read(x[0])
        return items, read_places(x[1], items)

    def forward(self, inputs: tuple[Ragged, Ragged]) -> tuple[Ragged, PointerNetworkCache]:
        x, places = inputs
        e, encoder = self.encoder.forward(x)
        first, summary = self.pool.forward(e)
        sources = np.roll(rows_at(places, e), 1)  # What the step before picked,
        started = np.flatnonzero(places.lengths)
        sources[places.offsets[started]] = len(e.values) + started  # or the summary at a first step.
        q, decoder = self.decoder.forward(places.with_rows(np.concatenate([e.values, first])[sources]))
        scores, pointer = self.pointer.forward((e, q))
        return scores, PointerNetworkCache(encoder, summary, sources, decoder, pointer)

    def backward(self, cache: PointerNetworkCache, dy: Ragged, need_dx: bool = True) -> tuple[Ragged | None, None]:
        de, dq = self.pointer.backward(cache.pointer, dy)
        rows = len(de.values)
        d_read = sum_by_row(rows + len(de), cache.sources, self.decoder.backward(cache.decoder, dq).values)
        de = de + d_read[:rows] + self.pool.backward(cache.pool, d_read[rows:])
        return backpropagate(self.encoder, cache.encoder, de, need_dx), None

    def decode(self, y: Ragged) -> Ragged:
        return self.pointer.decode(y)

    def predict(self, x: Any, steps: Any = None, *, repeat: bool = False) -> Any:
        """For each sequence of items, the places that it points at, taking the best one at each step.

        Args:
            steps: how many places, for all sequences or for each; by default as many as it has items.
            repeat: whether it may point at an item again.
        """
        if type(x) is tuple:
            raise ValueError("predict expects the items alone, got a tuple")
        items = admit(self.encoder, x)
        if items.depth != 1:
            raise ValueError(f"expected sequences of items, got {items.depth} levels of sequences")
        counts = items.lengths if steps is None else checks.integers("steps", steps)
        if counts.shape not in ((), (len(items),)) or (counts < 0).any():
            raise ValueError(f"expected steps to be a count, or one for each of {len(items)} sequences, got {steps}")
        counts = np.broadcast_to(counts, len(items))
        if len(wrong := np.flatnonzero((counts > items.lengths) & ((items.lengths == 0) | (not repeat)))):
            raise ValueError(
                f"sequence {wrong[0]} has {items.lengths[wrong[0]]} items: too few for {counts[wrong[0]]} steps"
            )
        places = batches.concatenate([self._choose(items.take(part), counts[part], repeat) for part in split(items)])
        return batches.in_form(places, batches.form_of(x))

    def _choose(self, x: Ragged, counts: np.ndarray, repeat: bool) -> Ragged:
        e = self.encoder(x)
        places = Ragged.from_lengths(np.zeros(counts.sum(), np.int64), counts)
        state: State = ()
        running, read, used = np.arange(len(x)), self.pool(e), e.with_rows(np.zeros(len(e.values), bool))
        for step in range(counts.max(initial=0)):
            if len(keep := np.flatnonzero(counts[running] > step)) < len(running):
                running, read, e, used = running[keep], read[keep], e.take(keep), used.take(keep)
                state = tuple([array[keep] for array in state])
            q, state = self.decoder.advance(Ragged(read, np.arange(len(read) + 1)), state)
            scores = self.pointer((e, q)).rows
            best = best_places(e.with_rows(np.where(used.values[:, None], -np.inf, scores)))
            places.values[places.offsets[running] + step] = best
            read, used.values[e.offsets[:-1] + best] = e.values[e.offsets[:-1] + best], not repeat
        return places
