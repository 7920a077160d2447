"""Loops over the rows of tables: gradients of embeddings, their norm, dropout, and the search for NaN."""

from typing import Any

import numpy as np

from .. import checks
from .compiled import compiled
from .host import JIT
from .jit import kernel

_PIECE, _PIECES_THAT_REPAY_THREADS = 2048, 64
_COMPILED = (checks.FLOAT32, checks.FLOAT64) if JIT else ()


@kernel()
def _add_to_rows(table: np.ndarray, ids: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(ids)):
        target, source = table[ids[i]], rows[i]
        for j in range(len(source)):
            target[j] += source[j]


def add_to_rows(table: np.ndarray, ids: Any, rows: Any) -> np.ndarray:
    """table[ids[i]] += rows[i], for repeated ids too. Returns a checked copy of the ids."""
    ids, rows = checks.indices("ids", ids, len(table)).copy(), checks.numbers("the gradient", rows)
    if table.ndim != 2 or ids.ndim != 1:
        raise ValueError(f"expected a matrix and a list of its rows, got the shapes {table.shape} and {ids.shape}")
    if rows.shape != (len(ids), table.shape[1]):
        raise ValueError(f"expected a gradient of shape {len(ids), table.shape[1]}, got {rows.shape}")
    _add_to_rows(table, ids, np.ascontiguousarray(rows, table.dtype))
    return ids


@kernel()
def _keep_firsts(ids: np.ndarray, seen: np.ndarray) -> int:
    """Move each id's first occurrence to the front, and count those."""
    count = 0
    for i in range(len(ids)):
        row = ids[i]
        ids[count], count = row, count + (seen[np.uint64(row)] == 0)
        seen[np.uint64(row)] = 1
    for i in range(count):
        seen[np.uint64(ids[i])] = 0
    return count


def distinct(parts: tuple[np.ndarray, ...], seen: np.ndarray) -> np.ndarray:
    """The different row numbers in some checked lists of them, in the order of their first occurrences.

    Args:
        seen: a zero byte for each row of the table. It is left so, since making it anew would cost for every row.
    """
    ids = np.concatenate(parts, dtype=np.int64)
    return ids[: _keep_firsts(ids, seen)]


def sum_by_row(count: int, ids: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """The gradient of `x[ids]` for an x of `count` rows."""
    result = np.zeros((count, gradient.shape[1]), checks.floats("the gradient", gradient).dtype)
    add_to_rows(result, ids, gradient)
    return result


@kernel(reorder=True)
def sum_of_squares(table: np.ndarray, ids: np.ndarray) -> float:
    """Of the listed rows. Each row is summed in its own precision, so what overflows there shows."""
    result = 0.0
    for i in range(len(ids)):
        row = table[ids[i]]
        part = table.dtype.type(0)
        for j in range(len(row)):
            part += row[j] * row[j]
        result += float(part)
    return result


@kernel(reorder=True)
def _total(x: np.ndarray) -> float:
    result = 0.0
    for i in range(len(x)):
        result += float(x[i])
    return result


def total(x: np.ndarray) -> float:
    """The sum of all elements, in double precision."""
    return _total(x.ravel()) if x.dtype in _COMPILED else float(x.sum(dtype=float))


@kernel()
def _drop(x: np.ndarray, y: np.ndarray, key: int, threshold: int, scale: float) -> None:
    u32, zero, factor = np.uint32, y.dtype.type(0), y.dtype.type(scale)
    low, high, limit = u32(key & 0xFFFFFFFF), u32(key >> 31), u32(threshold)
    for i in range(len(x)):  # The i-th random number is a hash of i and the key, so the loop vectorises.
        h = np.multiply(u32(u32(i) + low), u32(0x9E3779B1))  # numba's * would widen to 64 bits, which is slow.
        h = np.multiply(u32(h ^ (h >> u32(16)) ^ high), u32(0x85EBCA6B))
        h = np.multiply(u32(h ^ (h >> u32(13))), u32(0xC2B2AE35))
        y[i] = x[i] * (factor if u32(h ^ (h >> u32(16))) >= limit else zero)


def drop(x: np.ndarray, rate: float, key: int) -> np.ndarray:
    """Zero each element with probability `rate` and scale the rest by 1 / (1 - rate). A 63-bit key fixes the choice."""
    x, rate = checks.floats("what is dropped", x), checks.fraction("the rate of dropout", rate)
    y = np.empty(x.shape, x.dtype)
    with np.errstate(over="ignore"):  # The hash wraps around on purpose.
        _drop(x.ravel(), y.ravel(), key, int(rate * 2**32), 1 / (1 - rate))
    return y


@kernel()
def _all_finite(x: np.ndarray) -> bool:
    finite = True
    for i in range(len(x)):
        finite &= np.isfinite(x[i])
    return finite


@compiled(rows=1)
def _zero_if_finite(x: Any) -> Any:
    return (x * 0).sum(axis=1, keepdims=True)


def all_finite(x: np.ndarray) -> bool:
    """Of an array of floats."""
    if not (x.dtype in _COMPILED and x.flags.forc):
        return bool(np.isfinite(x).all())
    flat = x.ravel("K")
    if len(flat) < _PIECE * _PIECES_THAT_REPAY_THREADS:
        return _all_finite(flat)
    cut = len(flat) // _PIECE * _PIECE  # Each thread reads the part that it will compute with.
    return _all_finite(_zero_if_finite(flat[:cut].reshape(-1, _PIECE)).ravel()) and _all_finite(flat[cut:])
