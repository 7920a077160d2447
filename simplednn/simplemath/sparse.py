"""Sparse matrices in compressed sparse row form. Any scipy.sparse matrix converts, without SciPy being imported."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import checks
from . import offsets as _offsets
from .checks import FLOAT32, FLOAT64
from .kernels import sparse as kernels


def _matrix_shape(shape: Any) -> tuple[int, int]:
    if np.ndim(shape) != 1 or len(shape) != 2:
        raise ValueError(f"a sparse array has the shape (rows, columns), got {shape!r}")
    return checks.size("rows", shape[0], 0), checks.size("columns", shape[1], 0)


class SparseNDArray:
    """A matrix that stores only some entries; the others are 0.

    Row i has the values `data[offsets[i]:offsets[i + 1]]` at the same range of `columns`. The constructor takes entries
    in any order and adds up repeated ones. A result is sparse if the operation keeps zeros zero, and dense otherwise.

    >>> a = SparseNDArray.from_dense([[0, 2], [3, 0]])
    >>> (a * 2 + a.T).to_dense()
    array([[0., 7.],
           [8., 0.]], dtype=float32)
    """

    __array_ufunc__ = None  # Makes `dense @ sparse` and the like come here.
    ndim = 2

    def __init__(self, shape: Any, rows: ArrayLike, columns: ArrayLike, data: ArrayLike, dtype: DTypeLike = FLOAT32):
        height, width = _matrix_shape(shape)
        i, j = checks.indices("row numbers", rows, height), checks.indices("column numbers", columns, width)
        values = checks.numbers("the values", data).astype(checks.float_dtype(dtype))
        if not i.shape == j.shape == values.shape or i.ndim != 1:
            raise ValueError(f"expected as many rows as columns and values, got {i.shape}, {j.shape}, {values.shape}")
        if ((i[1:] < i[:-1]) | (i[1:] == i[:-1]) & (j[1:] <= j[:-1])).any():
            order = np.lexsort((j, i))
            i, j = i[order], j[order]
            first = np.flatnonzero(np.append(True, (i[1:] != i[:-1]) | (j[1:] != j[:-1])))
            i, j, values = i[first], j[first], np.add.reduceat(values[order], first)
        stored = values != 0
        self._set(
            (height, width), _offsets.from_lengths(np.bincount(i[stored], minlength=height)), j[stored], values[stored]
        )

    def _set(self, shape: tuple[int, int], offsets: np.ndarray, columns: np.ndarray, data: np.ndarray) -> Self:
        """Kernels rely on the structure, so it is read-only."""
        self._shape, self._data = shape, checks.read_only(data)
        self._offsets, self._columns = checks.read_only(offsets), checks.read_only(columns)
        return self

    def _like(self, shape: tuple[int, int], offsets: np.ndarray, columns: np.ndarray, data: np.ndarray) -> Self:
        return object.__new__(type(self))._set(shape, offsets, columns, data)

    shape = property(operator.attrgetter("_shape"), doc="(rows, columns)")
    offsets = property(operator.attrgetter("_offsets"), doc="Where each row's entries start, and where the last ends.")
    columns = property(operator.attrgetter("_columns"), doc="The column of each entry.")
    data = property(operator.attrgetter("_data"), doc="The value of each entry.")
    dtype = property(operator.attrgetter("_data.dtype"))
    nnz = property(operator.attrgetter("_data.size"), doc="The number of stored entries.")

    # Conversion

    @classmethod
    def from_dense(cls, array: ArrayLike, dtype: DTypeLike = FLOAT32) -> Self:
        dense = checks.numbers("the values", array)
        shape, where = _matrix_shape(dense.shape), np.nonzero(dense)
        return cls(shape, where[0], where[1], dense[where], dtype)

    @classmethod
    def from_scipy(cls, matrix: Any, dtype: DTypeLike | None = None) -> Self:
        """By default float64 stays, and everything else becomes float32."""
        entries = matrix.tocoo()
        dtype = dtype or (FLOAT64 if matrix.dtype == FLOAT64 else FLOAT32)
        return cls(matrix.shape, entries.row, entries.col, entries.data, dtype)

    @staticmethod
    def stack(parts: Sequence[Any]) -> SparseNDArray:
        """Sparse matrices, ours or SciPy's, one below the other."""
        parts = [_as_sparse(part) for part in parts]
        if len(widths := {part.shape[1] for part in parts}) != 1:
            raise ValueError(f"expected sparse arrays of one width, got {sorted(widths)}")
        offsets = _offsets.from_lengths(np.concatenate([np.diff(part.offsets) for part in parts]))
        columns, data = np.concatenate([p.columns for p in parts]), np.concatenate([p.data for p in parts])
        kind = type(parts[0]) if len(set(map(type, parts))) == 1 else SparseNDArray
        return object.__new__(kind)._set((len(offsets) - 1, widths.pop()), offsets, columns, data)

    def to_dense(self) -> np.ndarray:
        dense = np.zeros(self._shape, self.dtype)
        dense[self.mask] = self._data
        return dense

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        return csr_array((self._data, self._columns, self._offsets), self._shape, copy=True)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> Self:
        data = self._data.astype(checks.float_dtype(dtype), copy=copy)
        return self._like(self._shape, self._offsets, self._columns, data)

    def copy(self) -> Self:
        return self.astype(self.dtype)

    def with_data(self, data: ArrayLike) -> SparseNDArray:
        """The same entries with other values."""
        values = np.array(checks.numbers("the values", data), FLOAT64 if self.dtype == FLOAT64 else None)
        if values.shape != self._data.shape:
            raise ValueError(f"expected {self.nnz} values, one for each stored entry, got shape {values.shape}")
        values = values if values.dtype == FLOAT64 else values.astype(FLOAT32, copy=False)
        return object.__new__(SparseNDArray)._set(self._shape, self._offsets, self._columns, values)

    # Entries and rows

    @property
    def mask(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows and columns of the stored entries, as numpy takes them for an index."""
        return np.arange(len(self)).repeat(np.diff(self._offsets)), self._columns

    def masked(self, dense: ArrayLike) -> SparseNDArray:
        """The elements of a dense array (broadcast to this shape) at the stored entries."""
        return self.with_data(np.broadcast_to(dense, self._shape)[self.mask])

    def items(self) -> Iterator[tuple[tuple[int, int], float]]:
        """((row, column), value) for each stored entry."""
        rows, columns = self.mask
        return zip(zip(rows.tolist(), columns.tolist(), strict=True), self._data.tolist(), strict=True)

    def take(self, rows: np.ndarray) -> Self:
        offsets, entries = _offsets.take(self._offsets, rows)
        return self._like((len(rows), self._shape[1]), offsets, self._columns[entries], self._data[entries])

    def __len__(self) -> int:
        return self._shape[0]

    def _position(self, key: Any) -> tuple[int, int]:
        i, j = map(operator.index, key)
        if not (-self._shape[0] <= i < self._shape[0] and -self._shape[1] <= j < self._shape[1]):
            raise IndexError(f"{key} is outside a sparse array of shape {self._shape}")
        return i % self._shape[0], j % self._shape[1]

    def __getitem__(self, key: Any) -> Any:
        """`a[i, j]` is a number. `a[i]`, `a[rows]` and `a[rows, columns]` are sparse matrices."""
        if not isinstance(key, tuple):
            return self.take(_offsets.select(len(self), [key] if isinstance(key, int | np.integer) else key))
        rows, columns = key
        if not all(isinstance(part, int | np.integer) for part in key):
            return self[rows].T[columns].T
        i, j = self._position(key)
        entries = slice(self._offsets[i], self._offsets[i + 1])
        return self._data[entries][self._columns[entries] == j].sum()

    def __setitem__(self, key: tuple[int, int], value: float) -> None:
        """Set one element. This copies the entries, so build large arrays all at once."""
        (i, j), (rows, columns) = self._position(key), self.mask
        others = (rows != i) | (columns != j)
        entries = (np.append(old[others], new) for old, new in ((rows, i), (columns, j), (self._data, value)))
        vars(self).update(vars(type(self)(self._shape, *entries, self.dtype)))  # type: ignore[call-arg]

    @property
    def T(self) -> Self:
        offsets = _offsets.from_lengths(np.bincount(self._columns, minlength=self._shape[1]))
        rows, origins = np.empty(self.nnz, np.int64), np.empty(self.nnz, np.int64)
        kernels.transpose(self._offsets, self._columns, offsets.copy(), rows, origins)
        return self._like(self._shape[::-1], offsets, rows, self._data[origins])

    def transpose(self) -> Self:
        return self.T

    # Reductions, which count the zeros that are not stored

    def _reduce(self, function: np.ufunc, start: float, axis: int | None) -> Any:
        if axis not in (None, 0, 1, -1, -2):
            raise ValueError(f"a sparse array has the axes 0 and 1, got {axis}")
        if axis is None:
            return function.reduce(self._reduce(function, start, 1))
        groups = self.mask[1 - axis % 2]
        counts = np.bincount(groups, minlength=self._shape[1 - axis % 2])
        result = np.where(counts < self._shape[axis], 0, start).astype(self.dtype)
        function.at(result, groups, self._data)
        return result

    def sum(self, axis: int | None = None) -> Any:
        return self._reduce(np.add, 0, axis)

    def mean(self, axis: int | None = None) -> Any:
        return self.sum(axis) / (self._shape[0] * self._shape[1] if axis is None else self._shape[axis])

    def max(self, axis: int | None = None) -> Any:
        return self._reduce(np.maximum, -np.inf, axis)

    def min(self, axis: int | None = None) -> Any:
        return self._reduce(np.minimum, np.inf, axis)

    # Arithmetic

    def _aligned(self, other: Any) -> tuple[SparseNDArray, np.ndarray]:
        """This array, and the other's values, on the union of their entries."""
        other = _as_sparse(other)
        if other.shape != self._shape:
            raise ValueError(f"expected sparse arrays of one shape, got {self._shape} and {other.shape}")
        offsets = np.zeros(len(self) + 1, np.int64)
        mine, theirs = np.empty(self.nnz, np.int64), np.empty(other.nnz, np.int64)
        kernels.unite(self._offsets, self._columns, other.offsets, other.columns, offsets, mine, theirs)
        columns, (a, b) = (
            np.empty(offsets[-1], np.int64),
            np.zeros((2, offsets[-1]), np.result_type(self.dtype, other.dtype)),
        )
        columns[mine], columns[theirs], a[mine], b[theirs] = self._columns, other.columns, self._data, other.data
        return object.__new__(SparseNDArray)._set(self._shape, offsets, columns, a), b

    def _combine(self, function: Any, other: Any, keeps_zeros: bool) -> Any:
        if is_sparse(other):
            union, values = self._aligned(other)
            return SparseNDArray(self._shape, *union.mask, function(union.data, values), union.dtype)
        if not keeps_zeros:
            return function(self.to_dense(), other)
        return self.with_data(function(self._data, self.masked(other).data if np.ndim(other) else other))

    def __add__(self, other: Any) -> Any:
        return self._combine(np.add, other, keeps_zeros=False)

    def __sub__(self, other: Any) -> Any:
        return self._combine(np.subtract, other, keeps_zeros=False)

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __mul__(self, other: Any) -> SparseNDArray:
        return self._combine(np.multiply, other, keeps_zeros=True)

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, other: Any) -> SparseNDArray:
        """Divides the stored entries; the others stay 0."""
        if is_sparse(other):
            union, values = self._aligned(other)
            divided = np.divide(union.data, values, out=np.zeros_like(values), where=union.data != 0)
            return SparseNDArray(self._shape, *union.mask, divided, union.dtype)
        return self._combine(np.divide, other, keeps_zeros=True)

    def __rtruediv__(self, other: Any) -> SparseNDArray:
        """Divides at the stored entries only."""
        return self.masked(other) / self

    def __pow__(self, exponent: float) -> Any:
        return self._combine(np.power, float(exponent), keeps_zeros=exponent > 0)

    def __neg__(self) -> SparseNDArray:
        return self * -1

    def __abs__(self) -> SparseNDArray:
        return self.with_data(abs(self._data))

    def allclose(self, other: Any, tolerance: float = 1e-4) -> bool:
        difference = self - other
        return bool((abs(difference.data if is_sparse(difference) else difference) <= tolerance).all())

    # Products

    def add_product(self, dense: np.ndarray, out: np.ndarray, transposed: bool = False) -> np.ndarray:
        """`out += self @ dense`, or `self.T @ dense`, touching only the rows that the entries name."""
        height, depth = self._shape[::-1] if transposed else self._shape
        if dense.ndim != 2 or len(dense) != depth or out.shape != (height, dense.shape[1]):
            raise ValueError(f"cannot multiply a sparse array of shape {height, depth} by one of shape {dense.shape}")
        data = self.astype(out.dtype, copy=False).data
        kernels.add_product(self._offsets, self._columns, data, np.ascontiguousarray(dense, out.dtype), out, transposed)
        return out

    def _times(self, other: Any, transposed: bool) -> np.ndarray:
        if is_sparse(other):
            raise TypeError("a product needs one dense factor: call to_dense() on the smaller one")
        dense = checks.numbers("the dense factor", other)
        if dense.ndim == 1:
            return self._times(dense[:, None], transposed)[:, 0]
        dtype = FLOAT64 if FLOAT64 in (self.dtype, dense.dtype) else FLOAT32
        return self.add_product(dense, np.zeros((self._shape[transposed], *dense.shape[1:]), dtype), transposed)

    def __matmul__(self, other: Any) -> np.ndarray:
        return self._times(other, transposed=False)

    def __rmatmul__(self, other: Any) -> np.ndarray:
        return self._times(np.transpose(other), transposed=True).T

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._shape, *self.mask, self._data, self.dtype)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shape}, nnz={self.nnz}, dtype={self.dtype})"


class SparseBinaryNDArray(SparseNDArray):
    """The positions that hold 1, as for indicator features. A position given twice still holds 1.

    >>> SparseBinaryNDArray.from_indices([[0, 2], []], 3).to_dense()
    array([[1., 0., 1.],
           [0., 0., 0.]], dtype=float32)
    """

    def __init__(self, shape: Any, rows: ArrayLike, columns: ArrayLike, data: Any = None, dtype: DTypeLike = FLOAT32):
        values = np.ones(np.shape(rows)) if data is None else checks.numbers("the values", data)
        if (wrong := values[(values != 0) & (values != 1)]).size:
            raise ValueError(f"a sparse binary array holds only 0 and 1, got {wrong[0]}; SparseNDArray holds any value")
        super().__init__(shape, rows, columns, values, dtype)
        self._data = checks.read_only(np.ones_like(self._data))

    @classmethod
    def from_indices(cls, rows: Sequence[Sequence[int]], width: int) -> Self:
        """From the active columns of each row."""
        numbers = np.arange(len(rows)).repeat([len(row) for row in rows])
        return cls((len(rows), width), numbers, [column for row in rows for column in row])


def is_sparse(value: Any) -> bool:
    """Whether it is one of our sparse arrays or one of SciPy's."""
    return isinstance(value, SparseNDArray) or hasattr(value, "tocsr")


def _as_sparse(value: Any) -> SparseNDArray:
    if isinstance(value, SparseNDArray):
        return value
    return SparseNDArray.from_scipy(value) if is_sparse(value) else SparseNDArray.from_dense(value)
