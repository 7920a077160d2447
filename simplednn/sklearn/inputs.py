"""Reading X and sample weights: tables by scikit-learn's rules, and anything else by the model's."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from ..layers import Layer
from ..layers.boundary import admit
from ..losses import base as losses
from ..simplemath import SparseNDArray, batches, checks
from ..simplemath.kernels.rows import all_finite
from ..simplemath.ragged import rows_of, take_rows

_FLOATS = [checks.FLOAT64, checks.FLOAT32]


def read_table(estimator: Any, X: Any, first: bool) -> Any:
    """Dense or sparse float rows. The `first` time, the estimator learns the columns' number and names."""
    plain = not first and type(X) is np.ndarray and X.dtype in _FLOATS and not hasattr(estimator, "feature_names_in_")
    if plain and X.shape[1:] == (estimator.n_features_in_,) and len(X) and all_finite(X):
        return X  # `validate_data` would find nothing, and takes longer than a small network does.
    X = X.to_scipy() if isinstance(X, SparseNDArray) else X
    X = validate_data(estimator, X, reset=first, accept_sparse="csr", dtype=_FLOATS)
    return X if isinstance(X, np.ndarray) else SparseNDArray.from_scipy(X)


def read(estimator: Any, model: Layer, X: Any, first: bool) -> Any:
    """A batch for a model of the user's, which may or may not be a table."""
    if first and not model.reads_ids and isinstance(batches.as_batch(X, 1), np.ndarray | SparseNDArray):
        return read_table(estimator, X, first)
    return admit(model, X)


def width_of(X: Any) -> Any:
    """The length of X's vectors: a tuple for several inputs, and None where it holds whole numbers in ragged lists."""
    if type(X) is tuple:
        return tuple(map(width_of, X))
    try:
        return rows_of(batches.as_batch(X, 1)).shape[-1]
    except ValueError:
        return None


def require_one_row_each(model: Layer, x: Any, n_outputs: int) -> None:
    y = model(take_rows(x, np.arange(min(1, batches.count(x)))))
    if type(y) is not np.ndarray:
        raise ValueError("the model must give one row for each example: pool its sequences, or use a Tagger")
    if y.shape[1] != n_outputs:
        raise ValueError(f"the targets need a model with {n_outputs} outputs, but it has {y.shape[1]}")


def read_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight)
    if weights.shape not in ((), (len(y),)):
        raise ValueError(f"expected sample_weight of shape {(len(y),)}, got {weights.shape}")
    return losses.read_weights(np.broadcast_to(weights, len(y)), y)
