"""Unusual ways in which numpy can hold the same numbers, and helpers for the tests of generated inputs."""

import numpy as np
import pytest

from simplednn.simplemath import Ragged


def a_sample_of(name, rows, label=str):
    """Parametrizes a test with every fifth row. The others are for the long runs, and for those with bounds checks."""
    rest = [pytest.mark.long, pytest.mark.generated]
    return pytest.mark.parametrize(
        name, [pytest.param(row, id=label(row), marks=rest if i % 5 else []) for i, row in enumerate(rows)]
    )


def unaligned(x):
    memory = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    memory[...] = x
    return memory


def in_records(x):
    """A field of packed records, whose strides are no multiple of its items' size."""
    records = np.zeros(len(x), [("x", x.dtype, x.shape[1:]), ("flag", np.uint8)])
    records["x"] = x
    return records["x"]


def read_only(x):
    return np.frombuffer(x.tobytes(), x.dtype).reshape(x.shape)


DTYPES = ["?", "i1", "u8", ">i4", "f2", "f4", "f8", ">f4", ">f8", "g", "O"]
FORMS = {
    **{name: lambda x, name=name: x.astype(name) for name in DTYPES},
    "Fortran order": np.asfortranarray,
    "every other row": lambda x: x.repeat(2, 0)[::2],
    "every other column": lambda x: x.repeat(2, -1)[..., ::2],
    "rows backwards": lambda x: x[::-1].copy()[::-1],
    "all backwards": lambda x: np.flip(np.flip(x).copy()),
    "one row repeated": lambda x: np.broadcast_to(x[:1], x.shape),
    "read-only": read_only,
    "unaligned": unaligned,
    "in records": in_records,
    "dtype with metadata": lambda x: x.view(np.dtype(x.dtype, metadata={"unit": "m"})),
    "masked nowhere": np.ma.masked_array,
}

NO_NUMBERS = {
    "complex": lambda x: x + 1j,
    "text": lambda x: np.full(x.shape, "1"),
    "dates": lambda x: np.zeros(x.shape, "M8[s]"),
    "None": lambda x: np.full(x.shape, None),
    "masked": lambda x: np.ma.masked_array(x, np.ones(x.shape, bool)),
}


def each_array(batch, change):
    """The batch with `change` applied to each dense array in it."""
    if isinstance(batch, list | tuple):
        return type(batch)(each_array(member, change) for member in batch)
    if type(batch) is Ragged:
        rows = each_array(batch.values, change)
        return Ragged(rows, batch.offsets)
    return change(batch) if isinstance(batch, np.ndarray) else batch


def held_as(batch, form):
    """The batch in a form, and the numbers that it then holds as plain arrays of the old dtypes.

    They are whole and not negative where the form needs that.
    """

    def change(x):
        return FORMS[form](np.abs(x).round() if form in ("i1", "u8", ">i4") else x)

    return each_array(batch, change), each_array(batch, lambda x: np.array(change(x), x.dtype, order="C"))


def outcome(call, *arguments):
    """What a call returns, or None if it refuses in the library's own words rather than numba's or by accident."""
    try:
        return call(*arguments)
    except (ValueError, TypeError, IndexError) as error:
        assert not type(error).__module__.startswith("numba") and "pyobject" not in str(error), error
        return None
