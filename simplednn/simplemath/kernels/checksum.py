"""Notices that an array has changed, in one pass at the speed of memory. It does not resist forgery."""

from typing import Any

import numpy as np

from .host import JIT
from .jit import kernel, native
from .pointers import atomic_add, stack, words
from .pool import THREADS, pool, run_tasks

_WORTH_HASHING = 16_384  # In bytes. Fewer are copied faster.
_WORK_PER_BYTE = 2  # In multiplications that take as long.
_STEP, _LOW, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xFFFFFFFF), np.uint64(32)
_SOURCE, _COUNT, _TASKS, _TOTAL = range(4)  # The words of a job.


@native
def _task(job_address: int, task: int) -> int:
    """A share of the 64-bit words. Each gets a key for its place, and its halves are multiplied, as in UMAC's NH."""
    job = words(job_address)
    start, stop = job[_COUNT] * task // job[_TASKS], job[_COUNT] * (task + 1) // job[_TASKS]
    source, total, key = words(job[_SOURCE] + 8 * start), np.uint64(0), np.uint64(start) * _STEP
    for i in range(stop - start):
        key += _STEP
        word = np.uint64(source[i]) + key
        total += (word & _LOW) * (word >> _HALF) + word
    return atomic_add(job_address, _TOTAL, np.int64(total))


@kernel()
def _hashed(data: np.ndarray, board: int, task_address: int) -> int:
    job_address = stack(64)
    job = words(job_address)
    job[_SOURCE], job[_COUNT], job[_TOTAL] = data.ctypes.data, len(data) >> 3, 0
    job[_TASKS] = words(board)[THREADS] if board else 1
    run_tasks(board, task_address, job_address, job[_TASKS])
    return job[_TOTAL]


def checksum(array: np.ndarray) -> Any:
    """Something to compare with `==`, which depends on the array's shape and on its every bit."""
    if array.nbytes <= _WORTH_HASHING or not JIT or array.dtype.hasobject:
        return array.shape, array.tobytes()
    data = array.ravel("K").view(np.uint8)
    return array.shape, _hashed(data, pool.board_for(_WORK_PER_BYTE * len(data)), _task.address), data[-8:].tobytes()
