"""Measures of a model other than its loss."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..losses import Loss
from ..saveable import declared_arguments
from ..simplemath import Ragged, batches
from ..simplemath import offsets as _offsets
from ..simplemath.batches import Batch
from ..simplemath.ragged import take_rows

type Metric = Callable[..., float]  # (targets, predictions) and perhaps sample_weight, as in scikit-learn.
type Metrics = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]


def accuracy(targets: Any, predictions: Any, sample_weight: Any = None) -> float:
    """The share of rows, or of the items of sequences, whose label is right. Several in a row must all be."""
    if type(targets) is tuple and type(predictions) is tuple and len(targets) and isinstance(targets[0], list):
        raise ValueError("accuracy expects one output, got several; for one of them, use models.task_metric")
    while isinstance(targets, list) and len(targets) and not np.isscalar(targets[0]):
        if list(map(len, targets)) != list(map(len, predictions)):
            raise ValueError("accuracy expects sequences of the same lengths in the targets and the predictions")
        if sample_weight is not None:  # A sequence's weight goes to each of its items.
            pairs = zip(sample_weight, targets, strict=True)
            sample_weight = [
                w for given, items in pairs for w in ([given] * len(items) if np.isscalar(given) else given)
            ]
        targets, predictions = ([item for sequence in side for item in sequence] for side in (targets, predictions))
    targets, predictions = np.asarray(targets), np.asarray(predictions)
    if targets.shape != predictions.shape:
        raise ValueError(f"accuracy expects arrays of one shape, got {targets.shape} and {predictions.shape}")
    if predictions.dtype.kind == "f" and (predictions != np.round(predictions)).any():
        raise ValueError("accuracy expects labels, got real-valued predictions; use a loss for classes")
    if not len(targets):
        return 0.0
    return float(np.average((targets == predictions).reshape(len(targets), -1).all(axis=1), weights=sample_weight))


def by_name(metrics: Metrics) -> dict[str, Metric]:
    if isinstance(metrics, str) or callable(metrics):
        metrics = [metrics]
    if not isinstance(metrics, Mapping):
        listed = list(metrics)
        metrics = {getattr(metric, "__name__", str(metric)): metric for metric in listed}
        if len(metrics) < len(listed):
            raise ValueError("two metrics have the same name: pass a dict of names and functions")
    for name, metric in metrics.items():
        if name == "loss" or not (metric == "accuracy" or callable(metric)):
            raise ValueError(
                f'expected each metric to be "accuracy" or a function (targets, predictions), got {name!r}'
            )
    return {name: accuracy if isinstance(metric, str) else metric for name, metric in metrics.items()}


def measure(
    metrics: dict[str, Metric], loss: Loss, targets: Batch, predictions: Batch, weights: Batch | None
) -> dict[str, float]:
    """Each metric, of rows as arrays and of sequences as lists, without what has weight 0 or what the loss ignores.

    One that has the argument `sample_weight` gets the weights: one for each example, or lists like the targets.
    """
    if type(weights) is np.ndarray and not weights.all():
        targets, predictions, weights = take_rows((targets, predictions, weights), np.flatnonzero(weights))
    counted = loss.counted(targets)
    if type(weights) is Ragged and not weights.rows.all():
        counted = weights.rows > 0 if counted is None else counted & (weights.rows > 0)

    def given(batch: Batch) -> Any:
        return batches.in_form(batch if counted is None else _only(batch, counted), list)

    sides, scores = (given(targets), given(predictions)), {}
    weights = given(weights) if type(weights) is type(targets) else weights
    for name, metric in metrics.items():
        weighs = weights is not None and "sample_weight" in declared_arguments(metric)
        scores[name] = float(metric(*sides, sample_weight=weights) if weighs else metric(*sides))
    return scores


def _only(batch: Batch, counted: np.ndarray) -> Batch:
    if type(batch) is not Ragged:
        return batch[counted]
    values = _only(batch.values, counted)
    return Ragged(values, batch.offsets if batch.depth > 1 else _offsets.from_lengths(counted)[batch.offsets])
