"""Attention of a sequence to itself, with one head or several (Vaswani et al. 2017)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...initializers import GLOROT
from ...parameter import Initializer
from ...simplemath import Ragged, checks
from ..base import backpropagate, derived
from ..dense import Dense
from .base import Attending
from .dot_product import ScaledDotAttention


class SelfAttentionCache(NamedTuple):
    input: Any
    attention: Any
    output: Any = None

    @property
    def weights(self) -> list[np.ndarray]:
        return self.attention.weights


class SelfAttention(Attending):
    """Queries, keys and values all come from the same sequence.

        [Q, K, V] = X W + b        Y = ScaledDotAttention(Q, K, V)

    Args:
        key_size, value_size: of each head. The output has heads × value_size features.
        causal: an item sees only itself and those before it.
        dropout: on the attention weights.
    """

    heads: int
    dtype, _built_in = derived(lambda self: self.input.dtype), ("heads", "causal", "dropout")

    def __init__(
        self,
        input_size: int,
        key_size: int,
        value_size: int,
        heads: int = 1,
        *,
        causal: bool = False,
        dropout: float = 0.0,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size = checks.size("input_size", input_size)
        vars(self).update(heads=checks.size("heads", heads))
        self.key_size, self.value_size = checks.size("key_size", key_size), checks.size("value_size", value_size)
        self.input = Dense(input_size, heads * (2 * key_size + value_size), initializer=initializer, dtype=dtype)
        self.attention = ScaledDotAttention(heads, causal=causal, dropout=dropout)

    def forward(self, x: Ragged) -> tuple[Ragged, SelfAttentionCache]:
        z, projection = self.input.forward(x.values)
        n = self.heads * self.key_size
        q, k, v = map(x.with_rows, (z[:, :n], z[:, n : 2 * n], z[:, 2 * n :]))
        y, attention = self.attention.forward((q, k, v))
        return y, SelfAttentionCache(projection, attention)

    def backward(self, cache: SelfAttentionCache, dy: Ragged, need_dx: bool = True) -> Ragged | None:
        dz = np.concatenate([part.values for part in self.attention.backward(cache.attention, dy)], axis=1)
        dx = backpropagate(self.input, cache.input, dz, need_dx)
        return None if dx is None else dy.with_rows(dx)


class MultiHeadAttention(SelfAttention):
    """Self-attention whose heads are joined by a last affine map, back to the input's size.

        Y = [head₁, …, headₕ] Wₒ + bₒ

    Args:
        key_size, value_size: of each head; by default input_size / heads.

    >>> MultiHeadAttention(8, heads=2).attention_weights([np.ones((3, 8))])[0].shape
    (2, 3, 3)
    """

    def __init__(
        self,
        input_size: int,
        heads: int,
        *,
        key_size: int | None = None,
        value_size: int | None = None,
        causal: bool = False,
        dropout: float = 0.0,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        share, left = divmod(checks.size("input_size", input_size), checks.size("heads", heads))
        if left and None in (key_size, value_size):
            raise ValueError(f"{heads} heads cannot share {input_size} features equally: give key_size and value_size")
        key_size, value_size = (share if size is None else size for size in (key_size, value_size))
        options: Any = {"initializer": initializer, "dtype": dtype}
        super().__init__(input_size, key_size, value_size, heads, causal=causal, dropout=dropout, **options)
        self.output = Dense(heads * value_size, input_size, **options)

    def forward(self, x: Ragged) -> tuple[Ragged, SelfAttentionCache]:
        heads, cache = super().forward(x)
        y, output = self.output.forward(heads.values)
        return x.with_rows(y), SelfAttentionCache(cache.input, cache.attention, output)

    def backward(self, cache: SelfAttentionCache, dy: Ragged, need_dx: bool = True) -> Ragged | None:
        return super().backward(cache, dy.with_rows(self.output.backward(cache.output, dy.values)), need_dx)
