"""A cell's `step` and `step_backward` as formulas that the time loop can run.

Where it can, the cell's `Dense` input layer is part of them. That saves calls, and keeps its rows on the loop's thread.
"""

import functools
import inspect
from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from ...edits import until_edited
from ...parameter import Parameter
from ...simplemath.kernels.compiled import Formula
from ...simplemath.kernels.timeline import side_by_side, through_time
from ..blueprint import Blueprint, can_be_traced, rebuild, take_apart
from ..dense import Dense, DenseCache

_dense_forward, _dense_backward = inspect.unwrap(Dense.forward), inspect.unwrap(Dense.backward)  # Without checks.

type Begun = Generator[Any, Any]  # A pass that yields its time loop, is sent the loop's result, and yields its own.


def alone(begun: Begun) -> Any:
    """The result of one pass."""
    result = begun.send(through_time(*next(begun)))
    next(begun, None)  # Ending it costs less than the exception that closes it otherwise.
    return result


def together(*passes: Begun) -> list[Any]:
    """The results of some passes, whose time loops may run at the same time."""
    results = side_by_side(list(map(next, passes)))
    return [begun.send(result) for begun, result in zip(passes, results, strict=True)]


type Parts = tuple[Blueprint, tuple[np.ndarray, ...], list[Parameter]]


def parts_for(cell: Any, x: Any) -> Parts:
    """`take_apart` of the cell, together with its input layer if that can take the rows x inside the formulas."""
    expected, joined = _joined(cell)
    return joined if type(x) is np.ndarray and (x.dtype, x.shape[1]) == expected else take_apart(cell)


@until_edited
def _joined(cell: Any) -> tuple[Any, Parts]:
    (blueprint, arrays, parameters), layer = take_apart(cell), cell.input
    if type(layer) is not Dense or not (blueprint.compiled and can_be_traced(layer)):
        return None, take_apart(cell)
    inner, values, more = take_apart(layer)
    return (layer.dtype, layer.input_size), (blueprint._replace(input=inner), arrays + values, parameters + more)


def _unpacked(result: Any, method: str, *expected: str) -> Sequence[Any]:
    if not isinstance(result, tuple | list) or len(result) != len(expected):
        raise ValueError(f"a cell's {method} must return {len(expected)} values: {', '.join(expected)}")
    return result


def _copies(arrays: Sequence[Any]) -> tuple[Any, ...]:
    """For a cell to change in place if it likes. Compiled, they cost nothing."""
    return tuple([array.copy() for array in arrays])


def _hand_on(carried: Sequence[Any], new: Sequence[Any], what: str) -> None:
    if not isinstance(new, tuple | list) or len(new) != len(carried):
        raise ValueError(f"a cell must return {what} as a tuple of {len(carried)} arrays, one for each of state_sizes")
    for array, value in zip(carried, new, strict=True):
        array[...] = value


@functools.cache
def forward_formula(n_states: int) -> Formula:
    """(z, *state, blueprint, keep, *arrays) -> (y, the cache's type, *cache); the state is updated in place.

    With an input layer, z is its x, and the two fields of its cache come last.
    """

    def step(z: Any, *rest: Any) -> tuple[Any, ...]:
        state, (blueprint, keep, *arrays) = rest[:n_states], rest[n_states:]
        cell = blueprint.build(arrays)
        z, input_cache = _dense_forward(cell.input, z) if blueprint.input else (z, ())
        result = cell.step(z.copy(), _copies(state))
        y, new_state, cache = _unpacked(result, "step", "the output", "the new state", "a cache")
        if not isinstance(cache, tuple | list) or not all(getattr(field, "shape", ()) for field in cache):
            raise ValueError("a cell must return its cache as a flat tuple of arrays, each with a row per sequence")
        _hand_on(state, new_state, "its new state")
        return (y, type(cache), *cache, *input_cache) if keep else (y, tuple)

    return Formula(step, rows=1, carried=n_states)


@functools.cache
def backward_formula(n_kept: int, n_states: int) -> Formula:
    """(*cache, dy, *d_state, blueprint, the cache's type, need_dx, *arrays) -> (dz,); d_state is updated in place.

    With an input layer, the cache ends in that layer's, and the result is (dx, dz). Being returned, dz is allocated
    before any loop starts, so peak memory does not depend on whether two loops overlap.
    """

    def step_backward(*arguments: Any) -> tuple[Any, ...]:
        kept, (dy, *rest) = arguments[:n_kept], arguments[n_kept:]
        d_state, (blueprint, kind, need_dx, *arrays) = rest[:n_states], rest[n_states:]
        cell, own = blueprint.build(arrays), kept[:-2] if blueprint.input else kept
        result = cell.step_backward(rebuild(kind, _copies(own)), dy.copy(), _copies(d_state))
        dz, d_before = _unpacked(result, "step_backward", "dz", "the gradient of the previous state")
        _hand_on(d_state, d_before, "the gradient of its previous state")
        return (_dense_backward(cell.input, DenseCache(*kept[-2:]), dz, need_dx), dz) if blueprint.input else (dz,)

    return Formula(step_backward, rows=n_kept + 1, carried=n_states)
