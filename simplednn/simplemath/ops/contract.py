"""ND4J's `Op`: an op together with its arrays and settings, which can be replaced and run again."""

import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import checks
from .catalogue import FAULTS, Kind, awaiting_backward, blamed, find
from .conditions import Condition
from .losses import undefined


class CustomOp(NamedTuple):
    """An op in ND4J's general form."""

    name: str
    inputs: list[Any]
    outputs: list[Any]
    integer_args: list[int]
    float_args: list[float]
    in_place: bool


def _input(place: int) -> Any:
    def get(op: Op) -> Any:
        return op.inputs[place] if place < len(op.inputs) else None

    def put(op: Op, value: Any) -> None:
        if place >= len(op.inputs):
            raise ValueError(f"{op.name} has no input {'xy'[place]}")
        op.inputs[place] = value

    return property(get, put)


class Op:
    """`Op(name, *arguments, z=None, **settings)` takes what the op of that name takes.

    Attributes:
        x, y: the first input, and the second if there is one. `inputs` lists all.
        z: the output buffer. If it is None, each run makes a new result.
        settings: by name.

    >>> op = Op("leaky_relu", np.array([-2.0, 3.0]), alpha=0.5)
    >>> op.forward(), op.backward([1, 1])
    (array([-1.,  3.]), (array([0.5, 1. ]),))
    >>> op.extra_args, op.z = [0.25], op.x
    >>> op.run() is op.x, op.x
    (True, array([-0.5,  3. ]))
    """

    x, y = _input(0), _input(1)

    def __init__(self, name: str, /, *arguments: Any, z: Any = None, **settings: Any) -> None:
        self.entry = find("match_condition_transform" if name == "match_condition" else name)
        self.inputs, self.settings = self.entry.bind(arguments, settings)
        self.name, self.number, self.z = self.entry.name, self.entry.number, z
        self.kept: list[Any] = []  # The inputs and the result of a forward pass, until its backward pass.

    @property
    def kind(self) -> Kind:
        """Arithmetic and comparisons are SCALAR with a number, and PAIRWISE with an array."""
        kind = self.entry.kind
        if self.y is not None and np.ndim(self.y):
            return Kind.PAIRWISE if kind is Kind.SCALAR else kind
        return Kind.SCALAR_BOOL if kind is Kind.PAIRWISE_BOOL and self.y is not None else kind

    def _scalars(self) -> list[str]:
        named = self.settings.items()
        return [name for name, value in named if isinstance(value, numbers.Real) and name not in ("axis", "keepdims")]

    @property
    def extra_args(self) -> tuple[Any, ...]:
        """The settings that are numbers, in order, but for `axis` and `keepdims`; of a condition, (v, eps, mode)."""
        if "cond" not in self.settings:
            named = {name: self.settings[name] for name in self._scalars()}
            return tuple([float(v) if name in ("alpha", "cutoff", "eps", "p") else v for name, v in named.items()])
        cond, eps = Condition.of(self.settings["cond"]), self.settings.get("eps")
        if cond.mode is None or np.ndim(cond.value):
            return ()
        return float(cond.value), cond.eps if eps is None else float(eps), cond.mode

    @extra_args.setter
    def extra_args(self, values: Sequence[Any]) -> None:
        names = ["v", "eps", "mode"] if "cond" in self.settings else self._scalars()
        if len(values) != len(names):
            raise ValueError(f"{self.name}: expected the extra arguments {names}, got {len(values)}")
        if "cond" in self.settings:
            self.settings["cond"] = Condition(values[2], values[0], values[1])
            self.settings.update({"eps": None} if "eps" in self.settings else {})
        else:
            self.settings.update(zip(names, values, strict=True))

    def _read(self) -> Sequence[np.ndarray]:
        if any(x is None for x in self.inputs):
            raise ValueError(f"{self.name}: an input is not set")
        return self.entry.read(self.inputs)

    def run(self) -> Any:
        """The result, in z if that is set."""
        return self.entry.run(self._read(), self.entry.seeded(self.settings), self.z)

    def forward(self) -> Any:
        """`run`, to be followed by `backward`. Until then no op's `out` may overwrite the inputs or the result."""
        inputs, self._used = self._read(), dict(self.entry.seeded(self.settings))
        self.kept = list(inputs)
        if any(self.entry.gradients):
            awaiting_backward.add(self)
        try:
            self.kept = [*inputs, self.entry.run(inputs, self._used, self.z)]
        except BaseException:
            self._release()
            raise
        return self.kept[-1]

    @np.errstate(all="ignore")
    def backward(self, g: Any) -> tuple[Any, ...]:
        """The gradient of each input, given that of the result; None for a loss's target that has none."""
        if not self.kept:
            raise ValueError(f"{self.name}: call forward() before each backward()")
        *inputs, z = self.kept
        try:
            g = np.array(checks.numbers("the gradient", g), z.dtype)
            if g.shape != z.shape:
                raise ValueError(f"expected a gradient of the result's shape {z.shape}, got {g.shape}")
            gradients = [
                None if derivative is undefined else np.array(self.entry.gradient(place, g, z, inputs, self._used))
                for place, derivative in enumerate(self.entry.gradients)
            ]
        except FAULTS as error:
            raise blamed(self.name, error) from None
        self._release()
        return tuple(gradients)

    def _release(self) -> None:
        awaiting_backward.discard(self)
        self.kept = []

    def clear_arrays(self) -> None:
        """Drop every array, and keep the settings."""
        self.inputs, self.z = [None] * len(self.inputs), None
        self._release()

    def to_custom_op(self) -> CustomOp:
        integers = [int(value) for value in self.extra_args if isinstance(value, numbers.Integral)]
        floats = [float(value) for value in self.extra_args if not isinstance(value, numbers.Integral)]
        outputs = [] if self.z is None else [self.z]
        return CustomOp(self.name, list(self.inputs), outputs, integers, floats, bool(outputs) and self.z is self.x)
