"""Products and softmax over many small matrices of different shapes, on the pool. pairs.py is their caller.

A layout is three rows of offsets with an entry per sequence: of its queries, of its keys, and of its first block.
A block is the (queries, keys) matrix of one sequence and one head; blocks lie end to end.
"""

import functools
from typing import Any

import numpy as np

from .functions import exp
from .host import VECTOR_BYTES
from .jit import kernel, native
from .launch import FIELDS
from .loops import _fold
from .pointers import call, stack, words
from .pool import THREADS, pool, run_tasks
from .product import product
from .simd import I64, Lanes, Vector, assemble, loop
from .tiles import tile_table

DOTS, MIX, MIX_BACK, SOFTMAX, SOFTMAX_BACK = range(5)

# The words of a job. Each of the matrices of query rows and of key rows has an address and a row stride.
_LAYOUT, _SEQUENCES, _TASKS, _WHAT, _CODE, _SIZE, _WIDTH, _CAUSAL, _BLOCKS, _Q, _Q_ROW, _K, _K_ROW = range(13)
_WORK_THAT_REPAYS_THREADS = 200_000
_TASKS_PER_THREAD = 4


class _Row:
    """Emits loops over one row of floats: whole vectors, then a masked one."""

    def __init__(self, b: Any, size: int, head_size: Any) -> None:
        self.b, self.lanes = b, Lanes(b, size, VECTOR_BYTES // size)
        self.scale = self.lanes.constant(1) / self.lanes.splat(b.sitofp(head_size, self.lanes.scalar)).call("sqrt")

    def each(self, start: Any, stop: Any, body: Any, carried: Any = ()) -> list[Any]:
        b = self.b
        whole = b.add(start, b.and_(b.sub(stop, start), I64(-VECTOR_BYTES)))
        carried = loop(b, start, whole, VECTOR_BYTES, lambda j, *c: body(j, None, *c), carried)
        return loop(b, whole, stop, VECTOR_BYTES, lambda j, *c: body(j, self.lanes.first(b.sub(stop, j)), *c), carried)

    def reduce(self, how: str, start: Any, stop: Any, term: Any) -> Vector:
        """The "sum" or "max" of `term(address, mask)`, in every lane. A NaN is left for the sum to find."""
        neutral = 0.0 if how == "sum" else -np.inf

        def step(j: Any, mask: Any, so_far: Any) -> list[Any]:
            total, value = Vector(self.lanes, so_far), term(j, mask)
            value = value if mask is None else Vector(self.lanes, mask.truth).where(value, neutral)
            return [(total + value if how == "sum" else value.compare(">", total).where(value, total)).value]

        (total,) = self.each(start, stop, step, [self.lanes.constant(neutral).value])
        folded = _fold(Vector(self.lanes, total), how, 1).value
        return Vector(self.lanes, self.lanes.shuffle(folded, folded, [0] * self.lanes.count))


def _softmax(b: Any, arguments: Any, size: int) -> None:
    """In place, a = softmax(s / √head_size) along each row. If causal, row i has i + 1 entries and then zeros."""
    block, _, rows, width, head_size, causal = arguments
    row = _Row(b, size, head_size)
    load, store, zero = row.lanes.load, row.lanes.store, row.lanes.constant(0)

    def one(i: Any) -> None:
        start, seen = b.add(block, b.mul(i, width)), b.mul(b.add(i, I64(1)), I64(size))
        cut = b.and_(b.icmp_signed("!=", causal, I64(0)), b.icmp_signed("<", seen, width))
        stop = b.add(start, b.select(cut, seen, width))
        top = row.reduce("max", start, stop, load)

        def raised(j: Any, mask: Any) -> Vector:
            e = exp(((load(j, mask) - top) * row.scale).rounded())
            store(e, j, mask)
            return e

        share = row.lanes.constant(1) / row.reduce("sum", start, stop, raised)
        row.each(start, stop, lambda j, mask: store(load(j, mask) * share, j, mask))
        row.each(stop, b.add(start, width), lambda j, mask: store(zero, j, mask))

    loop(b, I64(0), rows, 1, one)


def _softmax_back(b: Any, arguments: Any, size: int) -> None:
    """In place, ds = a ⊙ (da − a · da) / √head_size along each row."""
    block, weights, rows, width, head_size, _ = arguments
    row, apart = _Row(b, size, head_size), b.sub(weights, block)
    load, store = row.lanes.load, row.lanes.store

    def one(i: Any) -> None:
        start = b.add(block, b.mul(i, width))
        stop = b.add(start, width)
        mean = row.reduce("sum", start, stop, lambda j, mask: (load(j, mask) * load(b.add(j, apart), mask)).rounded())
        row.each(start, stop, lambda j, m: store((load(j, m) - mean) * load(b.add(j, apart), m) * row.scale, j, m))

    loop(b, I64(0), rows, 1, one)


@native
def _block(job_address: int, at: int, head: int, query: int, key: int, n: int, m: int) -> int:
    """The job's operation on the (n, m) block that starts at element `at`."""
    job = words(job_address)
    what, code, size, d = job[_WHAT], job[_CODE], job[_SIZE], job[_WIDTH]
    block, q_row, k_row = job[_BLOCKS] + at * size, job[_Q_ROW], job[_K_ROW]
    q, k = job[_Q] + query * q_row + head * d * size, job[_K] + key * k_row + head * d * size
    if what == DOTS:
        return product(code, q, q_row, size, k, size, k_row, block, m * size, n, d, m, 0)
    if what == MIX:
        return product(code, block, m * size, size, k, k_row, size, q, q_row, n, m, d, 0)
    if what == MIX_BACK:
        return product(code, block, size, m * size, q, q_row, size, k, k_row, m, n, d, 0)
    return call(code, (block, job[_Q] + at * size, n, m * size, d, job[_CAUSAL]))


@native
def _task(job_address: int, task: int) -> int:
    """The blocks that start in this task's share of the elements."""
    job = words(job_address)
    count = job[_SEQUENCES]
    queries, keys = words(job[_LAYOUT]), words(job[_LAYOUT] + 8 * (count + 1))
    starts = words(job[_LAYOUT] + 16 * (count + 1))
    low, high = starts[count] * task // job[_TASKS], starts[count] * (task + 1) // job[_TASKS]
    i = 0
    while i < count and starts[i] < high:
        n, m = queries[i + 1] - queries[i], keys[i + 1] - keys[i]
        at, head = starts[i], 0
        while low < starts[i + 1] and at < starts[i + 1]:
            if low <= at < high:
                _block(job_address, at, head, queries[i], keys[i], n, m)
            at, head = at + n * m, head + 1
        i += 1
    return 0


@kernel()
def _launch(board: int, task: int, settings: tuple[int, ...]) -> None:
    """The settings are the job's words, with each array as its `id`: asking Python for its address is slow."""
    job_address = stack(128)
    job = words(job_address)
    for i in range(len(settings)):
        job[i] = settings[i]
    for i in _LAYOUT, _BLOCKS, _Q, _K:
        job[i] = words(job[i])[FIELDS]
    job[_TASKS] = words(board)[THREADS] * _TASKS_PER_THREAD if board else 1
    run_tasks(board, task, job_address, job[_TASKS])


@functools.cache
def _code(what: int, size: int) -> int:
    return tile_table(size) if what < SOFTMAX else assemble(_softmax if what == SOFTMAX else _softmax_back, 6, size)


def run(
    what: int, layout: np.ndarray, blocks: np.ndarray, q: np.ndarray, k: np.ndarray, width: int, causal: bool = False
) -> None:
    """One operation on every block. q and k have a row per query and per key, with `width` columns for each head.

    For the softmax, `width` is the number whose root divides the scores; going back, q holds its results.
    """
    size = blocks.itemsize
    board = pool.start() if len(blocks) * (width if what < SOFTMAX else 32) > _WORK_THAT_REPAYS_THREADS else 0
    job = id(layout), layout.shape[1] - 1, 0, what, _code(what, size), size, width, int(causal), id(blocks)
    _launch(board, _task.address, (*job, id(q), q.strides[0], id(k), k.strides[0]))
