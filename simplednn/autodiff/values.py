"""The nodes of a graph."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ..parameter import Parameter
from ..saveable import Saveable
from ..simplemath import checks, ops
from ..simplemath.ops.catalogue import CATALOGUE, Symbolic

if TYPE_CHECKING:
    from .graph import Graph

type Shape = tuple[Any, ...]  # Each size is an int or None.
VARIABLE, CONSTANT, PLACEHOLDER = "variable", "constant", "placeholder"
_ON_BOOLS = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "not_equal",
    "invert": "logical_not",
}


class Value(Symbolic, NDArrayOperatorsMixin, Saveable):
    """An array that a graph holds, is fed or computes. Ops, Python's operators and indexing on it make new values.

    Attributes:
        op: the name of the op that computes it, or "variable", "constant" or "placeholder".
        shape: None stands for a size that is open until a run.
        inputs, settings: the op's. A setting that is a value is read at run time and has no gradient.
        stored: a variable's `Parameter`, or a constant's array.
        number: its place in the order of making, which is also an order of computing.
        block: the branch or loop that it was made in; 0 for none.
    """

    graph: Graph
    name: str
    number: int
    block: int
    stored: Any = None

    def __init__(
        self, op: str, shape: Shape, dtype: np.dtype, inputs: tuple[Value, ...] = (), settings: Any = None
    ) -> None:
        self.op, self.shape, self.dtype, self.inputs, self.settings = op, shape, dtype, inputs, settings or {}

    def __repr__(self) -> str:
        return f"<{self.op} {self.name!r}: {self.dtype} {self.shape}>"

    __hash__ = object.__hash__  # Although `==` is an op.

    @property
    def needs(self) -> list[Value]:
        """The inputs, and the settings that are values."""
        return [*self.inputs, *[setting for setting in self.settings.values() if type(setting) is Value]]

    def rename(self, name: str) -> Value:
        """Give it another name, inside the open scopes. Returns the value."""
        return self.graph.rename(self, name)

    def eval(self, feeds: Any = None) -> np.ndarray:
        """Run the graph for this value alone."""
        return self.graph.run(feeds, self)[self.name]

    @property
    def value(self) -> np.ndarray:
        """The array of a variable or a constant. Assigning copies into it."""
        self._require_stored()
        return (
            self.stored.value if self.op == VARIABLE else checks.read_only(self.stored.astype(self.dtype, copy=False))
        )

    @value.setter
    def value(self, new: Any) -> None:
        self._require_stored()
        if self.op == VARIABLE:
            self.stored.value = self.fitted(new)
        else:
            self.stored = self.fitted(new).copy()
            self.graph.forget_plans()

    def to_constant(self) -> Value:
        """Stop training a variable. Returns the value."""
        self.stored, self.op = self.value.copy(), CONSTANT
        self.graph.forget_plans()
        return self

    def to_variable(self) -> Value:
        """Start training a constant. Returns the value."""
        if self.op != VARIABLE:
            self._require_stored()
            self.stored, self.op = Parameter(self.value, self.dtype), VARIABLE
            self.graph.forget_plans()
        return self

    def _require_stored(self) -> None:
        if self.op not in (VARIABLE, CONSTANT):
            raise ValueError(f"{self!r} is no variable or constant, so it holds no array; eval(feeds) computes one")

    def fitted(self, given: Any) -> np.ndarray:
        """An array for this value, checked against its shape and converted to its dtype."""
        usual = type(given) is np.ndarray and given.dtype is self.dtype
        array = given if usual else checks.numbers(f"the array for {self.name!r}", given)
        if array.shape != self.shape and not fits(array.shape, self.shape):
            raise ValueError(f"{self.op} {self.name!r}: expected shape {self.shape}, got {array.shape}")
        if array.dtype == self.dtype:
            return array
        with np.errstate(all="ignore"):
            converted = array.astype(self.dtype)
        if self.dtype.kind != "f" and (wrong := array[converted != array]).size:
            raise ValueError(f"{self.op} {self.name!r}: expected {self.dtype} values, got {wrong[0]}")
        return converted

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Value:
        """Python's operators arrive here as numpy's functions, and so does np.exp(value)."""
        name = {"absolute": "abs"}.get(ufunc.__name__, ufunc.__name__)
        if all(getattr(x, "dtype", type(x)) == bool for x in inputs):  # noqa: E721
            name = _ON_BOOLS.get(name, name)
        if options.get("out", [None])[0] is inputs[0] is self:  # `x += y` makes a new value.
            del options["out"]
        if name not in CATALOGUE or method != "__call__" or options:
            raise TypeError(f"this use of np.{name} on {self!r} is no op; see ops.op_names()")
        return CATALOGUE[name](*inputs)

    @property
    def T(self) -> Value:
        return ops.transpose(self)

    def __getitem__(self, key: Any) -> Value:
        """As in numpy. One index may be a value, if only whole slices come before it: `x[:, t]`.

        A value of bools must be the only index: `x[x > 0]`.
        """
        *before, last = key if type(key) is tuple and key else [key]
        whole = all(type(part) is slice and part == slice(None) for part in before)
        if type(last) is Value and last.dtype != bool and whole:
            return ops.take(self, last, len(before))
        return ops.index(self, key)

    def _has_no_array(self, *arguments: Any, **options: Any) -> Any:
        raise TypeError(f"{self!r} has no array until the graph runs: use ops on it, and `cond` in place of `if`")

    __bool__ = __iter__ = __array__ = __float__ = __index__ = _has_no_array

    def __getstate__(self) -> dict[str, Any]:
        """The graph comes first: it lists its values in order, so that saving one never recurses along a chain."""
        return {"graph": self.graph} | vars(self) | {"settings": {k: _written(v) for k, v in self.settings.items()}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, settings={name: _read(setting) for name, setting in state["settings"].items()})


def fits(shape: Shape, other: Shape) -> bool:
    """Whether they can be the same."""
    return len(shape) == len(other) and all(a == b or None in (a, b) for a, b in zip(shape, other, strict=True))


def _written(setting: Any) -> Any:
    """A setting in the types that a model file holds."""
    if type(setting) is tuple:
        return tuple(map(_written, setting))
    if type(setting) is slice:
        return {"slice": [setting.start, setting.stop, setting.step]}
    if type(setting) is range:
        return list(setting)
    return {"ellipsis": []} if setting is ... else setting.as_list() if type(setting) is ops.Condition else setting


def _read(setting: Any) -> Any:
    if type(setting) is dict:
        return slice(*setting["slice"]) if "slice" in setting else ...
    return tuple(map(_read, setting)) if type(setting) is tuple else setting
