"""Loops over the rows of sequences that lie end to end: pooling, and the windows of a convolution.

The offsets come from a `Ragged`, which has checked them. Sizes that could disagree with them are checked here.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .. import checks
from .jit import kernel
from .vectors import add_rows, add_scaled, set_scaled


def _fitted(rows: np.ndarray, count: int) -> np.ndarray:
    if rows.ndim != 2 or len(rows) != count:
        raise ValueError(f"expected a matrix of {count} rows, got an array of shape {rows.shape}")
    return np.ascontiguousarray(checks.floats("the rows", rows))


def _reduce(loop: Callable[..., None], x: np.ndarray, offsets: np.ndarray, *options: bool) -> np.ndarray:
    x = _fitted(x, offsets[-1])
    y = np.zeros((len(offsets) - 1, x.shape[1]), x.dtype)
    loop(x, offsets, y, *options)
    return y


@kernel()
def _sums(x: np.ndarray, offsets: np.ndarray, y: np.ndarray, mean: bool) -> None:
    for s in range(len(y)):
        total, length = y[s], offsets[s + 1] - offsets[s]
        add_rows(total, x[offsets[s] : offsets[s + 1]], None, None)
        if mean and length:
            count = y.dtype.type(length)
            for j in range(len(total)):
                total[j] /= count


def sums(x: np.ndarray, offsets: np.ndarray, mean: bool) -> np.ndarray:
    """The sum or the mean of each sequence's rows; zeros if it has none."""
    return _reduce(_sums, x, offsets, mean)


@kernel()
def _spread(dy: np.ndarray, offsets: np.ndarray, dx: np.ndarray, mean: bool) -> None:
    for s in range(len(dy)):
        share = 1 / max(offsets[s + 1] - offsets[s], 1) if mean else 1.0
        for i in range(offsets[s], offsets[s + 1]):
            set_scaled(dx[i], dy[s], share)


def spread(dy: np.ndarray, offsets: np.ndarray, mean: bool) -> np.ndarray:
    """The gradient of `sums`: each sequence's row of dy, or an equal share of it, at each of its steps."""
    dy = _fitted(dy, len(offsets) - 1)
    dx = np.empty((offsets[-1], dy.shape[1]), dy.dtype)
    _spread(dy, offsets, dx, mean)
    return dx


@kernel()
def _maxima(x: np.ndarray, offsets: np.ndarray, y: np.ndarray) -> None:
    for s in range(len(y)):
        best = y[s]
        for i in range(offsets[s], offsets[s + 1]):
            row, first = x[i], i == offsets[s]
            for j in range(len(row)):
                new, old = row[j], best[j]
                best[j] = new if first | (new > old) | (new != new) else old


def maxima(x: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The largest value in each column of each sequence; NaN if there is one, and zeros if it is empty."""
    return _reduce(_maxima, x, offsets)


@kernel()
def _at_maxima(x: np.ndarray, offsets: np.ndarray, y: np.ndarray, dy: np.ndarray, dx: np.ndarray) -> None:
    zero = dx.dtype.type(0)
    for s in range(len(y)):
        best, left = y[s], dy[s]
        for i in range(offsets[s], offsets[s + 1]):
            row, target = x[i], dx[i]
            for j in range(len(row)):
                won, gradient = row[j] == best[j], left[j]
                target[j] = gradient if won else zero
                left[j] = zero if won else gradient  # Nothing is left for a later step that ties.


def at_maxima(x: np.ndarray, offsets: np.ndarray, y: np.ndarray, dy: np.ndarray) -> np.ndarray:
    """The gradient of `y = maxima(x, offsets)`: dy at the first step that has the largest value, and 0 elsewhere."""
    if not y.shape == dy.shape == (len(offsets) - 1, x.shape[1]):
        raise ValueError(f"expected a gradient of shape {len(offsets) - 1, x.shape[1]}, got {dy.shape}")
    dx = np.empty(x.shape, x.dtype)
    _at_maxima(_fitted(x, offsets[-1]), offsets, np.ascontiguousarray(y), np.array(dy, x.dtype, order="C"), dx)
    return dx


@kernel()
def _last_rows(x: np.ndarray, offsets: np.ndarray, y: np.ndarray, reverse: bool) -> None:
    for s in range(len(y)):
        if offsets[s + 1] > offsets[s]:
            set_scaled(y[s], x[offsets[s] if reverse else offsets[s + 1] - 1], 1)


def last_rows(x: np.ndarray, offsets: np.ndarray, reverse: bool = False) -> np.ndarray:
    """The last row of each sequence (read in `reverse`, its first), or zeros if it has none."""
    return _reduce(_last_rows, x, offsets, reverse)


@kernel()
def _at_last_rows(dy: np.ndarray, offsets: np.ndarray, dx: np.ndarray, reverse: bool) -> None:
    for s in range(len(dy)):
        if offsets[s + 1] > offsets[s]:
            set_scaled(dx[offsets[s] if reverse else offsets[s + 1] - 1], dy[s], 1)


def at_last_rows(dy: np.ndarray, offsets: np.ndarray, reverse: bool = False) -> np.ndarray:
    """The gradient of `last_rows`: zeros, but for each sequence's last row."""
    dy = _fitted(dy, len(offsets) - 1)
    dx = np.zeros((offsets[-1], dy.shape[1]), dy.dtype)
    _at_last_rows(dy, offsets, dx, reverse)
    return dx


class Windows(NamedTuple):
    """Window t of a sequence holds its steps t − before + k × dilation for k < width, and zeros where it has none."""

    offsets: np.ndarray  # Of the sequences' steps,
    window_offsets: np.ndarray  # and of their windows.
    width: int
    dilation: int
    before: int

    def unfold(self, x: np.ndarray) -> np.ndarray:
        """A row for each window, with its steps side by side."""
        rows = np.empty((self.window_offsets[-1], self.width, x.shape[1]), x.dtype)
        _unfold(_fitted(x, self.offsets[-1]), rows, self.offsets, self.window_offsets, self.dilation, self.before)
        return rows.reshape(len(rows), self.width * x.shape[1])

    def fold(self, rows: np.ndarray) -> np.ndarray:
        """The gradient of `unfold`: each step gets the sum over its places in all windows."""
        rows = _fitted(rows, self.window_offsets[-1]).reshape(len(rows), self.width, rows.shape[1] // self.width)
        dx = np.zeros((self.offsets[-1], rows.shape[2]), rows.dtype)
        _fold(dx, rows, self.offsets, self.window_offsets, self.dilation, self.before)
        return dx


@kernel()
def _unfold(x: np.ndarray, rows: np.ndarray, steps: np.ndarray, windows: np.ndarray, gap: int, before: int) -> None:
    for s in range(len(steps) - 1):
        for t in range(windows[s + 1] - windows[s]):
            for k in range(rows.shape[1]):
                i, target = steps[s] + t - before + k * gap, rows[windows[s] + t, k]
                if steps[s] <= i < steps[s + 1]:
                    set_scaled(target, x[i], 1)
                else:
                    for j in range(len(target)):
                        target[j] = 0


@kernel()
def _fold(dx: np.ndarray, rows: np.ndarray, steps: np.ndarray, windows: np.ndarray, gap: int, before: int) -> None:
    for s in range(len(steps) - 1):
        for t in range(windows[s + 1] - windows[s]):
            for k in range(rows.shape[1]):
                i = steps[s] + t - before + k * gap
                if steps[s] <= i < steps[s + 1]:
                    add_scaled(dx[i], rows[windows[s] + t, k], 1)
