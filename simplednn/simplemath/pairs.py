"""A number for every pair of a query and a key in the same sequence: the arithmetic of attention, without padding."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import checks
from . import offsets as _offsets
from .kernels import blocks, host
from .ragged import Ragged


class Pairs:
    """A sequence with n queries and m keys has an (n, m) block of numbers for each head, and costs only that.

    All blocks lie end to end in one column, of shape (count, 1), so row-wise layers can work on them. In a matrix with
    a row per query or per key, each head has an equal share of the columns. Below, each method's loop over the blocks
    is what it computes; it runs as written with NUMBA_DISABLE_JIT=1, and as a kernel otherwise.

    Args:
        queries, keys: the offsets of two `Ragged` with the same number of sequences.
    """

    def __init__(self, queries: np.ndarray, keys: np.ndarray, heads: int = 1) -> None:
        if len(queries) != len(keys):
            raise ValueError(f"got {len(queries) - 1} sequences of queries but {len(keys) - 1} of keys")
        sizes = checks.size("heads", heads) * (queries[1:] - queries[:-1]) * (keys[1:] - keys[:-1])
        self._layout = np.array([queries, keys, _offsets.from_lengths(sizes)], np.int64)
        self._new = np.empty if sizes.all() else np.zeros  # No block writes to the rows of a sequence without pairs.
        self.heads = heads
        self.n_queries, self.n_keys, self.count = self._layout[:, -1].tolist()

    def dots(self, q: np.ndarray, k: np.ndarray) -> np.ndarray:
        """Each query's row times each key's: S = q kᵀ."""
        q = self._rows(q, self.n_queries, checks.floats("the queries", q).dtype)
        k, s = self._rows(k, self.n_keys, q.dtype), np.empty((self.count, 1), q.dtype)
        if q.shape[1] != k.shape[1]:
            raise ValueError(f"expected queries and keys of one size, got {q.shape[1]} and {k.shape[1]}")
        if host.JIT:
            blocks.run(blocks.DOTS, self._layout, s, q, k, q.shape[1] // self.heads)
        else:
            for block, queries, keys in self._each(s, q.shape[1]):
                block[...] = q[queries] @ k[keys].T
        return s

    def mix(self, a: np.ndarray, v: np.ndarray) -> np.ndarray:
        """For each query, the weighted sum of the keys' rows: y = A v."""
        a, v = self._column(a), self._rows(v, self.n_keys, a.dtype)
        y = self._new((self.n_queries, v.shape[1]), a.dtype)
        if host.JIT:
            blocks.run(blocks.MIX, self._layout, a, y, v, v.shape[1] // self.heads)
        else:
            for block, queries, keys in self._each(a, v.shape[1]):
                y[queries] = block @ v[keys]
        return y

    def mix_transposed(self, a: np.ndarray, u: np.ndarray) -> np.ndarray:
        """For each key, the weighted sum of the queries' rows: y = Aᵀ u."""
        a, u = self._column(a), self._rows(u, self.n_queries, a.dtype)
        y = self._new((self.n_keys, u.shape[1]), a.dtype)
        if host.JIT:
            blocks.run(blocks.MIX_BACK, self._layout, a, u, y, u.shape[1] // self.heads)
        else:
            for block, queries, keys in self._each(a, u.shape[1]):
                y[keys] = block.T @ u[queries]
        return y

    def softmax(self, s: np.ndarray, size: int = 1, causal: bool = False) -> np.ndarray:
        """A = softmax(S / √size) over each query's keys, or if causal over keys 0 … i for query i. Overwrites S."""
        s = self._column(s, written=True)
        if host.JIT:
            blocks.run(blocks.SOFTMAX, self._layout, s, s, s, size, causal)
        else:
            for block, _, _ in self._each(s):
                seen = np.where(np.tri(*block.shape) + (not causal), block, -np.inf)
                e = np.exp((seen - seen.max(axis=1, keepdims=True)) / size**0.5)
                block[...] = e / e.sum(axis=1, keepdims=True)
        return s

    def softmax_backward(self, a: np.ndarray, da: np.ndarray, size: int = 1) -> np.ndarray:
        """dS = A ⊙ (dA − A · dA) / √size along each query's keys. Overwrites dA."""
        a, da = self._column(a), self._column(da.astype(a.dtype, copy=False), written=True)
        if host.JIT:
            blocks.run(blocks.SOFTMAX_BACK, self._layout, da, a, a, size)
        else:
            for (y, _, _), (dy, _, _) in zip(self._each(a), self._each(da), strict=True):
                dy[...] = y * (dy - (y * dy).sum(axis=1, keepdims=True)) / size**0.5
        return da

    def split(self, a: np.ndarray) -> list[np.ndarray]:
        """For each sequence, its blocks as a view of shape (heads, queries, keys)."""
        shapes = np.diff(self._layout[:2]).T.tolist()
        starts = self._layout[2].tolist()
        return [a[starts[i] : starts[i + 1]].reshape(self.heads, *shape) for i, shape in enumerate(shapes)]

    def _each(self, a: np.ndarray, width: int = 0) -> Iterator[tuple[np.ndarray, tuple, tuple]]:
        """Each block that is not empty, with the rows and columns of its queries and of its keys."""
        (queries, keys, _), size = self._layout, width // self.heads
        for i, heads in enumerate(self.split(a)):
            for head, block in enumerate(heads if heads.size else []):
                columns = slice(head * size, (head + 1) * size)
                yield block, (slice(*queries[i : i + 2]), columns), (slice(*keys[i : i + 2]), columns)

    def _column(self, a: np.ndarray, written: bool = False) -> np.ndarray:
        if a.shape != (self.count, 1) or a.dtype not in (checks.FLOAT32, checks.FLOAT64):
            raise ValueError(f"expected a column of {self.count} floats, got {a.dtype} of shape {a.shape}")
        return a if a.flags.c_contiguous and (a.flags.writeable or not written) else a.copy()

    def _rows(self, x: np.ndarray, count: int, dtype: np.dtype) -> np.ndarray:
        if x.ndim != 2 or len(x) != count:
            raise ValueError(f"expected {count} rows of floats, got {x.dtype} of shape {x.shape}")
        if count and (x.shape[1] % self.heads or not x.shape[1]):
            raise ValueError(f"{x.shape[1]} features cannot be shared equally among {self.heads} heads")
        return x if x.dtype == dtype and x.strides[1] == dtype.itemsize else np.ascontiguousarray(x, dtype)


def best_places(scores: Ragged) -> Any:
    """For each innermost sequence of scores (n, 1), the place of the first highest one; -1 if it has none."""
    if type(scores.values) is Ragged:
        return Ragged.unchecked(best_places(scores.values), scores.offsets)
    s, filled = scores.values[:, 0], scores.lengths > 0
    starts, places = scores.offsets[:-1][filled], np.full(len(scores), -1)
    highest = np.flatnonzero(~(s < np.maximum.reduceat(s, starts).repeat(scores.lengths[filled])))
    places[filled] = highest[highest.searchsorted(starts)] - starts
    return places
