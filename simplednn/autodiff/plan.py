"""Computing some values of a graph, and their gradients: a flat list of steps, walked forward and then backward.

A run's arrays lie in a list of slots, which belongs to that run. Only branches and loops nest, so a graph may be as
long as memory allows.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..passes import active
from ..simplemath import random
from ..simplemath.ops.catalogue import CATALOGUE, FAULTS, Kind, blamed
from .values import CONSTANT, PLACEHOLDER, VARIABLE, Value

Slots = list[Any]


def ancestors(wanted: Iterable[Value], given: Iterable[Value] = ()) -> list[Value]:
    """The wanted values and all that they need, down to the given ones, in an order in which they can be computed."""
    known, found, waiting = set(given), set(), list(wanted)
    while waiting:
        if (value := waiting.pop()) not in found and value not in known:
            found.add(value)
            waiting += value.needs
    return sorted(found, key=lambda value: value.number)


class Plan:
    """How to compute the wanted values from the given ones, by default the placeholders that they need.

    Args:
        precision: for all float constants, in place of their own.
    """

    def __init__(self, wanted: Sequence[Value], given: Sequence[Value] | None = None, precision: Any = None) -> None:
        values = ancestors(wanted, given or ())
        self.given = [value for value in values if value.op == PLACEHOLDER] if given is None else given
        values = [*self.given, *[value for value in values if value.op != PLACEHOLDER]]
        self.slot = {value: slot for slot, value in enumerate(values)}
        self.wanted, rest = [self.slot[value] for value in wanted], values[len(self.given) :]
        self.variables = [value for value in rest if value.op == VARIABLE]
        self._start = [_constant(value, precision) if value.op == CONSTANT else None for value in rest]
        self._steps = [
            _STEPS.get(value.op, OpStep)(value, self.slot, precision) for value in rest if value.stored is None
        ]
        last_use = {self.slot[needed]: step for step in self._steps for needed in step.value.needs}
        for slot in last_use.keys() - set(self.wanted):
            last_use[slot].expired.append(slot)
        self._ways_back: dict[tuple[int, ...], list[tuple[Step, list[int]]]] = {}

    def forward(self, arrays: Sequence[Any], keep: bool) -> Slots:
        """From an array for each given value. Unless told to `keep` all for backward, it drops what it is done with."""
        slots: Slots = [*arrays, *self._start, {}]  # The last holds the settings that vary from run to run.
        for variable in self.variables:
            slots[self.slot[variable]] = variable.stored.value
        try:
            for step in self._steps:
                slots[step.slot] = step.forward(slots, keep)
                if not keep:
                    for slot in step.expired:
                        slots[slot] = None
        except FAULTS as error:
            raise blamed(f"{step.value.op} at node {step.value.name!r}", error) from None
        return slots

    def results(self, slots: Slots) -> list[Any]:
        return [slots[slot] for slot in self.wanted]

    def backward(self, slots: Slots, seeds: Iterable[Any], targets: tuple[int, ...]) -> list[Any]:
        """The gradients of some slots, from those of the wanted values. None stands for zero in both."""
        gradients: Slots = [None] * len(slots)
        for slot, seed in zip(self.wanted, seeds, strict=True):
            gradients[slot] = added(gradients[slot], seed)
        if targets not in self._ways_back:
            self._ways_back[targets] = self._way_back(targets)
        try:
            for step, places in self._ways_back[targets]:
                if (g := gradients[step.slot]) is not None:
                    for place, gradient in zip(places, step.backward(slots, g, places), strict=True):
                        source = step.sources[place]
                        gradients[source] = added(gradients[source], gradient)
                    if step.slot not in targets:
                        gradients[step.slot] = None
        except FAULTS as error:
            raise blamed(f"{step.value.op} at node {step.value.name!r}", error) from None
        return [gradients[slot] for slot in targets]

    def _way_back(self, targets: tuple[int, ...]) -> list[tuple[Step, list[int]]]:
        """The steps that depend on the targets, last first, each with the inputs through which it does."""
        moving, way = set(targets), []
        for step in self._steps:
            if step.value.dtype.kind == "f" and (places := step.places(moving)):
                moving.add(step.slot)
                way.append((step, places))
        return way[::-1]


def added(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else a + b


def _constant(value: Value, precision: Any) -> np.ndarray:
    return value.value if precision is None or value.dtype.kind != "f" else value.stored.astype(precision, copy=False)


def _generator() -> np.random.Generator:
    return run.rng if (run := active.get()) else random.generator()


class Step:
    """Computes one value from the slots of its inputs, and gives the gradients of the inputs at some places."""

    def __init__(self, value: Value, slot: dict[Value, int], precision: Any) -> None:
        self.value, self.slot, self.sources = value, slot[value], [slot[x] for x in value.inputs]
        self.expired: list[int] = []  # The slots that no later step reads.

    def places(self, moving: set[int]) -> list[int]:
        """The inputs that pass on a change in these slots."""
        return [place for place, source in enumerate(self.sources) if source in moving]

    def forward(self, slots: Slots, keep: bool) -> Any:
        raise NotImplementedError

    def backward(self, slots: Slots, g: Any, places: list[int]) -> list[Any]:
        raise NotImplementedError


class OpStep(Step):
    """An op of the catalogue."""

    def __init__(self, value: Value, slot: dict[Value, int], precision: Any) -> None:
        super().__init__(value, slot, precision)
        self.entry, self.settings = CATALOGUE[value.op], value.settings
        self.late = {name: slot[setting] for name, setting in value.settings.items() if type(setting) is Value}
        self.varies = bool(self.late) or self.entry.kind is Kind.RANDOM

    def places(self, moving: set[int]) -> list[int]:
        for name, slot in self.late.items():
            if slot in moving:
                node = f"{self.value.op} at node {self.value.name!r}"
                raise ValueError(f"{node}: a setting has no gradient; give {name} as stop_gradient({name})")
        return [place for place in super().places(moving) if self.entry.gradients[place]]

    def forward(self, slots: Slots, keep: bool) -> Any:
        settings = self.settings
        if self.varies:
            settings = self.entry.seeded(settings | {name: slots[i] for name, i in self.late.items()}, _generator)
            slots[-1][self.slot] = settings
        return self.entry.function(*[slots[i] for i in self.sources], **settings)

    def backward(self, slots: Slots, g: Any, places: list[int]) -> list[Any]:
        z, inputs = slots[self.slot], [slots[i] for i in self.sources]
        settings = slots[-1][self.slot] if self.varies else self.settings
        return [self.entry.gradient(place, g, z, inputs, settings) for place in places]


class Outcome(NamedTuple):
    """What a branch or a loop leaves in its slot."""

    arrays: Sequence[Any]
    kept: Any


class Gradients(dict[int, Any]):
    """Those of an outcome's arrays, by their place."""

    def __add__(self, other: Gradients) -> Gradients:
        return Gradients(self | other)


class ResultStep(Step):
    """One array of an outcome."""

    def forward(self, slots: Slots, keep: bool) -> Any:
        return slots[self.sources[0]].arrays[self.value.settings["index"]]

    def backward(self, slots: Slots, g: Any, places: list[int]) -> list[Any]:
        return [Gradients({self.value.settings["index"]: g})]


class CondStep(Step):
    """Its inputs are the test, and then the outer values that the branches use."""

    def __init__(self, value: Value, slot: dict[Value, int], precision: Any) -> None:
        super().__init__(value, slot, precision)
        self.branches = [Plan(value.settings[name], value.inputs, precision) for name in ("if_false", "if_true")]

    def forward(self, slots: Slots, keep: bool) -> Outcome:
        inputs = [slots[i] for i in self.sources]
        branch = self.branches[bool(inputs[0])]
        inner = branch.forward(inputs, keep)
        return Outcome(branch.results(inner), (branch, inner))

    def backward(self, slots: Slots, g: Gradients, places: list[int]) -> list[Any]:
        branch, inner = slots[self.slot].kept
        return branch.backward(inner, map(g.get, range(len(branch.wanted))), tuple(places))


class LoopStep(Step):
    """Its inputs are the first loop values, and then the outer values that the test and the body use."""

    def __init__(self, value: Value, slot: dict[Value, int], precision: Any) -> None:
        super().__init__(value, slot, precision)
        arguments = value.settings["arguments"]
        self.n, given = len(arguments), [*arguments, *value.inputs[len(arguments) :]]
        self.test, self.body = (Plan(value.settings[name], given, precision) for name in ("test", "body"))
        self.floats = [place for place, argument in enumerate(arguments) if argument.dtype.kind == "f"]

    def forward(self, slots: Slots, keep: bool) -> Outcome:
        inputs, trips = [slots[i] for i in self.sources], []
        while self.test.forward(inputs, False)[self.test.wanted[0]]:
            inner = self.body.forward(inputs, keep)
            inputs[: self.n] = self.body.results(inner)
            if keep:
                trips.append(inner)
        return Outcome(inputs[: self.n], trips)

    def backward(self, slots: Slots, g: Gradients, places: list[int]) -> list[Any]:
        """A loop value's gradient is handed from trip to trip; an outer value's is added up over the trips."""
        found, targets = dict(g), (*self.floats, *[place for place in places if place >= self.n])
        for inner in reversed(slots[self.slot].kept):
            seeds = [found.pop(place, None) for place in range(self.n)]
            for place, gradient in zip(targets, self.body.backward(inner, seeds, targets), strict=True):
                found[place] = added(found.get(place), gradient)
        return [found.get(place) for place in places]


_STEPS: dict[str, type[Step]] = {"result": ResultStep, "cond": CondStep, "while_loop": LoopStep}
