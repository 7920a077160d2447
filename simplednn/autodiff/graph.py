"""Running, differentiating and training a graph."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..optimizers import NonFiniteError, Optimizer
from ..simplemath import checks, random
from . import views
from .plan import Plan
from .recorder import Recorder
from .steps import KEEP, Slots
from .values import PLACEHOLDER, VARIABLE, Value

type Feeds = Mapping[Any, Any] | None
type Names = str | Value | Iterable[str | Value]
_MOST_PLANS = 256


class Graph(Recorder):
    """Named values and the ops between them. An op on a value is recorded, and computed when a run needs it.

    Wherever a name is asked for, the value itself will do. `graph[name]` looks one up. `simplednn.save` and `load` keep
    a graph with its arrays. Runs may overlap in several threads; building and training may not.

    Args:
        dtype: of variables, and of float constants and placeholders that are given none.

    >>> graph = Graph()
    >>> x, w = graph.placeholder("x", (None, 2)), graph.variable("w", [1, -1])
    >>> graph.set_loss((x @ w) ** 2)
    >>> graph.gradients({"x": [[3, 1]]})
    {'w': array([12.,  4.], dtype=float32)}
    """

    def __init__(self, dtype: DTypeLike = np.float32) -> None:
        super().__init__(dtype)
        self.losses: tuple[Value, ...] = ()

    def __repr__(self) -> str:
        return f"<Graph of {len(self.values)} values>"

    def _listed(self, names: Names) -> tuple[Value, ...]:
        return tuple([self[name] for name in ([names] if isinstance(names, str | Value) else names)])

    def plan(self, wanted: tuple[Value, ...], given: tuple[Value, ...] | None = None, precision: Any = None) -> Plan:
        """The steps that compute these values. It is made once."""
        key = wanted, given, precision
        if (plan := self._plans.get(key)) is None:
            if len(self._plans) >= _MOST_PLANS:
                self.forget_plans()
            plan = self._plans[key] = Plan([self.as_value(value) for value in wanted], given, precision)
        return plan

    def _fed(self, plan: Plan, feeds: Feeds) -> list[np.ndarray]:
        if type(feeds) is not dict and not isinstance(feeds, Mapping | None):
            raise TypeError(f"expected the feeds as a dict of arrays by name, got a {type(feeds).__name__}")
        arrays = {}
        for name, array in (feeds or {}).items():
            if (value := self[name]).op != PLACEHOLDER:
                raise ValueError(f"only placeholders are fed, and {value!r} is none")
            arrays[value] = value.fitted(array)
        try:
            return [arrays[value] for value in plan.given]
        except KeyError as missing:
            raise ValueError(f"this run needs an array for {missing}") from None

    @np.errstate(all="ignore")
    def run(self, feeds: Feeds, wanted: Names) -> dict[str, np.ndarray]:
        """The wanted values by name, from arrays for the placeholders. Only what they need is fed and computed."""
        plan = self.plan(values := self._listed(wanted))
        results = plan.results(plan.forward(self._fed(plan, feeds), keep=False))
        return {value.name: np.array(result) for value, result in zip(values, results, strict=True)}

    def set_loss(self, *losses: str | Value) -> None:
        """The loss is the sum of all elements of these values."""
        self.losses = self._floats(self._listed(losses), "be a loss")

    def _floats(self, values: tuple[Value, ...], purpose: str) -> tuple[Value, ...]:
        for value in values:
            if value.dtype.kind != "f" or value.block:
                raise ValueError(f"only float values outside branches and loops can {purpose}, not {value!r}")
        return values

    @np.errstate(all="ignore")
    def _differentiate(self, feeds: Feeds, losses: tuple[Value, ...], targets: Sequence[Value]) -> tuple[Slots, Any]:
        """The arrays of the losses, and the gradient of each target: None if they do not depend on it."""
        if not losses:
            raise ValueError("the graph has no loss: call set_loss(value) first")
        plan = self.plan(losses)
        slots = plan.forward(self._fed(plan, feeds), keep=True)
        results, wanted = plan.results(slots), tuple([plan.slot.get(value, KEEP) for value in targets])
        return results, plan.backward(slots, [np.ones_like(z) if z.ndim else z.dtype.type(1) for z in results], wanted)

    def gradients(self, feeds: Feeds = None, wrt: Names | None = None, loss: Names | None = None) -> dict[str, Any]:
        """The gradient of the loss by name.

        Args:
            wrt: the float values to differentiate by; by default the variables.
            loss: in place of what `set_loss` marked.
        """
        losses = self.losses if loss is None else self._floats(self._listed(loss), "be a loss")
        targets = self._variables() if wrt is None else self._floats(self._listed(wrt), "have a gradient")
        found = self._differentiate(feeds, losses, targets)[1]
        return {
            x.name: self._zeros(x, feeds) if g is None else np.array(g) for x, g in zip(targets, found, strict=True)
        }

    def _zeros(self, value: Value, feeds: Feeds) -> np.ndarray:
        return np.zeros(value.eval(feeds).shape if None in value.shape else value.shape, value.dtype)

    def _variables(self) -> Sequence[Value]:
        if VARIABLE not in self._plans:
            self._plans[VARIABLE] = [value for value in self.values.values() if value.op == VARIABLE]
        return self._plans[VARIABLE]

    def step(self, optimizer: Optimizer, feeds: Feeds = None) -> float:
        """One update of the variables. Returns the loss before it."""
        trained = [value for value in self._variables() if not value.stored.frozen]
        results, gradients = self._differentiate(feeds, self.losses, trained)
        found = {value: g for value, g in zip(trained, gradients, strict=True) if g is not None}
        if not found and not any(value in self.plan(self.losses).slot for value in trained):
            raise ValueError("the graph has nothing to train: its loss needs no variable, or only frozen ones")
        if not math.isfinite(loss := sum(float(z.sum()) for z in results)):
            raise NonFiniteError(f"the loss is {loss}; check the feeds, or try a lower learning rate")
        for value, gradient in found.items():
            value.stored.grad = gradient
        try:
            optimizer.step({value.name: value.stored for value in found})
        except NonFiniteError:
            self.zero_grad()
            raise
        return loss

    def fit(
        self, optimizer: Optimizer, feeds: Mapping[Any, Any], *, epochs: int = 1, batch_size: int = 32
    ) -> list[float]:
        """Train on shuffled batches. Returns each epoch's loss: the batches' losses, averaged by their sizes.

        The feeds of placeholders whose first size is open are cut into batches; the others are given whole.
        """
        epochs, batch_size = checks.size("epochs", epochs, 0), checks.size("batch_size", batch_size)
        arrays = {self[name]: self[name].fitted(array) for name, array in feeds.items()}
        counts = {value.name: len(array) for value, array in arrays.items() if value.shape[:1] == (None,)}
        if len(set(counts.values())) != 1 or not (count := max(counts.values())):
            raise ValueError(f"expected equally many examples in each feed with an open first size, got {counts}")
        history = []
        for _ in range(epochs):
            total = 0.0
            for batch in np.split(random.generator().permutation(count), range(batch_size, count, batch_size)):
                part = {value: array[batch] if value.name in counts else array for value, array in arrays.items()}
                total += self.step(optimizer, part) * len(batch)
            optimizer.end_epoch()
            history.append(total / count)
        return history

    def summary(self) -> str:
        """A table of the values: name, op, inputs, dtype and shape."""
        return views.summary(self.values.values(), self.losses)

    def to_dot(self) -> str:
        """The graph in Graphviz's language. Each branch and loop is drawn in a frame."""
        return views.dot(self.values.values(), self.losses)
