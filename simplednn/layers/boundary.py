"""What happens around each layer's `forward` and `backward`, so that the methods hold nothing but mathematics.

Every call has its input checked and unwrapped to what the layer takes. The outermost call also opens a pass, looks for
NaN, and converts from and to the user's form of the batch.
"""

import functools
from collections.abc import Callable, Sequence
from types import MethodType
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from ..passes import Pass, active, current_pass
from ..saveable import declared_arguments
from ..simplemath import Ragged, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.kernels.rows import all_finite
from ..simplemath.ragged import require_same_lengths, require_sound, rows_of
from . import contract
from .calls import Call, reopen


class InputError(ValueError):
    """Input that a layer cannot take. The message starts with the layer."""


class Nested(NamedTuple):
    """The cache of a layer that ran on the innermost of several levels of sequences."""

    cache: Any
    outer: Ragged

    def gate(self, name: str) -> Ragged:
        """A recurrent layer's gate, at all the levels."""
        return self.outer.with_rows(self.cache.gate(name))


def named(layer: Any, error: Exception) -> Exception:
    return error if isinstance(error, InputError) else InputError(f"{layer!r}: {error}")


def admit(layer: Any, x: Any) -> Batch:
    """A user's input as a checked batch."""
    try:
        if type(x) is not ndarray:
            require_sound(x)
        batch = layer.read(x)
        rows = batch.values if type(batch) is Ragged else batch
        if type(rows) is not ndarray or rows.dtype.kind != "f" or not all_finite(rows):
            batches.require_finite("the input", batch, layer.accepts_infinity)
    except ValueError as error:
        raise named(layer, error) from None
    return batch


def read_gradient(dy: Any, y: Batch) -> Batch:
    """A user's gradient in the form, shape and precision of the output that it belongs to."""
    if type(y) is tuple:
        if type(dy) is not tuple or len(dy) != len(y):
            raise ValueError(f"expected a tuple of {len(y)} gradients, got {batches.describe(dy)}")
        return tuple(map(read_gradient, dy, y, strict=True))
    dy = batches.nest(dy, y.depth if type(y) is Ragged else 0)
    rows, given = (y.values, dy.values) if type(y) is Ragged is type(dy) and y.offsets is dy.offsets else (y, dy)
    if type(given) is ndarray is type(rows) and given.shape == rows.shape and given.dtype is rows.dtype:
        return dy
    require_same_lengths(y, dy, "the output", "its gradient")
    rows, given = rows_of(y), rows_of(dy)
    if len(rows) and given.shape != rows.shape:
        raise ValueError(f"expected a gradient with the output's rows, {rows.shape}, got {given.shape}")
    return batches.like(y, np.asarray(checks.numbers("the gradient", given), rows.dtype).reshape(rows.shape))


def _read_state_gradient(d_state: Any, state: dict[int, ndarray]) -> list[ndarray]:
    """Checked as a whole, so that no layer has added to its gradients by the time that a part proves wrong."""
    arrays = d_state if np.iterable(d_state) else [d_state]
    given = [checks.numbers("the state's gradient", array) for array in arrays]
    shapes, found = [state[place].shape for place in sorted(state)], [array.shape for array in given]
    if given and found != shapes:
        raise ValueError(f"expected a gradient for forward_from's state of shapes {shapes}, got {found}")
    batches.require_finite("the state's gradient", tuple(given))
    return given


def require_whole_state(run: Pass) -> None:
    if run.state is not None and len(run.state) not in (0, len(run.final_state)):
        raise InputError(f"expected a state of {len(run.final_state)} arrays, got {len(run.state)}")


def run_forward(layer: Any, forward: Any, x: Any, training: bool, state: Sequence[Any] | None) -> tuple[Any, Any, Any]:
    batch, form = admit(layer, x), batches.form_of(x)
    run = Pass(training, (), state)
    y, cache = run.run(forward, batch)
    require_whole_state(run)
    return batches.in_form(y, form), run.finish(), Call(layer, cache, batch, y, form, run) if training else None


def run_backward(layer: Any, backward: Any, call: Any, dy: Any, d_state: Any, need_dx: bool = True) -> tuple[Any, Any]:
    try:
        cache, y, form, state = reopen(call, layer)
        dy = read_gradient(dy, y)
        if d_state is not None and (type(d_state) is not tuple or d_state):
            d_state = _read_state_gradient(d_state, state)
    except ValueError as error:
        raise named(layer, error) from None
    run = Pass(True, (), d_state)
    dx = run.run(backward if need_dx else functools.partial(backward, need_dx=False), cache, dy)
    return batches.in_form(dx, form), run.finish()


def _peel(x: Batch) -> tuple[Ragged, Batch]:
    """The outer levels (over stand-in rows) and the innermost one. Several inputs must share their outer levels."""
    if type(x) is tuple:
        outers, inners = zip(*map(_peel, x), strict=True)
        for other in outers[1:]:
            require_same_lengths(outers[0], other, "the first input", "another")
        return outers[0], inners
    if type(x.values) is not Ragged:
        return np.empty((len(x), 0)), x  # type: ignore[return-value]
    outer, inner = _peel(x.values)
    return Ragged.unchecked(outer, x.offsets), inner


def _around_forward(forward: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(forward)
    @_apart
    def checked(self: Any, x: Any) -> tuple[Any, Any]:
        if active.get() is None:
            return run_forward(self, MethodType(forward if self.delegates else unwrapping, self), x, True, None)[::2]
        if self.delegates:
            return forward(self, x)
        try:
            x = self.read(x)
        except ValueError as error:
            raise named(self, error) from None
        return forward(self, x) if type(x) is ndarray else unwrapping(self, x)

    @_apart
    def unwrapping(self: Any, x: Batch) -> tuple[Any, Any]:
        takes = self.takes
        if takes == "rows" and type(x) is not ndarray:
            y, cache = forward(self, rows_of(x))
            try:
                return batches.like(x, y), cache
            except ValueError as error:
                raise InputError(f'{self!r}: {error}; a layer that joins rows sets takes = "sequences"') from None
        if takes == "sequences" and type(x) is not ndarray:
            if not self.streams and current_pass().state is not None:
                raise InputError(f"{self!r}: it needs whole sequences, so it cannot continue from a state")
            if type(x.values) is Ragged if type(x) is Ragged else max(m.depth for m in batches.members(x)) > 1:
                outer, inner = _peel(x)
                y, cache = forward(self, inner)
                return outer.with_rows(y), Nested(cache, outer)
        return forward(self, x)

    return checked


def _around_backward(backward: Callable[..., Any]) -> Callable[..., Any]:
    can_skip = "need_dx" in declared_arguments(backward)

    @functools.wraps(backward)
    @_apart
    def checked(self: Any, cache: Any, dy: Any, need_dx: bool = True) -> Any:
        if type(cache) is Call or active.get() is None:
            return run_backward(self, MethodType(checked, self), cache, dy, None, need_dx)[0]
        outer = None
        if type(cache) is Nested:
            cache, outer = cache
            for _ in range(outer.depth):
                dy = dy.values
        elif type(dy) is not ndarray and self.takes == "rows":
            outer, dy = dy, rows_of(dy)
        dx = backward(self, cache, dy) if need_dx or not can_skip else backward(self, cache, dy, need_dx=False)
        return dx if outer is None else batches.like(outer, dx)

    return checked


def _apart(function: Any) -> Any:
    """Give a closure code of its own. Python tunes code to the class that it meets, and starts over at each other."""
    function.__code__ = function.__code__.replace()
    return function


def install(layer_class: type) -> None:
    """Wrap the methods that a class defines, or inherits from a class that is no layer."""
    for name, around, guarding in [
        ("forward", _around_forward, contract.guarding_forward),
        ("backward", _around_backward, contract.guarding_backward),
    ]:
        method = getattr(layer_class, name)
        if method.__code__.co_filename != __file__:
            setattr(layer_class, name, around(guarding(method) if contract.is_users(layer_class) else method))
