"""Sparse matrices in compressed sparse row form. Any scipy.sparse matrix converts, without SciPy being imported."""

import operator
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import checks
from . import offsets as _offsets
from .checks import FLOAT32, FLOAT64
from .kernels import sparse as kernels
from .kernels.compiled import keep_freed_memory
from .kernels.rows import total

_MERGES = np.add, np.subtract, np.multiply, np.divide  # In the order in which `kernels.merge` numbers them.


def _matrix_shape(shape: Any) -> tuple[int, int]:
    if np.ndim(shape) != 1 or len(shape) != 2:
        raise ValueError(f"a sparse array has the shape (rows, columns), got {shape!r}")
    return checks.size("rows", shape[0], 0), checks.size("columns", shape[1], 0)


def _axis(axis: int) -> int:
    if axis not in (0, 1, -1, -2):
        raise ValueError(f"a sparse array has the axes 0 and 1, got {axis}")
    return axis % 2


def _sorted(i: np.ndarray, j: np.ndarray, values: np.ndarray, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    """The entries by row, and then by column."""
    number_bits, column_bits = len(i).bit_length(), shape[1].bit_length()
    if shape[0].bit_length() + column_bits + number_bits > 63:
        order = np.lexsort((j, i))
        return i[order], j[order], values[order]
    keys = np.empty(len(i), np.int64)  # Row, column and number in one integer, which numpy sorts many times faster.
    if kernels.sort_keys(i, j, 1 << column_bits, number_bits, keys):
        return i, j, values
    keep_freed_memory()  # Or else half the time goes to faulting in pages.
    keys.sort()
    values = values.take(keys & (1 << number_bits) - 1)
    keys >>= number_bits
    return keys >> column_bits, np.bitwise_and(keys, (1 << column_bits) - 1, out=keys), values


def _filled(loop: Any, height: int, most: int, dtype: np.dtype, *arguments: Any) -> tuple[np.ndarray, ...]:
    """The offsets, columns and data that a kernel writes, if it has room for so many entries."""
    offsets, columns, data = np.zeros(height + 1, np.int64), np.empty(most, np.int64), np.empty(most, dtype)
    count = loop(*arguments, offsets, columns, data)
    if 2 * count < most:  # A view would hold on to the rest.
        return offsets, columns[:count].copy(), data[:count].copy()
    return offsets, checks.read_only(columns)[:count], checks.read_only(data)[:count]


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
        values = np.asarray(checks.numbers("the values", data), checks.float_dtype(dtype), order="C")
        if not i.shape == j.shape == values.shape or i.ndim != 1:
            raise ValueError(f"expected as many rows as columns and values, got {i.shape}, {j.shape}, {values.shape}")
        entries = _sorted(np.ascontiguousarray(i), np.ascontiguousarray(j), values, (height, width))
        self._set((height, width), *_filled(kernels.collect, height, len(i), values.dtype, *entries))

    def _set(self, shape: tuple[int, int], offsets: np.ndarray, columns: np.ndarray, data: np.ndarray) -> Self:
        """Kernels rely on the structure, so it is read-only."""
        self._shape, self._data = shape, checks.read_only(data)
        self._offsets, self._columns = checks.read_only(offsets), checks.read_only(columns)
        return self

    def _like(self, shape: tuple[int, int], offsets: np.ndarray, columns: np.ndarray, data: np.ndarray) -> Self:
        return object.__new__(type(self))._set(shape, offsets, columns, data)

    shape = property(operator.attrgetter("_shape"), doc="(rows, columns)")
    offsets = property(lambda self: self._offsets.view(), doc="Where each row's entries start, and the last ends.")
    columns = property(lambda self: self._columns.view(), doc="The column of each entry.")
    data = property(lambda self: self._data.view(), doc="The value of each entry.")
    dtype = property(operator.attrgetter("_data.dtype"), doc="That of the entries.")
    nnz = property(operator.attrgetter("_data.size"), doc="The number of stored entries.")

    # Conversion

    @classmethod
    def from_dense(cls, array: ArrayLike, dtype: DTypeLike = FLOAT32) -> Self:
        dense = checks.numbers("the values", array)
        shape, where = _matrix_shape(dense.shape), np.flatnonzero(dense != 0)
        return cls(shape, *np.divmod(where, max(shape[1], 1)), dense.ravel()[where], dtype)

    @classmethod
    def from_scipy(cls, matrix: Any, dtype: DTypeLike | None = None) -> Self:
        """By default float64 stays, and everything else becomes float32."""
        dtype = dtype or (FLOAT64 if matrix.dtype == FLOAT64 else FLOAT32)
        if matrix.format in ("csr", "csc"):  # SciPy's own loops trust these, even after a user's edit.
            _offsets.require_rising(matrix.indptr, min(matrix.indptr[-1], len(matrix.indices), len(matrix.data)))
        if cls is SparseNDArray and matrix.format == "csr" and matrix.ndim == 2 and matrix.has_canonical_format:
            data = checks.numbers("the values", matrix.data).astype(checks.float_dtype(dtype))
            if matrix.nnz == len(matrix.indices) == len(data) == np.count_nonzero(data):  # Our form already.
                offsets = _offsets.checked(matrix.indptr, len(data))
                columns = checks.indices("column numbers", matrix.indices.astype(np.int64), matrix.shape[1])
                rising = np.append(columns[1:] > columns[:-1], True)  # SciPy's flag survives edits to the indices.
                rising[offsets[1:] - 1] = True
                if rising.all():
                    return object.__new__(cls)._set((len(offsets) - 1, matrix.shape[1]), offsets, columns, data)
        entries = matrix.tocoo()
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
        dense = np.zeros(self._shape, self._data.dtype)
        kernels.scatter(self._offsets, self._columns, self._data, dense)
        return dense

    def __array__(self, *arguments: Any, **options: Any) -> np.ndarray:
        raise TypeError(f"expected a dense array, got {self!r}; call to_dense() if it fits in memory")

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
        return np.arange(len(self)).repeat(np.diff(self._offsets)), self.columns

    def masked(self, dense: ArrayLike) -> SparseNDArray:
        """The elements of a dense array (broadcast to this shape) at the stored entries."""
        dense = checks.numbers("the dense array", dense)
        try:
            full = np.broadcast_to(dense, self._shape)
        except ValueError:
            raise ValueError(f"expected an array that broadcasts to {self._shape}, got {np.shape(dense)}") from None
        return self.with_data(full[0].take(self._columns) if full.size and not full.strides[0] else full[self.mask])

    def items(self) -> Iterator[tuple[tuple[int, int], float]]:
        """((row, column), value) for each stored entry."""
        rows, columns = self.mask
        return zip(zip(rows.tolist(), columns.tolist(), strict=True), self._data.tolist(), strict=True)

    def take(self, rows: np.ndarray) -> Self:
        offsets, starts = _offsets.gather(self._offsets, rows)
        columns, data = np.empty(offsets[-1], np.int64), np.empty(offsets[-1], self._data.dtype)
        kernels.copy_rows(starts, self._columns, self._data, offsets, columns, data)
        return self._like((len(starts), self._shape[1]), offsets, columns, data)

    def __len__(self) -> int:
        return self._shape[0]

    def _position(self, key: Any) -> tuple[int, int]:
        i, j = map(operator.index, key)
        if not (-self._shape[0] <= i < self._shape[0] and -self._shape[1] <= j < self._shape[1]):
            raise IndexError(f"{key} is outside a sparse array of shape {self._shape}")
        return i % self._shape[0], j % self._shape[1]

    def _take_columns(self, key: Any) -> Self:
        chosen = range(self._shape[1])[key] if isinstance(key, slice) else None
        if chosen is None or chosen.step != 1:
            return self.T[key].T
        arguments = self._offsets, self._columns, self._data, chosen.start, chosen.stop
        return self._like(
            (len(self), len(chosen)), *_filled(kernels.between, len(self), self.nnz, self.dtype, *arguments)
        )

    def _elements(self, rows: Any, columns: Any) -> np.ndarray:
        i, j = _offsets.select(self._shape[0], rows), _offsets.select(self._shape[1], columns)
        if len(i) != len(j):
            raise IndexError(f"expected pairs, got {len(i)} rows and {len(j)} columns; a block is a[rows][:, columns]")
        values = np.zeros(len(i), self.dtype)
        kernels.look_up(self._offsets, self._columns, self._data, i, j, values)
        return values

    def __getitem__(self, key: Any) -> Any:
        """As in numpy, `a[i, j]` is a number and two lists pick pairs. All else is a sparse matrix, `a[i]` too."""
        if not isinstance(key, tuple):
            return self.take(_offsets.select(len(self), [key] if isinstance(key, int | np.integer) else key))
        if len(key) != 2:
            raise IndexError(f"a sparse array has two axes, got {len(key)} indices")
        rows, columns = key
        if not (isinstance(rows, int | np.integer) and isinstance(columns, int | np.integer)):
            if not any(isinstance(part, int | np.integer | slice) for part in key):
                return self._elements(rows, columns)
            return (self if isinstance(rows, slice) and rows == slice(None) else self[rows])._take_columns(columns)
        i, j = self._position(key)
        entries = slice(self._offsets[i], self._offsets[i + 1])
        return self._data[entries][self._columns[entries] == j].sum()

    def __setitem__(self, key: tuple[int, int], value: float) -> None:
        """Set one element. This copies the entries, so build large arrays all at once."""
        if not (isinstance(key, tuple) and len(key) == 2 and all(isinstance(part, int | np.integer) for part in key)):
            raise IndexError(f"a sparse array is set one element at a time, as a[i, j] = value, got the index {key!r}")
        (i, j), (rows, columns) = self._position(key), self.mask
        others = (rows != i) | (columns != j)
        entries = (np.append(old[others], new) for old, new in ((rows, i), (columns, j), (self._data, value)))
        vars(self).update(vars(type(self)(self._shape, *entries, self.dtype)))  # type: ignore[call-arg]

    @property
    def T(self) -> Self:
        arrays = self._offsets, self._columns, self._data
        return self._like(self._shape[::-1], *_filled(kernels.transpose, self._shape[1], self.nnz, self.dtype, *arrays))

    def transpose(self) -> Self:
        return self.T

    # Reductions, which count the zeros that are not stored

    def _extreme(self, function: np.ufunc, start: float, axis: int | None) -> Any:
        size = self._shape[0] * self._shape[1] if axis is None else self._shape[_axis(axis)]
        if not size:
            raise ValueError(f"a sparse array of shape {self._shape} has no {function.__name__} along axis {axis}")
        if axis is None:
            return function.reduce(self._data, initial=0 if self.nnz < size else start)
        by_rows = _axis(axis) == 1
        counts = self._offsets[1:] - self._offsets[:-1] if by_rows else np.bincount(self._columns, None, self._shape[1])
        result = np.where(counts < size, 0, start).astype(self.dtype)
        if by_rows:
            rows = counts.nonzero()[0]
            result[rows] = function(result[rows], function.reduceat(self._data, self._offsets[rows]))
        else:
            with np.errstate(invalid="ignore"):  # NaN stays NaN, as in the other cases, without a warning.
                function.at(result, self._columns, self._data)
        return result

    def sum(self, axis: int | None = None) -> Any:
        if axis is None:
            return self.dtype.type(total(self._data))
        sums = np.zeros(self._shape[1 - _axis(axis)])  # In float32, counting would stop at 2²⁴.
        kernels.sums(self._offsets, self._columns, self._data, sums, axis % 2 == 1)
        return sums.astype(self.dtype, copy=False)

    def mean(self, axis: int | None = None) -> Any:
        return self.sum(axis) / (self._shape[0] * self._shape[1] if axis is None else self._shape[axis])

    def max(self, axis: int | None = None) -> Any:
        return self._extreme(np.maximum, -np.inf, axis)

    def min(self, axis: int | None = None) -> Any:
        return self._extreme(np.minimum, np.inf, axis)

    # Arithmetic

    def _combine(self, function: Any, other: Any, keeps_zeros: bool) -> Any:
        if is_sparse(other):
            other = _as_sparse(other)
            if other.shape != self._shape:
                raise ValueError(f"expected sparse arrays of one shape, got {self._shape} and {other.shape}")
            dtype = np.promote_types(self.dtype, other.dtype)
            a, b = [(x._offsets, x._columns, np.concatenate((np.zeros(1, dtype), x._data))) for x in (self, other)]
            arrays = _filled(kernels.merge, len(self), self.nnz + other.nnz, dtype, *a, *b, _MERGES.index(function))
            return object.__new__(SparseNDArray)._set(self._shape, *arrays)
        if not keeps_zeros:
            return function(self.to_dense(), checks.numbers("the other operand", other) if np.ndim(other) else other)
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
        dense = checks.numbers("the dense factor", dense)
        if dense.ndim not in (1, 2) or len(dense) != depth or out.shape != (height, *dense.shape[1:]):
            raise ValueError(f"cannot multiply a sparse array of shape {height, depth} by one of shape {dense.shape}")
        if not out.flags.carray or out.dtype not in (FLOAT32, FLOAT64):
            raise ValueError("expected a writable, contiguous float32 or float64 array to add the product to")
        if transposed and dense.ndim == 2 and dense.shape[1] > 16 and self.nnz > 4 * height:
            return self.T.add_product(dense, out)  # Each row of `out` is then written once, not many times.
        data = self._data if out.dtype is self._data.dtype else self.astype(out.dtype).data
        loop = kernels.add_product if dense.ndim == 2 else kernels.add_vector_product
        loop(self._offsets, self._columns, data, np.ascontiguousarray(dense, out.dtype), out, transposed)
        return out

    def _times(self, other: Any, transposed: bool) -> np.ndarray:
        dtype = self._data.dtype
        if type(other) is not np.ndarray or other.dtype is not dtype:
            if is_sparse(other):
                raise TypeError("a product needs one dense factor: call to_dense() on the smaller one")
            other = checks.numbers("the dense factor", other)
            dtype = FLOAT64 if other.dtype == FLOAT64 else dtype
        return self.add_product(other, np.zeros((self._shape[transposed], *other.shape[1:]), dtype), transposed)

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
        try:
            numbers = np.arange(len(rows)).repeat([len(row) for row in rows])
        except TypeError:
            raise ValueError("expected a list of column numbers for each row; for one row, use [columns]") from None
        columns = np.asarray([column for row in rows for column in row])
        if columns.dtype == bool:
            raise ValueError("expected column numbers, got bools; for a mask, use from_dense")
        return cls((len(rows), width), numbers, columns)


def is_sparse(value: Any) -> bool:
    """Whether it is one of our sparse arrays or one of SciPy's."""
    return isinstance(value, SparseNDArray) or hasattr(value, "tocsr")


def _as_sparse(value: Any) -> SparseNDArray:
    if isinstance(value, SparseNDArray):
        return value
    return SparseNDArray.from_scipy(value) if is_sparse(value) else SparseNDArray.from_dense(value)
