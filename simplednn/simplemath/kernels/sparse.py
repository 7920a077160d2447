"""Loops over matrices in compressed sparse row form. Row i is entries offsets[i] to offsets[i + 1], by column.

Those that make a matrix take its offsets (zeros), columns and data last, and return the number of entries. Indices are
made unsigned where that matters, which spares numba's test for negative ones.
"""

import numpy as np
from numpy import ndarray as Array
from numpy import uint64

from .jit import kernel
from .vectors import add_rows, add_scaled

_PAST_THE_END = 2**63 - 1


@kernel()
def sort_keys(rows: Array, columns: Array, width: int, bits: int, keys: Array) -> bool:
    """Each entry's place in the matrix, with its number in the low bits. Returns whether they are in order."""
    ordered = True
    for k in range(len(keys)):
        keys[k] = (rows[k] * width + columns[k]) << bits | k
    for k in range(len(keys) - 1):
        ordered &= keys[k] < keys[k + 1]
    return ordered


@kernel()
def collect(i: Array, j: Array, values: Array, offsets: Array, columns: Array, data: Array) -> int:
    """Sorted entries, with repeated ones added up and zeros left out."""
    count = k = 0
    while k < len(values):
        row, column, value = i[k], j[k], values[k]
        k += 1
        while k < len(values) and j[k] == column and i[k] == row:
            value += values[k]
            k += 1
        columns[count], data[count] = column, value
        count += 1 if value != 0 else 0
        offsets[row + 1] = count
    for row in range(1, len(offsets)):
        offsets[row] = offsets[row] or offsets[row - 1]
    return count


@kernel()
def transpose(a_offsets: Array, a_columns: Array, a_data: Array, offsets: Array, columns: Array, data: Array) -> int:
    """A counting sort by column."""
    free, count = offsets[1:], 0  # Each new row's next free place, which ends up as its end.
    for entry in range(len(a_columns)):
        free[uint64(a_columns[entry])] += 1
    for j in range(len(free)):
        free[j], count = count, count + free[j]
    for i in range(len(a_offsets) - 1):
        for entry in range(uint64(a_offsets[i]), uint64(a_offsets[i + 1])):
            column = uint64(a_columns[entry])
            place = free[column]
            columns[uint64(place)], data[uint64(place)], free[column] = i, a_data[entry], place + 1
    return count


@kernel()
def merge(
    a_offsets: Array,
    a_columns: Array,
    a_data: Array,
    b_offsets: Array,
    b_columns: Array,
    b_data: Array,
    operation: int,
    offsets: Array,
    columns: Array,
    data: Array,
) -> int:
    """a + b, a − b, a ⊙ b or a / b (operations 0 to 3) wherever either has an entry, with zeros left out.

    The data of a and b start with an extra 0. Picking that by its index spares a branch that the CPU could not predict.
    """
    a = b = count = 0
    zero = data.dtype.type(0)
    for i in range(1, len(offsets)):
        a_end, b_end = a_offsets[i], b_offsets[i]
        while a < a_end or b < b_end:
            a_column = a_columns[uint64(a)] if a < a_end else _PAST_THE_END
            b_column = b_columns[uint64(b)] if b < b_end else _PAST_THE_END
            from_a, from_b = int(a_column <= b_column), int(b_column <= a_column)
            a, b = a + from_a, b + from_b
            x, y = a_data[uint64(a & -from_a)], b_data[uint64(b & -from_b)]
            if operation < 2:
                value = x - y if operation else x + y
            else:
                value = x * y if operation == 2 else x / y if x != 0 else zero
            columns[uint64(count)], data[uint64(count)] = min(a_column, b_column), value
            count += value != 0
        offsets[i] = count
    return count


@kernel()
def between(
    a_offsets: Array,
    a_columns: Array,
    a_data: Array,
    start: int,
    stop: int,
    offsets: Array,
    columns: Array,
    data: Array,
) -> int:
    """The columns from `start` up to `stop`."""
    count = 0
    for i in range(1, len(offsets)):
        for entry in range(uint64(a_offsets[i - 1]), uint64(a_offsets[i])):
            if a_columns[entry] >= stop:
                break
            if a_columns[entry] >= start:
                columns[count], data[count] = a_columns[entry] - start, a_data[entry]
                count += 1
        offsets[i] = count
    return count


@kernel()
def copy_rows(starts: Array, a_columns: Array, a_data: Array, offsets: Array, columns: Array, data: Array) -> None:
    """The rows whose entries begin at `starts`, to the places that the given offsets say."""
    for i in range(len(starts)):
        source, target = uint64(starts[i]), uint64(offsets[i])
        for k in range(uint64(offsets[i + 1] - offsets[i])):
            columns[target + k], data[target + k] = a_columns[source + k], a_data[source + k]


@kernel()
def scatter(offsets: Array, columns: Array, data: Array, dense: Array) -> None:
    for i in range(len(dense)):
        for entry in range(offsets[i], offsets[i + 1]):
            dense[i, columns[entry]] = data[entry]


@kernel()
def look_up(offsets: Array, columns: Array, data: Array, i: Array, j: Array, values: Array) -> None:
    """The elements (i[k], j[k]) that are stored, by bisection."""
    for k in range(len(values)):
        low, high = offsets[i[k]], offsets[i[k] + 1]
        while low < high:
            middle = (low + high) // 2
            if columns[middle] == j[k]:
                values[k] = data[middle]
            low, high = (middle + 1, high) if columns[middle] < j[k] else (low, middle)


@kernel(reorder=True)
def sums(offsets: Array, columns: Array, data: Array, out: Array, of_rows: bool) -> None:
    if of_rows:
        for i in range(len(out)):
            result = np.float64(0)
            for entry in range(uint64(offsets[i]), uint64(offsets[i + 1])):
                result += data[entry]
            out[i] = result
    else:
        for entry in range(len(data)):
            out[uint64(columns[entry])] += data[entry]


@kernel()
def add_product(offsets: Array, columns: Array, data: Array, dense: Array, out: Array, transposed: bool) -> None:
    """out += sparse @ dense, or sparse.T @ dense."""
    for i in range(len(offsets) - 1):
        start, stop = offsets[i], offsets[i + 1]
        if transposed:
            for entry in range(start, stop):
                add_scaled(out[columns[entry]], dense[i], data[entry])
        else:
            add_rows(out[i], dense, columns[start:stop], data[start:stop])


@kernel(reorder=True)
def add_vector_product(offsets: Array, columns: Array, data: Array, x: Array, out: Array, transposed: bool) -> None:
    """The same for a vector."""
    for i in range(len(offsets) - 1):
        if transposed:
            for entry in range(uint64(offsets[i]), uint64(offsets[i + 1])):
                out[uint64(columns[entry])] += data[entry] * x[i]
        else:
            result = out[i]
            for entry in range(uint64(offsets[i]), uint64(offsets[i + 1])):
                result += data[entry] * x[uint64(columns[entry])]
            out[i] = result
