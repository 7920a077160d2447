"""The scikit-learn estimators beside its MLP, at equal settings."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale

from simplednn.sklearn import NeuralClassifier, NeuralRegressor

from ..harness import OURS, Row, Side

warnings.filterwarnings("ignore", category=ConvergenceWarning)


def wine() -> tuple[Any, Any]:
    x, y = datasets.load_wine(return_X_y=True)
    return scale(x), y


def digits() -> tuple[Any, Any]:
    x, y = datasets.load_digits(return_X_y=True)
    return x / 16, y


def friedman() -> tuple[Any, Any]:
    return tuple(map(scale, datasets.make_friedman1(5000, noise=1, random_state=0)))


def wide() -> tuple[Any, Any]:
    x, y = datasets.make_classification(26_668, 300, n_informative=30, n_classes=10, class_sep=2, random_state=0)
    return scale(x), y


def words() -> tuple[Any, Any]:
    """Documents of 40 words under Zipf's law, a tenth of which tell the class."""
    rng = np.random.default_rng(0)
    y, ids = rng.integers(4, size=8000), (20_000 ** rng.random((8000, 40))).astype(int)
    ids[:, :4] = 100 + rng.integers(500, size=(8000, 4)) * 4 + y[:, None]
    places = np.arange(8000).repeat(40), ids.ravel()
    return (sparse.csr_matrix((np.ones(ids.size), places), (8000, 20_000)) > 0) * 40**-0.5, y


WORKLOADS: dict[str, tuple[Callable[[], tuple[Any, Any]], dict[str, Any]]] = {
    "wine, 133 × 13, 200 epochs": (wine, {"max_iter": 200}),
    "digits, 1,347 × 64, 100 epochs": (digits, {"max_iter": 100}),
    "digits, batch 16, 10 epochs": (digits, {"max_iter": 10, "batch_size": 16}),
    "regression, 3,750 × 10, 50 epochs": (friedman, {"max_iter": 50}),
    "20,001 × 300, hidden 256-128, 3 epochs": (wide, {"max_iter": 3, "hidden_layer_sizes": (256, 128)}),
    "sparse, 6,000 × 20,000, 2 epochs": (words, {"max_iter": 2, "learning_rate_init": 0.01}),
}


@cache
def split(name: str) -> list[Any]:
    """float32 for both sides: scikit-learn computes in the precision of X, and is slower in float64."""
    x, y = WORKLOADS[name][0]()
    return train_test_split(x.astype(np.float32), y.astype(np.float32) if y.dtype == float else y, random_state=0)


@cache
def fitted(name: str, seed: int) -> dict[str, Any]:
    """Neither stops early. Ours standardizes as it does by default, though these columns do not need it."""
    x, _, y, _ = split(name)
    kinds = (NeuralRegressor, MLPRegressor) if y.dtype.kind == "f" else (NeuralClassifier, MLPClassifier)
    settings = {"n_iter_no_change": np.inf, "random_state": seed, **WORKLOADS[name][1]}
    return {side: kind(**settings).fit(x, y) for side, kind in zip((OURS, "scikit-learn"), kinds, strict=True)}


def fits(name: str) -> Iterator[Side]:
    x, x_test, y, y_test = split(name)
    for side, estimator in fitted(name, 0).items():
        yield Side(side, partial(clone(estimator).fit, x, y), estimator.score(x_test, y_test))


def predictions(name: str, count: int | None) -> Iterator[Side]:
    _, x, _, y = split(name)
    for side, estimator in fitted(name, 0).items():
        yield Side(side, partial(estimator.predict, x[:count]), estimator.score(x, y))


def rows() -> Iterator[Row]:
    for name in WORKLOADS:
        yield Row(f"fit: {name}", partial(fits, name), must=3, tolerance=0.05, rounds=3)
    names = list(WORKLOADS)
    for label, name, count in [
        ("one row of digits", names[1], 1),
        ("450 rows of digits", names[1], None),
        ("6,667 × 300, hidden 256-128", names[4], None),
        ("sparse, 2,000 × 20,000", names[5], None),
    ]:
        yield Row(f"predict: {label}", partial(predictions, name, count), tolerance=0.05, rounds=3)


def report() -> str:
    lines = ["| Held-out accuracy or R², mean of three seeds | simplednn | With standardize=False | scikit-learn |"]
    lines.append("|---|---|---|---|")
    for name in WORKLOADS:
        x, x_test, y, y_test = split(name)
        scores = []
        for seed in range(3):
            ours, theirs = fitted(name, seed).values()
            unscaled = clone(ours).set_params(standardize=False).fit(x, y)
            scores.append([estimator.score(x_test, y_test) for estimator in (ours, unscaled, theirs)])
        lines.append("| {} | {:.3f} | {:.3f} | {:.3f} |".format(name, *np.mean(scores, axis=0)))
    return "\n".join(lines)
