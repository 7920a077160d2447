"""Running a formula through time: on the first row of every sequence, then on the second, and so on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from .compiled import Formula
from .job import BACKWARD, REVERSED
from .launch import DONE, launch_task, launch_together
from .pool import pool
from .program import FEW_STEPS, MANY_STEPS, STEPS_ON_TABLE

_STEPS_THAT_REPAY_PACKING = 3
_ONLY_ONE = np.zeros(1, np.int64)
_ORDERS = [[np.array([reverse | backward], np.int64) for backward in (0, BACKWARD)] for reverse in (0, REVERSED)]


class Timeline(NamedTuple):
    """The order in which a time loop visits the rows of some sequences. Those still running are the longest ones."""

    ranking: np.ndarray  # The sequences, longest first.
    offsets: np.ndarray
    reverse: bool = False  # Whether each is read from its end.
    table_rows: Any = None  # If the formula's first argument is a table: which of its rows each item is.

    @classmethod
    def of(cls, offsets: np.ndarray) -> Timeline:
        """For the offsets of a `Ragged`, which are known to be sound."""
        ranking = _ONLY_ONE if len(offsets) == 2 else (offsets[:-1] - offsets[1:]).argsort(kind="stable")
        return cls(ranking, offsets)

    def steps(self) -> list[np.ndarray]:
        """The rows of each step; one empty step if there are none."""
        starts, stops = self.offsets[:-1][self.ranking], self.offsets[1:][self.ranking]
        running = (starts - stops).searchsorted(-np.arange((stops - starts).max(initial=1))).tolist()
        return [stops[:n] - 1 - t if self.reverse else starts[:n] + t for t, n in enumerate(running)]


type Loop = tuple[Formula, Timeline, bool, tuple]  # The first arguments of `through_time`.


def through_time(formula: Formula, timeline: Timeline, backward: bool, arguments: tuple, queue: Any = None) -> Any:
    """The formula, which returns a tuple, on each step of the timeline; going `backward`, the last step first.

    The carried arguments have a row for each sequence, in the order of the timeline's ranking.
    """
    ranking, offsets, reverse, table_rows = timeline
    indices: tuple = ranking, offsets, _ORDERS[reverse][backward]
    if table_rows is None:
        rows = len(arguments[0])
        mode = MANY_STEPS if rows > _STEPS_THAT_REPAY_PACKING * len(ranking) else FEW_STEPS
    else:
        table_rows = checks.indices("rows of the table", table_rows, len(arguments[0])).flatten()
        rows, indices, mode = len(table_rows), (*indices, table_rows), STEPS_ON_TABLE
    if rows != offsets.item(-1):
        raise ValueError(f"expected {offsets[-1]} rows, got {rows}")
    result = formula.run(arguments, mode, rows, indices, queue)
    if result is not NotImplemented:
        return result
    if table_rows is not None:
        arguments = arguments[0][table_rows], *arguments[1:]
    steps, results, fixed = timeline.steps()[:: -1 if backward else 1], [], formula.rows + formula.carried
    for index in steps:
        now = [array[index] for array in arguments[: formula.rows]]
        running = [array[: len(index)] for array in arguments[formula.rows : fixed]]
        results.append(formula.interpret(*now, *running, *arguments[fixed:]))
    order, parts = np.concatenate(steps).argsort(), zip(*results, strict=True)
    return tuple(np.concatenate(part)[order] if isinstance(part[0], np.ndarray) else part[0] for part in parts)


def side_by_side(loops: Sequence[Loop]) -> list[Any]:
    """The results of loops that write to no common array. Each gets a thread, unless its sequences can use more."""
    if len(loops) == 1 or min(pool.threads, len(loops[0][1].ranking)) >= 2 * len(loops):
        return [through_time(*loop) for loop in loops]
    queue: list[Any] = []
    queued: list[int] = []
    results = []
    for loop in loops:
        results.append(through_time(*loop, queue))
        if len(queue) > len(queued):
            queued.append(len(results) - 1)
    if queue:
        calls = np.array(list(map(id, queue)), np.int64)
        if launch_together(calls, pool.start(), launch_task.address) != DONE:
            for place, status in zip(queued, calls, strict=True):
                if status != DONE:  # Nothing was run: alone, it will convert its arguments or say what is wrong.
                    results[place] = through_time(*loops[place])
    return results
