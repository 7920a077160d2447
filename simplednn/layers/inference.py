"""Inference a part at a time, so that its memory does not grow with the number of examples."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from ..passes import Pass
from ..simplemath import Ragged, SparseNDArray, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_sound, take_rows
from .boundary import admit

_PART, _MOST_AT_ONCE = 8192, 16_384  # In rows, or in examples.
_MOST_SPARE_BYTES = 4 << 20


def infer(layer: Any, x: Any, decode: bool) -> Any:
    """The layer's outputs in the form of x. A long x is not even read as a whole."""
    few_rows = type(x) is ndarray and x.size <= _MOST_AT_ONCE
    if not few_rows and _count(x) > _MOST_AT_ONCE and may_split(layer, decode):
        require_sound(x)
        with contextlib.suppress(ValueError):  # Then x is read whole, and any error has x's own row numbers.
            return joined(infer(layer, piece, decode) for piece in _slices(x))
    batch = admit(layer, x)
    if not few_rows and _most_rows(batch) > _MOST_AT_ONCE and may_split(layer, decode):
        y = joined(_run(layer, take_rows(batch, part), decode) for part in split(batch, _PART))
    else:
        y = _run(layer, batch, decode)
    return y if type(y) is ndarray else batches.in_form(y, batches.form_of(x))


def _run(layer: Any, batch: Batch, decode: bool) -> Batch:
    run = Pass(training=False)
    y = run.run(layer.forward, batch)[0]
    return run.run(layer.decode, y) if decode else y


def may_split(layer: Any, decode: bool) -> bool:
    """`predict` splits unless that is known to change the outputs, and a call only if it is known not to."""
    mixes = {getattr(part, "mixes_examples", False) for part in (layer, *layer.modules().values())}
    return True not in mixes and (decode or None not in mixes)


def _count(x: Any) -> int:
    """The number of examples in what a user gave, or 0 if it cannot be sliced."""
    if type(x) is tuple:
        counts = set(map(_count, x))
        return counts.pop() if len(counts) == 1 else 0
    if type(x) is Ragged:
        return x.offsets.size - 1
    return len(x) if type(x) is list or (isinstance(x, ndarray | SparseNDArray) and x.ndim) else 0


def _most_rows(batch: Batch) -> int:
    while type(batch) is Ragged:
        batch = batch.values
    return max(map(_most_rows, batch)) if type(batch) is tuple else len(batch)


def _slices(x: Any) -> Iterator[Any]:
    if type(x) is tuple:
        yield from zip(*map(_slices, x), strict=True)
        return
    pieces = -(-len(x) // _PART)
    for i in range(pieces):
        piece = x[len(x) * i // pieces : len(x) * (i + 1) // pieces]
        if batches.nesting(piece)[1]:
            raise ValueError("lists with no item do not show their depth")
        yield piece


def split(batch: Batch, rows: int = _PART) -> list[ndarray]:
    """The numbers of the examples, in consecutive parts of about so many rows."""
    count = batches.count(batch)
    ends = np.arange(1, count + 1)
    for member in batches.members(batch):
        inner = np.arange(1, count + 1)
        while type(member) is Ragged:
            inner, member = member.offsets[inner], member.values
        ends = np.maximum(ends, inner)
    return np.split(np.arange(count), np.flatnonzero(np.diff((ends - 1) // rows)) + 1)


def joined(parts: Iterable[Any]) -> Any:
    """Outputs one after the other. The parts are not kept."""
    parts = iter(parts)
    result = _Growing(first := next(parts))
    for part in itertools.chain([first], parts):
        result.extend(part)
    return result.finish()


class _Growing:
    """An array, a list, a `Ragged` or a tuple of those, which grows in place rather than being held twice."""

    def __init__(self, sample: Any) -> None:
        self.kind, self.length = _kind(sample), 0
        if type(sample) is ndarray:
            self.items: Any = np.empty((0, *sample.shape[1:]), sample.dtype)
        elif type(sample) is Ragged:
            self.items = [_Growing(sample.values), _Growing(sample.offsets)]
            self.items[1].extend(sample.offsets[:1])
        else:
            self.items = list(map(_Growing, sample)) if type(sample) is tuple else []

    def extend(self, part: Any) -> None:
        if _kind(part) != self.kind:
            raise ValueError(f"expected all examples to have outputs of one kind, got {self.kind} and {_kind(part)}")
        if type(part) is ndarray:
            start, self.length = self.length, self.length + len(part)
            if self.length > len(self.items):
                spare = min(start, _MOST_SPARE_BYTES // max(part[:1].nbytes, 1))
                self.items.resize((self.length + spare, *part.shape[1:]), refcheck=False)
            self.items[start : self.length] = part
        elif type(part) is Ragged:
            values, offsets = self.items
            offsets.extend(part.offsets[1:] + self.length)
            values.extend(part.values)
            self.length += len(part.values)
        elif type(part) is tuple:
            for member, addition in zip(self.items, part, strict=True):
                member.extend(addition)
        else:
            self.items += part if type(part) is list else [part]

    def finish(self) -> Any:
        kind = self.kind[0]
        if kind is ndarray:
            self.items.resize((self.length, *self.items.shape[1:]), refcheck=False)
            return self.items
        if kind is Ragged:
            return Ragged.unchecked(self.items[0].finish(), checks.read_only(self.items[1].finish()))
        if kind is tuple:
            return tuple([member.finish() for member in self.items])
        return self.items if kind is list else SparseNDArray.stack(self.items)


def _kind(part: Any) -> tuple:
    """What must be the same in all parts."""
    return (ndarray, part.dtype, part.shape[1:]) if type(part) is ndarray else (type(part),)
