"""Scaled dot-product attention (Vaswani et al. 2017)."""

from typing import Any, NamedTuple

import numpy as np

from ...simplemath import Ragged, checks
from ...simplemath.pairs import Pairs
from ...simplemath.ragged import require_same_lengths
from ..dropout import Dropout
from .base import Attending, dense_rows


class ScaledDotCache(NamedTuple):
    q: Ragged
    k: Ragged
    v: Ragged
    pairs: Pairs
    a: np.ndarray  # (pairs, 1): the weights,
    kept: np.ndarray  # and the same after dropout.
    dropout: Any

    @property
    def weights(self) -> list[np.ndarray]:
        return self.pairs.split(self.a)


class ScaledDotAttention(Attending):
    """Each query takes a mean of the values, weighted by how well their keys match it. The input is a tuple (Q, K, V).

        S = Q Kᵀ         A = softmax(S / √d) along each row        Y = A V
        dV = Aᵀ dY       dA = dY Vᵀ       dS = A ⊙ (dA − A · dA) / √d       dQ = dS K       dK = dSᵀ Q

    This is done for each sequence, and for each head on its share of the columns: d is a head's share of Q's.
    There may be more or fewer queries than keys. A query with no keys gives zeros. The layer has no parameters.

    Args:
        causal: query i sees keys 0 … i only.
        dropout: on the weights A.
    """

    n_inputs = 3

    def __init__(self, heads: int = 1, *, causal: bool = False, dropout: float = 0.0) -> None:
        self.heads, self.causal, self.dropout = checks.size("heads", heads), bool(causal), Dropout(dropout)

    def read(self, x: Any) -> Any:
        q, k, v = x = super().read(x)
        require_same_lengths(k, v, "the keys", "the values")
        return x

    def forward(self, x: tuple[Ragged, Ragged, Ragged]) -> tuple[Ragged, ScaledDotCache]:
        q, k, v = (part.with_rows(dense_rows(part)) for part in x)
        pairs, d = Pairs(q.offsets, k.offsets, self.heads), q.values.shape[1] // self.heads
        a = pairs.softmax(pairs.dots(q.values, k.values), d, self.causal)
        kept, dropout = self.dropout.forward(a)
        return q.with_rows(pairs.mix(kept, v.values)), ScaledDotCache(q, k, v, pairs, a, kept, dropout)

    def backward(self, cache: ScaledDotCache, dy: Ragged) -> tuple[Ragged, Ragged, Ragged]:
        q, k, v, pairs, a, kept, dropout = cache
        dv = pairs.mix_transposed(kept, dy.values)
        da = self.dropout.backward(dropout, pairs.dots(dy.values, v.values))
        ds = pairs.softmax_backward(a, da, q.values.shape[1] // self.heads)
        dq, dk = pairs.mix(ds, k.values), pairs.mix_transposed(ds, q.values)
        return q.with_rows(dq), k.with_rows(dk), v.with_rows(dv)
