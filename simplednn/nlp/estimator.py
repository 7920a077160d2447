"""What `Tagger` and `TextClassifier` share: scikit-learn's conventions, labels, training runs and files."""

import copy
import itertools
import numbers
import os
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from .. import serialization
from ..layers import Bidirectional, Sequential
from ..losses.base import read_weights
from ..saveable import OWN_CLASSES, Saveable, declared_arguments
from ..serialization.objects import LOST_FUNCTION
from ..simplemath import checks, random
from ..training import Trainer
from ..training.holding_out import hold_out
from ..training.stopping import EarlyStopping
from .inputs import require_same_kind


class NotFittedError(ValueError, AttributeError):
    """A model was used before `fit`."""


class Estimator(Saveable):
    """The constructor only stores its arguments, and what `fit` learns ends in an underscore.

    A subclass writes `_read`, which checks a user's examples and labels, `_learn` and `score`.
    """

    cell: Any
    random_state: int | None
    progress: bool | None
    model_: Sequential
    reader_: Any
    labels_: list[Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in declared_arguments(type(self))}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments, for the next `fit`."""
        if unknown := params.keys() - self.get_params().keys():
            raise ValueError(f"{type(self).__name__} has no setting {min(unknown)!r}; it has {list(self.get_params())}")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags

        return Tags(None, TargetTags(required=True), input_tags=InputTags(two_d_array=False, string=True))

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the columns of `predict_proba`."""
        self._require_fitted()
        alike = set(map(type, self.labels_)) in ({str}, {int}, {float}, {bool})
        if alike and (array := np.array(self.labels_)).tolist() == self.labels_:  # numpy may round a huge integer.
            return array
        return np.fromiter(self.labels_, object)

    def _require_fitted(self) -> None:
        if "model_" not in vars(self):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet: call fit, or load a saved one")

    # Training

    def _read(self, x: Any, y: Any) -> tuple[list[Any], list[Any]]:
        raise NotImplementedError

    def _learn(self, x: list[Any], y: list[Any], weights: np.ndarray | None, held: Any) -> None:
        raise NotImplementedError

    def score(self, x: Any, y: Any, /) -> float:
        raise NotImplementedError

    def _fit(self, x: Any, y: Any, sample_weight: Any, validation: Any, **learned: Any) -> Self:
        """Learn on a copy, so that a fit that fails leaves this model as it was."""
        x, y = self._read(x, y)
        weights = self._read_weights(sample_weight, len(x))
        kept, fresh = np.arange(len(x)) if weights is None else np.flatnonzero(weights), copy.copy(self)
        vars(fresh).update(learned)
        with random.seeded(self.random_state):
            if isinstance(validation, numbers.Real):
                split = hold_out(self._strata(y)[kept], float(validation), random.generator(), "validation")
                kept, held = (kept[side] for side in split)
                validation = [x[i] for i in held], [y[i] for i in held]
            elif validation is not None:
                validation = self._read_validation(validation)
                require_same_kind("validation data: ", y, validation[1])
            fresh._learn(
                [x[i] for i in kept], [y[i] for i in kept], None if weights is None else weights[kept], validation
            )
        vars(self).update(vars(fresh))
        return self

    def _strata(self, y: list[Any]) -> np.ndarray:
        """The groups of examples that are each to give their share of the validation data."""
        return np.zeros(len(y), int)

    def _read_weights(self, sample_weight: Any, count: int) -> np.ndarray | None:
        weights = read_weights(sample_weight, range(count))
        if weights is not None and type(weights) is not np.ndarray:
            raise ValueError("expected one sample_weight for each example")
        if weights is not None and count and not weights.any():
            raise ValueError("the sample weights are all zero")
        return weights

    def _read_validation(self, validation: Any) -> tuple[list[Any], list[Any]]:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise ValueError("expected validation to be a pair (examples, labels), or the share to hold out")
        try:
            x, y = self._read(*validation)
        except ValueError as error:
            raise ValueError(f"validation data: {error}") from None
        if not x:
            raise ValueError("validation data: expected at least one example, got none")
        return x, y

    def _setting(self, name: str, default: Any) -> Any:
        """The user's choice, or the default if that is None."""
        given = getattr(self, name)
        return default if given is None else (checks.size if type(default) is int else checks.positive)(name, given)

    def _train(self, trainer: Trainer, held: Any, *data: Any, **options: Any) -> None:
        """Run the trainer. With validation data, end on the epoch that scored best, and the latest of several."""
        best, scores = EarlyStopping("score", 1), []

        def validate(trainer: Trainer, _: object) -> None:
            scores.append(self.score(*held))
            best.observe(self.model_, {"score": scores[-1] + 1e-12 * trainer.epochs})

        self.history_ = trainer.fit(*data, callbacks=[validate] if held else [], progress=self.progress, **options)
        if held:
            best.restore_best(self.model_)
            self.history_["val_score"] = scores
        self.model_, self.reader_ = copy.deepcopy((self.model_, self.reader_))  # A copy has no room for gradients.

    def _number_labels(self, labels: Sequence[Any]) -> np.ndarray:
        """Set `labels_`, and return the place in it of each of these."""
        distinct = list(dict.fromkeys(labels))
        if len(distinct) < 2:
            raise ValueError(f"expected at least two different labels to learn from, got {distinct}")
        try:
            self.labels_ = sorted(distinct)
        except TypeError:
            self.labels_ = distinct
        place = dict(zip(self.labels_, itertools.count()))
        return np.fromiter(map(place.__getitem__, labels), np.int64, len(labels))

    # Files

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the settings, vocabulary, labels and weights to one file."""
        self._require_fitted()
        serialization.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], classes: type | Iterable[type] = ()) -> Self:
        """Read what `save` wrote. `classes` are as for `simplednn.load`."""
        loaded = serialization.load(path, [cls, *([classes] if isinstance(classes, type) else classes)])
        if not isinstance(loaded, cls):
            raise ValueError(f"cannot load {path}: it holds a {type(loaded).__name__}, not a {cls.__name__}")
        return loaded

    def __getstate__(self) -> dict[str, Any]:
        """For files, which hold a cell by its name, and a seed but no generator."""
        cell = self.cell
        if callable(cell):
            cell = cell.__name__ if isinstance(cell, type) else LOST_FUNCTION
        seed = self.random_state if isinstance(self.random_state, numbers.Integral) else None
        return vars(self) | {"cell": cell, "random_state": seed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The name of a user's cell becomes its class again, which the network's recurrent layers have."""
        vars(self).update(state)
        layers = self.model_.layers if "model_" in state else []
        for layer in [both.layer for both in layers if isinstance(both, Bidirectional)]:
            for kind in type(layer), type(getattr(layer, "cell", layer)):
                if kind.__name__ == self.cell and kind not in OWN_CLASSES.values():
                    self.cell = kind

    def __reduce__(self) -> tuple[Any, ...]:
        return object.__new__, (type(self),), vars(self)
