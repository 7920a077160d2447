"""The two kinds of data that a trainer takes: examples in memory, and a stream of batches."""

import functools
import itertools
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..layers import Layer
from ..layers.boundary import admit
from ..layers.inference import split
from ..losses.base import Loss, read_weights
from ..passes import Pass
from ..simplemath import Ragged, batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_same_lengths, rows_of, take_rows
from ..simplemath.sparse import is_sparse
from .holding_out import hold_out

_EXAMPLES_IN_FINGERPRINT = 32


class Examples(NamedTuple):
    """Inputs with their targets and weights. Unless `checked`, they are still as the user gave them."""

    x: Any
    y: Any
    weights: Any = None
    checked: bool = False

    def run(self, model: Layer, loss: Loss) -> tuple[Batch, Any, Batch, Batch | None]:
        """Inside a pass: the model's outputs and cache, and the targets and weights, checked against the outputs."""
        x, y, weights, checked = self
        x = x if checked else admit(model, x)
        outputs, cache = model.forward(x)
        if not checked:
            y, weights = _read_targets(loss, x, outputs, y, weights)
        return outputs, cache, y, weights

    def take(self, index: np.ndarray) -> Examples:
        return Examples(take_rows(self.x, index), take_rows(self.y, index), take_rows(self.weights, index), True)


def _read_targets(loss: Loss, x: Batch, outputs: Batch, y: Any, weights: Any) -> tuple[Batch, Batch | None]:
    try:
        y = loss.read(y, outputs)
    except ValueError as error:
        raise _with_advice(error, outputs, y) from None
    if batches.count(y) != batches.count(x):
        raise ValueError(f"got {batches.count(x)} examples in the inputs but {batches.count(y)} in the targets")
    return y, read_weights(weights, y)


def _with_advice(error: ValueError, outputs: Batch, y: Any) -> ValueError:
    """Targets that do not fit a row for each step are often meant for a whole sequence."""
    if type(outputs) is Ragged:
        flat = isinstance(y, list) and all(map(np.isscalar, y))
        table = hasattr(y, "shape") and getattr(y, "dtype", None) != np.dtype(object)
        if flat or (table and y.shape[1:] in ((), (1,), outputs.rows.shape[1:])):
            advice = "for one target per sequence, put a pool such as LastPool() before the last layer"
            error.args = (f"{error}. The model gives a row for each step; {advice}",)
    return error


class InMemory:
    """Examples that are checked once and in full, so that a bad one is found before any weight changes."""

    def __init__(self, examples: Examples) -> None:
        self.examples, self.count = examples, batches.count(examples.x)

    @classmethod
    def read(cls, model: Layer, loss: Loss, x: Any, y: Any, weights: Any = None) -> InMemory:
        x = admit(model, x)
        if not batches.count(x):
            raise ValueError("expected at least one example, got none")
        first = take_rows(x, np.arange(1))
        outputs = Pass(training=False).run(model.forward, first)[0]
        examples = Examples(x, *_read_targets(loss, x, outputs, y, weights), checked=True)
        if type(outputs) is Ragged and type(examples.y) is Ragged:
            try:
                _require_aligned(examples, first, outputs)
            except ValueError as error:
                raise _with_advice(error, outputs, y) from None
        return cls(examples)

    def hold_out(self, share: float, rng: np.random.Generator) -> tuple[InMemory, InMemory]:
        kept, held = hold_out(np.zeros(self.count, int), share, rng, "validation")
        return InMemory(self.examples.take(kept)), InMemory(self.examples.take(held))

    @functools.cached_property
    def fingerprint(self) -> int:
        return _fingerprint(self.examples.take(np.arange(min(self.count, _EXAMPLES_IN_FINGERPRINT))))

    def epoch(self, size: int, rng: np.random.Generator | None) -> tuple[int, Iterator[Examples]]:
        """A number by which to know the data again, and the batches."""
        order = np.arange(self.count) if rng is None else rng.permutation(self.count)
        starts = range(0, self.count, size)
        return self.fingerprint, (self.examples.take(order[start : start + size]) for start in starts)

    def parts(self) -> Iterator[Examples]:
        return map(self.examples.take, split(self.examples.x))


def _require_aligned(examples: Examples, first: Batch, outputs: Ragged) -> None:
    """Where the first example's outputs are as long as one of its inputs, so must all the targets be."""
    errors = []
    for member, sample in zip(batches.members(examples.x), batches.members(first), strict=True):
        if type(sample) is Ragged and np.array_equal(sample.offsets, outputs.offsets):
            try:
                require_same_lengths(_outermost(member), _outermost(examples.y), "the inputs", "the targets")
                return
            except ValueError as error:
                errors.append(error)
    if errors:
        raise errors[0]


def _outermost(batch: Ragged) -> Ragged:
    return Ragged.unchecked(range(batch.offsets[-1]), batch.offsets)


class Stream:
    """Batches (x, y) or (x, y, sample_weight), from an iterable or from a function that returns one for each epoch."""

    count = None

    def __init__(self, source: Any, epochs: int) -> None:
        if isinstance(source, np.ndarray | Ragged) or not (isinstance(source, Iterable) or callable(source)):
            raise ValueError(f"expected targets y, or else a stream of (x, y) batches, got {batches.describe(source)}")
        if isinstance(source, Iterator) and epochs > 1:
            raise ValueError(f"a generator lasts for one epoch, not {epochs}: pass a function that returns it")
        self.source = source

    def epoch(self, size: int, rng: np.random.Generator | None) -> tuple[int, Iterator[Examples]]:
        first = next(parts := self.parts())
        return _fingerprint(first), itertools.chain([first], parts)

    def parts(self) -> Iterator[Examples]:
        empty = True
        stacked = getattr(getattr(self.source, "collate_fn", None), "__name__", "") == "default_collate"
        for batch in self.source if isinstance(self.source, Iterable) else self.source():
            if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
                raise ValueError(
                    f"expected targets y, or else a stream of (x, y) batches, got {batches.describe(batch)}"
                )
            if stacked and any(isinstance(part, list) for part in batch):
                raise ValueError(
                    "a DataLoader transposes the lists and tuples inside its examples, which would mix them up: "
                    "make the examples of arrays or tensors, or give it a collate_fn"
                )
            empty = False
            yield Examples(*batch)
        if empty:
            raise ValueError("the stream gave no batches; if it was used up, pass a function that returns a new one")


def _fingerprint(value: Any, so_far: int = 0) -> int:
    """A checksum of the numbers in a batch of any form, checked or not. It is the same in every process."""
    if isinstance(value, tuple | list):
        for member in value:
            so_far = _fingerprint(member, so_far)
        return so_far
    rows = rows_of(value)
    if is_sparse(rows):
        rows = batches.nest(rows, 0)
        return _fingerprint((rows.offsets, rows.columns, rows.data), so_far)
    array = np.asarray(rows if hasattr(rows, "__array__") or np.isscalar(rows) else ())
    if array.dtype == object:
        return _fingerprint(array.tolist(), so_far) if array.ndim else so_far
    return zlib.crc32(array.tobytes(), so_far)
