"""The shape and dtype of an op's result, found by running it on stand-ins. So no op needs a rule of its own.

Open sizes are tried at two values: a size of the result that then differs is open too. Where an open size has to match
a fixed one, the fixed sizes at hand are tried in its place, and then 1.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..simplemath.ops import Condition, Entry
from ..simplemath.ops.axes import whole_numbers
from ..simplemath.ops.catalogue import CATALOGUE, FAULTS, blamed
from .values import CONSTANT, Shape, Value

_SHAPING = {"axis", "axes", "shape", "reps", "repeats", "start"}  # Settings whose numbers decide the result's sizes.
_MOST_TRIES = 5000


@np.errstate(all="ignore")
def infer(
    entry: Entry, inputs: Sequence[Value], settings: dict[str, Any], full_slices: bool = False
) -> tuple[Shape, np.dtype]:
    """With `full_slices`, an open axis is taken to be long enough for any slice."""
    settings = {k: v.value if type(v) is Value and v.op == CONSTANT else v for k, v in settings.items()}
    late = {name: setting for name, setting in settings.items() if type(setting) is Value}
    for name in late.keys() & _SHAPING:
        if (given_as := late[name]).op == "index":  # `axes[:2]` says how many numbers are meant.
            late[name] = Value("index", *infer(CATALOGUE["index"], given_as.inputs, given_as.settings, True))
        if None in late[name].shape or late[name].dtype.kind not in "iu":
            raise ValueError(f"expected {name} to be a fixed number of integers, got {given_as!r}")
    if entry.name in ("reshape", "broadcast_to") and "shape" in late:
        return (None,) * int(np.prod(late["shape"].shape)), inputs[0].dtype
    if entry.name == "reshape" and None in inputs[0].shape:
        return tuple([None if n == -1 else n for n in whole_numbers("shape", settings["shape"])]), inputs[0].dtype

    def run(sizes: Iterator[int], settings: dict[str, Any]) -> Any:
        arrays = [zeros([next(sizes) if n is None else n for n in x.shape], x.dtype) for x in given]
        stand_ins = {name: _setting(name, array) for name, array in zip(late, arrays[len(inputs) :], strict=True)}
        return entry.function(*arrays[: len(inputs)], **settings | stand_ins)

    given, numbers = [*inputs, *late.values()], [n for setting in settings.values() for n in _numbers(setting)]
    zeros: Any = _zeros_without_memory if entry.name == "index" else np.zeros  # An index may reach far.
    n_open = sum(x.shape.count(None) for x in given)
    reach = max(map(abs, numbers), default=0) if entry.name in ("index", "take") else 0
    fixed = sorted({size for size in [*numbers, *[n for x in given for n in x.shape]] if size and size > 1})
    frees, variants = [reach + 2, 2 * reach + 3][: 1 + bool(n_open)], [settings]
    if entry.name == "index" and not full_slices:  # x[:10] is open too, though it has 10 rows at both values.
        variants.append({"key": _slices_at(frees[0], settings["key"])})
    errors = []
    for fill in _fills(fixed, n_open):
        try:
            results = [[run((size or free for size in fill), variant) for free in frees] for variant in variants]
        except FAULTS as error:
            errors.append(error)
            continue
        unknown = entry.name == "extract_where" or late.keys() & _SHAPING
        z, differs = results[0][0], np.any([np.not_equal(r[0].shape, r[-1].shape) for r in results], axis=0)
        if "key" in late and late["key"].dtype == bool:  # A mask picks any number of rows.
            differs[0] = True
        return tuple([None if unknown or differs[axis] else n for axis, n in enumerate(z.shape)]), z.dtype
    raise blamed(f"with {reach + 2} for None", errors[0]) if n_open else errors[0]


def _fills(fixed: list[int], n_open: int) -> Iterator[tuple[int | None, ...]]:
    """What to try for the open sizes; None leaves one free. 1 comes last, since it is seldom needed."""
    for sizes in [None, *fixed], [None, *fixed, 1]:
        yield from itertools.islice(itertools.product(sizes, repeat=n_open), _MOST_TRIES)


def _slices_at(place: int, key: Any) -> tuple[Any, ...]:
    """The key with each slice moved to one place. It gives an element only if its axis is longer than that."""
    parts = key if type(key) is tuple else (key,)
    return tuple([slice(place, place + 1) if type(part) is slice else part for part in parts])


def _zeros_without_memory(shape: list[int], dtype: np.dtype) -> np.ndarray:
    return np.broadcast_to(np.zeros((), dtype), shape)


def _setting(name: str, zeros: np.ndarray) -> np.ndarray:
    """A harmless value for a setting that is only known at run time."""
    if name in ("axis", "axes"):
        return np.arange(zeros.size).reshape(zeros.shape)
    return (zeros if name in ("indices", "key", "eps") else np.ones_like(zeros))[()]


def _numbers(setting: Any) -> list[int]:
    """The sizes that a setting mentions or has."""
    if type(setting) is slice:
        setting = setting.start, setting.stop, setting.step
    if type(setting) is Condition:
        setting = setting.as_list()
    if isinstance(setting, np.ndarray):
        return [*setting.shape, *([int(abs(setting).max(initial=0))] if setting.dtype.kind in "iu" else [])]
    if isinstance(setting, list | tuple | range):
        return [len(setting), *[n for part in setting for n in _numbers(part)]]
    return [int(setting)] if isinstance(setting, int | np.integer) else []
