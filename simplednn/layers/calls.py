"""What a user holds between a layer's `forward` and its `backward`."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..passes import Pass
from ..simplemath import Ragged, SparseNDArray, batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_sound

_SAMPLES = 256


class Call:
    """The cache of an outermost call. It passes for the layer's own cache, whose fields can be read from it.

    That cache refers to the input and the output rather than copying them, so a change to either would silently change
    the gradients. A sample of each is kept to notice a buffer that was refilled, or arithmetic in place.
    """

    def __init__(self, layer: Any, cache: Any, x: Batch, y: Batch, form: batches.Form, run: Pass) -> None:
        self._layer, self._contents, self._x, self._y, self._form = layer, layer._contents(), x, y, form
        self._samples = _sample(x), _sample(y)
        self.cache, self.penalty, self._state = cache, run.penalty, run.final_state

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("cache"), name)

    def __getitem__(self, key: Any) -> Any:
        return self.cache[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.cache)

    def require_unchanged(self) -> None:
        then, now = self._contents, self._layer._contents()
        if now is not then and (now.parameters != then.parameters or now.modules != then.modules):
            raise ValueError("a layer or a parameter inside it was replaced between forward and backward")
        if type(self._x) is not np.ndarray:
            require_sound(self._x)
        if _sample(self._x) != self._samples[0]:
            raise ValueError("the input was changed in place between forward and backward; give forward a copy")
        if _sample(self._y) != self._samples[1]:
            raise ValueError("the output was changed in place between forward and backward; write y - t, not y -= t")


def _sample(batch: Batch) -> Any:
    """The shape, and numbers from all over the rows and columns; from small arrays, all of them."""
    while type(batch) is Ragged:
        batch = batch.values
    if type(batch) is not np.ndarray:
        if isinstance(batch, SparseNDArray):
            return _sample(batch.columns), _sample(batch.data)
        return list(map(_sample, batch)) if type(batch) is tuple else None
    if batch.size <= 16 * _SAMPLES:
        return batch.shape, batch.tobytes()
    return batch.shape, (batch.ravel("K") if batch.flags.forc else batch.flat)[:: _step(batch.size)].tobytes()


@functools.lru_cache(256)
def _step(size: int) -> int:
    """It shares no factor with the length of any axis, or it could keep to one column."""
    return next(step for step in itertools.count(size // _SAMPLES) if math.gcd(step, size) == 1)
