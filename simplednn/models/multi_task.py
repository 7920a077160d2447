"""One network for several tasks."""

from collections.abc import Sized
from typing import Any

import numpy as np

from ..layers import Layer, Parallel, Sequential
from ..layers.base import derived
from ..losses import MultiTaskLoss
from ..simplemath import batches
from ..simplemath.ragged import take_rows
from ..training.metrics import Metric, by_name, measure


class MultiTask(Sequential):
    """Shared layers, then a head for each task. The output is a tuple, which `MultiTaskLoss` trains.

        h = shared(x)        yₖ = headₖ(h)        dh = Σ dhₖ

    >>> from simplednn.layers import Dense
    >>> model = MultiTask(Dense(4, 8, "tanh"), Dense(8, 3), Dense(8, 1))
    >>> [y.shape for y in model(np.ones((2, 4)))]
    [(2, 3), (2, 1)]
    """

    shared = derived(lambda self: self.layers[0])
    heads = derived(lambda self: self.layers[1].layers)

    def __init__(self, shared: Layer, *heads: Layer) -> None:
        if not heads or not all(isinstance(layer, Layer) for layer in (shared, *heads)):
            raise TypeError(f"MultiTask expects a shared layer and then a layer for each task, got {shared, *heads}")
        super().__init__(shared, Parallel(*heads))

    def task(self, number: int) -> Sequential:
        """The network of one task alone. It shares its weights with this one."""
        return Sequential(self.shared, self.heads[_task_number(number, self.heads)])

    def __repr__(self) -> str:
        return f"MultiTask({', '.join(map(repr, [self.shared, *self.heads]))})"


def _task_number(number: int, tasks: Sized) -> int:
    if not -len(tasks) <= number < len(tasks):
        raise ValueError(f"expected a task from 0 to {len(tasks) - 1}, got {number}")
    return number


def task_metric(loss: MultiTaskLoss, task: int, metric: str | Metric = "accuracy") -> Metric:
    """A metric for a `Trainer` that measures one task, on the examples that have its label (NaN if none has)."""
    if len(named := by_name(metric)) != 1:
        raise ValueError(f"expected one metric, got {list(named)}")
    ((name, function),), task_loss = named.items(), loss.losses[_task_number(task, loss.losses)]

    def measured(targets: Any, predictions: Any, sample_weight: Any = None) -> float:
        present = np.flatnonzero([len(label) for label in targets[task]])
        if not len(present):
            return float("nan")
        depth = int(isinstance(predictions[task], list))
        gold = batches.nest([targets[task][i][0] for i in present], depth)
        predicted = take_rows(batches.nest(predictions[task], depth), present)
        weights = None if sample_weight is None else sample_weight[present]
        return measure({name: function}, task_loss, gold, predicted, weights)[name]

    measured.__name__ = f"{name}_{task}"
    return measured
