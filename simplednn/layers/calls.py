"""What a user holds between a layer's `forward` and its `backward`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..passes import Pass
from ..simplemath import Ragged, SparseNDArray, batches
from ..simplemath.batches import Batch
from ..simplemath.kernels.checksum import checksum
from ..simplemath.ragged import require_sound


class Call:
    """The cache of an outermost call. It passes for the layer's own cache, whose fields can be read from it.

    That cache refers to the input and the output rather than copying them, so a change to either would silently change
    the gradients. A checksum of each is kept to notice a buffer that was refilled, or arithmetic in place.
    """

    def __init__(self, layer: Any, cache: Any, x: Batch, y: Batch, form: batches.Form, run: Pass) -> None:
        self._layer, self._contents, self._x, self._y, self._form = layer, layer._contents(), x, y, form
        self._checksums = _checksum(x), _checksum(y)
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
        if type(self._form) is not tuple:  # The offsets that were made for an array are out of the user's reach.
            require_sound(self._x)
        if _checksum(self._x) != self._checksums[0]:
            raise ValueError("the input was changed in place between forward and backward; give forward a copy")
        if _checksum(self._y) != self._checksums[1]:
            raise ValueError("the output was changed in place between forward and backward; write y - t, not y -= t")


def _checksum(batch: Batch) -> Any:
    rows = batch.values if type(batch) is Ragged else batch
    if type(rows) is np.ndarray:
        return rows.shape, checksum(rows)
    if isinstance(rows, SparseNDArray):
        return _checksum(rows.columns), _checksum(rows.data)
    return list(map(_checksum, rows)) if type(rows) is tuple else _checksum(rows) if type(rows) is Ragged else None
