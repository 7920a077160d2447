"""Our default threads beside our own single thread, where cores are scarce."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import simplednn
from simplednn.layers import LSTM

from ..harness import THREAD_COUNTS
from . import core

HOG = "import os, sys; os.sched_setaffinity(0, [int(sys.argv[1])]); print(flush=True)\nwhile True: pass"
_SECONDS = 0.4


def mean_time(run: Callable[[], Any], threads: int, callers: int) -> float:
    """The mean, not the median: a thread that loses its core shows as a rare long wait."""
    simplednn.set_num_threads(threads)
    began = time.perf_counter()

    def calls(_: int) -> int:
        count = 0
        while time.perf_counter() < began + _SECONDS:
            run()
            count += 1
        return count

    with ThreadPoolExecutor(callers) as pool:
        count = sum(pool.map(calls, range(callers)))
    return (time.perf_counter() - began) / count


def slowdown(run: Callable[[], Any], callers: int = 1) -> str:
    times = [[mean_time(run, threads, callers) for threads in (1, max(THREAD_COUNTS))] for _ in range(3)]
    alone, shared = map(sum, zip(*times, strict=True))
    return f"{shared / alone:.2f}"


def report() -> str:
    sides = [core.mlp_steps(1), core.mlp_steps(256), core.tagger_steps(LSTM), core.one_sentence()]
    runs, cpus = [next(side).run for side in sides], sorted(os.sched_getaffinity(0))
    table = {}
    for name, busy in ("Idle", []), ("One core busy", cpus[:1]), ("All busy", cpus), ("All busy twice over", cpus * 2):
        hogs = [subprocess.Popen([sys.executable, "-c", HOG, str(cpu)], stdout=subprocess.PIPE) for cpu in busy]
        try:
            for hog in hogs:
                hog.stdout.readline()
            table[name] = list(map(slowdown, runs))
        finally:
            for hog in hogs:
                hog.kill()
                hog.communicate()
    table["Eight callers at once"] = ["", "", "", slowdown(runs[-1], callers=8)]
    os.sched_setaffinity(0, cpus[:1])
    table["Confined to one core after starting"] = list(map(slowdown, runs))
    os.sched_setaffinity(0, cpus)
    head = "| Time over one thread's (must: 1.5 at most) | MLP step, 1 | MLP step, 256 | Tagger step | One sentence |"
    return "\n".join([head, "|---" * 5 + "|", *[f"| {name} | {' | '.join(row)} |" for name, row in table.items()]])
