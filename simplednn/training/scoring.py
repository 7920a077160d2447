"""Measuring a model on data that it does not learn from."""

import numpy as np

from ..layers import Layer
from ..layers.inference import may_split
from ..losses import Loss, LossValue
from ..losses.base import weight_per_row
from ..passes import Pass
from ..simplemath import batches
from .data import Examples, InMemory, Stream
from .metrics import Metric, measure


def score(model: Layer, loss: Loss, data: InMemory | Stream, metrics: dict[str, Metric]) -> dict[str, float]:
    """The mean loss and the metrics, without dropout."""
    total = weight = 0.0
    pairs, factors = [], []

    def run(examples: Examples) -> LossValue:
        outputs, _, targets, weights = examples.run(model, loss)
        value = loss.compute(outputs, targets, weights)
        if metrics:
            pairs.append((targets, loss.decide(model.decode(outputs))))
            factors.append(weight_per_row(np.ones(batches.count(targets)) if weights is None else weights, targets))
        return value

    in_parts = may_split(model, decode=True)
    for examples in data.parts() if in_parts or isinstance(data, Stream) else [data.examples]:
        value = Pass(training=False).run(run, examples)
        total, weight = total + value.total, weight + value.weight
    scores = {"loss": total / weight if weight else 0.0}
    if metrics:
        sides, weights = batches.concatenate(pairs), np.concatenate(factors)
        counted = loss.counted(sides[0]), None if (weights == 1).all() else weights
        scores |= {name: measure(metric, sides, *counted) for name, metric in metrics.items()}
    return scores
