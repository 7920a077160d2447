"""The most arithmetic that the machine can do: float32 multiply-adds on registers alone."""

import ctypes
import functools
import time
from typing import Any

import numpy as np

from simplednn.simplemath.kernels.host import VECTOR_BYTES
from simplednn.simplemath.kernels.simd import I64, Lanes, Vector, assemble, loop

from .harness import THREAD_COUNTS

_SUMS, _TURNS = 12, 2_000_000  # Enough independent sums to fill the pipelines.


def _multiply_adds(b: Any, arguments: Any) -> None:
    address, turns = arguments
    lanes = Lanes(b, 4, VECTOR_BYTES // 4)
    places = [b.add(address, I64(i * VECTOR_BYTES)) for i in range(_SUMS + 1)]
    x, *sums = (lanes.load(place).value for place in places)

    def turn(_: Any, *sums: Any) -> list[Any]:
        return [Vector(lanes, x).call("fmuladd", Vector(lanes, x), Vector(lanes, total)).value for total in sums]

    for place, total in zip(places, loop(b, I64(0), turns, 1, turn, sums), strict=False):
        lanes.store(Vector(lanes, total), place)


@functools.cache
def flops() -> float:
    """Per second: one core's best, times the number of threads that the benchmarks use."""
    function = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(assemble(_multiply_adds, 2))
    memory, times = np.zeros((_SUMS + 1) * VECTOR_BYTES, np.uint8), []
    for _ in range(50):
        began = time.perf_counter()
        function(memory.ctypes.data, _TURNS)
        times.append(time.perf_counter() - began)
    return 2 * _SUMS * _TURNS * (VECTOR_BYTES // 4) / min(times) * max(THREAD_COUNTS)
