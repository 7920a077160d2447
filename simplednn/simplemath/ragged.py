"""Sequences of different lengths, without padding."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from . import checks
from . import offsets as _offsets
from .kernels.gather import gather
from .sparse import SparseNDArray, is_sparse


class Ragged(NDArrayOperatorsMixin):
    """Sequences laid end to end: sequence i is `values[offsets[i]:offsets[i + 1]]`.

    The values are an array (of ids or of vectors), a sparse array, or a `Ragged` for sequences of sequences.
    Arithmetic and numpy's element-wise functions act on the rows.

    >>> words = Ragged.from_lengths(np.array([4, 9, 2, 7]), [3, 1])
    >>> (words + 1).tolist()
    [array([ 5, 10,  3]), array([8])]
    """

    __slots__ = ("_offsets", "_values")

    def __init__(self, values: Any, offsets: ArrayLike) -> None:
        self._values = values if isinstance(values, Ragged | SparseNDArray) else checks.as_array(values)
        if isinstance(self._values, ndarray) and not self._values.ndim:
            raise ValueError(f"expected the values of a Ragged to be an array of rows, got {values!r}")
        self._offsets = _offsets.checked(offsets, len(self._values))

    @classmethod
    def unchecked(cls, values: Any, offsets: ndarray) -> Ragged:
        """For read-only int64 offsets that are known to fit the values."""
        ragged = object.__new__(cls)
        ragged._values, ragged._offsets = values, offsets
        return ragged

    @classmethod
    def from_lengths(cls, values: Any, lengths: ArrayLike) -> Ragged:
        lengths = checks.integers("lengths", lengths)
        if lengths.ndim != 1:
            raise ValueError(f"expected a list of lengths, got an array of shape {lengths.shape}")
        return cls(values, _offsets.from_lengths(lengths))

    @classmethod
    def from_list(cls, sequences: Any, depth: int = 1) -> Ragged:
        """From a list of sequences, or with `depth=2` a list of lists of sequences, and so on."""
        try:
            offsets = _offsets.from_lengths(list(map(len, map(_sized, sequences))))
        except TypeError:
            raise ValueError("expected sequences throughout, got single items among them") from None
        if depth > 1:
            return cls.unchecked(cls.from_list(list(itertools.chain.from_iterable(sequences)), depth - 1), offsets)
        return cls.unchecked(_join(sequences), offsets)

    values: Any = property(operator.attrgetter("_values"), doc="The items of all sequences.")
    offsets: Any = property(operator.attrgetter("_offsets"), doc="Where each sequence starts, and the last one ends.")

    @property
    def lengths(self) -> ndarray:
        return self._offsets[1:] - self._offsets[:-1]

    @property
    def rows(self) -> Any:
        """The items of the innermost sequences, as one array."""
        return self._values.rows if type(self._values) is Ragged else self._values

    @property
    def depth(self) -> int:
        """The number of levels above the rows."""
        return 1 + self._values.depth if type(self._values) is Ragged else 1

    def with_rows(self, rows: Any) -> Ragged:
        """The same sequences with other rows. If those are a `Ragged`, the result is deeper."""
        if type(self._values) is Ragged:
            return Ragged.unchecked(self._values.with_rows(rows), self._offsets)
        if len(rows) != self._offsets.item(-1):
            raise ValueError(f"expected {self._offsets[-1]} rows, one for each item of the sequences, got {len(rows)}")
        return Ragged.unchecked(rows, self._offsets)

    def take(self, sequences: ndarray) -> Ragged:
        """The sequences with these numbers."""
        offsets, entries = _offsets.take(self._offsets, sequences)
        return Ragged.unchecked(take_rows(self._values, entries), offsets)

    def reversed(self) -> Ragged:
        """Each sequence back to front."""
        mirror = (self._offsets[:-1] + self._offsets[1:] - 1).repeat(self.lengths) - np.arange(self._offsets[-1])
        return Ragged.unchecked(take_rows(self._values, mirror), self._offsets)

    def tolist(self) -> list[Any]:
        """A list of arrays, or of such lists. The arrays are views of the rows."""
        require_sound(self)
        values = self._values.tolist() if type(self._values) is Ragged else self._values
        return [values[start:stop] for start, stop in itertools.pairwise(self._offsets.tolist())]

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __bool__(self) -> bool:
        raise ValueError("a Ragged has no one truth value: use len(x), x.rows.any() or x.rows.all()")

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            require_sound(self)
            i = range(len(self))[operator.index(key)]
            return self._values[self._offsets[i] : self._offsets[i + 1]]
        if type(key) is tuple:
            raise IndexError(f"a Ragged takes one index, got {key}: write x[i][j] for an item, x[[i, j]] for sequences")
        return self.take(_offsets.select(len(self), key))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or ufunc.nout != 1:
            return NotImplemented
        for other in (*inputs, *options.get("out", ())):
            if isinstance(other, Ragged):
                require_same_lengths(self, other, "the first operand", "the second")
        if "out" in options:
            options["out"] = tuple(map(rows_of, options["out"]))
        return self.with_rows(ufunc(*map(rows_of, inputs), **options))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self._values, self._offsets)

    def __repr__(self) -> str:
        lengths = np.array2string(self.lengths, separator=", ")
        return f"Ragged(lengths={lengths}, depth={self.depth}, rows={self.rows.shape})"


def _sized(sequence: Any) -> Any:
    return sequence if type(sequence) is list or not is_sparse(sequence) else range(sequence.shape[0])  # No len().


def _join(sequences: Any) -> Any:
    filled = [sequence for sequence in sequences if len(_sized(sequence))]
    if not filled:
        return next((s for s in sequences if isinstance(s, ndarray | SparseNDArray)), np.zeros(0))
    if is_sparse(filled[0]):
        return SparseNDArray.stack(filled)
    listed = isinstance(filled[0], list | tuple)
    parts = list(itertools.chain.from_iterable(filled)) if listed else filled
    try:
        rows = np.array(parts) if listed else np.concatenate(parts)
    except ValueError:
        shapes = sorted({np.shape(np.array(item, object)) for sequence in filled for item in sequence})
        raise ValueError(f"expected items of one size, got the shapes {str(shapes[:4])[1:-1]}") from None
    if type(rows) is not ndarray or hasattr(parts[0], "mask"):  # Joining drops masks.
        for part in parts:
            checks.as_array(part)
    return np.asarray(rows)


def require_sound(batch: Any) -> None:
    """Kernels trust a `Ragged`, but numpy lets its arrays be resized or reinterpreted in place."""
    while type(batch) is Ragged:
        offsets, batch = batch._offsets, batch._values
        if getattr(offsets, "dtype", None) != checks.INT64 or not (flags := offsets.flags).c_contiguous:
            raise ValueError(f"expected the offsets of a Ragged to be contiguous int64, got {offsets!r:.80}")
        if flags.owndata or flags.writeable or offsets.ndim != 1 or offsets.item(-1) != len(batch):
            _offsets.require_rising(offsets, len(batch))  # What `read_only` returned was checked when it was made.
    if type(batch) is tuple:
        for member in batch:
            require_sound(member)


def rows_of(batch: Any) -> Any:
    """The rows of a `Ragged`, or of each member of a tuple; other batches are rows already."""
    while type(batch) is Ragged:
        batch = batch._values
    return tuple(map(rows_of, batch)) if type(batch) is tuple else batch


def innermost(batch: Ragged) -> Ragged:
    """The sequences that hold the rows, without the levels above them."""
    return innermost(batch.values) if type(batch.values) is Ragged else batch


def take_rows(batch: Any, index: ndarray) -> Any:
    """The examples with these numbers, from any batch."""
    if isinstance(batch, ndarray):
        return gather(batch, index)
    if type(batch) is tuple:
        return tuple([take_rows(member, index) for member in batch])
    return None if batch is None else batch.take(index)


def require_same_lengths(a: Any, b: Any, a_name: str, b_name: str) -> None:
    """Raise an error that names the first sequence in which two batches differ."""
    if type(a) is Ragged is type(b) and a._offsets is b._offsets and type(a._values) is ndarray is type(b._values):
        return
    level = "sequence"
    if len(a) != len(b):
        raise ValueError(f"got {len(a)} examples in {a_name} but {len(b)} in {b_name}")
    while type(a) is Ragged and type(b) is Ragged:
        if a.offsets is not b.offsets and a.offsets.tobytes() != b.offsets.tobytes():
            i = np.argmax(a.lengths != b.lengths)
            raise ValueError(f"{level} {i} has {a.lengths[i]} items in {a_name} but {b.lengths[i]} in {b_name}")
        a, b, level = a.values, b.values, "inner " + level
    if type(a) is Ragged or type(b) is Ragged:
        deep, flat = (a_name, b_name) if type(a) is Ragged else (b_name, a_name)
        raise ValueError(f"got sequences in {deep} but single rows in {flat}")
