"""The classifier."""

from collections.abc import Callable, Mapping, Sequence
from enum import Enum
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d

from ..activations import Activation, Sigmoid, Softmax
from ..layers import Layer
from ..losses import BinaryCrossEntropy, Loss, SoftmaxCrossEntropy
from ..losses.class_weights import class_weights
from ..optimizers import Optimizer
from ..serialization.objects import plain
from ..simplemath import compiled
from .base import NeuralEstimator


class NeuralClassifier(ClassifierMixin, NeuralEstimator):
    """A network that gives a raw score for each class, trained with cross-entropy.

    y holds labels of any kind, or for several labels at once a column of zeros and ones for each. The settings are
    those of `NeuralEstimator`, and:

    Args:
        class_weight: "balanced", or a dict from labels to how much their examples count; the default is 1.

    Attributes:
        classes_: the labels in the order of `predict_proba`'s columns, or the numbers of y's columns.
    """

    class_weight: Any

    def __init__(  # scikit-learn finds an estimator's settings in this signature, so they are all spelt out.
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str | Activation = "relu",
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        dropout: float = 0.0,
        model: Layer | Callable[[int, int], Layer] | None = None,
        standardize: bool = True,
        solver: str | Optimizer = "adam",
        alpha: float = 1e-4,
        batch_size: int | str = "auto",
        learning_rate_init: float = 1e-3,
        max_iter: int = 200,
        shuffle: bool = True,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        warm_start: bool = False,
        random_state: Any = None,
        verbose: bool = False,
        dtype: DTypeLike = "float32",
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """One epoch on these examples. The first call names all the `classes` that will ever come."""
        return self._fit(X, y, sample_weight, classes, partial=True)

    def predict(self, X: Any) -> np.ndarray:
        scores = self._outputs(X)
        return (scores > 0).astype(self.indicator_dtype_) if self.multilabel_ else self.classes_[scores.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A column for each of `classes_`. Rows sum to 1, unless an example can have several labels."""
        scores = self._outputs(X).astype(np.float64)
        return _squash(scores, Sigmoid() if self.multilabel_ else Softmax())

    def predict_log_proba(self, X: Any) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the examples whose label, or whose every label, is right."""
        return super().score(X, _for_numpy(y), sample_weight)

    def explain(self, X: Any, label: Any = None, *, method: str = "auto") -> Any:
        """How much each value of X speaks for a class. See `relevance.explain`.

        Args:
            label: one of `classes_`, or one for each example; by default the likeliest.
        """
        check_is_fitted(self)
        if np.ndim(label) > 1:
            raise ValueError(f"expected one label, or one for each example, got an array of shape {np.shape(label)}")
        target = None if label is None else self._numbers(np.ravel(_for_numpy(label if np.ndim(label) else [label])))
        return self._explain(X, target if np.ndim(label) or target is None else target[0], not self.multilabel_, method)

    def _read_targets(self, y: Any, classes: Any, first: bool, partial: bool) -> np.ndarray:
        y, classes = _for_numpy(y), _for_numpy(classes)
        y = np.asarray(y) if getattr(y, "ndim", 0) == 1 else y  # check_array makes floats of pandas' nullable integers.
        y = check_array(y, accept_sparse=True, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        y = y if isinstance(y, np.ndarray) else y.toarray()
        if y.dtype.kind in "mM" and np.isnat(y).any():
            raise ValueError("a label is missing: y contains NaT")
        check_classification_targets(y)
        multilabel = y.ndim == 2 and y.shape[1] > 1
        if not multilabel:
            y = column_or_1d(y, warn=True)
        elif not np.isin(y, (0, 1)).all():
            raise ValueError(f"a y with several columns must hold zeros and ones, got a {type_of_target(y)} one")

        if first:
            if partial and classes is None and not multilabel:
                raise ValueError("classes must be passed on the first call to partial_fit")
            self.multilabel_, self.indicator_dtype_ = multilabel, y.dtype if multilabel else None
            self.classes_ = np.arange(y.shape[1]) if multilabel else np.unique(y if classes is None else classes)
            self.n_outputs_ = len(self.classes_)
            if self.n_outputs_ < 2:
                raise ValueError(f"expected at least 2 classes, got 1 class: {self.classes_.tolist()}")
        if y.shape[1:] != (self.classes_.shape if self.multilabel_ else ()):
            raise ValueError(f"y has shape {y.shape}, which does not go with the y of the first fit")
        if multilabel:
            return y.astype(np.float32)
        if classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise ValueError(f"classes={classes!r} is not the same as on the first call: {self.classes_.tolist()}")
        return self._numbers(y)

    def _numbers(self, y: np.ndarray) -> np.ndarray:
        """The place of each label in `classes_`."""
        distinct, which = np.unique(y, return_inverse=True)
        labels = plain(list(distinct))
        known = {label: number for number, label in enumerate(plain(list(self.classes_)))}
        if unknown := [label for label in labels if label not in known]:
            raise ValueError(f"y has {unknown!r:.200}, but the classes are {list(known)!r:.200}")
        return np.array([known[label] for label in labels], np.int64)[which]

    def _weigh(self, y: np.ndarray, weights: np.ndarray | None, partial: bool) -> np.ndarray | None:
        if self.class_weight is None:
            return weights
        if self.multilabel_:
            raise ValueError("class_weight needs one label for each example; for several, use sample_weight")
        if partial and isinstance(self.class_weight, str) and self.class_weight == "balanced":
            raise ValueError('partial_fit sees only a part of the data, so class_weight must be a dict, not "balanced"')
        table = class_weights(plain(self.class_weight), plain(list(self.classes_)), y, weights)
        return table[y] if weights is None else table[y] * weights

    def _strata(self, y: np.ndarray) -> np.ndarray:
        return super()._strata(y) if self.multilabel_ else y

    def _loss(self) -> Loss:
        summed = [self.n_outputs_] * self.n_outputs_  # scikit-learn adds the labels' losses up.
        return BinaryCrossEntropy(output_weight=summed) if self.multilabel_ else SoftmaxCrossEntropy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


def _for_numpy(labels: Any) -> Any:
    """The same labels in a form that numpy and scikit-learn get right."""
    if isinstance(labels, list | tuple):  # numpy would cut a member of a `(str, Enum)` out of the text "Colour.RED".
        return [plain(label) if isinstance(label, Enum) else label for label in labels]
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "T":  # scikit-learn's metrics fail on a StringDType.
        return labels.astype(object)
    return labels


@compiled(rows=1)
def _squash(scores: Any, activation: Activation) -> Any:
    return activation(scores)
