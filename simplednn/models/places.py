"""Inputs that name items of other inputs: for each sequence, a list of places in it."""

from typing import Any

import numpy as np

from ..simplemath import Ragged, batches, checks


def read_places(given: Any, sequences: Ragged) -> Ragged:
    """A user's places as a checked batch."""
    if sequences.depth != 1:
        raise ValueError(f"expected plain sequences to go with the places, got {sequences.depth} levels of sequences")
    places = batches.nest(given, 1)
    if len(places) != len(sequences) or places.depth != 1 or places.values.ndim != 1:
        raise ValueError(f"expected a list of places for each of {len(sequences)} sequences, got {places!r}")
    if places.values.dtype == bool:
        raise ValueError("expected places as numbers, got a mask; take np.flatnonzero of each sequence's mask")
    places = places.with_rows(checks.integers("places", places.values))
    limits = sequences.lengths.repeat(places.lengths)
    if len(wrong := np.flatnonzero((places.values < 0) | (places.values >= limits))):
        sequence = places.offsets.searchsorted(wrong[0], "right") - 1
        raise ValueError(f"sequence {sequence} has {limits[wrong[0]]} items, so no place {places.values[wrong[0]]}")
    return places


def rows_at(places: Ragged, sequences: Ragged) -> np.ndarray:
    """The number of each place's row among all the rows."""
    return sequences.offsets[:-1].repeat(places.lengths) + places.values
