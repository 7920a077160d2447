"""Reduces a formula's results down the columns without storing them: stretches of rows run as sequences in time."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .compiled import Formula
from .timeline import Timeline, through_time

_ROWS_PER_STRETCH, _MOST_STRETCHES = 128, 16
_GAP = 512  # Numbers between two totals. A core reads ahead of its own, and would keep taking the next from another.


def running_totals(formula: Any, rows: list[np.ndarray], settings: Sequence[float], how: Any, width: int) -> Any:
    """For each of the formula's results, of `width` columns, a few rows that are still to be reduced by `how`.

    Args:
        how: np.add or np.maximum.
    """
    accumulate, timeline = _accumulator(formula, how, rows[0].shape[1], len(settings)), _stretches(len(rows[0]))
    totals = np.empty((accumulate.carried, len(timeline.ranking), width + _GAP), rows[0].dtype)[:, :, :width]
    totals.fill(0 if how is np.add else -np.inf)
    through_time(accumulate, timeline, False, (*rows, *totals, *settings))
    return totals


@functools.lru_cache(64)
def _stretches(n: int) -> Timeline:
    """Their number does not depend on the number of threads, so neither does the rounding."""
    count = min(2 + n // (2 * _ROWS_PER_STRETCH) * 2, _MOST_STRETCHES)
    return Timeline.of(np.arange(count + 1) * n // count)


@functools.lru_cache(512)
def _accumulator(formula: Formula, how: Any, columns: int, n_settings: int) -> Formula:
    rows = formula.rows
    count = len(formula.interpret(*[np.ones((1, columns))] * rows, *[1.0] * n_settings))

    def accumulate(*arguments: Any) -> tuple[None]:
        results = formula.plain(*arguments[:rows], *arguments[rows + count :])
        for total, result in zip(arguments[rows:], results, strict=False):
            total[...] = how(total, result)
        return (None,)

    return Formula(accumulate, rows, count)
