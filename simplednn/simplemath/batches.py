"""Between the forms in which users hold a batch and the one in which layers compute.

Layers see rows (an array, dense or sparse), a `Ragged` of rows, or a tuple of those. Users may also give nested lists,
or arrays with more axes, and get their results back in the same form.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from . import checks, offsets
from .kernels.rows import all_finite
from .ragged import Ragged, require_sound
from .sparse import SparseNDArray, is_sparse

type Batch = Any  # Rows, a Ragged, or a tuple of batches.
type Form = Any  # None (rows, or a Ragged), `list`, the shape of an array, or a list of the forms of a tuple's members.


def nesting(value: Any) -> tuple[int, bool]:
    """How deeply nested lists go, and whether they end in an empty one."""
    if type(value) is Ragged:
        return value.depth + value.rows.ndim, False
    if not isinstance(value, list | tuple) and getattr(value, "dtype", None) != np.dtype(object):
        shape = getattr(value, "shape", ())
        return len(shape), tuple(shape) == (0,)
    deepest = 0
    for item in value:
        axes, empty = nesting(item)
        if not empty:
            return 1 + axes, False
        deepest = max(deepest, axes)
    return 1 + deepest, True


def nest(value: Any, depth: int) -> Batch:
    """Rows under `depth` levels of sequences."""
    if type(value) is ndarray:
        if value.dtype.kind != "O" and value.ndim > depth:
            if not depth:
                return value
            count, length = value.shape[:2]
            joined = value.reshape((count * length,) + value.shape[2:])
            return Ragged.unchecked(nest(joined, depth - 1) if depth > 1 else joined, offsets.regular(count, length))
    elif type(value) is Ragged:
        require_sound(value)
        return value if value.depth >= depth else value.with_rows(nest(value.rows, depth - value.depth))
    elif type(value) is not list:
        if is_sparse(value):
            return value if isinstance(value, SparseNDArray) else SparseNDArray.from_scipy(value)
        if not isinstance(value, Sequence):
            return nest(checks.as_array(value), depth)
    return Ragged.from_list(value, depth) if depth else Ragged.from_list([value]).rows


def as_batch(value: Any, item_axes: int) -> Batch:
    """A batch of ids (`item_axes` is 0) or of vectors (1). Neither its dtype nor its equal lengths decide anything."""
    if type(value) is tuple:
        try:
            return tuple([as_batch(member, item_axes) for member in value])
        except ValueError as error:
            raise ValueError(f"{error}. A tuple means several inputs: put examples in a list") from None
    if type(value) is Ragged and (value.rows.ndim == item_axes + 1 or value.rows.shape == (0,)):
        return value
    if type(value) is ndarray and value.ndim > item_axes and value.size and value.dtype.kind != "O":
        return nest(value, value.ndim - 1 - item_axes)
    if not isinstance(value, list | Ragged) and not is_sparse(value):
        value = checks.as_array(value)
    axes, empty = nesting(value) if getattr(value, "ndim", 1) else (0, False)
    depth = axes - 1 - (0 if empty else item_axes)
    if depth < 0 or (type(value) is Ragged and value.depth > depth):
        if axes == 1:
            raise ValueError(
                f"expected a batch of vectors, got one vector of {np.shape(value)[0]}; for one, use x[None], "
                "and for one feature of each example, x[:, None]"
            )
        raise ValueError(f"expected a batch of {'vectors' if item_axes else 'ids'}, got {describe(value)}")
    return nest(value, depth)


def form_of(value: Any) -> Form:
    if type(value) is ndarray:
        return list if value.dtype.kind == "O" else value.shape
    if type(value) is Ragged:
        return None
    if type(value) is tuple:
        return [form_of(member) for member in value]
    if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        return list
    return np.shape(value)


def in_form(batch: Batch, form: Form) -> Any:
    """The batch as the user's `form` would hold it. Rows are always an array."""
    if type(batch) is not Ragged:
        if type(batch) is not tuple:
            return batch
        forms = form if type(form) is list and len(form) == len(batch) else [form] * len(batch)
        return tuple(map(in_form, batch, forms, strict=True))
    while type(form) is list:
        form = form[0]
    if form is None:
        return batch
    inner: Any = batch
    axes = 1
    for length in () if form is list else form[1:]:  # Does each level still have the length of the array's axis?
        found, inner, axes = inner.offsets, inner.values, axes + 1
        if found is not (regular := offsets.regular(len(found) - 1, length)) and not np.array_equal(found, regular):
            break
        if type(inner) is not Ragged:
            return inner.reshape(form[:axes] + inner.shape[1:])
    return batch.tolist()


def members(batch: Batch) -> list[Any]:
    """The batches in a tuple, however nested, or the one that is no tuple."""
    return [leaf for member in batch for leaf in members(member)] if type(batch) is tuple else [batch]


def count(batch: Batch) -> int:
    """The number of examples."""
    if type(batch) is not tuple:
        return len(batch)
    counts = [len(member) for member in members(batch)]
    if len(set(counts)) != 1:
        raise ValueError(f"expected the same number of examples in each of the inputs, got {counts}")
    return counts[0]


def depth_of(batch: Batch) -> int:
    return batch.depth if type(batch) is Ragged else 0


def like(batch: Batch, rows: Any) -> Batch:
    """These rows (or a tuple of rows) in the sequences of `batch`."""
    if type(rows) is tuple:
        return tuple([like(batch, member) for member in rows])
    while type(batch) is tuple:
        batch = batch[0]
    return batch.with_rows(rows) if type(batch) is Ragged and rows is not None else rows


def concatenate(parts: Sequence[Batch]) -> Batch:
    """Dense batches, one after the other."""
    if type(parts[0]) is tuple:
        return tuple(map(concatenate, zip(*parts, strict=True)))
    if type(parts[0]) is Ragged:
        lengths = np.concatenate([part.lengths for part in parts])
        return Ragged.from_lengths(concatenate([part.values for part in parts]), lengths)
    return np.concatenate(parts)


def require_finite(name: str, batch: Batch, allow_infinity: bool = False) -> None:
    if type(batch) is tuple:
        for member in batch:
            require_finite(name, member, allow_infinity)
        return
    rows = batch.rows if type(batch) is Ragged else batch
    values = rows.data if isinstance(rows, SparseNDArray) else rows
    if values.dtype.kind == "f" and not all_finite(values):
        wrong = np.argwhere(np.isnan(values) if allow_infinity else ~np.isfinite(values))
        if len(wrong):
            row = rows.mask[0][wrong[0][0]] if isinstance(rows, SparseNDArray) else wrong[0][0]
            raise ValueError(f"expected {name} to be finite, got {values[tuple(wrong[0])]} in row {row}")


def describe(value: Any) -> str:
    if type(value) is tuple:
        return "tuples within a tuple" if tuple in map(type, value) else f"a tuple of {len(value)} inputs"
    return f"an array of shape {value.shape}" if getattr(value, "ndim", 0) else f"{value!r:.80}"
