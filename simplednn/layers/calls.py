"""What a user holds between a layer's `forward` and its `backward`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import ndarray

from ..parameter import count_updates
from ..passes import Pass
from ..simplemath import Ragged, SparseNDArray, batches
from ..simplemath.batches import Batch
from ..simplemath.kernels.checksum import checksum
from ..simplemath.ragged import require_sound

_BYTES_THAT_REPAY_A_SEARCH, _MOST_PARTS = 1 << 19, 64


class Call:
    """The cache of an outermost call. It passes for the layer's own cache, whose fields can be read from it.

    That cache refers to the input and the output rather than copying them, so a change to either would silently change
    the gradients. A checksum of each is kept to notice a buffer that was refilled, or arithmetic in place. A large
    one is spared that if the cache does not refer to it.
    """

    def __init__(self, layer: Any, cache: Any, x: Batch, y: Batch, form: batches.Form, run: Pass) -> None:
        kept = cache, y, form, run.final_state
        updates = count_updates((contents := layer._contents()).parameters.values())
        self._record = layer, contents, updates, x, _checksum(x, cache), _checksum(y, cache), kept
        self.cache, self.penalty = cache, run.penalty

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("cache"), name)

    def __getitem__(self, key: Any) -> Any:
        return self.cache[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.cache)


def reopen(call: Any, layer: Any) -> tuple[Any, Batch, batches.Form, dict[int, ndarray]]:
    """The layer's own cache, its output, the input's form and the final state, once nothing is seen to have changed."""
    if type(call) is not Call or (record := call._record)[0] is not layer:
        raise ValueError(f"expected the cache that this layer's forward returned, got {call!r:.80}")
    _, then, updates, x, x_checksum, y_checksum, kept = record
    now = layer._contents()
    if now is not then and (now.parameters != then.parameters or now.modules != then.modules):
        raise ValueError("a layer or a parameter inside it was replaced between forward and backward")
    if count_updates(now.parameters.values()) != updates:
        raise ValueError("an optimizer has changed the weights since forward; call every backward before its step")
    if type(kept[2]) is not tuple:  # The offsets that were made for an array are out of the user's reach.
        require_sound(x)
    if _checksum(x, kept[0]) != x_checksum:
        raise ValueError("the input was changed in place between forward and backward; give forward a copy")
    if _checksum(kept[1], kept[0]) != y_checksum:
        raise ValueError("the output was changed in place between forward and backward; write y - t, not y -= t")
    return kept


def _checksum(batch: Batch, cache: Any) -> Any:
    rows = batch.values if type(batch) is Ragged else batch
    if type(rows) is ndarray:
        return checksum(rows) if rows.nbytes < _BYTES_THAT_REPAY_A_SEARCH or _may_hold(cache, rows) else rows.shape
    if isinstance(rows, SparseNDArray):
        return checksum(rows.columns), checksum(rows.data)
    if type(rows) is tuple:
        return [_checksum(member, cache) for member in rows]
    return _checksum(rows, cache) if type(rows) is Ragged else None


def _may_hold(cache: Any, rows: ndarray) -> bool:
    """Whether a backward pass could see a change to these rows. It could through any object that is not known."""
    parts = [cache]
    for part in parts:
        if len(parts) > _MOST_PARTS:
            return True
        if type(part) is ndarray:
            if part.dtype.hasobject or np.may_share_memory(part, rows):
                return True
        elif type(part) is Ragged:
            parts.append(part.values)
        elif isinstance(part, tuple | list | dict):
            parts += part.values() if isinstance(part, dict) else part
        elif not isinstance(part, int | float | None):
            return True
    return False
