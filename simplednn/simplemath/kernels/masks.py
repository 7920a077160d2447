"""Loops that make or read arrays of bools, which compiled formulas cannot. All arrays are flat and of one length."""

import numpy as np

from .jit import kernel


@kernel()
def distance_between(x: np.ndarray, centre: float, low: float, high: float, out: np.ndarray) -> None:
    """out = low ≤ |x − centre| ≤ high"""
    for i in range(len(x)):
        distance = abs(x[i] - centre)
        out[i] = (low <= distance) & (distance <= high)


@kernel()
def select(mask: np.ndarray, chosen: np.ndarray, other: np.ndarray, out: np.ndarray) -> None:
    """out = np.where(mask, chosen, other), without branches. `chosen` may be a single number."""
    if len(chosen) == 1:
        yes = chosen[0]
        for i in range(len(mask)):
            no = other[i]
            out[i] = yes if mask[i] else no
    else:
        for i in range(len(mask)):
            yes, no = chosen[i], other[i]
            out[i] = yes if mask[i] else no
