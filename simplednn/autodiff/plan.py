"""Computing some values of a graph, and their gradients: a flat list of steps, walked forward and then backward.

A run's arrays lie in a list of slots, which belongs to that run. Only branches and loops nest, so a graph may be as
long as memory allows. All that can be looked up beforehand is, since on small arrays Python costs more than numpy.
"""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..simplemath.ops.catalogue import FAULTS, blamed, summed_like
from .steps import KEEP, STEPS, Moving, OpStep, Slots, added, node
from .values import CONSTANT, PLACEHOLDER, VARIABLE, Value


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
        needed = ancestors(wanted, given or ())
        self.given = [value for value in needed if value.op == PLACEHOLDER] if given is None else given
        self.variables = [value for value in needed if value.op == VARIABLE]
        rest = [value for value in needed if value.op not in (PLACEHOLDER, VARIABLE)]
        self._values = [*self.given, *self.variables, *rest]
        self.slot = {value: slot for slot, value in enumerate(self._values)}
        self.wanted = [self.slot[value] for value in wanted]
        self._start = [_constant(value, precision) if value.op == CONSTANT else None for value in rest]
        inner = functools.partial(Plan, precision=precision)
        self._steps = [STEPS.get(value.op, OpStep)(value, self.slot, inner) for value in rest if value.op != CONSTANT]
        last_use = {self.slot[x]: step.slot for step in self._steps for x in step.value.needs}
        expired: dict[int, list[int]] = {step.slot: [] for step in self._steps}
        for slot in last_use.keys() - self.wanted:
            expired[last_use[slot]].append(slot)
        self._way = [(step.slot, *step.call(), expired[step.slot]) for step in self._steps]
        self._ways_back: dict[tuple[int, ...], tuple[list[Any], set[int]]] = {}

    def forward(self, arrays: Sequence[Any], keep: bool) -> Slots:
        """From an array for each given value. Unless told to `keep` all for backward, it drops what it is done with."""
        slots: Slots = [*arrays, *[variable.stored.value for variable in self.variables], *self._start, keep]
        try:
            for slot, function, pick, expired in self._way:
                slots[slot] = function(*pick(slots))
                if not keep:
                    for done in expired:
                        slots[done] = None
        except FAULTS as error:
            raise blamed(node(self._values[slot]), error) from None
        return slots

    def results(self, slots: Slots) -> list[Any]:
        return [slots[slot] for slot in self.wanted]

    def backward(self, slots: Slots, seeds: Iterable[Any], targets: tuple[int, ...]) -> list[Any]:
        """The gradients of some slots, from those of the wanted values. None stands for zero in both."""
        gradients: Slots = [None] * len(slots)
        for slot, seed in zip(self.wanted, seeds, strict=True):
            gradients[slot] = added(gradients[slot], seed)
        way, _ = self._ways_back.get(targets) or self._way_back(targets)
        try:
            for slot, source, derivative, pick, spent in way:
                if (g := gradients[slot]) is None or (dx := derivative(g, *pick(slots))) is None:
                    continue
                x, so_far = slots[source], gradients[source]
                if dx.shape != x.shape or dx.dtype is not x.dtype:
                    dx = summed_like(dx, x)
                gradients[source], gradients[spent] = dx if so_far is None else so_far + dx, None
        except FAULTS as error:
            raise blamed(node(self._values[slot]), error) from None
        return [gradients[slot] for slot in targets]

    def moved(self, targets: tuple[int, ...]) -> set[int]:
        """The places of the wanted values that depend on these slots."""
        return (self._ways_back.get(targets) or self._way_back(targets))[1]

    def _way_back(self, targets: tuple[int, ...]) -> tuple[list[Any], set[int]]:
        """An entry for each input through which a step depends on the targets, last first; and what `moved` gives.

        A step's last entry names the step's own gradient as spent, so that its memory is freed.
        """
        moving: Moving = set(targets)
        way = []
        for step in self._steps:
            if step.value.dtype.kind == "f" and (places := step.places(moving)):
                spent = KEEP if step.slot in moving else step.slot
                moving |= step.moved(places)
                for place in places:
                    way.append((step.slot, step.sources[place], *step.derivative(place, places), spent))
                    spent = KEEP
        self._ways_back[targets] = way[::-1], {place for place, slot in enumerate(self.wanted) if slot in moving}
        return self._ways_back[targets]


def _constant(value: Value, precision: Any) -> np.ndarray:
    return value.value if precision is None or value.dtype.kind != "f" else value.stored.astype(precision, copy=False)
