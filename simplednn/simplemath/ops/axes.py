"""Axes in the forms that users give them, and reductions over them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .catalogue import Entry, Kind, parameters_of

type Axes = tuple[int, ...]


def whole_numbers(name: str, given: Any) -> Axes:
    """An int, a sequence or an array of at most one dimension, as a tuple."""
    if type(given) is int:
        return (given,)
    array = np.asarray(given)
    if array.ndim > 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(f"expected {name} to be an integer or a sequence of them, got {given!r}")
    return tuple(array.ravel().tolist())


def listed_axes(axis: Any, ndim: int) -> Axes:
    """Distinct axes counted from 0, in the order given."""
    axes = tuple([normalize_axis_index(number, ndim) for number in whole_numbers("axis", axis)])
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return axes


def read_axes(axis: Any, ndim: int) -> Axes:
    """In ascending order. None means all."""
    if type(axis) is int:
        return (normalize_axis_index(axis, ndim),)
    return tuple(range(ndim) if axis is None else sorted(listed_axes(axis, ndim)))


def one_axis(axis: Any, ndim: int) -> int:
    numbers = [axis] if type(axis) is int else whole_numbers("axis", axis)
    if len(numbers) != 1:
        raise ValueError(f"expected one axis, got {axis}")
    return normalize_axis_index(numbers[0], ndim)


def count(x: Any, axes: Axes) -> int:
    """The size of each slice."""
    return math.prod([x.shape[axis] for axis in axes])


def kept_shape(shape: Axes, axes: Axes) -> Axes:
    return tuple([1 if axis in axes else size for axis, size in enumerate(shape)])


def as_last(x: Any, axes: Axes) -> Any:
    """With each slice flattened into the last axis."""
    others = [axis for axis in range(x.ndim) if axis not in axes]
    return x.transpose(*others, *axes).reshape(*[x.shape[axis] for axis in others], count(x, axes))


def from_last(flat: Any, shape: Axes, axes: Axes) -> Any:
    """Undoes `as_last`."""
    order = [*[axis for axis in range(len(shape)) if axis not in axes], *axes]
    return flat.reshape([shape[axis] for axis in order]).transpose(np.argsort(order))


def reduction(
    name: str, kind: Kind, definition: str, function: Callable[..., Any], *gradients: Any, **rest: Any
) -> None:
    """An op with `axis`, `keepdims` and `dtype`.

    Args:
        function: `function(*inputs, axes=..., **settings)`, which keeps the reduced axes with size 1. If it has a
            `dtype` argument it is told the one to add up in.
        gradients: `gradient(g, z, *inputs, axes=..., **settings)`, where g and z have those axes too. The inputs have
            been broadcast together, and the result need only broadcast to them.
    """
    own = list(parameters_of(function).items())
    place = [name for name, _ in own].index("axes")
    before, after = dict(own[:place]), dict(own[place + 1 :])
    accumulates = after.pop("dtype", False) is None

    def forward(*inputs: Any, axis: Any, keepdims: bool, dtype: Any, **settings: Any) -> Any:
        if inputs[0].shape != inputs[-1].shape:
            inputs = np.broadcast_arrays(*inputs)
        axes = read_axes(axis, inputs[0].ndim)
        if accumulates:
            settings["dtype"] = dtype
        elif dtype is not None and inputs[0].dtype.kind == np.dtype(dtype).kind == "f":
            inputs = tuple([x.astype(np.promote_types(x.dtype, dtype), copy=False) for x in inputs])
        z = function(*inputs, axes=axes, **settings)
        z = z if keepdims else z.squeeze(axes)
        z = z if dtype is None else z.astype(dtype, copy=False)
        return z if z.ndim else z[()]

    def around(gradient: Callable[..., Any]) -> Callable[..., Any]:
        def backward(g: Any, z: Any, *inputs: Any, axis: Any, keepdims: bool, dtype: Any, **settings: Any) -> Any:
            if inputs[0].shape != inputs[-1].shape:
                inputs = np.broadcast_arrays(*inputs)
            shape, axes = inputs[0].shape, read_axes(axis, inputs[0].ndim)
            if dtype is not None:  # Ties are found by comparing with the result, so it must not have been rounded.
                z = function(*inputs, axes=axes, **settings)
            kept = kept_shape(shape, axes)
            dx = gradient(g.reshape(kept), z.reshape(kept), *inputs, axes=axes, **settings)
            return dx if dx.shape == shape else np.full(shape, dx)

        return backward

    parameters = before | {"axis": None, "keepdims": False, "dtype": None} | after
    Entry(name, kind, definition, forward, *[g and around(g) for g in gradients], parameters=parameters, **rest)
