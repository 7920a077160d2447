"""Runs a cell's `step` and `step_backward` through time, as formulas that can be compiled.

A formula may depend on nothing but its arguments. So the cell is taken apart into settings and arrays, and put together
again inside the formula, around whatever stands in for those arrays there.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...parameter import Parameter
from ...simplemath.kernels.compiled import Formula


class Blueprint(NamedTuple):
    """A cell without its arrays."""

    kind: type
    settings: tuple[tuple[str, Any], ...]
    parameters: tuple[str, ...]
    buffers: tuple[str, ...]

    @property
    def compiled(self) -> bool:
        own = dict(self.settings).get("compiled", self.kind.compiled)  # type: ignore[attr-defined]
        return bool(own) and all(getattr(value, "compiled", True) for _, value in self.settings)

    def build(self, arrays: Sequence[Any]) -> Any:
        """The cell, given its buffers, then its parameters' values, then (going backward) their gradients."""
        cell: Any = object.__new__(self.kind)
        vars(cell).update(self.settings, **dict(zip(self.buffers, arrays, strict=False)))
        values = arrays[len(self.buffers) :]
        grads = values[len(self.parameters) :] or [None] * len(self.parameters)
        for name, value, grad in zip(self.parameters, values, grads, strict=False):
            vars(cell)[name] = SimpleNamespace(value=value, grad=grad)
        return cell


def take_apart(cell: Any) -> tuple[Blueprint, list[np.ndarray], list[Parameter]]:
    settings, parameters, buffers = [], {}, {}
    for name, value in vars(cell).items():
        if type(value) is Parameter:
            parameters[name] = value
        elif type(value) is np.ndarray:
            buffers[name] = value
        elif name != "input":
            settings.append((name, value))
    blueprint = Blueprint(type(cell), tuple(settings), tuple(parameters), tuple(buffers))
    return blueprint, list(buffers.values()), list(parameters.values())


def _hand_on(carried: Sequence[Any], new: Sequence[Any], what: str) -> None:
    if not isinstance(new, tuple | list) or len(new) != len(carried):
        raise ValueError(f"a cell must return {what} as a tuple of {len(carried)} arrays, one for each of state_sizes")
    for array, value in zip(carried, new, strict=True):
        array[...] = value


@functools.cache
def forward_formula(n_states: int) -> Formula:
    """(z, *state, blueprint, keep, *arrays) -> (y, the cache's type, *cache); the state is updated in place."""

    def step(z: Any, *rest: Any) -> tuple[Any, ...]:
        state, (blueprint, keep, *arrays) = rest[:n_states], rest[n_states:]
        y, new_state, cache = blueprint.build(arrays).step(z, tuple([array.copy() for array in state]))
        _hand_on(state, new_state, "its new state")
        return (y, type(cache), *cache) if keep else (y, tuple)

    return Formula(step, rows=1, carried=n_states)


@functools.cache
def backward_formula(n_kept: int, n_states: int) -> Formula:
    """(*cache, dy, *d_state, blueprint, the cache's type, *arrays) -> (dz,); d_state is updated in place."""

    def step_backward(*arguments: Any) -> tuple[Any]:
        kept, (dy, *rest) = arguments[:n_kept], arguments[n_kept:]
        d_state, (blueprint, kind, *arrays) = rest[:n_states], rest[n_states:]
        cell = blueprint.build(arrays)
        dz, d_before = cell.step_backward(rebuild(kind, kept), dy, tuple([array.copy() for array in d_state]))
        _hand_on(d_state, d_before, "the gradient of its previous state")
        return (dz,)

    return Formula(step_backward, rows=n_kept + 1, carried=n_states)


def rebuild(kind: Any, kept: Sequence[Any]) -> Any:
    return kind._make(kept) if hasattr(kind, "_make") else tuple(kept)
