"""Measuring a model on data that it does not learn from."""

import numpy as np

from ..layers import Layer
from ..layers.inference import may_split
from ..losses import Loss, LossValue
from ..losses.base import weight_per_row
from ..passes import Pass
from ..simplemath import Ragged, batches
from ..simplemath.ragged import rows_of
from .data import Examples, InMemory, Stream
from .metrics import Metric, measure


def score(model: Layer, loss: Loss, data: InMemory | Stream, metrics: dict[str, Metric]) -> dict[str, float]:
    """The mean loss and the metrics, without dropout."""
    total = weight = 0.0
    pairs, given = [], []

    def run(examples: Examples) -> LossValue:
        outputs, _, targets, weights = examples.run(model, loss)
        value = loss.compute(outputs, targets, weights)
        if metrics:
            pairs.append((targets, loss.decide(model.decode(outputs))))
            given.append(np.ones(batches.count(targets)) if weights is None else weights)
        return value

    in_parts = may_split(model, decode=True)
    for examples in data.parts() if in_parts or isinstance(data, Stream) else [data.examples]:
        value = Pass(training=False).run(run, examples)
        total, weight = total + value.total, weight + value.weight
    scores = {"loss": total / weight if weight else 0.0}
    if metrics:
        if Ragged in map(type, given):  # A stream may weigh examples in one batch, and their items in another.
            given = [batches.like(y, weight_per_row(w, y)) for w, (y, _) in zip(given, pairs, strict=True)]
        (targets, predictions), weights = batches.concatenate(pairs), batches.concatenate(given)
        weights = None if (rows_of(weights) == 1).all() else weights
        scores |= measure(metrics, loss, targets, predictions, weights)
    return scores
