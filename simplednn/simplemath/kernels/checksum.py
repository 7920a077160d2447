"""Notices that an array has changed, in one pass at the speed of memory. It does not resist forgery."""

from typing import Any

import numpy as np

from .host import JIT
from .jit import kernel
from .pointers import words

_WORTH_HASHING = 16_384  # In bytes. Fewer are copied faster.
_STEP, _LOW, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xFFFFFFFF), np.uint64(32)


@kernel()
def _hashed(data: np.ndarray) -> np.uint64:
    """Of the whole 64-bit words. Each gets a key for its place, and then its halves are multiplied, as in UMAC's NH."""
    source, total, key = words(data.ctypes.data), np.uint64(0), np.uint64(0)
    for i in range(len(data) >> 3):
        key += _STEP
        word = np.uint64(source[i]) + key
        total += (word & _LOW) * (word >> _HALF) + word
    return total


def checksum(array: np.ndarray) -> Any:
    """Something to compare with `==`, which depends on the array's shape and on its every bit."""
    if array.nbytes <= _WORTH_HASHING or not JIT or array.dtype.hasobject:
        return array.shape, array.tobytes()
    data = array.ravel("K").view(np.uint8)
    return array.shape, _hashed(data), data[-8:].tobytes()
