"""Attention pooling (Yang et al. 2016)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...initializers import GLOROT
from ...parameter import Initializer
from ...simplemath import Ragged, batches, checks
from ...simplemath.pairs import Pairs
from ...simplemath.ragged import require_same_lengths
from ..base import Layer, backpropagate
from ..dense import Dense
from ..dropout import Dropout
from .base import dense_rows, inspect


class AttentionPoolCache(NamedTuple):
    x: Ragged  # Dense.
    a: np.ndarray  # (rows, 1)
    pairs: Pairs  # Each sequence has one query, the context vector.
    dropout: Any
    keys: Any
    context: Any

    @property
    def weights(self) -> Ragged:
        return self.x.with_rows(self.a[:, 0])


class AttentionPool(Layer):
    """One vector for each sequence: the mean of its items, weighted by how well their keys match a learned context c.

        kᵢ = tanh(xᵢ W + b)        sᵢ = kᵢ · c        a = softmax(s)        y = Σ aᵢ xᵢ
        daᵢ = dy · xᵢ              ds = a ⊙ (da − a · da)                   dxᵢ = aᵢ dy + what comes back through kᵢ

    An empty sequence gives zeros.

    Args:
        attention_size: the size of the keys.
        outside_keys: the input is a tuple (x, k), and there is no W or b.
        dropout: on what the keys are made from; the sum sees the whole x.

    >>> pool = AttentionPool(4, 8)
    >>> x = [np.ones((2, 4)), np.ones((1, 4))]
    >>> pool(x).shape, [a.tolist() for a in pool.attention_weights(x)]
    ((2, 4), [[0.5, 0.5], [1.0]])
    """

    takes, reads_ids = "sequences", False

    def __init__(
        self,
        input_size: int,
        attention_size: int,
        *,
        outside_keys: bool = False,
        dropout: float = 0.0,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.output_size = checks.size("input_size", input_size)
        self.attention_size, self.outside_keys = checks.size("attention_size", attention_size), bool(outside_keys)
        self.input_size = (self.output_size, self.attention_size) if outside_keys else self.output_size
        self.dropout = Dropout(dropout)
        options: Any = {"initializer": initializer, "dtype": dtype}
        self.keys = None if outside_keys else Dense(input_size, attention_size, "tanh", **options)
        self.context = Dense(attention_size, 1, bias=False, **options)

    @property
    def dtype(self) -> np.dtype:
        return self.context.dtype

    def read(self, x: Any) -> Any:
        x = super().read(x)
        if self.outside_keys:
            require_same_lengths(*x, "the values", "the keys")  # type: ignore[call-arg]
        return x

    def forward(self, inputs: Any) -> tuple[np.ndarray, AttentionPoolCache]:
        x, source = inputs if self.outside_keys else (inputs, inputs)
        k, dropout = self.dropout.forward(dense_rows(source))
        k, keys = self.keys.forward(k) if self.keys else (k, None)
        s, context = self.context.forward(k)
        x, pairs = x.with_rows(dense_rows(x)), Pairs(np.arange(len(x) + 1), x.offsets)
        a = pairs.softmax(s.copy())
        return pairs.mix(a, x.values), AttentionPoolCache(x, a, pairs, dropout, keys, context)

    def backward(self, cache: AttentionPoolCache, dy: np.ndarray, need_dx: bool = True) -> Any:
        x, a, pairs = cache.x, cache.a, cache.pairs
        ds = pairs.softmax_backward(a, pairs.dots(dy, x.values))
        dk: Any = self.context.backward(cache.context, ds)
        dk = backpropagate(self.keys, cache.keys, dk, need_dx) if self.keys else dk
        if not need_dx:
            return None
        dx, d_source = pairs.mix_transposed(a, dy), self.dropout.backward(cache.dropout, dk)
        return (x.with_rows(dx), x.with_rows(d_source)) if self.outside_keys else x.with_rows(dx + d_source)

    def attention_weights(self, x: Any) -> Any:
        """The weight a of every item, in sequences like those of x."""
        batch, cache, _ = inspect(self, x)
        return batches.in_form(batches.like(batch, cache.a[:, 0]), batches.form_of(x))
