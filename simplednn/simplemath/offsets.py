"""Offsets cut a run of entries into consecutive groups: group i is entries offsets[i] to offsets[i + 1]."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import checks


def from_lengths(lengths: ArrayLike) -> np.ndarray:
    lengths = np.asarray(lengths, np.int64)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:])
    return checks.read_only(offsets)


def regular(groups: int, length: int) -> np.ndarray:
    """For groups of one length. Small ones are shared, since making them costs more than a small layer does."""
    return _regular(groups, length) if groups <= 1024 else _regular.__wrapped__(groups, length)


@functools.lru_cache(256)
def _regular(groups: int, length: int) -> np.ndarray:
    return checks.read_only(np.arange(groups + 1) * length)


def checked(offsets: ArrayLike, total: int) -> np.ndarray:
    """A read-only copy of a user's offsets. Kernels rely on them, so nobody may change them afterwards."""
    return checks.read_only(require_rising(checks.integers("offsets", offsets), total).copy())


def require_rising(array: np.ndarray, total: int) -> np.ndarray:
    if array.ndim != 1 or not len(array) or array[0] != 0 or array[-1] != total or (array[1:] < array[:-1]).any():
        raise ValueError(f"expected offsets that rise from 0 to {total}, the number of entries, got {array}")
    return array


def gather(offsets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of the chosen groups when put together, and where each starts now."""
    groups = np.asarray(groups)
    if groups.ndim != 1 or groups.dtype.kind not in "iu":
        groups = select(len(offsets) - 1, groups)
    starts = offsets[:-1][groups]
    return from_lengths(offsets[1:][groups] - starts), starts


def take(offsets: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets of the chosen groups when put together, and the numbers of their entries."""
    chosen, starts = gather(offsets, groups)
    return chosen, (starts - chosen[:-1]).repeat(chosen[1:] - chosen[:-1]) + np.arange(chosen[-1])


def select(count: int, key: Any) -> np.ndarray:
    """The numbers that a slice, a list of numbers or a mask picks out of `count`."""
    if isinstance(key, slice):
        return np.arange(*key.indices(count))
    key = np.asarray(key)
    if key.dtype == bool and key.shape == (count,):
        return np.flatnonzero(key)
    if key.ndim != 1 or (key.size and (key.dtype.kind not in "iu" or key.min() < -count or key.max() >= count)):
        raise IndexError(f"expected a slice, a mask or a list of whole numbers below {count}, got {key}")
    return key.astype(np.int64) % max(count, 1)
