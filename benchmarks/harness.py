"""Times one workload for several libraries, after checking that they compute the same thing."""

import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import simplednn

OURS = "simplednn"
THREAD_COUNTS = sorted({1, simplednn.get_num_threads()})
_ROUNDS, _SECONDS_PER_TURN, _SETTLE_SECONDS = 5, 0.1, 0.03


class Side(NamedTuple):
    """One library's way of doing a workload."""

    name: str
    run: Callable[[], Any]
    result: Any = None  # What the first run gave, or should have: it must be the same on all sides.
    threads: int | None = None  # Set if it cannot be changed from outside; otherwise the best number is found.


@dataclass
class Row:
    """`sides` builds the contenders, ours first. The ratio is the fastest peer's time over ours."""

    name: str
    sides: Callable[[], Iterable[Side]]
    must: float = 1.0
    aim: float | None = None
    flops: float | None = None  # Of the matrix products that the workload needs.
    tolerance: float = 1e-3
    rounds: int = _ROUNDS


@dataclass
class Outcome:
    row: Row
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def peer(self) -> str:
        return min((name for name in self.seconds if name != OURS), key=self.seconds.__getitem__)

    @property
    def ratio(self) -> float:
        return self.seconds[self.peer] / self.seconds[OURS]


def _turn(side: Side, threads: int) -> float:
    """The median time of the calls that fit into one turn."""
    simplednn.set_num_threads(threads)
    torch.set_num_threads(threads)
    with threadpool_limits(threads, "blas"):
        time.sleep(_SETTLE_SECONDS)  # Until the previous side's threads have stopped spinning.
        times, end = [], time.perf_counter() + _SECONDS_PER_TURN
        while not times or time.perf_counter() < end:
            began = time.perf_counter()
            side.run()
            times.append(time.perf_counter() - began)
    return statistics.median(times)


def measure(row: Row) -> Outcome:
    """Sides take turns, so that noise falls on all alike. Each gets its best thread count and its best turn."""
    sides = list(row.sides())
    for side in sides[1:]:
        scale = row.tolerance * float(np.abs(np.asarray(sides[0].result, float)).max())
        np.testing.assert_allclose(side.result, sides[0].result, rtol=0, atol=scale, err_msg=f"{row.name}: {side.name}")
    outcome = Outcome(row)
    for _ in range(row.rounds):
        for side in sides:
            for threads in [side.threads] if side.threads else THREAD_COUNTS:
                outcome.seconds[side.name] = min(_turn(side, threads), outcome.seconds.get(side.name, np.inf))
    return outcome


def duration(seconds: float) -> str:
    seconds = float(f"{seconds:.3g}")
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * factor:.3g} {unit}"
