"""Measures and limits on the size of gradients, weights and state."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..simplemath import compiled


def flushed(x: Any) -> Any:
    """Zero where x has all but decayed to subnormal floats, on which many CPUs are dozens of times slower."""
    return np.where(np.abs(x) < np.finfo(x.dtype).tiny * 2**24, 0, x)


def overflows(grad: np.ndarray, rows: np.ndarray | None) -> bool:
    """Whether the sum of the squares, of the listed rows or of all, is NaN or infinite."""
    with np.errstate(all="ignore"):
        return not np.isfinite(np.square(grad if rows is None else grad[rows]).sum())


def p_norm(gradients: Iterable[tuple[np.ndarray, np.ndarray | None]], p: float) -> float:
    """(Σ |g|ᵖ)^(1/p) over all the arrays, each given with the rows that count, or None for all."""
    sizes = [np.abs(grad if rows is None else grad[rows]) for grad, rows in gradients]
    largest = max((float(size.max(initial=0)) for size in sizes), default=0.0)
    if p == np.inf or not largest:
        return largest
    return largest * sum(float(np.sum((size / largest) ** p)) for size in sizes) ** (1 / p)  # Cannot overflow.


def limit_norms(weight: np.ndarray, rows: np.ndarray | None, limit: float) -> None:
    """w ← w min(1, limit / ‖w‖) for each column w, or for each of the listed rows. A vector is left as it is."""
    if rows is not None:
        _limit_rows.at(rows, weight, limit)
    elif weight.ndim > 1 and weight.size:
        matrix, squares = weight.reshape(-1, weight.shape[-1]), np.zeros(weight.shape[-1], weight.dtype)
        _add_squares(matrix, squares)
        if squares.max() > limit * limit:
            matrix *= _factor(squares, limit)


def _factor(squares: Any, limit: float) -> Any:
    return limit / np.maximum(np.sqrt(squares), limit)


@compiled(rows=1)
def _add_squares(matrix: Any, squares: Any) -> None:
    squares += (matrix * matrix).sum(axis=0)


@compiled(rows=1)
def _limit_rows(weight: Any, limit: float) -> None:
    weight[...] = weight * _factor((weight * weight).sum(axis=1, keepdims=True), limit)
