"""What the classifier and the regressor share: their settings, and a `Trainer` run by scikit-learn's rules."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..activations import Activation
from ..layers import Dense, Dropout, Layer, Sequential
from ..losses import Loss
from ..optimizers import Optimizer
from ..relevance import explain
from ..saveable import Saveable
from ..simplemath import SparseNDArray, batches, checks, random
from ..simplemath.ragged import take_rows
from ..training import Trainer
from ..training.holding_out import hold_out
from . import inputs, saving
from .scaling import ColumnScaler
from .solvers import SOLVERS

_AUTO_BATCH_SIZE = 200
_ROWS_AT_ONCE = 8192


class NeuralEstimator(BaseEstimator, Saveable):
    """The settings that scikit-learn's MLP has too keep its names and defaults.

    Args:
        hidden_layer_sizes, activation, dropout: the hidden layers, each followed by dropout at this rate.
        model: takes the place of those three. Either a layer, whose copy is trained from its present weights, or a
            function `(n_features, n_outputs)` that builds one. X may be whatever it reads, such as lists of ids.
        standardize: whether to scale the columns of a table, and a regressor's targets.
        solver: "adam", or "sgd" with Nesterov momentum 0.9, at `learning_rate_init` and with `alpha`. Or any
            `Optimizer`, whose copy is used as it is.
        alpha: the L2 penalty is alpha / 2 × Σ w² on each batch's total loss.
        batch_size: "auto" is 200.
        max_iter: the most epochs that one `fit` runs.
        tol, n_iter_no_change: `fit` ends once more epochs in a row than that have not lowered the loss by `tol`.
        early_stopping: go by the loss on a held-out `validation_fraction` instead, and keep the best epoch's weights.
        warm_start: `fit` goes on from the last one, with its layers and its scaling.
        random_state: with None, the randomness follows from `simplednn.seed`.
        verbose: show a progress bar.

    Attributes:
        model_, trainer_: the network and its `Trainer`. If the solver has `averaging`, `model_` holds the means.
        scaler_: what is done to a table before the network gets it, or None.
        n_iter_: the epochs of the last call.
        loss_curve_, validation_loss_curve_: the mean losses of every epoch so far, without the penalty.
    """

    scaler_: ColumnScaler | None
    solver_: str | Optimizer | None = None

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str | Activation = "relu",
        *,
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
        self.hidden_layer_sizes, self.activation, self.dropout = hidden_layer_sizes, activation, dropout
        self.model, self.standardize, self.dtype = model, standardize, dtype
        self.solver, self.alpha, self.learning_rate_init = solver, alpha, learning_rate_init
        self.batch_size, self.max_iter, self.shuffle = batch_size, max_iter, shuffle
        self.tol, self.n_iter_no_change = tol, n_iter_no_change
        self.early_stopping, self.validation_fraction = early_stopping, validation_fraction
        self.warm_start, self.random_state, self.verbose = warm_start, random_state, verbose

    # What a subclass knows

    def _read_targets(self, y: Any, classes: Any, first: bool, partial: bool) -> np.ndarray:
        """Check y and encode it. The `first` time, learn its kind and set `n_outputs_`."""
        raise NotImplementedError

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _weigh(self, y: np.ndarray, weights: np.ndarray | None, partial: bool) -> np.ndarray | None:
        return weights

    def _scale_targets(self, y: np.ndarray, weights: np.ndarray | None, first: bool, partial: bool) -> np.ndarray:
        return y

    def _strata(self, y: np.ndarray) -> np.ndarray:
        """The groups of examples that are each to give their share of the validation data."""
        return np.zeros(len(y), int)

    # Training

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train a new network, or with `warm_start` the last one further."""
        return self._fit(X, y, sample_weight, None, partial=False)

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any, partial: bool) -> Self:
        first = not (hasattr(self, "trainer_") and (partial or self.warm_start))
        batch_size, epochs = self._check_settings(partial)
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        with self._all_or_nothing(first) as before:
            y = self._read_targets(y, classes, first, partial)
            x = self._start(X) if first else self._read(X)
            if batches.count(x) != len(y):
                raise ValueError(f"found inconsistent numbers of samples: {batches.count(x)} in X and {len(y)} in y")

            given = inputs.read_weights(sample_weight, y)
            weights = self._weigh(y, given, partial)
            if weights is not None and not weights.all():  # As if those examples were not there.
                if not weights.any():
                    raise ValueError("the sample weights, or the class weights of all samples, are all zero")
                x, y, given, weights = take_rows((x, y, given, weights), np.flatnonzero(weights))
            if self.scaler_ and (first or partial):
                self.scaler_ = copy.copy(self.scaler_)
                self.scaler_.observe(x, given, partial)
            data = self._scale(x), self._scale_targets(y, given, first, partial), weights
            if not first:
                if epochs > 1 or len(y) > batch_size:  # A single step is all or nothing by itself.
                    before["trainer_"] = copy.deepcopy(self.trainer_)
                self._follow_solver()
            self._train(data, batch_size, epochs)
        return self

    def _check_settings(self, partial: bool) -> tuple[int, int]:
        """The batch size and the number of epochs. Layers and optimizers check the settings that they are given."""
        checks.non_negative("tol", self.tol)
        if self.n_iter_no_change != np.inf:
            checks.size("n_iter_no_change", self.n_iter_no_change)
        if partial and self.early_stopping:
            raise ValueError("partial_fit runs one epoch, so it cannot stop early: set early_stopping=False")
        batch_size = _AUTO_BATCH_SIZE if self.batch_size == "auto" else checks.size("batch_size", self.batch_size)
        return batch_size, 1 if partial else checks.size("max_iter", self.max_iter)

    @contextlib.contextmanager
    def _all_or_nothing(self, first: bool) -> Iterator[dict[str, Any]]:
        """An error brings back the attributes that this yields. Ctrl-C in training keeps what has been learnt."""
        before = vars(self).copy()
        try:
            for name in before:
                if first and name.endswith("_") and not name.startswith("_"):
                    delattr(self, name)
            yield before
        except BaseException as error:
            if isinstance(error, Exception) or not (hasattr(self, "trainer_") and self.trainer_.steps):
                self.__dict__ = before
            raise

    def _start(self, X: Any) -> Any:
        """Build the network and its trainer, and return X as it reads it."""
        seed = None if self.random_state is None else int(check_random_state(self.random_state).randint(2**31))
        with random.seeded(seed):
            if self.model is None:
                x = inputs.read_table(self, X, first=True)
                model = self._perceptron(x.shape[1])
            else:
                model = self._own_model(X)
                x = inputs.read(self, model, X, first=True)
                inputs.require_one_row_each(model, x, self.n_outputs_)
            trainer = Trainer(model, self._loss(), self._optimizer())
        scaled = self.standardize and hasattr(self, "n_features_in_")
        self.scaler_ = ColumnScaler(x.shape[1], isinstance(x, SparseNDArray)) if scaled else None
        self.trainer_, self.solver_ = trainer, self.solver
        return x

    def _perceptron(self, width: int) -> Layer:
        sizes: Any = self.hidden_layer_sizes
        activation = "sigmoid" if self.activation == "logistic" else self.activation
        layers: list[Layer] = []
        for size in sizes if np.iterable(sizes) else [sizes]:
            dense: Any = Dense(width, checks.size("hidden_layer_sizes", size), activation, dtype=self.dtype)
            bound = np.sqrt(6 / (width + size))  # As in scikit-learn: with zeros, all units would bend at the origin.
            dense.bias.value = random.generator().uniform(-bound, bound, size)
            layers.append(dense)
            layers += [Dropout(self.dropout)] if checks.fraction("dropout", self.dropout) else []
            width = size
        return Sequential(*layers, Dense(width, self.n_outputs_, dtype=self.dtype))

    def _own_model(self, X: Any) -> Layer:
        model: Any = self.model
        if callable(model) and not isinstance(model, Layer):
            model = model(inputs.width_of(X), self.n_outputs_)
        if not isinstance(model, Layer):
            raise ValueError(
                f"model must be a layer, or a function (n_features, n_outputs) that returns one; got {model}"
            )
        return copy.deepcopy(model)

    def _optimizer(self) -> Optimizer:
        if isinstance(self.solver, Optimizer):
            return copy.deepcopy(self.solver)
        if self.solver not in SOLVERS:
            raise ValueError(f'solver must be "adam", "sgd" or an Optimizer, got {self.solver!r}')
        rate = checks.positive("learning_rate_init", self.learning_rate_init)
        return SOLVERS[self.solver](rate, checks.non_negative("alpha", self.alpha))

    def _follow_solver(self) -> None:
        """Take up what `set_params` has changed since the last fit. The same solver keeps its state."""
        if self.solver != self.solver_:
            self.trainer_.optimizer, self.solver_ = self._optimizer(), self.solver
        elif isinstance(self.solver, str):
            wanted, present = vars(self._optimizer()), vars(self.trainer_.optimizer)
            present.update(learning_rate=wanted["learning_rate"], alpha=wanted["alpha"])

    def _train(self, data: tuple[Any, Any, Any], batch_size: int, epochs: int) -> None:
        options: dict[str, Any] = {}
        if self.early_stopping:
            share = checks.fraction("validation_fraction", self.validation_fraction)
            rng = np.random.default_rng(self.trainer_.seed)
            kept, held = hold_out(self._strata(data[1]), share, rng, "validation_fraction")
            data, options = take_rows(data, kept), {"validation": take_rows(data, held), "minimize": "loss"}
        best, waited, self.n_iter_ = np.inf, 0, 0

        def after_epoch(trainer: Trainer, scores: dict[str, float]) -> None:
            nonlocal best, waited
            loss = scores.get("val_loss", scores["loss"])
            best, waited = min(best, loss), 0 if loss <= best - self.tol else waited + 1
            self.n_iter_ += 1
            if waited > self.n_iter_no_change:
                trainer.stop()

        shuffle = self.shuffle and len(data[1]) > batch_size  # Within one batch the order means nothing.
        options |= {"epochs": epochs, "batch_size": batch_size, "shuffle": shuffle, "progress": bool(self.verbose)}
        self.__dict__.pop("averaged_", None)
        self.trainer_.fit(data[0], data[1], sample_weight=data[2], callbacks=[after_epoch], **options)
        self.trainer_.stopping = None  # Its copies of the weights would only make files larger.
        if self.trainer_.optimizer.averaging:
            with self.trainer_.optimizer.averaged():
                self.averaged_ = copy.deepcopy(self.trainer_.model)

    # Prediction

    def _read(self, X: Any) -> Any:
        if hasattr(self, "n_features_in_"):
            return inputs.read_table(self, X, first=False)
        return inputs.read(self, self.model_, X, first=False)

    def _scale(self, x: Any) -> Any:
        return self.scaler_.transform(x) if self.scaler_ else x

    def _outputs(self, X: Any) -> np.ndarray:
        if not hasattr(self, "trainer_"):
            check_is_fitted(self)
        x = self._scale(self._read(X))
        at_once = hasattr(self, "n_features_in_") and len(x) <= _ROWS_AT_ONCE  # `predict` copies its parts.
        return self.model_(x) if at_once else self.model_.predict(x)

    def _explain(self, X: Any, output: Any, contrast: bool, method: str) -> Any:
        return explain(self.model_, self._scale(self._read(X)), output, method=method, contrast=contrast)

    @property
    def model_(self) -> Layer:
        return vars(self).get("averaged_") or self.trainer_.model

    @property
    def coefs_(self) -> list[np.ndarray]:
        """The weight matrices, (in, out), which act on the scaled columns."""
        return [parameter.value for parameter in self.model_.parameters().values() if parameter.value.ndim == 2]

    @property
    def intercepts_(self) -> list[np.ndarray]:
        return [parameter.value for name, parameter in self.model_.parameters().items() if name.endswith("bias")]

    @property
    def loss_curve_(self) -> list[float]:
        return self.trainer_.history["loss"]

    @property
    def validation_loss_curve_(self) -> list[float] | None:
        return self.trainer_.history.get("val_loss")

    @property
    def loss_(self) -> float:
        return self.loss_curve_[-1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    # Files

    def __getstate__(self) -> dict[str, Any]:
        """For `simplednn.save`, which writes plain data."""
        return saving.as_plain_data(self.__dict__)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(saving.restored(self, state))

    def __reduce__(self) -> tuple[Any, ...]:
        """For pickle and copies, which can keep everything."""
        return object.__new__, (type(self),), vars(self).copy()
