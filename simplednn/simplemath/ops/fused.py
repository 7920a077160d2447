"""Runs a numpy formula over arrays of any rank in one pass, by viewing them as the rows that `compiled` takes.

Where that is not possible or does not pay, the same formula runs as plain numpy. A formula is compiled once for each
function object, so it must be defined once, not made anew in each call.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..checks import FLOAT32, FLOAT64
from ..kernels import compiled, masks
from ..kernels.running import running_totals

type Formula = Callable[..., Any]
PRECISIONS = {FLOAT32, FLOAT64}
SMALL = 4096  # Below so many elements, numpy's temporaries cost less than arranging a fused sum.
_NARROW = 256  # Each new width is traced anew, in a millisecond. Up to this one they are few enough.
_PIECE = 4096  # One long sum is cut into rows of this width: threads can share them, and less is lost to rounding.
_FOLD = 8  # A sum down the columns adds so many rows at a time, or all of them if they are at most twice as many.
_WORTH_RUNNING_TOTALS = 128 * _NARROW  # Below so many elements, numpy finishes the partial sums sooner.


def itself(x: Any) -> Any:
    return x


def _alike(x: Any, others: Sequence[Any]) -> bool:
    """Whether the others have x's precision and broadcast to it."""
    for y in others:
        if y.dtype != x.dtype or (y.shape != x.shape and np.broadcast(x, y).shape != x.shape):
            return False
    return x.dtype in PRECISIONS


def repays(x: Any, *others: Any) -> bool:
    return x.size >= SMALL and x.flags.c_contiguous and _alike(x, others)


def _spread(y: Any, shape: tuple[int, ...]) -> Any:
    return y if y.shape == shape else np.broadcast_to(y, shape)


def _rows(y: Any, shape: tuple[int, ...], width: int) -> np.ndarray:
    """y, broadcast to the shape, as rows. What is the same along each row stays one column."""
    if y.shape == shape:
        return y.reshape(-1, width)
    if y.shape == (*shape[:-1], 1) and width == shape[-1]:
        return y.reshape(-1, 1)
    rows = np.broadcast_to(y, shape).reshape(-1, width)
    return rows if rows.strides[1] else rows[:, :1]


@functools.cache
def _compiled(formula: Formula, rows: int) -> Formula:
    return compiled(rows)(formula)


def each(formula: Formula, x: Any, *others: Any, settings: Sequence[float] = ()) -> Any:
    """An element-wise `formula(x, *others, *settings)`, where the others share one shape of x's rank."""
    if not (x.ndim and x.size and _alike(x, others)):
        return formula(x, *others, *settings)
    if x.size < SMALL and x.ndim == 2 and x.shape[1] <= _NARROW and (not others or others[0].shape == x.shape):
        return _compiled(formula, 1 + len(others))(x, *others, *settings)  # Small matrices are rows as they are.
    if x.flags.fnc:
        return each(formula, x.T, *[y.T for y in others], settings=settings).T
    shape, width = x.shape, 1 if x.size % 8 else 8
    for y in others:
        width = width if y.shape == shape else shape[-1]
    rows = [_rows(y, shape, width) for y in others]
    return _compiled(formula, 1 + len(rows))(x.reshape(-1, width), *rows, *settings).reshape(shape)


def by_row(formula: Formula, x: np.ndarray, *others: np.ndarray, settings: Sequence[float] = ()) -> np.ndarray:
    """A formula over the rows of matrices. The others have x's dtype and broadcast to it."""
    n, width = x.shape
    if not x.size or x.dtype not in PRECISIONS or (width > _NARROW and x.size < SMALL):
        return formula(x, *others, *settings)
    rows = [y if len(y) == n else np.broadcast_to(y, (n, y.shape[1])) for y in others]
    return _compiled(formula, 1 + len(rows))(x, *rows, *settings)


def total(
    term: Formula, axes: tuple[int, ...], x: Any, *others: Any, settings: Sequence[float] = (), how: Any = np.add
) -> Any:
    """The sum of `term(x, *others, *settings)` over some axes, which stay with size 1. Several terms give several sums.

    Args:
        axes: in ascending order.
        others: of x's rank, and broadcasting to it.
        how: np.add or np.maximum.
    """
    shape = x.shape
    if x.size >= SMALL and x.flags.fnc:
        axes = tuple([x.ndim - 1 - axis for axis in axes[::-1]])
        sums = total(term, axes, x.T, *[y.T for y in others], settings=settings, how=how)
        return tuple([part.T for part in sums]) if type(sums) is tuple else sums.T
    if not (axes and axes[-1] - axes[0] == len(axes) - 1 and repays(x, *others)):
        terms = term(x, *others, *settings)
        if type(terms) is tuple:
            return tuple([how.reduce(_spread(part, shape), axes, keepdims=True) for part in terms])
        return how.reduce(terms, axes, keepdims=True)
    before, after = shape[: axes[0]], shape[axes[-1] + 1 :]
    outer, inner, kept = math.prod(before), math.prod(after), before + (1,) * len(axes) + after
    if outer > 1 and inner == 1:
        rows = [_rows(y, shape, x.size // outer) for y in (x, *others)]
        sums = _reducer(term, len(rows), how)(*rows, *settings)
    elif outer == inner == 1 and _NARROW < shape[axes[-1]] <= _PIECE and x.size >= 64 * _PIECE:
        rows = [_rows(y, shape, shape[axes[-1]]) for y in (x, *others)]  # They are pieces, and leave no remainder.
        sums = [how.reduce(part, None) for part in _reducer(term, len(rows), how)(*rows, *settings)]
    else:
        sums = _down_columns(term, [_spread(y, shape).reshape(outer, -1, inner) for y in (x, *others)], settings, how)
    return tuple([part.reshape(kept) for part in sums]) if len(sums) > 1 else sums[0].reshape(kept)


def _several(terms: Any) -> tuple[Any, ...]:
    return terms if type(terms) is tuple else (terms,)


def _down_columns(term: Formula, blocks: list[np.ndarray], settings: Sequence[float], how: Any) -> list[np.ndarray]:
    """Reduce (outer, n, inner) along n. Groups of rows are reduced in a fused loop, and what is left by numpy."""
    outer, n, inner = blocks[0].shape
    if outer > 1 and n * inner >= 8 * SMALL:  # Block by block, nothing has to be copied.
        found = [_down_columns(term, [x[i : i + 1] for x in blocks], settings, how) for i in range(outer)]
        return [np.concatenate(part) for part in zip(*found, strict=True)]
    running = outer == 1 and inner > 1 and n * min(inner, _NARROW) >= _WORTH_RUNNING_TOTALS
    fold = _FOLD // 2 if running else n if n <= 2 * _FOLD else _FOLD
    group = _PIECE if inner == 1 else min(fold * -(-_NARROW // inner), n - n % fold)  # Narrow rows are joined.
    whole = n - n % group
    sums = []
    if whole:
        if inner == 1:
            reducer, part_rows = _reducer(term, len(blocks), how), group
        else:
            reducer, part_rows = _folder(term, len(blocks), how, fold), group // fold
        rows = [_grouped(x[:, :whole], group, part_rows) for x in blocks]
        if running:
            parts = running_totals(reducer, rows, settings, how, part_rows * inner)
        else:
            parts = reducer(*rows, *settings)
        sums = [part.reshape(outer, -1, part.shape[1]) for part in parts]
        sums = [how.reduce(part, 1) if whole > group else part[:, 0] for part in sums]
        if sums[0].shape[1] > inner:
            sums = [how.reduce(part.reshape(outer, -1, inner), 1) for part in sums]
    if whole < n:
        rest = [how.reduce(part, 1) for part in _several(term(*[x[:, whole:] for x in blocks], *settings))]
        sums = list(map(how, sums, rest, strict=True)) if whole else rest
    return sums


def _grouped(block: np.ndarray, group: int, part: int) -> np.ndarray:
    """A row for each group of rows. Rows that are all the same are laid out for only one part of one group."""
    outer, n, inner = block.shape
    if outer == 1 and not block.strides[1]:
        row = block[0, :part].flatten()
        return np.ndarray((n // group, len(row)), row.dtype, row, strides=(0, row.itemsize))
    return block.reshape(-1, group * inner)


@functools.cache
def _reducer(term: Formula, rows: int, how: Any) -> Formula:
    """Reduces each row to one number."""
    along: Any = np.sum if how is np.add else np.max

    @compiled(rows)
    def reduce(x: Any, *others: Any) -> Any:
        arrays, settings = others[: rows - 1], others[rows - 1 :]
        widened = [np.zeros_like(x) for _ in arrays]  # A term of one column must count for all.
        for wide, other in zip(widened, arrays, strict=True):
            wide[...] = other
        return tuple([along(part, axis=1, keepdims=True) for part in _several(term(x, *widened, *settings))])

    return reduce


@functools.cache
def _folder(term: Formula, rows: int, how: Any, fold: int) -> Formula:
    """Cuts each row into `fold` parts and combines those. An array that is only one part wide serves for each."""

    @compiled(rows)
    def combine(*arguments: Any) -> Any:
        arrays, settings = arguments[:rows], arguments[rows:]
        parts = [np.hsplit(y, fold) if y.shape[1] == arrays[0].shape[1] else [y] * fold for y in arrays]
        terms = [_several(term(*part, *settings)) for part in zip(*parts, strict=True)]
        return tuple([functools.reduce(how, same) for same in zip(*terms, strict=True)])

    return combine


def where(mask: Any, chosen: Any, other: Any) -> Any:
    """np.where, without its mispredicted branches."""
    dense = mask.shape == other.shape and mask.flags.c_contiguous and chosen.flags.c_contiguous
    if not (dense and repays(other, chosen) and chosen.size in (1, other.size)):
        return np.where(mask, chosen, other)
    out = np.empty_like(other)
    masks.select(mask.ravel(), chosen.ravel(), other.ravel(), out.ravel())
    return out
