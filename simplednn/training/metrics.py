"""Measures of a model other than its loss."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..saveable import declared_arguments
from ..simplemath import Ragged, batches
from ..simplemath import offsets as _offsets
from ..simplemath.batches import Batch

type Metric = Callable[..., float]  # (targets, predictions) and perhaps sample_weight, as in scikit-learn.
type Metrics = str | Metric | Iterable[str | Metric] | Mapping[str, str | Metric]


def accuracy(targets: Any, predictions: Any, sample_weight: Any = None) -> float:
    """The share of rows, or of the items of sequences, whose label is right. Several in a row must all be."""
    if type(targets) is tuple and type(predictions) is tuple and len(targets) and isinstance(targets[0], list):
        raise ValueError("accuracy expects one output, got several; for one of them, use models.task_metric")
    while isinstance(targets, list) and len(targets) and not np.isscalar(targets[0]):
        if list(map(len, targets)) != list(map(len, predictions)):
            raise ValueError("accuracy expects sequences of the same lengths in the targets and the predictions")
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


def measure(metric: Metric, sides: tuple[Batch, Batch], counted: Any, weights: np.ndarray | None) -> float:
    """A metric of (targets, predictions): of rows as arrays, of sequences as lists, and without what does not count.

    There is a weight for each row, or with several outputs for each example. A metric gets them if it asks.
    """
    if weights is not None and type(sides[0]) is not tuple and not weights.all():
        counted = weights > 0 if counted is None else counted & (weights > 0)
    given = [batches.in_form(side if counted is None else _only(side, counted), list) for side in sides]
    if weights is None or "sample_weight" not in declared_arguments(metric):
        return float(metric(*given))
    return float(metric(*given, sample_weight=weights if counted is None else weights[counted]))


def _only(batch: Batch, counted: np.ndarray) -> Batch:
    if type(batch) is not Ragged:
        return batch[counted]
    values = _only(batch.values, counted)
    return Ragged(values, batch.offsets if batch.depth > 1 else _offsets.from_lengths(counted)[batch.offsets])
