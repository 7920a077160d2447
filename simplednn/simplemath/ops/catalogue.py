"""An entry of the op catalogue: a function, its hand-written derivatives, and the checks around a call."""

import difflib
import enum
import functools
import inspect
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import checks, random

type Gradient = Callable[..., Any] | None
REQUIRED = inspect.Parameter.empty
FAULTS = ValueError, TypeError, IndexError, OverflowError  # What numpy raises for arguments that do not fit.
CATALOGUE: dict[str, Entry] = {}
awaiting_backward: weakref.WeakSet[Any] = weakref.WeakSet()  # Each `Op` between its forward and its backward.


class Kind(enum.StrEnum):
    """ND4J's `Op.Type`s, as far as users meet them."""

    TRANSFORM_SAME = enum.auto()
    TRANSFORM_FLOAT = enum.auto()
    TRANSFORM_STRICT = enum.auto()
    TRANSFORM_BOOL = enum.auto()
    TRANSFORM_ANY = enum.auto()
    SCALAR = enum.auto()
    SCALAR_BOOL = enum.auto()
    PAIRWISE = enum.auto()
    PAIRWISE_BOOL = enum.auto()
    REDUCE_SAME = enum.auto()
    REDUCE_FLOAT = enum.auto()
    REDUCE_LONG = enum.auto()
    REDUCE_BOOL = enum.auto()
    INDEXREDUCE = enum.auto()
    REDUCE3 = enum.auto()
    VARIANCE = enum.auto()
    SUMMARYSTATS = enum.auto()
    RANDOM = enum.auto()
    CUSTOM = enum.auto()


_FLOAT_KINDS = {Kind[name] for name in ("TRANSFORM_FLOAT", "TRANSFORM_STRICT", "REDUCE_FLOAT", "REDUCE3", "RANDOM")}


class Symbolic:
    """A value of a graph. An op that is given one is recorded in that graph instead of being run."""

    graph: Any


class Entry:
    """An op. Call it as a function; `out=` takes an array of the result's shape and dtype to fill.

    Args:
        function: of the input arrays and then, by keyword, the settings.
        gradients: for each input, `gradient(g, z, *inputs, **settings)`, where z is the result and g its gradient; None
            if it is zero. What was broadcast is summed afterwards.
        nd4j: ND4J's name for it.
        floats: whether integers become floats first. By default the kind decides.
        parameters: the names of inputs and settings with their defaults, in the order in which users give them. By
            default they are the function's.
        inputs: which of those are the inputs; by default the first.
    """

    def __init__(
        self,
        name: str,
        kind: Kind,
        definition: str,
        function: Callable[..., Any],
        *gradients: Gradient,
        nd4j: str = "",
        number: int | None = None,
        floats: bool | None = None,
        parameters: dict[str, Any] | None = None,
        inputs: Sequence[str] | None = None,
    ) -> None:
        self.name = self.__name__ = name
        self.kind, self.__doc__, self.nd4j, self.number = kind, definition, nd4j, number
        self.function, self.gradients = function, gradients
        self.floats = kind in _FLOAT_KINDS if floats is None else floats
        self.parameters = parameters or parameters_of(function)
        self.inputs = list(inputs or list(self.parameters)[: len(gradients)])
        self._defaults = {name: value for name, value in self.parameters.items() if value is not REQUIRED}
        self._after_inputs = None if inputs else self.parameters.keys() - self.inputs  # The usual call is quickest.
        CATALOGUE[name] = self

    def __repr__(self) -> str:
        return f"<op {self.name}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return find, (self.name,)

    @property
    def __signature__(self) -> inspect.Signature:
        named, kind = (self.parameters | {"out": None}).items(), inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Signature([inspect.Parameter(name, kind, default=default) for name, default in named])

    def __call__(self, *arguments: Any, out: Any = None, **named: Any) -> Any:
        settings = self._defaults | named
        if len(arguments) != len(self.inputs) or settings.keys() != self._after_inputs:
            if len(arguments) == len(self.parameters) + 1 and out is None:
                arguments, out = arguments[:-1], arguments[-1]
            arguments, settings = self.bind(arguments, named)
        for value in *arguments, *settings.values():
            if isinstance(value, Symbolic):
                return value.graph.record(self, arguments, settings, out)
        return self.run(self.read(arguments), self.seeded(settings) if "rng" in settings else settings, out)

    def bind(self, arguments: Sequence[Any], named: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        """The inputs, and every setting by name."""
        given = dict(zip(self.parameters, arguments, strict=False), **named)
        settings = self.parameters | given
        surplus = len(given) != len(arguments) + len(named)
        if surplus or len(settings) > len(self.parameters) or id(REQUIRED) in map(id, settings.values()):
            faults = [f"the unknown {name}=" for name in given if name not in self.parameters]
            faults += ["too many arguments, or one twice"] * surplus
            faults += [f"no {name}" for name, value in settings.items() if value is REQUIRED]
            raise TypeError(f"expected {self.name}{self.__signature__}, got {faults[0]}")
        return list(map(settings.pop, self.inputs)), settings

    def read(self, inputs: Sequence[Any]) -> Sequence[np.ndarray]:
        """The inputs as arrays."""
        for x in inputs:
            if type(x) is not np.ndarray or x.dtype.kind != "f":
                return self._converted(inputs)
        return inputs

    @np.errstate(over="ignore")
    def _converted(self, inputs: Sequence[Any]) -> list[np.ndarray]:
        arrays: list[Any] = []
        given = []
        try:
            for name, x in zip(self.inputs, inputs, strict=True):
                arrays.append(x if type(x) is float else checks.numbers(name, x))
                given.append(0.0 if type(x) is float else x if is_number(x) else arrays[-1].dtype)
        except FAULTS as error:
            raise blamed(self.name, error) from None
        return list(map(np.asarray, arrays, _dtypes(self.floats, *given)))  # noqa: B912

    def dtypes(self, given: Sequence[Any]) -> Sequence[np.dtype]:
        """What inputs of these dtypes are converted to. As in numpy, a Python number follows the array beside it."""
        return _dtypes(self.floats, *given)

    def seeded(self, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings with a random op's generator replaced by a seed, from which backward repeats the draw."""
        if not isinstance(settings.get("rng", 0), np.random.Generator | None):
            return settings
        return settings | {"rng": int((settings["rng"] or random.generator()).integers(2**63))}

    @np.errstate(all="ignore")
    def run(self, inputs: Sequence[np.ndarray], settings: dict[str, Any], out: Any = None) -> Any:
        function = self.function
        try:
            if out is None:
                return function(*inputs, **settings)
            if isinstance(function, np.ufunc) and not function.signature:
                dtype = function.resolve_dtypes((*[x.dtype for x in inputs], None))[-1]
                return function(*inputs, out=_checked_out(out, np.broadcast(*inputs).shape, dtype))
            z = function(*inputs, **settings)
            _checked_out(out, z.shape, z.dtype)[...] = z
            return out
        except FAULTS as error:
            raise blamed(self.name, error) from None

    def gradient(self, place: int, g: Any, z: Any, inputs: Sequence[Any], settings: dict[str, Any]) -> Any:
        """That of one input, in its shape and precision."""
        x, derivative = inputs[place], self.gradients[place]
        if derivative is None or x.dtype.kind != "f" or z.dtype.kind != "f":
            return np.zeros_like(x)
        return summed_like(derivative(g, z, *inputs, **settings), x)


def parameters_of(function: Callable[..., Any]) -> dict[str, Any]:
    if isinstance(function, np.ufunc):
        return dict.fromkeys("xy"[: function.nin], REQUIRED)
    return {name: parameter.default for name, parameter in inspect.signature(function).parameters.items()}


def is_number(x: Any) -> bool:
    return type(x) in (float, int, bool)


@functools.lru_cache(1024, typed=True)
def _dtypes(floats: bool, *given: Any) -> tuple[np.dtype, ...]:
    if floats:
        precisions = [x for x in given if not is_number(x) and x.kind == "f"]
        common = np.result_type(*precisions) if precisions else checks.FLOAT64
        return tuple([common if is_number(x) or x.kind != "f" else x for x in given])
    return tuple([_holding(x, np.result_type(x, *given[-2:])) if is_number(x) else x for x in given])


def _holding(number: float, dtype: np.dtype) -> np.dtype:
    """The dtype, or a wider one if it is too small for a whole number."""
    if dtype.kind in "iu" and not np.iinfo(dtype).min <= number <= np.iinfo(dtype).max:
        return np.asarray(number).dtype if -(2**63) <= number < 2**64 else checks.FLOAT64
    return dtype


def _checked_out(out: Any, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    if not isinstance(out, np.ndarray) or (out.shape, out.dtype) != (shape, dtype):
        got = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else f"a {type(out).__name__}"
        raise ValueError(f"expected out to be an array of {dtype} of shape {shape}, got {got}")
    for op in list(awaiting_backward):
        if any(np.shares_memory(out, array) for array in op.kept):
            raise ValueError(f"out would overwrite a value that the backward pass of {op.name} still needs")
    return out


def blamed(culprit: str, error: Exception) -> Exception:
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{culprit}: {str(error).strip()}")


@functools.lru_cache(1024)
def _stretched(shape: tuple[int, ...], ndim: int) -> tuple[int, ...]:
    return tuple([axis for axis, size in enumerate((1,) * (ndim - len(shape)) + shape) if size == 1])


def summed_like(gradient: Any, x: Any) -> Any:
    """A gradient, summed over the axes along which x was broadcast."""
    if gradient.shape != x.shape:
        gradient = np.add.reduce(gradient, _stretched(x.shape, gradient.ndim)).reshape(x.shape)
    return gradient if gradient.dtype is x.dtype else gradient.astype(x.dtype, copy=False)


def alias(name: str, of: str, nd4j: str = "") -> None:
    """Enter an op again under another name."""
    entry = CATALOGUE[name] = object.__new__(Entry)
    vars(entry).update(vars(CATALOGUE[of]), name=name, __name__=name, nd4j=nd4j, __doc__=f"the same as `{of}`")


def suggestion(name: Any, names: Iterable[str]) -> str:
    return "".join(f"; did you mean {close!r}?" for close in difflib.get_close_matches(str(name), list(names), 1))


def find(name: str) -> Entry:
    if name not in CATALOGUE:
        ours = [entry.name for entry in CATALOGUE.values() if name in entry.nd4j.split()]
        raise ValueError(f"no op is called {name!r}{suggestion(name, CATALOGUE) if not ours else f'; use {ours[0]!r}'}")
    return CATALOGUE[name]


def op_names() -> list[str]:
    """The name of every op, in alphabetical order."""
    return sorted(CATALOGUE)


def invoke(name: str, /, *arguments: Any, **settings: Any) -> Any:
    """Call an op by its name.

    >>> invoke("norm2", [[3, 4], [0, 1]], axis=1)
    array([5., 1.])
    """
    return find(name)(*arguments, **settings)
