"""The order in which the time loop wants the rows of a batch of sequences."""

from typing import NamedTuple

import numpy as np

from .jit import kernel


class Packing(NamedTuple):
    """Sequences sorted longest first, and their rows step by step: every first row, then every second row, ..."""

    ranking: np.ndarray  # (sequences,) which sequence comes first, second, ...
    lengths: np.ndarray  # (sequences,) their lengths
    starts: np.ndarray  # (steps + 1,) the first packed row of each step
    source: np.ndarray  # (rows,) where each packed row comes from
    place: np.ndarray  # (rows,) where each of the caller's rows goes


def pack(offsets: np.ndarray) -> Packing:
    """The packing for the valid offsets of a `Ragged`."""
    shortfall = offsets[:-1] - offsets[1:]
    ranking = shortfall.argsort(kind="stable")
    lengths, rows = -shortfall[ranking], offsets[-1]
    starts = np.zeros(lengths[0] + 1 if rows else 1, np.int64)
    packing = Packing(ranking, lengths, starts, np.empty(rows, np.int64), np.empty(rows, np.int64))
    _fill(offsets, *packing)
    return packing


@kernel()
def _fill(
    offsets: np.ndarray,
    ranking: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
    source: np.ndarray,
    place: np.ndarray,
) -> None:
    row = 0
    for t in range(len(starts) - 1):
        rank = 0
        while rank < len(lengths) and lengths[rank] > t:
            source[row] = offsets[ranking[rank]] + t
            place[source[row]] = row
            row, rank = row + 1, rank + 1
        starts[t + 1] = row
