"""Cross-entropy for one class out of several."""

import functools
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ..simplemath import batches, checks, compiled, loss_formulas
from ..simplemath.ragged import rows_of
from .base import RowLoss
from .termwise import summed


class LabelLoss(RowLoss):
    """A loss on a raw score for each class, whose target is the number of the right class.

    Args:
        class_weight: how much a row with each label counts: a weight per class, or a dict in which the default is 1.
        ignore_label: rows with this label count neither in the loss nor in its mean.
    """

    takes_scores = True

    def __init__(
        self, class_weight: Sequence[float] | Mapping[int, float] | None = None, ignore_label: int | None = None
    ) -> None:
        self.class_weight: Any = None
        if isinstance(class_weight, str):
            raise ValueError(
                f"class_weight must be a weight for each class, got {class_weight!r}; "
                "to balance the classes, pass 1 / np.bincount(y)"
            )
        if isinstance(class_weight, Mapping):
            self.class_weight = {label: checks.non_negative("class_weight", w) for label, w in class_weight.items()}
        elif class_weight is not None:
            self.class_weight = [checks.non_negative("class_weight", weight) for weight in class_weight]
        if not (ignore_label is None or isinstance(ignore_label, Integral)):
            raise ValueError(f"ignore_label must be one class number, such as -1, got {ignore_label!r}")
        self.ignore_label = ignore_label

    def read_rows(self, targets: np.ndarray, width: int) -> np.ndarray:
        if width < 2 and len(targets):
            raise ValueError("expected a score for each of at least 2 classes, got 1, whose loss would always be 0")
        if isinstance(self.class_weight, dict):
            checks.indices("the keys of class_weight to be labels", list(self.class_weight), width)
        elif self.class_weight is not None and len(self.class_weight) != width:
            raise ValueError(f"expected a class_weight for each of {width} classes, got {len(self.class_weight)}")
        return read_labels(targets, width, self.ignore_label)

    def counted(self, targets: Any) -> np.ndarray | None:
        return None if self.ignore_label is None else rows_of(targets) != self.ignore_label

    def decide(self, outputs: Any) -> Any:
        rows = rows_of(outputs)
        return outputs if rows.ndim == 1 else batches.like(outputs, rows.argmax(axis=1))  # A CRF has decided already.

    def row_weights(self, targets: np.ndarray) -> np.ndarray | None:
        counted = self.counted(targets)
        if self.class_weight is None:
            return counted
        table = self.class_weight if isinstance(self.class_weight, dict) else dict(enumerate(self.class_weight))
        labels, which = np.unique(targets, return_inverse=True)
        weights = np.array([table.get(label, 1.0) for label in labels.tolist()])[which]
        return weights if counted is None else weights * counted


class SoftmaxCrossEntropy(LabelLoss):
    """Softmax and cross-entropy in one, on raw scores z: end the model in a layer with no activation.

        q = (1 − smoothing) onehot(label) + smoothing / classes
        loss = log Σ eᶻ − q · z        dz = softmax(z) − q

    Args:
        class_weight, ignore_label: as for `LabelLoss`.
        label_smoothing: the share of each target that is spread evenly over all classes.

    >>> SoftmaxCrossEntropy()([[1000.0, -1000.0]], [1]).mean
    2000.0
    """

    def __init__(
        self,
        class_weight: Sequence[float] | Mapping[int, float] | None = None,
        ignore_label: int | None = None,
        label_smoothing: float = 0.0,
    ) -> None:
        super().__init__(class_weight, ignore_label)
        self.label_smoothing = checks.fraction("label_smoothing", label_smoothing)

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels, classes = targets.astype(y.dtype)[:, None], _classes(y.shape[1], y.dtype)
        return _cross_entropy(y, labels, classes, self.label_smoothing > 0, self.label_smoothing)


def read_labels(targets: np.ndarray, classes: int, ignore_label: int | None = None) -> np.ndarray:
    """One whole number per row, each a class or the label to ignore."""
    if targets.shape[1:] == (1,):
        targets = targets[:, 0]
    if targets.dtype.kind in "OUS" and targets.size and isinstance(first := targets.item(0), str | bytes):
        raise ValueError(
            f"expected labels to be class numbers, got {first!r}; number them with np.unique(y, return_inverse=True)"
        )
    if targets.ndim != 1:
        raise ValueError(f"expected one label per row, got shape {targets.shape}; for one-hot rows use y.argmax(-1)")
    if ignore_label is None:
        return checks.indices("labels", targets, classes)
    labels = checks.integers("labels", targets)
    checks.indices("labels", labels[labels != ignore_label], classes)
    return labels


@functools.lru_cache(16)
def _classes(count: int, dtype: np.dtype) -> np.ndarray:
    return np.arange(count, dtype=dtype)


@compiled(rows=2)
def _cross_entropy(z: Any, label: Any, classes: Any, smooth: bool, smoothing: float) -> Any:
    q = np.where(classes == label, np.ones_like(classes), 0)
    if smooth:
        q = (1 - smoothing) * q + smoothing / z.shape[1]
    return summed(z, q, None, loss_formulas.mcxent_from_logits)
