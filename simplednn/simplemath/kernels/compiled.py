"""The `compiled` decorator: a numpy formula over rows, run as fused vector loops and tiled products on the pool."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..checks import FLOAT32, FLOAT64
from . import host, runner
from .packing import Packing
from .pool import pool
from .program import Program
from .symbols import Symbol

_WORK_THAT_REPAYS_THREADS = 400_000  # In multiplications: about ten microseconds.
_MOST_PROGRAMS = 512  # Per formula. Tracing again is cheap, since the machine code is kept.


@functools.cache
def _keep_freed_memory() -> None:
    """glibc returns freed blocks to the system, to fault them in again on the next step, until it sees a large one."""
    np.empty(31 << 20, np.uint8)


class Formula:
    """What `compiled` returns. `plain` is the function as it was written."""

    def __init__(self, plain: Callable[..., Any], rows: int, carried: int = 0) -> None:
        self.plain, self.rows, self.carried = plain, rows, carried
        self._programs: dict[tuple, Program] = {}
        functools.update_wrapper(self, plain)

    def __call__(self, *arguments: Any) -> Any:
        """The formula on all rows."""
        if type(arguments[0]) is Symbol:  # Inside another formula, of which it becomes a part.
            return self.plain(*arguments)
        count = len(arguments[0])
        result = self._run(arguments, runner.rows_task, count, count)
        return self._interpret(*arguments) if result is NotImplemented else result

    def at(self, index: np.ndarray, *arguments: Any) -> None:
        """A formula that only writes to its arguments, on the distinct rows that an int64 array lists."""
        if not len(index):
            return
        if index.dtype != np.int64 or not index.flags.c_contiguous or index.view(np.uint64).max() >= len(arguments[0]):
            raise IndexError(f"expected contiguous int64 row numbers below {len(arguments[0])}")
        if self._run(arguments, runner.rows_task, len(index), len(index), index) is NotImplemented:
            chosen = [array[index] for array in arguments[: self.rows]]
            self._interpret(*chosen, *arguments[self.rows :])
            for array, part in zip(arguments, chosen, strict=False):
                array[index] = part

    def through_time(self, packing: Packing, backward: bool, *arguments: Any) -> Any:
        """The formula on each step's rows in turn. The carried arguments have a row per sequence, in packed order."""
        rows, starts = len(packing.source), packing.starts
        if len(arguments[0]) != rows:
            raise ValueError(f"expected {rows} rows, got {len(arguments[0])}")
        task = runner.backward_task if backward else runner.forward_task
        result = self._run(arguments, task, rows, len(packing.lengths), starts, packing.lengths)
        if result is not NotImplemented:
            return result
        steps, order, fixed = [], -1 if backward else 1, self.rows + self.carried
        for start, stop in (list(zip(starts[:-1], starts[1:], strict=True)) or [(0, 0)])[::order]:
            now = [array[start:stop] for array in arguments[: self.rows]]
            running = [array[: stop - start] for array in arguments[self.rows : fixed]]
            steps.append(self._interpret(*now, *running, *arguments[fixed:]))
        parts = zip(*steps[::order], strict=True)
        return tuple(np.concatenate(part) if isinstance(part[0], np.ndarray) else part[0] for part in parts)

    def _interpret(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # As compiled: an overflow shows in the result.
            return self.plain(*arguments)

    def _run(self, arguments: tuple, task: Any, work: int, count: int, *indices: np.ndarray) -> Any:
        """The formula's result, or NotImplemented where it is to run as plain numpy."""
        if not (work and host.JIT):
            return NotImplemented
        for attempt in range(2):
            try:
                program = self._programs[self._key(arguments)]
            except (KeyError, TypeError):
                if any(getattr(value, "compiled", None) is False for value in arguments):
                    return NotImplemented
                arguments = self._conform(arguments)
                program = self._trace(arguments)
            rows, values = len(arguments[0]), arguments
            for width in program.widths:
                values += (np.empty((rows, width), program.dtype),)
            values += indices
            board = pool.start() if work * program.cost > _WORK_THAT_REPAYS_THREADS else 0
            status = runner.launch(program.address, id(values), rows, board, task.address, count, len(indices))
            if status == runner.DONE:
                if program.single:
                    place, value = program.returns[0]
                    return value if place is None else values[place]
                return tuple([value if place is None else values[place] for place, value in program.returns])
            if status == runner.NO_MEMORY:
                raise MemoryError(f"no memory for the intermediate results of {rows} rows")
            if not attempt:
                arguments = self._conform(arguments)
        shapes = ", ".join(str(value.shape) for value in arguments if isinstance(value, np.ndarray))
        raise ValueError(
            f"arrays of shapes {shapes} do not fit together: they need equal rows, and those written one dtype"
        )

    def _key(self, arguments: tuple) -> tuple:
        key, per_row = [arguments[0].dtype], self.rows + self.carried
        for value in arguments:
            if type(value) is np.ndarray:
                key.append(value.shape[1:] if per_row > 0 else value.shape)
            else:
                key.append(float if type(value) is float else value)
            per_row -= 1
        return tuple(key)

    def _conform(self, arguments: tuple) -> tuple:
        """Give every array the first one's precision and contiguous rows. Those that are written must have them."""
        dtype = FLOAT64 if arguments[0].dtype.kind == "f" and arguments[0].itemsize >= 8 else FLOAT32
        fitted: list[Any] = []
        for place, value in enumerate(arguments):
            if place < self.rows + self.carried or isinstance(value, np.ndarray):
                value = np.asarray(value)
                if value.ndim not in ((2,) if place < self.rows + self.carried else (1, 2)) or not value.shape[-1]:
                    raise ValueError(f"expected rows of at least one column, got an array of shape {value.shape}")
                if value.dtype != dtype or value.strides[-1] != dtype.itemsize or not value.flags.aligned:
                    value = np.array(value, dtype, order="C")
                    value.flags.writeable = False  # What was written to a copy would be lost.
                value = value if value.dtype is dtype else value.view(dtype)
            fitted.append(float(value) if isinstance(value, np.floating) else value)
        return tuple(fitted)

    def _trace(self, arguments: tuple) -> Program:
        key = self._key(arguments)
        program = self._programs.get(key)
        if program is None:
            _keep_freed_memory()
            if len(self._programs) >= _MOST_PROGRAMS:
                self._programs = {}
            program = self._programs[key] = Program(self.plain, arguments, self.rows, self.carried)
        return program


def compiled(rows: int) -> Callable[[Callable[..., Any]], Formula]:
    """Compile a numpy formula in which each row of the results depends on the same row of the arguments.

    The formula runs once on stand-ins for each combination of widths; what it did is then repeated as machine code.
    docs/extending.md lists the numpy that it may use. It runs as written with NUMBA_DISABLE_JIT=1, or if
    one of its settings (a user's activation, say) has `compiled = False`.

    Args:
        rows: how many of the first arguments are (n, width) arrays with a row per example. The others are weights
            (matrices and vectors), floats, or hashable settings on which the formula may branch.

    >>> @compiled(rows=1)
    ... def affine(x, weight, bias):
    ...     return np.maximum(x @ weight + bias, 0)
    >>> affine(np.ones((1, 2)), np.eye(2), np.array([1.0, -3.0]))
    array([[2., 0.]])
    """
    return lambda plain: Formula(plain, rows)
