"""Checks of numbers, sizes and indices that come from users."""

import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)
_REAL = int | float | np.number | np.bool_


def float_dtype(dtype: DTypeLike) -> np.dtype:
    if dtype is None or np.dtype(dtype) not in (FLOAT32, FLOAT64):
        raise ValueError(f"dtype must be float32 or float64, got {dtype}")
    return FLOAT32 if np.dtype(dtype) == FLOAT32 else FLOAT64


def size(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}")
    return operator.index(value)


def _is_number(value: Any) -> bool:
    return hasattr(value, "__float__") and not isinstance(value, str)  # numpy's strings have the method too.


def fraction(name: str, value: float) -> float:
    if not (_is_number(value) and 0 <= value < 1):
        raise ValueError(f"{name} must be at least 0 and below 1, got {value!r:.80}")
    return float(value)


def non_negative(name: str, value: float) -> float:
    if not (_is_number(value) and 0 <= value < float("inf")):
        raise ValueError(f"{name} must be a finite number of at least 0, got {value!r:.80}")
    return float(value)


def positive(name: str, value: float) -> float:
    if not (_is_number(value) and 0 < value < float("inf")):
        raise ValueError(f"{name} must be a finite number above 0, got {value!r:.80}")
    return float(value)


def as_array(values: Any) -> np.ndarray:
    """`np.asarray`, which by itself would turn the masked elements of a masked array into data."""
    if type(values) is not np.ndarray and isinstance(values, np.ndarray) and np.any(getattr(values, "mask", False)):
        raise ValueError("expected every element to count, got a masked array; leave out or fill in what is masked")
    if isinstance(values, Iterator):
        raise ValueError(f"expected an array or a list, got a {type(values).__name__}; put it through list(...)")
    return np.asarray(values)


def numbers(name: str, values: ArrayLike) -> np.ndarray:
    """An array of real numbers, in the dtype that they have."""
    array = values if type(values) is np.ndarray else as_array(values)
    if array.dtype.kind == "O" and all(isinstance(item, _REAL) for item in array.flat):
        array = array.astype(FLOAT64)  # As a table with columns of mixed types gives.
    if array.dtype.kind not in "fiub":
        wrong = next((array.item(i) for i in range(array.size) if not isinstance(array.item(i), _REAL)), "")
        example = f" such as {wrong!r:.80}" if array.size else ""
        raise ValueError(f"expected {name} to be real numbers, got {array.dtype} values{example}")
    return array


def floats(name: str, values: np.ndarray) -> np.ndarray:
    """In one of the two precisions that kernels have."""
    values = numbers(name, values)
    return values if values.dtype in (FLOAT32, FLOAT64) else values.astype(FLOAT64)


def integers(name: str, values: ArrayLike) -> np.ndarray:
    """An int64 array of the values, which may be floats if they are whole."""
    array = numbers(name, values)
    if array.dtype.kind == "f" or array.dtype == np.uint64:
        with np.errstate(all="ignore"):
            wrong = (array != np.floor(array)) | ~(np.abs(array, dtype=FLOAT64) < 2.0**63)
        if wrong.any():
            raise ValueError(f"expected {name} to be whole numbers, got {array[wrong][0]}")
    return array.astype(np.int64, copy=False)


def indices(name: str, values: ArrayLike, limit: int) -> np.ndarray:
    """An int64 array of the values, each from 0 to limit - 1."""
    array = values if type(values) is np.ndarray and values.dtype is INT64 else integers(name, values)
    unsigned = array.view(_UINT64)  # A negative one is then huge.
    if array.size and unsigned.item(unsigned.argmax()) >= limit:
        wrong = array[(array < 0) | (array >= limit)][0]
        raise ValueError(f"expected {name} from 0 to {limit - 1}, got {wrong}")
    return array


def read_only(array: np.ndarray) -> np.ndarray:
    """Freezes the array. The result is a view, so that it can be neither resized nor made writable again."""
    array.flags.writeable = False
    return array.view()
