"""Holds layers from outside the library to the `Layer` contract, where a slip would give wrong numbers silently."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..simplemath import batches
from ..simplemath.ragged import rows_of


def is_users(kind: type) -> bool:
    return not kind.__module__.startswith("simplednn.")


def _copied(batch: Any) -> Any:
    """Other layers, or the caller, may still need the array that a method changes in place."""
    if type(batch) is tuple:
        return tuple(map(_copied, batch))
    rows = rows_of(batch)
    return batches.like(batch, rows.copy()) if type(rows) is np.ndarray else batch


def guarding_backward(backward: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(backward)
    def guarded(self: Any, cache: Any, dy: Any, *need_dx: bool, **options: bool) -> Any:
        return backward(self, cache, _copied(dy), *need_dx, **options)

    return guarded


def guarding_forward(forward: Callable[..., Any]) -> Callable[..., Any]:
    """It must return a pair: a bare array would otherwise pass for that, and its first row for the output."""

    @functools.wraps(forward)
    def checked(self: Any, x: Any) -> tuple[Any, Any]:
        result = forward(self, _copied(x))
        if not isinstance(result, tuple) or len(result) != 2:
            found = f"{len(result)} values" if isinstance(result, tuple) else batches.describe(result)
            raise TypeError(
                f"{type(self).__name__}.forward must return the output and a cache for backward, as in `return y, x` "
                f"or `return y, None`, but it returned {found}"
            )
        return result

    return checked


def _has_users_code(layer: Any) -> bool:
    return any(is_users(type(part)) for part in (layer, *layer.modules().values()))


def require_no_lost_gradient(layers: Sequence[Any], place: int) -> None:
    """The layer at this place in a series gave no dx, as is right for ids and sparse rows."""
    layer = layers[place]
    if not layer.reads_ids and _has_users_code(layer) and any(before.trainable for before in layers[:place]):
        raise TypeError(
            f"the backward pass of layer {place}, {layer!r}, returned None, so the layers before it cannot learn: "
            "return the gradient of the input, or freeze them"
        )


def suspect_gradient(error: Exception, layers: Sequence[Any], place: int, dx: Any) -> None:
    """Add to an error from the layer below this place that dx came from a user's backward pass, if it did."""
    if place < len(layers) and _has_users_code(layers[place]):
        error.add_note(
            f"The backward pass of layer {place}, {layers[place]!r}, returned {batches.describe(dx)}. It must have the "
            "shape of that layer's input; simplednn.gradcheck.check_layer tests this."
        )
