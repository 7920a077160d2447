"""Ops that make, rearrange and multiply arrays. As in numpy, a rearranged array may be a view."""

import math
from typing import Any

import numpy as np

from .axes import listed_axes, one_axis, whole_numbers
from .catalogue import REQUIRED, Entry, Kind

_BASIC = {int, slice, type(None), type(...)}  # Indices that cannot name an element twice.


def custom(name: str, definition: str, function: Any, *gradients: Any, **rest: Any) -> None:
    Entry(name, Kind.CUSTOM, definition, function, *gradients, **rest)


def _reshaped_back(g: Any, z: Any, x: Any, **settings: Any) -> Any:
    return g.reshape(x.shape)


def _as_it_is(g: Any, z: Any, x: Any, **settings: Any) -> Any:
    return g


def _rolled(x: Any, axis: int, start: int) -> list[int]:
    """The order in which np.rollaxis leaves the axes."""
    marked = np.empty((0, *range(1, x.ndim)))  # Each axis has its own number as its size.
    return list(np.rollaxis(marked, one_axis(axis, x.ndim), start).shape)


def _take(x: Any, indices: Any, axis: int = 0) -> Any:
    if np.asarray(indices).dtype.kind not in "iu":
        raise TypeError(f"expected indices to be integers, got {np.asarray(indices).dtype}")
    return x.take(indices, one_axis(axis, x.ndim))


def _scattered(g: Any, z: Any, x: Any, key: Any) -> Any:
    dx = np.zeros(x.shape, g.dtype)
    if _BASIC.issuperset(map(type, key if type(key) is tuple else [key])):
        dx[key] = g
    else:
        np.add.at(dx, key, g)
    return dx


def _take_backward(g: Any, z: Any, x: Any, indices: Any, axis: int) -> Any:
    last = np.asarray(indices) if np.ndim(indices) else int(indices)
    return _scattered(g, z, x, (slice(None),) * one_axis(axis, x.ndim) + (last,))


def _repeat_backward(g: Any, z: Any, x: Any, repeats: Any, axis: int | None) -> Any:
    flat, axis = (x.ravel(), 0) if axis is None or not x.ndim else (x, one_axis(axis, x.ndim))
    if np.size(repeats) == 1:
        copies = (*flat.shape[: axis + 1], np.asarray(repeats).item(), *flat.shape[axis + 1 :])
        return g.reshape(copies).sum(axis + 1).reshape(x.shape)
    return _take_backward(g, z, flat, np.arange(flat.shape[axis]).repeat(repeats), axis).reshape(x.shape)


def _tile_backward(g: Any, z: Any, x: Any, reps: Any) -> Any:
    reps = whole_numbers("reps", reps)
    pairs = zip((1,) * (g.ndim - len(reps)) + reps, (1,) * (g.ndim - x.ndim) + x.shape, strict=True)
    return g.reshape([size for pair in pairs for size in pair]).sum(tuple(range(0, 2 * g.ndim, 2))).reshape(x.shape)


custom("constant", "an array that holds x", lambda x: x.copy(), None, nd4j="val")


def _full(value: Any, shape: Any) -> Any:
    z = np.empty(shape, value.dtype)
    np.copyto(z, value)
    return z


custom("zeros", "an array of 0", lambda shape, dtype=None: np.zeros(shape, dtype), nd4j="zero")
custom("ones", "an array of 1", lambda shape, dtype=None: np.ones(shape, dtype), nd4j="one")
custom(
    "full",
    "an array of one value",
    _full,
    _as_it_is,
    nd4j="valueArrayOf",
    parameters={"shape": REQUIRED, "value": REQUIRED},
    inputs=["value"],
)
custom(
    "broadcast_to", "axes of size 1 stretched", lambda x, shape: np.broadcast_to(x, shape), _as_it_is, nd4j="broadcast"
)
custom(
    "repeat",
    "each element several times: 1 1 2 2",
    lambda x, repeats, axis=None: x.repeat(repeats, axis),
    _repeat_backward,
    nd4j="repeat",
)
custom("tile", "the whole array several times: 1 2 1 2", lambda x, reps: np.tile(x, reps), _tile_backward, nd4j="tile")
custom("reshape", "a new shape, in row-major order", lambda x, shape: x.reshape(shape), _reshaped_back, nd4j="reshape")
custom(
    "expand_dims",
    "a new axis of size 1",
    lambda x, axis: np.expand_dims(x, whole_numbers("axis", axis)),
    _reshaped_back,
    nd4j="expandDims",
)
custom("transpose", "all axes reversed", lambda x: x.T, lambda g, z, x: g.T, nd4j="transpose")
custom(
    "permute_dims",
    "axis i is the input's `axes[i]`",
    lambda x, axes: x.transpose(listed_axes(axes, x.ndim)),
    lambda g, z, x, axes: g.transpose(np.argsort(listed_axes(axes, x.ndim))),
    nd4j="permute",
)
custom(
    "rollaxis",
    "an axis moved to before `start`",
    lambda x, axis, start=0: np.rollaxis(x, one_axis(axis, x.ndim), start),
    lambda g, z, x, axis, start: g.transpose(np.argsort(_rolled(x, axis, start))),
    nd4j="rollAxis",
)
custom("index", "`x[key]`", lambda x, key: x[key], _scattered)
custom("take", "the slices that `indices` lists", _take, _take_backward)
custom(
    "append",
    "x and then y along an axis",
    lambda x, y, axis: np.concatenate([x, y], one_axis(axis, x.ndim)),
    lambda g, z, x, y, axis: np.split(g, [x.shape[axis]], axis)[0],
    lambda g, z, x, y, axis: np.split(g, [x.shape[axis]], axis)[1],
)


def _matmul(x: Any, y: Any) -> Any:
    try:
        return x @ y
    except ValueError:
        raise ValueError(f"shapes {x.shape} and {y.shape} cannot be multiplied") from None


def _matmul_by_left(g: Any, z: Any, x: Any, y: Any) -> Any:
    if y.ndim == 1:
        return g[..., None] * y
    return g @ y.mT if x.ndim > 1 else (y @ g[..., None])[..., 0]


def _matmul_by_right(g: Any, z: Any, x: Any, y: Any) -> Any:
    if x.ndim == 1:
        return g * x if y.ndim == 1 else x[:, None] * g[..., None, :]
    if y.ndim <= 2 < x.ndim:  # The batch is more rows, not a stack of products to add up.
        rows = math.prod(x.shape[:-1])
        x, g = x.reshape(rows, x.shape[-1]), g.reshape(rows, *y.shape[1:])
    return x.mT @ g


def _contracted(x: Any, y: Any, axes: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    if isinstance(axes, int | np.integer) or getattr(axes, "ndim", None) == 0:
        if not 0 <= axes <= min(x.ndim, y.ndim):
            raise ValueError(f"shapes {x.shape} and {y.shape} cannot be contracted over {axes} axes")
        first, second = tuple(range(x.ndim - axes, x.ndim)), tuple(range(axes))
    else:
        first, second = [listed_axes(some, array.ndim) for some, array in zip(axes, (x, y), strict=True)]
    if [x.shape[axis] for axis in first] != [y.shape[axis] for axis in second]:
        raise ValueError(f"axes {first} of shape {x.shape} do not match axes {second} of shape {y.shape}")
    return first, second


def _tensordot_backward(g: Any, x: Any, y: Any, mine: tuple[int, ...], theirs: tuple[int, ...], start: int) -> Any:
    """x's gradient. y's free axes are those of g from `start` on."""
    free = [axis for axis in range(y.ndim) if axis not in theirs]
    dx = np.tensordot(g, y, (range(start, start + len(free)), free))
    order = [axis for axis in range(x.ndim) if axis not in mine] + [mine[i] for i in np.argsort(theirs)]
    return dx.transpose(np.argsort(order))


def _tensordot_by_left(g: Any, z: Any, x: Any, y: Any, axes: Any) -> Any:
    first, second = _contracted(x, y, axes)
    return _tensordot_backward(g, x, y, first, second, x.ndim - len(first))


custom("matmul", "the matrix product; batch axes broadcast", _matmul, _matmul_by_left, _matmul_by_right, nd4j="mmul")
custom(
    "tensordot",
    "`axes[0]` of x contracted with `axes[1]` of y",
    lambda x, y, axes=2: np.tensordot(x, y, _contracted(x, y, axes)),
    _tensordot_by_left,
    lambda g, z, x, y, axes: _tensordot_backward(g, y, x, *_contracted(x, y, axes)[::-1], 0),
    nd4j="tensorMmul",
)
