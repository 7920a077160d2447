"""Runs a numpy formula over arrays of any rank in one pass, by viewing them as the rows that `compiled` takes.

Arrays that are small, strided, or not float32 or float64 go through the same formula as plain numpy. Formulas are
compiled once for each function object, so they must be defined once, not made anew in each call.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..checks import FLOAT32, FLOAT64
from ..kernels import compiled, masks

Formula = Callable[..., Any]
SMALL = 2048  # Below so many elements, numpy's temporaries cost less than setting up a fused loop.
_PIECE = 4096  # One long sum is cut into rows of this width: threads can share them, and less is lost to rounding.
_FOLD, _WIDE = 16, 256  # A sum down the columns adds 16 rows at a time, each made at least 256 wide.


def itself(x: Any) -> Any:
    return x


def repays(*arrays: Any) -> bool:
    """Whether arrays that broadcast to the first are worth a fused loop."""
    x = arrays[0]
    if x.size < SMALL or x.dtype not in (FLOAT32, FLOAT64) or not x.flags.c_contiguous:
        return False
    return all(y.dtype == x.dtype and (y.shape == x.shape or np.broadcast(x, y).shape == x.shape) for y in arrays[1:])


def _matrices(arrays: Sequence[Any], width: int) -> list[np.ndarray]:
    """The arrays, broadcast to the first, as rows. What is the same along each row stays one column."""
    shape = arrays[0].shape
    views = [(x if x.shape == shape else np.broadcast_to(x, shape)).reshape(-1, width) for x in arrays]
    return [x if x.strides[1] else x[:, :1] for x in views]


@functools.cache
def _compiled(formula: Formula, rows: int) -> Formula:
    return compiled(rows)(formula)


def each(formula: Formula, *arrays: Any, settings: Sequence[float] = ()) -> Any:
    """An element-wise `formula(*arrays, *settings)`."""
    x = arrays[0]
    if x.ndim > 1 and x.flags.fnc and all(y.ndim == x.ndim for y in arrays):
        return each(formula, *[y.T for y in arrays], settings=settings).T
    if not repays(*arrays):
        return formula(*arrays, *settings)
    width = 1 if all(y.shape == x.shape for y in arrays) else x.shape[-1]
    return _compiled(formula, len(arrays))(*_matrices(arrays, width), *settings).reshape(x.shape)


def by_row(formula: Formula, *arrays: Any, settings: Sequence[Any] = ()) -> Any:
    """A formula over the last axis."""
    x = arrays[0]
    if not repays(*arrays):
        return formula(*arrays, *settings)
    return _compiled(formula, len(arrays))(*_matrices(arrays, x.shape[-1]), *settings).reshape(*x.shape[:-1], -1)


def total(term: Formula, axes: tuple[int, ...], *arrays: Any, settings: Sequence[float] = (), how: Any = np.add) -> Any:
    """The sum of an element-wise term over some axes, which stay with size 1. Several terms give several sums.

    Args:
        axes: in ascending order.
        how: np.add or np.maximum.
    """
    x = arrays[0]
    if x.ndim > 1 and x.flags.fnc and all(y.ndim == x.ndim for y in arrays):
        axes = tuple([x.ndim - 1 - axis for axis in axes[::-1]])
        sums = total(term, axes, *[y.T for y in arrays], settings=settings, how=how)
        return tuple([part.T for part in sums]) if type(sums) is tuple else sums.T
    if axes and axes[-1] - axes[0] == len(axes) - 1 and repays(*arrays):
        outer, inner = math.prod(x.shape[: axes[0]]), math.prod(x.shape[axes[-1] + 1 :])
        shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
        blocks = [(y if y.shape == x.shape else np.broadcast_to(y, x.shape)).reshape(outer, -1, inner) for y in arrays]
        if outer > 1 and inner == 1:
            sums = _reducer(term, len(arrays), how, True)(*_matrices(blocks, x.size // outer), *settings)
        else:
            sums = _down_columns(term, blocks, settings, how)
        return tuple([part.reshape(shape) for part in sums]) if len(sums) > 1 else sums[0].reshape(shape)
    terms = term(*(arrays if all(y.shape == x.shape for y in arrays) else np.broadcast_arrays(*arrays)), *settings)
    if type(terms) is tuple:
        return tuple([how.reduce(part, axes, keepdims=True) for part in terms])
    return how.reduce(terms, axes, keepdims=True)


def _several(terms: Any) -> tuple[Any, ...]:
    return terms if type(terms) is tuple else (terms,)


def _down_columns(term: Formula, blocks: list[np.ndarray], settings: Sequence[float], how: Any) -> list[np.ndarray]:
    """Reduce (outer, n, inner) along n. Groups of rows are reduced in a fused loop, and what is left by numpy."""
    outer, n, inner = blocks[0].shape
    group = _PIECE if inner == 1 else min(_FOLD * -(-_WIDE // inner), n - n % _FOLD)
    whole = n - n % group if group else 0
    parts = []
    if whole < n:
        parts.append([how.reduce(part, 1) for part in _several(term(*[x[:, whole:] for x in blocks], *settings))])
    if whole:
        reducer, rows = _reducer(term, len(blocks), how, inner == 1), whole // group
        if outer > 1 and n * inner >= 16 * SMALL:  # Block by block, nothing has to be copied.
            found = [reducer(*[_grouped(x[i : i + 1, :whole], group) for x in blocks], *settings) for i in range(outer)]
            sums = [np.stack(part) for part in zip(*found, strict=True)]
        else:
            sums = reducer(*[_grouped(x[:, :whole], group) for x in blocks], *settings)
        parts.append([how.reduce(how.reduce(s.reshape(outer, rows, -1), 1).reshape(outer, -1, inner), 1) for s in sums])
    return [functools.reduce(how, pair) for pair in zip(*parts, strict=True)]


def _grouped(block: np.ndarray, group: int) -> np.ndarray:
    """A row for each group of rows. One that repeats is laid out only once."""
    outer, n, inner = block.shape
    if outer == 1 and not block.strides[1]:
        return np.broadcast_to(block[0, :group].flatten(), (n // group, group * inner))
    return block.reshape(-1, group * inner)


@functools.cache
def _reducer(term: Formula, rows: int, how: Any, along_rows: bool) -> Formula:
    @compiled(rows)
    def reduce(x: Any, *others: Any) -> Any:
        widened = [np.zeros_like(x) for _ in others[: rows - 1]]
        for wide, other in zip(widened, others, strict=False):
            wide[...] = other
        terms = _several(term(x, *widened, *others[rows - 1 :]))
        if along_rows:
            return tuple([(np.sum if how is np.add else np.max)(part, axis=1, keepdims=True) for part in terms])
        return tuple([functools.reduce(how, np.hsplit(part, _FOLD)) for part in terms])

    return reduce


def where(mask: Any, chosen: Any, other: Any) -> Any:
    """np.where, without its mispredicted branches."""
    dense = mask.shape == other.shape and mask.flags.c_contiguous and chosen.flags.c_contiguous
    if not (dense and repays(other, chosen) and chosen.size in (1, other.size)):
        return np.where(mask, chosen, other)
    out = np.empty_like(other)
    masks.select(mask.ravel(), chosen.ravel(), other.ravel(), out.ravel())
    return out
