"""The formulas that `simplednn.activations` and the op catalogue share. They serve arrays and compiled code alike."""

from typing import Any

import numpy as np


def sigmoid(x: Any) -> Any:
    """1 / (1 + e⁻ˣ), written so that it cannot overflow."""
    e = np.exp(-np.abs(x))
    return np.where(x > 0, 1, e) / (1 + e)


def leaky_relu(x: Any, alpha: float = 0.01) -> Any:
    """x if x > 0, else α x"""
    return np.where(x > 0, x, alpha * x)


def elu(x: Any, alpha: float = 1.0) -> Any:
    """x if x > 0, else α (eˣ − 1)"""
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def softsign(x: Any) -> Any:
    """x / (1 + |x|)"""
    return x / (1 + np.abs(x))


def softplus(x: Any) -> Any:
    """ln(1 + eˣ), written so that it cannot overflow."""
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def softmax(x: Any, axis: int = -1) -> Any:
    """eˣ / Σ eˣ, written so that it cannot overflow."""
    e = np.exp(x - x.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def softmax_backward(y: Any, dy: Any, axis: int = -1) -> Any:
    """y (dy − Σ y dy)"""
    return y * (dy - (y * dy).sum(axis=axis, keepdims=True))
