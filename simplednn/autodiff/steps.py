"""What each kind of node does in a run: an op, a seed, a branch, a loop, and a result of those two."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..passes import active
from ..simplemath import random
from ..simplemath.ops.catalogue import CATALOGUE
from .values import Value

type Slots = list[Any]  # A run's arrays, one for each value.
type Call = tuple[Callable[..., Any], Callable[[Slots], Sequence[Any]]]  # A function, and what picks its arguments.
type Moving = set[int | tuple[int, int]]  # What depends on the targets: slots, and (slot, place) within an outcome.
KEEP = -1  # The last slot tells whether a backward pass may follow.


def added(a: Any, b: Any) -> Any:
    return b if a is None else a if b is None else a + b


def node(value: Value) -> str:
    return f"{value.op} at node {value.name!r}"


def _picker(*slots: int) -> Any:
    return operator.itemgetter(*slots) if len(slots) > 1 else operator.itemgetter(slice(slots[0], slots[0] + 1))


class Step:
    """How one value is computed, and how the gradient of its input at some place follows from its own.

    Args:
        plan: makes the plan of a branch or a loop.
    """

    def __init__(self, value: Value, slot: dict[Value, int], plan: Any) -> None:
        self.value, self.slot, self.sources = value, slot[value], [slot[x] for x in value.needs]

    def places(self, moving: Moving) -> list[int]:
        """The inputs that pass on a change in these slots."""
        return [place for place, source in enumerate(self.sources) if source in moving]

    def moved(self, places: list[int]) -> Moving:
        """What a change in these inputs is passed on to."""
        return {self.slot}

    def call(self) -> Call:
        raise NotImplementedError

    def derivative(self, place: int, places: list[int]) -> Call:
        raise NotImplementedError


def _refuse(setting: str, *arguments: Any, **settings: Any) -> Any:
    raise ValueError(f"a setting has no gradient; use stop_gradient({setting})")


class OpStep(Step):
    """An op of the catalogue. Its sources are the inputs, and then the `late` settings: those that are values."""

    def __init__(self, value: Value, slot: dict[Value, int], plan: Any) -> None:
        super().__init__(value, slot, plan)
        self.entry, self.settings = CATALOGUE[value.op], value.settings
        self.late = [name for name, setting in value.settings.items() if type(setting) is Value]
        self.gradients = [*self.entry.gradients, *[functools.partial(_refuse, name) for name in self.late]]

    def places(self, moving: Moving) -> list[int]:
        return [place for place in super().places(moving) if self.gradients[place]]

    def _bound(self, function: Any, *first: int) -> Call:
        """With the settings filled in. It is given the `first` slots, and then the sources."""
        pick = _picker(*first, *self.sources)
        if not self.late:
            return functools.partial(function, **self.settings) if self.settings else function, pick

        def with_settings(*picked: Any) -> Any:
            n = len(picked) - len(self.late)
            return function(*picked[:n], **self.settings | dict(zip(self.late, picked[n:], strict=True)))

        return with_settings, pick

    def call(self) -> Call:
        return self._bound(self.entry.function)

    def derivative(self, place: int, places: list[int]) -> Call:
        return self._bound(self.gradients[place], self.slot)


class SeedStep(Step):
    """A new seed in each run, for a random op. In a model it follows from the pass, as dropout does."""

    def call(self) -> Call:
        return lambda: np.int64(run.draw_key() if (run := active.get()) else random.draw_seed()), lambda slots: ()


class Outcome(NamedTuple):
    """What a branch or a loop leaves in its slot."""

    arrays: Sequence[Any]
    kept: Any
    shape: None = None  # It is no array, so its gradient is never summed or converted.
    dtype: None = None


class Gradients(dict[int, Any]):
    """Those of an outcome's arrays, by their place."""

    shape = dtype = of_inputs = None

    def __add__(self, other: Gradients) -> Gradients:
        return Gradients(self | other)


class ResultStep(Step):
    """One array of an outcome."""

    def places(self, moving: Moving) -> list[int]:
        return [0] if (self.sources[0], self.value.settings["index"]) in moving else []

    def call(self) -> Call:
        return lambda outcome: outcome.arrays[self.value.settings["index"]], _picker(*self.sources)

    def derivative(self, place: int, places: list[int]) -> Call:
        return lambda g: Gradients({self.value.settings["index"]: g}), lambda slots: ()


class ControlStep(Step):
    """Runs plans of its own. One `backward` gives the gradients of all its inputs."""

    def forward(self, keep: bool, *inputs: Any) -> Outcome:
        raise NotImplementedError

    def backward(self, kept: Any, g: Gradients, places: list[int]) -> list[Any]:
        raise NotImplementedError

    def moved_results(self, places: list[int]) -> set[int]:
        raise NotImplementedError

    def moved(self, places: list[int]) -> Moving:
        return {(self.slot, result) for result in self.moved_results(places)}

    def call(self) -> Call:
        return self.forward, _picker(KEEP, *self.sources)

    def derivative(self, place: int, places: list[int]) -> Call:
        def one(g: Any, outcome: Outcome) -> Any:
            g.of_inputs = g.of_inputs or self.backward(outcome.kept, g, places)
            return g.of_inputs[places.index(place)]

        return one, _picker(self.slot)


class CondStep(ControlStep):
    """Its inputs are the test, and then the outer values that the branches use."""

    def __init__(self, value: Value, slot: dict[Value, int], plan: Any) -> None:
        super().__init__(value, slot, plan)
        self.branches = [plan(value.settings[name], value.inputs) for name in ("if_false", "if_true")]

    def forward(self, keep: bool, *inputs: Any) -> Outcome:
        branch = self.branches[bool(inputs[0])]
        slots = branch.forward(inputs, keep)
        return Outcome(branch.results(slots), (branch, slots))

    def backward(self, kept: Any, g: Gradients, places: list[int]) -> list[Any]:
        branch, slots = kept
        return branch.backward(slots, map(g.get, range(len(branch.wanted))), tuple(places))

    def moved_results(self, places: list[int]) -> set[int]:
        return {result for branch in self.branches for result in branch.moved(tuple(places))}


class LoopStep(ControlStep):
    """Its inputs are the first loop values, and then the outer values that the test and the body use."""

    def __init__(self, value: Value, slot: dict[Value, int], plan: Any) -> None:
        super().__init__(value, slot, plan)
        arguments = value.settings["arguments"]
        self.n, given = len(arguments), [*arguments, *value.inputs[len(arguments) :]]
        self.test, self.body = (plan(value.settings[name], given) for name in ("test", "body"))

    def forward(self, keep: bool, *inputs: Any) -> Outcome:
        now, trips = list(inputs), []
        while self.test.forward(now, False)[self.test.wanted[0]]:
            slots = self.body.forward(now, keep)
            now[: self.n] = self.body.results(slots)
            if keep:
                trips.append(slots)
        return Outcome(now[: self.n], trips)

    def backward(self, kept: Any, g: Gradients, places: list[int]) -> list[Any]:
        """A loop value's gradient is handed from trip to trip; an outer value's is added up over the trips."""
        found, targets = dict(g), self._targets(places)
        for slots in reversed(kept):
            seeds = [found.pop(place, None) for place in range(self.n)]
            for place, gradient in zip(targets, self.body.backward(slots, seeds, targets), strict=True):
                found[place] = added(found.get(place), gradient)
        return [found.get(place) for place in places]

    def _targets(self, places: list[int]) -> tuple[int, ...]:
        """These inputs, and the loop values that depend on them after any number of trips."""
        targets = tuple(places)
        while more := self.body.moved(targets).difference(targets):
            targets += tuple(more)
        return targets

    def moved_results(self, places: list[int]) -> set[int]:
        return {place for place in self._targets(places) if place < self.n}


STEPS: dict[str, type[Step]] = {"seed": SeedStep, "result": ResultStep, "cond": CondStep, "while_loop": LoopStep}
