"""The regressor."""

import copy
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted

from ..losses import L2, Loss
from ..relevance.outputs import each
from ..simplemath import checks
from .base import NeuralEstimator
from .scaling import ColumnScaler


class NeuralRegressor(RegressorMixin, NeuralEstimator):
    """A network trained on half the squared error of one target or several. The settings are `NeuralEstimator`'s.

    With `standardize`, the targets are scaled too, so `tol` and the loss curves are in units of their variance.
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch on these examples."""
        return self._fit(X, y, sample_weight, None, partial=True)

    def predict(self, X: Any) -> np.ndarray:
        """A number for each example, or a row if y had several columns."""
        outputs = self._outputs(X)
        y = self.target_scaler_.inverse(outputs)
        return y[:, 0] if self.n_outputs_ == 1 else y

    def explain(self, X: Any, column: int = 0, *, method: str = "auto") -> Any:
        """How much each value of X adds to the prediction of a column of y, in its units. See `relevance.explain`."""
        check_is_fitted(self)
        unit = float(self.target_scaler_.scale[checks.indices("column", [column], self.n_outputs_)[0]])
        return each(lambda shares: shares * unit, self._explain(X, column, False, method))

    def _read_targets(self, y: Any, classes: Any, first: bool, partial: bool) -> np.ndarray:
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        y = y.reshape(len(y), -1)
        if first:
            self.n_outputs_ = y.shape[1]
        elif y.shape[1] != self.n_outputs_:
            raise ValueError(f"y has {y.shape[1]} columns, but it had {self.n_outputs_} in the first fit")
        return y

    def _scale_targets(self, y: np.ndarray, weights: np.ndarray | None, first: bool, partial: bool) -> np.ndarray:
        self.target_scaler_: ColumnScaler = ColumnScaler(y.shape[1]) if first else copy.copy(self.target_scaler_)
        if self.standardize if first else partial and self.target_scaler_.weight:
            self.target_scaler_.observe(y, weights, partial)
        return self.target_scaler_.transform(y)

    def _loss(self) -> Loss:
        return L2(output_weight=[0.5] * self.n_outputs_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
