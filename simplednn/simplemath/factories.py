"""One way to make each kind of array: dense (a plain numpy array), sparse, and sparse binary."""

from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import DTypeLike

from . import checks
from .checks import FLOAT32
from .random import generator
from .sparse import SparseBinaryNDArray, SparseNDArray, is_sparse

type Shape = int | tuple[int, ...]


@runtime_checkable
class NDArrayFactory[A](Protocol):
    """What every factory offers. Sparse arrays are matrices, so there a vector is one row."""

    def empty(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> A:
        """An array whose elements are yet to be set."""

    def zeros(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> A:
        """All 0."""

    def ones(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> A:
        """All 1."""

    def fill(self, shape: Shape, value: float, dtype: DTypeLike = FLOAT32) -> A:
        """All `value`."""

    def eye(self, size: int, dtype: DTypeLike = FLOAT32) -> A:
        """The identity matrix."""

    def one_hot(self, length: int, at: int, dtype: DTypeLike = FLOAT32) -> A:
        """A vector of zeros with a 1 at one place."""

    def random(self, shape: Shape, low: float = 0.0, high: float = 1.0, dtype: DTypeLike = FLOAT32) -> A:
        """Uniform from `low` up to but not including `high`, from the generator that `simplednn.seed` sets."""

    def from_data(self, data: Any, dtype: DTypeLike = FLOAT32) -> A:
        """A copy of nested lists, a numpy array, or a sparse array of ours or SciPy's."""


class _Dense:
    def empty(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        return np.empty(shape, checks.float_dtype(dtype))

    def zeros(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        return np.zeros(shape, checks.float_dtype(dtype))

    def ones(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        return self.fill(shape, 1, dtype)

    def fill(self, shape: Shape, value: float, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        return np.full(shape, checks.numbers("the value", value), checks.float_dtype(dtype))

    def eye(self, size: int, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        return np.eye(size, dtype=checks.float_dtype(dtype))

    def one_hot(self, length: int, at: int, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        return DenseNDArrayFactory.from_data(SparseNDArrayFactory.one_hot(length, at), dtype)[0]

    def random(self, shape: Shape, low: float = 0.0, high: float = 1.0, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        if not -np.inf < low < high < np.inf:
            raise ValueError(f"random expects finite bounds with low < high, got {low} and {high}")
        values = generator().uniform(low, high, shape).astype(checks.float_dtype(dtype))
        return np.minimum(values, np.nextafter(*np.array([high, low], values.dtype)))  # Rounding may reach `high`.

    def from_data(self, data: Any, dtype: DTypeLike = FLOAT32) -> np.ndarray:
        if is_sparse(data):
            data = SparseNDArray.stack([data]).to_dense()
        return np.array(checks.numbers("the data", data), checks.float_dtype(dtype), order="C")


class _Sparse[S: SparseNDArray]:
    def __init__(self, kind: type[S]) -> None:
        self.kind = kind

    def empty(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> S:
        return self.zeros(shape, dtype)

    def zeros(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> S:
        return self.kind(shape if np.size(shape) != 1 else (1, np.ravel(shape)[0]), [], [], [], dtype)

    def ones(self, shape: Shape, dtype: DTypeLike = FLOAT32) -> S:
        return self.fill(shape, 1, dtype)

    def fill(self, shape: Shape, value: float, dtype: DTypeLike = FLOAT32) -> S:
        value = checks.numbers("the value", value).item()
        return self.from_data(np.full(shape, value), dtype) if value else self.zeros(shape, dtype)

    def eye(self, size: int, dtype: DTypeLike = FLOAT32) -> S:
        diagonal = np.arange(checks.size("size", size, 0))
        return self.kind((size, size), diagonal, diagonal, np.ones(size), dtype)

    def one_hot(self, length: int, at: int, dtype: DTypeLike = FLOAT32) -> S:
        return self.kind((1, length), [0], checks.indices("`at`", [at], checks.size("length", length)), [1], dtype)

    def random(self, shape: Shape, low: float = 0.0, high: float = 1.0, dtype: DTypeLike = FLOAT32) -> S:
        if self.kind is SparseBinaryNDArray:
            raise ValueError("a sparse binary array holds only 0 and 1, not uniform values; use from_data(values < p)")
        return self.from_data(DenseNDArrayFactory.random(shape, low, high, dtype), dtype)

    def from_data(self, data: Any, dtype: DTypeLike = FLOAT32) -> S:
        if not is_sparse(data):
            return self.kind.from_dense(np.atleast_2d(data), dtype)
        sparse = SparseNDArray.stack([data])
        return self.kind(sparse.shape, *sparse.mask, sparse.data, dtype)


DenseNDArrayFactory: NDArrayFactory[np.ndarray] = _Dense()
SparseNDArrayFactory: NDArrayFactory[SparseNDArray] = _Sparse(SparseNDArray)
SparseBinaryNDArrayFactory: NDArrayFactory[SparseBinaryNDArray] = _Sparse(SparseBinaryNDArray)
