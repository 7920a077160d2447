"""Copies chosen rows of a large table, each thread those that it will go on to compute with."""

import functools
from typing import Any

import numpy as np

from ..checks import FLOAT32, FLOAT64
from .compiled import Formula
from .timeline import Timeline, through_time

_BYTES_THAT_REPAY_THREADS, _LEAST_ROW_BYTES = 1 << 16, 128
_copy = Formula(lambda rows: (rows,), rows=1)


def gather(table: np.ndarray, index: np.ndarray) -> np.ndarray:
    """`table[index]`, for row numbers from 0."""
    if not table.flags.c_contiguous:
        return table[index]
    row = table.itemsize * table.shape[1] if table.ndim == 2 and table.dtype in (FLOAT32, FLOAT64) else 0
    if row < _LEAST_ROW_BYTES or row * len(index) < _BYTES_THAT_REPAY_THREADS or type(table) is not np.ndarray:
        return table.take(index, 0)
    return through_time(_copy, Timeline(*_one_step_each(len(index)), False, index), False, (table,))[0]


@functools.lru_cache(8)
def _one_step_each(count: int) -> tuple[Any, Any]:
    offsets = np.arange(count + 1)
    return offsets[:-1], offsets
