"""Checking the collections of texts, sentences and labels that users give, and cutting them into parts."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..serialization.objects import plain

_ITEMS_AT_ONCE = 4096


def as_list(items: Any, what: str) -> list[Any]:
    """The items of an array or a tensor become Python's, except times, of which `tolist` may make bare numbers."""
    is_flat_array = hasattr(items, "tolist") and getattr(items, "ndim", 0) == 1
    are_times = isinstance(items, np.ndarray) and items.dtype.kind in "mM"
    return items.tolist() if is_flat_array and not are_times else list(_ordered(items, what))


def runs(items: Any, what: str) -> Iterator[tuple[int, list[Any]]]:
    """A few thousand items at a time, with the number of the first, so that a stream is never held whole."""
    for number, run in enumerate(itertools.batched(_ordered(items, what), _ITEMS_AT_ONCE, strict=False)):
        yield number * _ITEMS_AT_ONCE, list(run)


def _ordered(items: Any, what: str) -> Iterable[Any]:
    """Any ordered collection. A string is refused, since its items would be its characters."""
    if isinstance(items, str | bytes):
        raise ValueError(f"expected a list of {what}, got the string {items!r:.60}; for one, put it in a list")
    if not isinstance(items, Iterable) or isinstance(items, Mapping | set | frozenset) or hasattr(items, "columns"):
        raise ValueError(f"expected a list of {what}, got {type(items).__name__}")
    return items


def read_labels(labels: list[Any], what: str) -> list[Any]:
    """The labels as plain values. Each must be one value, and none missing."""
    labels = plain(labels)
    try:
        distinct = dict.fromkeys(labels)
    except TypeError as error:
        raise ValueError(f"expected each {what} to be one value, such as a string or a number ({error})") from None
    for label in distinct:
        if label is None or str(label == label) != "True":  # Neither NaN nor pandas' NA is equal to itself.
            raise ValueError(f"a {what} is missing: got {label!r}")
    return labels


def require_same_kind(where: str, training: list[Any], others: list[Any]) -> None:
    """A label that training never saw counts as a mistake, but "1" beside 1 is no new label."""
    known, held = (set(itertools.chain(*y) if y and type(y[0]) is list else y) for y in (training, others))
    spelled = {_spelling(label): label for label in known - held}
    for label in held - known:
        if _spelling(label) in spelled:
            raise ValueError(f"{where}got the label {label!r}, but training has {spelled[_spelling(label)]!r}")


def _spelling(label: Any) -> str:
    """A day is spelled like its midnight, which Python holds to be another value."""
    return str(label).removesuffix(" 00:00:00")


def parts(items: list[Any], size: int) -> Iterator[list[Any]]:
    """Consecutive runs of the items, whose lengths add up to about `size`."""
    ends = np.cumsum([len(item) + 1 for item in items], dtype=np.int64)
    cuts = [*np.flatnonzero(np.diff(ends // size, prepend=-1)).tolist(), len(items)]
    return (items[start:stop] for start, stop in itertools.pairwise(cuts))
