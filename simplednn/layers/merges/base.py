"""What merges ask of their inputs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...simplemath import batches, checks, compiled
from ...simplemath.batches import Batch
from ...simplemath.ragged import rows_of
from ..dense_input import DenseInputLayer

type Rows = tuple[np.ndarray, ...]
_SIZE_THAT_REPAYS_THREADS, _MOST_COMPILED_INPUTS = 100_000, 8


class Merge(DenseInputLayer):
    """Takes a tuple of dense inputs with the same sequences, and of one width unless `any_widths` is set."""

    takes = "rows"
    dtype: Any = None
    any_widths = False

    def _read(self, x: Any) -> Batch:
        if type(x) is not tuple or tuple in map(type, x):
            raise ValueError(f"expected a tuple of inputs, such as Parallel returns, got {batches.describe(x)}")
        xs = super()._read(x)
        widths, dtypes = [rows_of(member).shape[1] for member in xs], {member.dtype for member in rows_of(xs)}
        if not self.any_widths and len(set(widths)) > 1:
            if len(rows_of(xs[0])):
                raise ValueError(f"expected inputs of one width, got the widths {widths}")
            return (xs[np.argmax(widths)],) * len(xs)  # An empty list has no width.
        if len(dtypes) > 1:
            return tuple([batches.like(member, rows_of(member).astype(np.float64, copy=False)) for member in xs])
        return xs


def compiled_if_large(formula: Callable[..., Any]) -> Callable[..., Any]:
    """For a formula on any number of inputs with so little arithmetic that only threads can beat numpy."""
    for_count = functools.cache(lambda count: compiled(rows=count)(formula))

    @functools.wraps(formula)
    def run(*xs: np.ndarray) -> Any:
        large = xs[0].size > _SIZE_THAT_REPAYS_THREADS and len(xs) <= _MOST_COMPILED_INPUTS
        return for_count(len(xs))(*xs) if large else formula(*xs)

    return run


def input_sizes(sizes: Sequence[int], count: int | None = None) -> tuple[int, ...]:
    """The widths that a merge with parameters is built for."""
    if not isinstance(sizes, tuple | list) or not sizes or len(sizes) != (count or len(sizes)):
        inputs = f"the {count} inputs" if count else "the inputs"
        raise ValueError(f"input_size must be a tuple with the width of each of {inputs}, like (4, 3), got {sizes!r}")
    return tuple([checks.size("input_size", size) for size in sizes])
