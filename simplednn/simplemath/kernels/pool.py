"""A small thread pool whose hand-over takes under a microsecond, and which survives fork.

A job is a native function and a number of tasks. The caller posts it on a shared board and starts on the tasks itself;
workers take what is left. So a worker that sleeps, or has no core, delays nobody, and a caller that finds the board in
use does its job alone. Tasks split outputs, never a sum: the number of threads does not change a result.
"""

import atexit
import contextlib
import ctypes
import operator
import os
import sys
import threading
from pathlib import Path

import numpy as np

from .governor import Governor
from .jit import kernel, native
from .job import WORK_THAT_REPAYS_THREADS
from .pointers import (
    atomic_add,
    atomic_read,
    atomic_replace,
    c_function,
    call,
    flush_subnormals,
    pause,
    restore_float_mode,
    words,
)

_CONTROL_GROUP = Path("/sys/fs/cgroup")
_MOST_THREADS = 64
_MOST_BY_DEFAULT = 8  # Small models gain nothing from more.
_SPINS = 20_000  # How long a thread waits awake: a few hundred microseconds, more than the gaps in a training step.
_SPINS_PER_YIELD, _NAP_MICROSECONDS = 256, 50

# The words of the board. Those that different threads write are a cache line apart.
THREADS, _STOP, _ACQUIRE, _RELEASE, _NAP_LOCK, _YIELD = range(6)
_TAKEN, _LEFT, _FUNCTION, _JOB, _DONE = 8, 16, 17, 18, 24
_ASLEEP, _LOCKS = 32, 32 + _MOST_THREADS  # One of each per worker.


@native
def _run(function: int, job: int, task: int) -> int:
    mode = flush_subnormals()
    call(function, (job, task))
    return restore_float_mode(mode)


@native
def _take_task(board: int) -> int:
    """Run one of the posted tasks, if any is left."""
    left = atomic_read(board, _LEFT)
    if left > 0 and atomic_replace(board, _LEFT, left, left - 1):
        _run(words(board)[_FUNCTION], words(board)[_JOB], left)
        atomic_add(board, _DONE, 1)
    return left


@native
def _wake(board: int, worker: int) -> int:
    if atomic_read(board, _ASLEEP + worker) and atomic_replace(board, _ASLEEP + worker, 1, 0):
        call(words(board)[_RELEASE], (words(board)[_LOCKS + worker],))
    return 0


@native
def run_tasks(board: int, function: int, job: int, tasks: int) -> int:
    """Call `function(job, task)` for each task, on the pool if `board` is not 0, and wait for all of them."""
    if tasks == 1 or board == 0 or not atomic_replace(board, _TAKEN, 0, 1):
        while tasks > 0:
            tasks -= 1
            _run(function, job, tasks)
        return 0
    shared = words(board)
    shared[_FUNCTION], shared[_JOB], shared[_DONE] = function, job, 1
    atomic_add(board, _LEFT, tasks - 1)
    worker = 1
    while worker < tasks and worker < shared[THREADS]:
        _wake(board, worker)
        worker += 1
    _run(function, job, 0)
    waited = 0
    while _take_task(board) or atomic_read(board, _DONE) < tasks:
        pause()
        waited += 1
        if waited > _SPINS:  # The worker has probably lost its core: offer it ours.
            call(shared[_ACQUIRE], (shared[_NAP_LOCK], _NAP_MICROSECONDS, 0))
    return atomic_add(board, _TAKEN, -1)


@kernel()
def _serve(board: int, worker: int) -> None:
    """The life of worker 1, 2, ... With the worker's number negated, wake it instead."""
    shared = words(board)
    if worker <= 0:
        _wake(board, -worker)
        return
    waited = 0
    while not atomic_read(board, _STOP):
        pause()
        waited = 0 if _take_task(board) else waited + 1
        if (waited + 1) % _SPINS_PER_YIELD == 0:  # The system may have put the caller on this very core.
            call(shared[_YIELD], (0,))
        if waited > _SPINS:
            atomic_add(board, _ASLEEP + worker, 1)
            call(shared[_ACQUIRE], (shared[_LOCKS + worker], -1, 0))
            waited = 0


def _held_lock() -> int:
    """One of Python's own locks, which compiled code can wait on and release, on every system, without the GIL."""
    lock = ctypes.CFUNCTYPE(ctypes.c_void_p)(c_function("PyThread_allocate_lock"))()
    ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(c_function("PyThread_acquire_lock"))(lock, 0)
    return lock


def _yield_function() -> int:
    function = ctypes.CDLL("kernel32").SwitchToThread if sys.platform == "win32" else ctypes.CDLL(None).sched_yield
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def _usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:  # A container's quota, if it has one.
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for name in files for word in (_CONTROL_GROUP / name).read_text().split())
            if quota > 0:
                cpus = min(cpus, max(1, quota // period))
    return cpus


def _default_threads() -> int:
    """Process pools such as joblib's and Dask's set OMP_NUM_THREADS to each worker's share."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(_usable_cpus(), int(share) if share.isdecimal() and int(share) else _MOST_BY_DEFAULT, _MOST_THREADS)


class _Pool:
    def __init__(self) -> None:
        self.threads = _default_threads()
        self.reset()

    def reset(self) -> None:
        self.lock = threading.RLock()
        self.board = np.zeros(_LOCKS + _MOST_THREADS, np.int64)
        self.workers: list[threading.Thread] = []
        self.address, self.governor = 0, Governor()

    def board_for(self, work: float) -> int:
        """The board to post a job of so many multiplications on, or 0 if its caller is to do it alone."""
        if work > WORK_THAT_REPAYS_THREADS and self.threads > 1 and self.governor.shares(work):
            return self.address or self.start()
        return 0

    def start(self) -> int:
        """The board's address once the workers run, or 0 if there are to be none."""
        if self.address or self.threads == 1:
            return self.address
        board, address = self.board, self.board.ctypes.data
        _serve(address, 0)  # Compile here: a fork must not find a worker waiting for the compiler.
        with self.lock:
            if not self.address:
                board[_ACQUIRE] = c_function("PyThread_acquire_lock_timed")
                board[_RELEASE] = c_function("PyThread_release_lock")
                board[_YIELD] = _yield_function()
                board[_STOP], board[_NAP_LOCK] = 0, board[_NAP_LOCK] or _held_lock()
                with contextlib.suppress(RuntimeError):  # The system allows no more threads: do with fewer.
                    for worker in range(1, self.threads):
                        board[_LOCKS + worker] = board[_LOCKS + worker] or _held_lock()
                        thread = threading.Thread(target=_serve, args=(address, worker), name="simplednn", daemon=True)
                        thread.start()
                        self.workers.append(thread)
                board[THREADS] = len(self.workers) + 1
                self.address = address
        return address

    def stop(self) -> None:
        """End the workers. Jobs under way finish on their callers' threads, and the next job starts new workers."""
        with self.lock:
            self.address, self.board[_STOP] = 0, 1
            for worker, thread in enumerate(self.workers, 1):
                while thread.is_alive():
                    _serve(self.board.ctypes.data, -worker)
                    thread.join(0.001)
            self.workers.clear()


pool = _Pool()
atexit.register(pool.stop)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=pool.stop, after_in_child=pool.reset)


def get_num_threads() -> int:
    """How many threads one call may use, the caller's included."""
    return pool.threads


def set_num_threads(threads: int) -> None:
    """Set how many threads one call may use. Results do not depend on it.

    The default is the number of CPUs that the process may use, at most 8, or OMP_NUM_THREADS where that is set.
    """
    if not 1 <= operator.index(threads) <= _MOST_THREADS:
        raise ValueError(f"set_num_threads expects a number from 1 to {_MOST_THREADS}, got {threads}")
    with pool.lock:
        pool.stop()
        pool.threads, pool.governor = int(threads), Governor()
