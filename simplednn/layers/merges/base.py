"""What merges ask of their inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...simplemath import batches, checks
from ...simplemath.batches import Batch
from ...simplemath.ragged import rows_of
from ..dense_input import DenseInputLayer

Rows = tuple[np.ndarray, ...]


class Merge(DenseInputLayer):
    """Takes a tuple of dense inputs with the same sequences, and of one width unless `any_widths` is set."""

    takes = "rows"
    dtype: Any = None
    any_widths = False

    def read(self, x: Any) -> Batch:
        if type(x) is not tuple or tuple in map(type, x):
            got = "tuples within a tuple" if type(x) is tuple else batches.describe(x)
            raise ValueError(f"expected a tuple of inputs, such as Parallel returns, got {got}")
        xs = super().read(x)
        if not self.any_widths:
            widths = [rows_of(member).shape[1] for member in xs]
            if len(set(widths)) > 1:
                if len(rows_of(xs[0])):
                    raise ValueError(f"expected inputs of one width, got the widths {widths}")
                return (xs[np.argmax(widths)],) * len(xs)  # An empty list has no width.
        return xs


def input_sizes(sizes: Sequence[int], count: int | None = None) -> tuple[int, ...]:
    """The widths that a merge with parameters is built for."""
    if not isinstance(sizes, tuple | list) or not sizes or len(sizes) != (count or len(sizes)):
        inputs = f"the {count} inputs" if count else "the inputs"
        raise ValueError(f"input_size must be a tuple with the width of each of {inputs}, like (4, 3), got {sizes!r}")
    return tuple([checks.size("input_size", size) for size in sizes])
