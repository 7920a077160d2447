"""The `compiled` decorator: a numpy formula over rows, run as fused vector loops and tiled products on the pool."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ..checks import FLOAT32, FLOAT64, as_array
from .entry import Refused, entry
from .host import JIT
from .program import ALL_ROWS, LISTED_ROWS, Program
from .symbols import Symbol

_MOST_PROGRAMS = 512  # Per formula. Tracing again is cheap, since the machine code is kept.


@functools.cache
def keep_freed_memory() -> None:
    """glibc returns freed blocks to the system, to fault them in again on the next step, until it sees a large one."""
    np.empty(31 << 20, np.uint8)


class Groups:
    """Several sets of row arguments for `Formula.each`: writable matrices that differ only in their number of rows."""

    def __init__(self, sets: Iterable[Iterable[np.ndarray]]) -> None:
        self.arrays = tuple([tuple([array.view() for array in arrays]) for arrays in sets])
        if not self.arrays or not all(array.ndim == 2 and len(array) for arrays in self.arrays for array in arrays):
            raise ValueError("expected one or more sets of matrices with rows")
        self.most_rows = max(len(arrays[0]) for arrays in self.arrays)


class Formula:
    """What `compiled` returns. `plain` is the function as it was written."""

    def __init__(self, plain: Callable[..., Any], rows: int, carried: int = 0) -> None:
        self.plain, self.rows, self.carried, self._per_row = plain, rows, carried, rows + carried
        self._programs: dict[tuple, Program] = {}  # By shapes and by the settings' values,
        self._plans: dict[int, tuple] = {}  # and, much faster, by the fingerprints that `entry` takes.
        functools.update_wrapper(self, plain)

    def __call__(self, *arguments: Any) -> Any:
        """The formula on all rows."""
        if type(arguments[0]) is Symbol:  # Inside another formula, of which it becomes a part.
            return self.plain(*arguments)
        result = self.run(arguments, ALL_ROWS, len(arguments[0]))
        return self.interpret(*arguments) if result is NotImplemented else result

    def each(self, groups: Groups, others: tuple = ()) -> None:
        """A formula that only writes to its arguments, on each of several sets of row arguments, in one call."""
        if self.run(groups.arrays[0] + others, ALL_ROWS, groups.most_rows, (), None, groups.arrays) is NotImplemented:
            for arrays in groups.arrays:
                self.interpret(*arrays, *others)

    def at(self, index: np.ndarray, *arguments: Any) -> None:
        """A formula that only writes to its arguments, on the distinct rows that an int64 array lists."""
        if not len(index):
            return
        if index.dtype != np.int64 or not index.flags.c_contiguous or index.view(np.uint64).max() >= len(arguments[0]):
            raise IndexError(f"expected contiguous int64 row numbers below {len(arguments[0])}")
        if self.run(arguments, LISTED_ROWS, len(index), (index,)) is NotImplemented:
            chosen = [array[index] for array in arguments[: self.rows]]
            self.interpret(*chosen, *arguments[self.rows :])
            for array, part in zip(arguments, chosen, strict=False):
                array[index] = part

    def interpret(self, *arguments: Any) -> Any:
        with np.errstate(all="ignore"):  # As compiled: an overflow shows in the result.
            return self.plain(*arguments)

    def run(
        self, arguments: tuple, mode: int, rows: int, indices: tuple = (), queue: Any = None, groups: tuple = ()
    ) -> Any:
        """The formula's result, or NotImplemented where it is to run as plain numpy. `launch` explains the arguments.

        Given a list as a queue, a call that is worth a thread is only added to it, and its outputs are not yet filled.
        """
        if not (rows and JIT):
            return NotImplemented
        try:
            return entry()(self._plans, self._per_row, arguments, mode, rows, indices, queue, groups)
        except Refused as refusal:
            unknown = refusal.args
        if unknown and any(getattr(value, "compiled", None) is False for value in arguments):
            return NotImplemented
        fitted = self._conform(arguments)
        if unknown and all(type(new) is type(old) for new, old in zip(fitted, arguments, strict=True)):
            self._learn(unknown[0], fitted, mode)
            fitted = arguments
        elif not unknown and (groups or all(map(operator.is_, fitted, arguments, strict=True))):
            shapes = ", ".join(str(value.shape) for value in arguments if isinstance(value, np.ndarray))
            raise ValueError(f"arrays of shapes {shapes} do not fit together in their rows, dtypes or being writable")
        return self.run(fitted, mode, rows, indices, queue, groups)

    def _learn(self, fingerprint: int, arguments: tuple, mode: int) -> None:
        """Note the program for such calls, and keep their settings so that no other object gets the same address."""
        if len(self._plans) >= _MOST_PROGRAMS:
            self._plans, self._programs = {}, {}
        key = mode, self._key(arguments)
        program = self._programs.get(key)
        if program is None:
            keep_freed_memory()
            program = self._programs[key] = Program(self.plain, arguments, self.rows, self.carried, mode)
        self._plans[fingerprint] = *program.plan, [value for value in arguments if type(value) is not np.ndarray]

    def _key(self, arguments: tuple) -> tuple:
        key, per_row = [arguments[0].dtype], self._per_row
        for value in arguments:
            if type(value) is np.ndarray:
                key.append(value.shape[1:] if per_row > 0 else value.shape)
            else:
                key.append(float if type(value) is float else value)
            per_row -= 1
        return tuple(key)

    def _conform(self, arguments: tuple) -> tuple:
        """Give every array the first float array's precision and contiguous rows, which written ones must have."""
        arrays = [np.asarray(arguments[0]), *[value for value in arguments[1:] if isinstance(value, np.ndarray)]]
        dtype = FLOAT64 if next((array.itemsize for array in arrays if array.dtype.kind == "f"), 0) >= 8 else FLOAT32
        fitted: list[Any] = []
        for place, value in enumerate(arguments):
            if place < self._per_row or isinstance(value, np.ndarray):
                value = as_array(value)
                if value.ndim not in ((2,) if place < self._per_row else (1, 2)) or not value.shape[-1]:
                    raise ValueError(f"expected rows of at least one column, got an array of shape {value.shape}")
                if value.dtype != dtype or value.strides[-1] != dtype.itemsize or not value.flags.aligned:
                    value = np.array(value, dtype, order="C")
                    value.flags.writeable = False  # What was written to a copy would be lost.
                value = value if value.dtype is dtype else value.view(dtype)
            fitted.append(float(value) if isinstance(value, np.floating) else value)
        return tuple(fitted)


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
    if callable(rows):
        raise TypeError("write @compiled(rows=n), where the first n arguments have a row for each example")
    return lambda plain: Formula(plain, rows)
