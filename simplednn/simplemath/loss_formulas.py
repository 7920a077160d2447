"""Each loss and its derivative, once, for `simplednn.losses` and for the op catalogue.

A formula takes predictions p (or raw scores z) and targets t, both (rows, n), and returns `(terms, gradient)`. A row's
loss is the sum of its terms, and `gradient`, (rows, n), is that of the sum. There is a term for each output unless the
docstring says otherwise, so a weight or a mask for each output multiplies both results. Settings must be floats.
Nothing is checked here. Where values are clipped, the gradient is taken at the clipped values.
"""

from typing import Any

import numpy as np

from .kernels import compiled

MAPE_EPSILON, MCXENT_EPSILON, BINARY_XENT_EPSILON = 1e-7, 1e-10, 1e-5
_FLOOR = 1e-5  # Of the probabilities in `kld` and the norms in `cosine_proximity`.


def _sum(x: Any) -> Any:
    return x.sum(axis=1, keepdims=True)


def _times(t: Any, x: Any) -> Any:
    """t x, where a target of 0 cancels even an infinite x."""
    return t * np.where(t == 0, 0, x)


def averaged(terms: Any, gradient: Any) -> Any:
    """Turns a formula's sum over the outputs into their mean."""
    return terms * (1 / terms.shape[1]), gradient * (1 / terms.shape[1])


@compiled(rows=2)
def l1(p: Any, t: Any) -> Any:
    """|p − t|"""
    return np.abs(p - t), np.sign(p - t)


@compiled(rows=2)
def mae(p: Any, t: Any) -> Any:
    """|p − t| / n"""
    return averaged(*l1(p, t))


@compiled(rows=2)
def l2(p: Any, t: Any) -> Any:
    """(p − t)²"""
    return (p - t) ** 2, 2 * (p - t)


@compiled(rows=2)
def mse(p: Any, t: Any) -> Any:
    """(p − t)² / n"""
    return averaged(*l2(p, t))


@compiled(rows=2)
def mape(p: Any, t: Any, epsilon: float) -> Any:
    """100 |p − t| / (n max(|t|, ε))"""
    terms, gradient = mae(p, t)
    percent = 100 / np.maximum(np.abs(t), epsilon)
    return terms * percent, gradient * percent


@compiled(rows=2)
def msle(p: Any, t: Any) -> Any:
    """(log(1 + p) − log(1 + t))² / n"""
    size = np.log1p(np.abs(p - t) / (1 + np.minimum(p, t)))  # Of the difference: one logarithm, and nothing cancels.
    terms, gradient = mse(np.copysign(size, p - t), 0)
    return terms, gradient / (1 + p)


@compiled(rows=2)
def augmented_mse(p: Any, t: Any, pi: float, r: float) -> Any:
    """((1 − π) (p − t)² + π (r p)²) / 2"""
    return ((1 - pi) * (p - t) ** 2 + pi * (r * p) ** 2) / 2, (1 - pi) * (p - t) + pi * r * r * p


@compiled(rows=2)
def poisson(p: Any, t: Any) -> Any:
    """p − t log p"""
    return p - _times(t, np.log(p)), 1 - _times(t, 1 / p)


@compiled(rows=2)
def cosine_proximity(p: Any, t: Any) -> Any:
    """−p · t / (‖p‖ ‖t‖), with each norm at least 1e-5. One term for each row."""
    p_norm, t_norm = np.maximum(np.sqrt(_sum(p * p)), _FLOOR), np.maximum(np.sqrt(_sum(t * t)), _FLOOR)
    scale = 1 / (p_norm * t_norm)
    cosine = _sum(p * t) * scale
    return -cosine, p * (cosine / (p_norm * p_norm)) - t * scale


@compiled(rows=2)
def hinge(p: Any, t: Any) -> Any:
    """max(0, 1 − t p), for t = ±1"""
    return np.maximum(1 - t * p, 0), np.where(t * p < 1, -t, 0)


@compiled(rows=2)
def squared_hinge(p: Any, t: Any) -> Any:
    """max(0, 1 − t p)², for t = ±1"""
    short, gradient = hinge(p, t)
    return short * short, 2 * short * gradient


@compiled(rows=2)
def multiclass_hinge(z: Any, label: Any, classes: Any, margin: float) -> Any:
    """max(0, margin − (z[label] − z[rival])), where the rival is the first best other class. One term for each row.

    `label` is (rows, 1), and `classes` is the vector 0, 1, ..., n − 1.
    """
    gold = classes == label
    others = np.where(gold, -np.inf, z)
    best = others.max(axis=1, keepdims=True)
    rival = -classes == np.where(others == best, -classes, -np.inf).max(axis=1, keepdims=True)
    short = np.maximum(margin - (_sum(np.where(gold, z, 0)) - best), 0)
    return short, np.sign(short) * rival - np.sign(short) * gold


@compiled(rows=1)
def quantization(a: Any) -> Any:
    """Σ a² (1 − a)² + (S − 1)², with S = Σ a²: zero only if a is one-hot. One term for each row."""
    excess = _sum(a * a) - 1
    return _sum((a * (1 - a)) ** 2) + excess**2, 2 * a * ((1 - a) * (1 - 2 * a) + 2 * excess)


@compiled(rows=2)
def kld(p: Any, t: Any) -> Any:
    """t log(t / p), with both clipped to [1e-5, 1]"""
    p, t = np.clip(p, _FLOOR, 1), np.clip(t, _FLOOR, 1)
    return t * np.log(t / p), -t / p


@compiled(rows=2)
def mcxent(p: Any, t: Any, epsilon: float) -> Any:
    """−t log p, with p clipped to [ε, 1 − ε]. The negative log-likelihood is the same."""
    p = np.clip(p, epsilon, 1 - epsilon)
    return _times(t, -np.log(p)), _times(t, -1 / p)


@compiled(rows=2)
def mcxent_from_logits(z: Any, t: Any) -> Any:
    """−t log softmax(z). The softmax couples the outputs, so weights and masks must multiply t, not the results."""
    z = z - z.max(axis=1, keepdims=True)
    e = np.exp(z)
    total = _sum(e)
    return _times(t, np.log(total) - z), e * (_sum(t) / total) - t


@compiled(rows=2)
def binary_xent(p: Any, t: Any, epsilon: float) -> Any:
    """−t log p − (1 − t) log(1 − p), with p clipped to [ε, 1 − ε]"""
    (yes, d_yes), (no, d_no) = mcxent(p, t, epsilon), mcxent(1 - p, 1 - t, epsilon)
    return yes + no, d_yes - d_no


@compiled(rows=2)
def binary_xent_from_logits(z: Any, t: Any) -> Any:
    """log(1 + eᶻ) − t z, which is `binary_xent` of p = σ(z), written so that it cannot overflow"""
    e, positive = np.exp(-np.abs(z)), z > 0
    return _times(np.where(positive, 1 - t, -t), z) + np.log1p(e), np.where(positive, 1, e) / (1 + e) - t
