"""Sparse arrays beside scipy.sparse, in float32."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from simplednn.simplemath import SparseNDArray

from ..harness import OURS, Row, Side

SIZES = (7, 301, 5), (5003, 20011, 41)  # Rows, columns, and entries in a row.
DENSE_WIDTH = 51


class Operands:
    """The same two sparse matrices a and b in either library's type, and dense partners for them."""

    def __init__(self, size: tuple[int, int, int], ours: bool) -> None:
        (height, width, per_row), rng = size, np.random.default_rng(0)
        self.ours, self.shape = ours, (height, width)
        self.rows = rng.permutation(np.arange(height, dtype=np.int32).repeat(per_row))
        self.columns = rng.integers(width, size=len(self.rows), dtype=np.int32)
        self.values = rng.standard_normal(len(self.rows), np.float32)
        self.a = self.from_entries(self.columns)
        self.b = self.from_entries(np.where(self.values > 0, self.columns, self.columns[::-1]))
        self.right = rng.standard_normal((width, DENSE_WIDTH), np.float32)
        self.left = rng.standard_normal((DENSE_WIDTH, height), np.float32)
        self.vector, self.chosen = self.right[:, 0].copy(), rng.integers(height, size=min(height, 32))
        self.top = self.a[: height // 50 + 5]
        self.dense = self.top.to_dense() if ours else self.top.toarray()

    def from_entries(self, columns: np.ndarray) -> Any:
        if self.ours:
            return SparseNDArray(self.shape, self.rows, columns, self.values)
        return scipy.sparse.csr_array((self.values, (self.rows, columns)), self.shape)


OPERATIONS: dict[str, Callable[[Operands], Any]] = {
    "from unsorted entries": lambda o: o.from_entries(o.columns),
    "from dense": lambda o: SparseNDArray.from_dense(o.dense) if o.ours else scipy.sparse.csr_array(o.dense),
    "to dense": lambda o: o.top.to_dense() if o.ours else o.top.toarray(),
    "a @ dense": lambda o: o.a @ o.right,
    "a @ vector": lambda o: o.a @ o.vector,
    "dense @ a": lambda o: o.left @ o.a,
    "a + b": lambda o: o.a + o.b,
    "a * b": lambda o: o.a * o.b,
    "a * 2": lambda o: o.a * 2,
    "a * vector": lambda o: o.a * o.vector,
    "transpose, by rows": lambda o: o.a.T if o.ours else o.a.T.tocsr(),
    "sum": lambda o: o.a.sum(),
    "sum of each row": lambda o: o.a.sum(1),
    "sum of each column": lambda o: o.a.sum(0),
    "maximum of each row": lambda o: o.a.max(1),
    "a batch of rows": lambda o: o.a[o.chosen],
    "a range of columns": lambda o: o.a[:, 10:200],
    "one element": lambda o: o.a[o.rows[0], o.columns[0]],
}


def summary(result: Any) -> np.ndarray:
    """A dense result itself, and a sparse one times a random vector."""
    result = result.to_scipy() if isinstance(result, SparseNDArray) else result
    if not scipy.sparse.issparse(result):
        return result
    return result.toarray() if result.ndim == 1 else result @ np.random.default_rng(0).normal(size=result.shape[1])


def sides(operation: Callable[[Operands], Any], size: tuple[int, int, int]) -> Iterator[Side]:
    for name in OURS, "SciPy":
        run = partial(operation, Operands(size, name == OURS))
        yield Side(name, run, summary(run()), threads=1)


def rows() -> Iterator[Row]:
    for name, operation in OPERATIONS.items():
        for size in SIZES:
            yield Row(f"{name}, {size[0]} × {size[1]}, {size[2]} a row", partial(sides, operation, size), rounds=2)
