"""Loops over matrices in compressed sparse row form. Row i is entries offsets[i] to offsets[i + 1], by column."""

import numpy as np

from .jit import kernel


@kernel()
def add_product(
    offsets: np.ndarray, columns: np.ndarray, data: np.ndarray, dense: np.ndarray, out: np.ndarray, transposed: bool
) -> None:
    """out += sparse @ dense, or sparse.T @ dense."""
    for i in range(len(offsets) - 1):
        for entry in range(offsets[i], offsets[i + 1]):
            source, target = dense[i if transposed else columns[entry]], out[columns[entry] if transposed else i]
            value = data[entry]
            for j in range(len(source)):
                target[j] += value * source[j]


@kernel()
def transpose(
    offsets: np.ndarray, columns: np.ndarray, free: np.ndarray, rows: np.ndarray, origins: np.ndarray
) -> None:
    """Sort entries by column, given each column's first free place: their rows, and where they came from."""
    for i in range(len(offsets) - 1):
        for entry in range(offsets[i], offsets[i + 1]):
            place = free[columns[entry]]
            rows[place], origins[place] = i, entry
            free[columns[entry]] += 1


@kernel()
def unite(
    a_offsets: np.ndarray,
    a_columns: np.ndarray,
    b_offsets: np.ndarray,
    b_columns: np.ndarray,
    offsets: np.ndarray,
    a_places: np.ndarray,
    b_places: np.ndarray,
) -> None:
    """The offsets of the union of two patterns, and the place in it of each one's entries."""
    a = b = place = 0
    for i in range(1, len(offsets)):
        while a < a_offsets[i] or b < b_offsets[i]:
            from_a = a < a_offsets[i] and (b == b_offsets[i] or a_columns[a] <= b_columns[b])
            from_b = b < b_offsets[i] and (a == a_offsets[i] or b_columns[b] <= a_columns[a])
            if from_a:
                a_places[a] = place
                a += 1
            if from_b:
                b_places[b] = place
                b += 1
            place += 1
        offsets[i] = place
