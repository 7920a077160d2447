"""One loss for a model with several outputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..simplemath import Ragged, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_same_lengths, rows_of, take_rows
from .base import Loss, LossValue, weight_per_row


class MultiTaskLoss(Loss):
    """A loss and a weight wₖ for each output. The targets are a tuple too, with None where an example has no label.

        loss = Σ wₖ totalₖ / Σ wₖ countₖ

    This is a weighted mean over the labels that exist, so a task with a label per word has more say than one with a
    label per sentence. Once read, a task's targets are a `Ragged` in which each example has one entry or none.

    >>> from simplednn.losses import MSE
    >>> MultiTaskLoss(MSE(), MSE())(([[1.0], [1.0]], [[0.0], [0.0]]), ([3.0, None], [0.0, 1.0]))[:2]
    (5.0, 3.0)
    """

    def __init__(self, *losses: Loss, weights: Sequence[float] | None = None) -> None:
        if not losses or not all(isinstance(loss, Loss) for loss in losses):
            raise TypeError(f"MultiTaskLoss expects one or more losses, each as an argument, got {losses!r}")
        self.losses = list(losses)
        self.weights = [checks.non_negative("weights", w) for w in ([1] * len(losses) if weights is None else weights)]
        if len(self.weights) != len(losses):
            raise ValueError(f"expected a weight for each of {len(losses)} losses, got {len(self.weights)}")

    def read(self, targets: Any, outputs: Batch) -> Batch:
        for name, given in ("outputs", outputs), ("targets", targets):
            if type(given) is not tuple or len(given) != len(self.losses):
                found = f"one of {len(given)}" if type(given) is tuple else type(given).__name__
                raise ValueError(f"MultiTaskLoss: expected the {name} to be a tuple of {len(self.losses)}, got {found}")
        counts = [len(labels) for labels in targets if labels is not None]
        if len(set(counts)) != 1:
            raise ValueError(f"MultiTaskLoss: expected as many targets (or None) for every task, got {counts}")
        tasks = []
        for task, (loss, labels, y) in enumerate(zip(self.losses, targets, outputs, strict=True)):
            labels = [None] * counts[0] if labels is None else labels
            present = np.ones(counts[0], bool)
            if isinstance(labels, list) or getattr(labels, "dtype", None) == np.dtype(object):
                present[:] = [label is not None for label in labels]
                labels = [label for label in labels if label is not None]
            try:
                tasks.append(Ragged.from_lengths(loss.read(labels, y), present))
            except ValueError as error:
                raise ValueError(f"task {task}, {error}") from None
        return tuple(tasks)

    def compute(self, outputs: tuple, targets: tuple, weights: Batch | None) -> LossValue:
        if type(weights) is Ragged:
            raise ValueError("MultiTaskLoss: expected one sample_weight for each example, got sequences")
        total, weight, gradients = 0.0, 0.0, []
        for task, (loss, y, labels) in enumerate(zip(self.losses, outputs, targets, strict=True)):
            require_same_lengths(range(len(y)), range(len(labels)), "the outputs", "the targets")
            present, gradient = labels.lengths > 0, np.zeros(rows_of(y).shape, _float_type(y))
            if present.any():
                # The task's weight goes in as a sample weight, since a loss may have parameters, as a CRF's has.
                factors = self.weights[task] * (np.ones(len(y)) if weights is None else weights)[present]
                try:
                    value = loss.compute(take_rows(y, np.flatnonzero(present)), labels.values, factors)
                except ValueError as error:
                    error.args = (f"task {task}, among its labelled examples, {error}",)
                    raise
                total, weight = total + value.total, weight + value.weight
                gradient[weight_per_row(present, y)] = rows_of(value.gradient)
            gradients.append(batches.like(y, gradient))
        return LossValue(total, weight, tuple(gradients))

    def decide(self, outputs: tuple) -> tuple:
        return tuple([loss.decide(y) for loss, y in zip(self.losses, outputs, strict=True)])

    def __repr__(self) -> str:
        return f"MultiTaskLoss({', '.join(map(repr, self.losses))}, weights={self.weights})"


def _float_type(y: Batch) -> np.dtype:
    return checks.FLOAT32 if rows_of(y).dtype == checks.FLOAT32 else checks.FLOAT64
