"""The half of a graph that makes and names its values."""

import contextlib
import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..edits import note_edit
from ..initializers import GLOROT
from ..module import Module
from ..parameter import Initializer, Parameter
from ..simplemath import checks, ops
from ..simplemath.ops.catalogue import FAULTS, blamed, is_number, suggestion
from .inference import infer
from .values import CONSTANT, PLACEHOLDER, VARIABLE, Value


class Recorder(Module):
    """Attributes: `values`, by name."""

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        self.values: dict[str, Value] = {}
        self.counts: dict[str, int] = {}  # How many values, blocks, and names of each op have been made.
        self._scope, self._blocks = "", (0,)
        self.dtype = dtype

    @property
    def dtype(self) -> Any:
        """That of float values for which none is given. Setting it converts them all."""
        return vars(self)["dtype"]

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        vars(self)["dtype"] = dtype = checks.float_dtype(dtype)
        for value in self.values.values():
            if value.dtype.kind == "f":
                value.dtype = dtype
                if value.settings.get("dtype") is not None:
                    value.settings["dtype"] = dtype
                if value.op == VARIABLE:
                    value.stored.convert(dtype)
        self.forget_plans()

    def forget_plans(self) -> None:
        """Called when the variables or constants change. Models that hold the graph see it as an edit."""
        self._plans: dict[Any, Any] = {}

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return [(name, value.stored) for name, value in self.values.items() if value.op == VARIABLE]

    def __getstate__(self) -> dict[str, Any]:
        state = {name: item for name, item in vars(self).items() if not name.startswith("_")}
        return state | {"values": dict(sorted(self.values.items(), key=lambda item: item[1].number))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _scope="", _blocks=(0,), _plans={})

    def __getitem__(self, name: str | Value) -> Value:
        """The value with this name. A value of this graph stands for itself."""
        if type(name) is Value:
            if name.graph is not self or self.values.get(name.name) is not name:
                raise ValueError(f"{name!r} is no value of this graph")
            return name
        if name not in self.values:
            raise ValueError(f"the graph has no value called {name!r}{suggestion(name, self.values)}")
        return self.values[name]  # type: ignore[index]

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def variable(
        self, name: str, value: ArrayLike | None = None, *, shape: Any = None, initializer: Initializer = GLOROT
    ) -> Value:
        """An array that is trained: a copy of `value`, or one of this shape from the initializer."""
        if (value is None) == (shape is None):
            raise ValueError(f"variable {name!r}: expected either a value or a shape")
        stored = (
            Parameter.drawn(initializer, tuple(shape), self.dtype) if value is None else Parameter(value, self.dtype)
        )
        return self._source(Value(VARIABLE, stored.shape, self.dtype), name, stored)

    def constant(self, value: ArrayLike, name: str | None = None, dtype: DTypeLike | None = None) -> Value:
        """An array that is never trained: a copy of `value`."""
        array = checks.numbers("a constant", value)
        dtype = np.dtype(dtype if dtype is not None else self.dtype if array.dtype.kind == "f" else array.dtype)
        exact = not array.ndim and dtype.kind == "f"  # A number keeps its digits, for a later change of precision.
        return self._source(Value(CONSTANT, array.shape, dtype), name, array.astype(float if exact else dtype))

    def placeholder(self, name: str, shape: Sequence[int | None], dtype: DTypeLike | None = None) -> Value:
        """An array that each run is fed. None (or −1) in the shape leaves a size open."""
        dtype = np.dtype(self.dtype if dtype is None else dtype)
        if dtype.kind not in "fiub" or not isinstance(shape, tuple | list):
            raise ValueError(
                f"placeholder {name!r}: expected a tuple of sizes and a numeric dtype, got {shape}, {dtype}"
            )
        sizes = [None if n in (None, -1) else checks.size(f"each size of {name!r}", n, 0) for n in shape]
        return self._source(Value(PLACEHOLDER, tuple(sizes), dtype), name)

    @contextlib.contextmanager
    def scope(self, name: str) -> Iterator[None]:
        """Inside `with graph.scope("encoder"):`, names start with "encoder/"."""
        outer, self._scope = self._scope, f"{self._scope}{name}/"
        try:
            yield
        finally:
            self._scope = outer

    def rename(self, value: str | Value, name: str) -> Value:
        value = self[value]
        if value.name != f"{self._scope}{name}":
            self.values[name := self._unused(name)] = self.values.pop(value.name)
            value.name = name
            note_edit()
        return value

    def _unused(self, name: str) -> str:
        if not isinstance(name, str) or not name:
            raise TypeError(f"expected a name, got {name!r:.80}")
        if self._scope + name in self.values:
            raise ValueError(f"the name is taken by {self.values[self._scope + name]!r}")
        return self._scope + name

    def _count(self, what: str) -> int:
        self.counts[what] = self.counts.get(what, 0) + 1
        return self.counts[what]

    def _generated(self, op: str) -> str:
        while self._scope + (name := f"{op}_{self._count(op)}") in self.values:
            pass
        return name

    def _source(self, value: Value, name: str | None, stored: Any = None) -> Value:
        """Wherever it was made, it belongs to no branch or loop."""
        self.add(value, name).block, value.stored = 0, stored
        if value.op == VARIABLE:
            self.forget_plans()
        return value

    # What ops, `cond` and `while_loop` call.

    def add(self, value: Value, name: str | None = None) -> Value:
        value.name = self._unused(self._generated(value.op) if name is None else name)
        value.graph, value.number, value.block = self, self._count("values"), self._blocks[-1]  # type: ignore[assignment]
        self.values[value.name] = value
        return value

    def as_value(self, given: Any) -> Value:
        """A value that may be used here. An array or a number becomes a constant."""
        value = self[given] if type(given) is Value else self.constant(given)
        if value.block not in self._blocks:
            raise ValueError(f"{value!r} exists only inside its branch or loop; return it from there")
        if value.op in ("cond", "while_loop"):
            raise ValueError(f"{value.name!r} is no array; its results are called '{value.name}.0' and so on")
        return value

    @contextlib.contextmanager
    def block(self) -> Iterator[int]:
        """The values made inside belong to one branch or loop."""
        outer, self._blocks = self._blocks, (*self._blocks, self._count("blocks"))  # type: ignore[assignment]
        try:
            yield self._blocks[-1]
        finally:
            self._blocks = outer

    @contextlib.contextmanager
    def building(self, op: str) -> Iterator[str]:
        """Gives a new node its name. If building it fails, the error names it and the graph stays as it was."""
        name, before = self._generated(op), self.counts.get("values", 0)
        try:
            yield name
        except FAULTS as error:
            self.values = {key: value for key, value in self.values.items() if value.number <= before}
            self.forget_plans()
            raise blamed(f"{op} at node {self._scope + name!r}", error).with_traceback(error.__traceback__) from None

    def record(self, entry: ops.Entry, inputs: Sequence[Any], settings: dict[str, Any], out: Any) -> Value:
        entry = ops.stop_gradient if entry.name == CONSTANT else entry  # ops.constant(value) stores nothing.
        with self.building(entry.name) as name:
            if out is not None:
                raise ValueError("a graph takes no out=, since backward may still need what it would overwrite")
            given = [x if is_number(x) else self.as_value(x) for x in inputs]
            dtypes = entry.dtypes([x if is_number(x) else x.dtype for x in given])
            values = tuple(map(self._converted, given, dtypes, strict=True))
            settings = {key: self._setting(key, setting) for key, setting in settings.items()}
            try:
                shape, dtype = infer(entry, values, settings)
            except FAULTS as error:
                raise blamed(", ".join(f"{x.name} is {x.shape}" for x in values), error) from None
            return self.add(Value(entry.name, shape, dtype, values, settings), name)

    def _converted(self, x: Any, dtype: np.dtype) -> Value:
        return self.constant(x, dtype=dtype) if is_number(x) else x if x.dtype == dtype else ops.astype(x, dtype)

    def _setting(self, name: str, setting: Any) -> Any:
        if type(setting) is Value:
            return self.as_value(setting)
        if name == "rng" and setting is None:
            return self.add(Value("seed", (), np.dtype(np.int64)))
        if name == "rng" and isinstance(setting, np.random.Generator):
            raise TypeError("a graph keeps no generator: leave rng out for new draws in each run, or give a seed")
        if name == "dtype" and setting is not None:
            return np.dtype(setting)
        if isinstance(setting, tuple | list) and any(type(part) is Value for part in setting):
            advice = "`take` indexes with a value of integers, and a mask must be the only index"
            raise TypeError(f"expected {name} to be one value or to hold none; {advice}")
        return copy.deepcopy(setting)
