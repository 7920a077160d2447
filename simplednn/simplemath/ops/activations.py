"""Activations, and the derivatives that ND4J offers as ops of their own."""

from typing import Any

import numpy as np

from .. import activation_formulas as formulas
from . import fused
from .axes import one_axis
from .catalogue import Entry, Kind, parameters_of

STRICT = Kind.TRANSFORM_STRICT


def activation(name: str, kind: Kind, definition: str, formula: Any, slope: Any, nd4j: str) -> None:
    """An op from two formulas of x and perhaps α: the function, and its derivative (None if that is zero)."""

    def forward(x: Any, **settings: float) -> Any:
        return fused.each(formula, x, settings=[*map(float, settings.values())])

    def chained(x: Any, g: Any, *settings: float) -> Any:
        return g * slope(x, *settings)

    def backward(g: Any, z: Any, x: Any, **settings: float) -> Any:
        return fused.each(chained, x, g, settings=[*map(float, settings.values())])

    own = parameters_of(formula)
    Entry(name, kind, definition, forward, slope and backward, nd4j=nd4j, floats=True, parameters=own)


def _leaky_relu_slope(x: Any, alpha: float = 0.01) -> Any:
    return np.where(x > 0, np.ones_like(x), alpha)


def _elu_slope(x: Any, alpha: float = 1.0) -> Any:
    return np.where(x > 0, 1, alpha * np.exp(np.minimum(x, 0)))


def _elu_curvature(x: Any, alpha: float) -> Any:
    return np.where(x > 0, 0, _elu_slope(x, alpha))


def _hard_tanh_slope(x: Any) -> Any:
    return np.ones_like(x) * (np.abs(x) < 1)


def _hard_tanh_backward(g: Any, z: Any, x: Any) -> Any:
    return g * _hard_tanh_slope(x)


def _sigmoid_slope(x: Any) -> Any:
    s = formulas.sigmoid(-np.abs(x))  # The slope is even, and on this side 1 − σ loses no digits.
    return s * (1 - s)


def _sigmoid_curvature(x: Any) -> Any:
    return _sigmoid_slope(x) * (1 - 2 * formulas.sigmoid(x))


def _softsign_slope(x: Any) -> Any:
    return 1 / (1 + np.abs(x)) ** 2


def _softsign_curvature(x: Any) -> Any:
    return -2 * np.sign(x) * _softsign_slope(x) / (1 + np.abs(x))


Entry("relu", Kind.SCALAR, "max(x, 0)", lambda x: np.maximum(x, 0), lambda g, z, x: g * (x > 0), nd4j="relu")
Entry("step", Kind.SCALAR, "[x > cutoff]", lambda x, cutoff=0.0: (x > cutoff).astype(x.dtype), None, nd4j="step")
Entry("hard_tanh", STRICT, "x clipped to [−1, 1]", lambda x: x.clip(-1, 1), _hard_tanh_backward, nd4j="hardTanh")
for row in [
    ("leaky_relu", Kind.SCALAR, "x if x > 0, else α x", formulas.leaky_relu, _leaky_relu_slope, "leakyRelu"),
    ("leaky_relu_derivative", Kind.SCALAR, "1 if x > 0, else α", _leaky_relu_slope, None, "leakyReluDerivative"),
    ("elu", Kind.SCALAR, "x if x > 0, else α (eˣ − 1)", formulas.elu, _elu_slope, "elu"),
    ("elu_derivative", Kind.SCALAR, "1 if x > 0, else α eˣ", _elu_slope, _elu_curvature, "eluDerivative"),
    ("hard_tanh_derivative", STRICT, "[−1 < x < 1]", _hard_tanh_slope, None, "hardTanhDerivative"),
    ("sigmoid", STRICT, "σ = 1 / (1 + e⁻ˣ)", formulas.sigmoid, _sigmoid_slope, "sigmoid"),
    ("sigmoid_derivative", STRICT, "σ (1 − σ), at x", _sigmoid_slope, _sigmoid_curvature, "sigmoidDerivative"),
    ("softsign", STRICT, "x / (1 + |x|)", formulas.softsign, _softsign_slope, "softsign"),
    ("softsign_derivative", STRICT, "1 / (1 + |x|)²", _softsign_slope, _softsign_curvature, "softsignDeriviative"),
    ("softplus", STRICT, "ln(1 + eˣ)", formulas.softplus, formulas.sigmoid, "softplus"),
]:
    activation(*row)


def shifted_exp(x: Any, top: Any) -> Any:
    return np.exp(x - top)


def _share(x: Any, top: Any, scale: Any) -> Any:
    return shifted_exp(x, top) * scale


def _softmax(x: Any, axis: int = -1) -> Any:
    axis = one_axis(axis, x.ndim)
    if not x.size:
        return x.copy()
    if axis == x.ndim - 1 and not x.flags.fnc:
        return fused.by_row(formulas.softmax, x.reshape(-1, x.shape[-1])).reshape(x.shape)
    if x.size < fused.SMALL:
        return formulas.softmax(x, axis)
    top = fused.total(fused.itself, (axis,), x, how=np.maximum)
    return fused.each(_share, x, top, 1 / fused.total(shifted_exp, (axis,), x, top))


def _softmax_backward(g: Any, z: Any, x: Any, axis: int) -> Any:
    if (axis := one_axis(axis, x.ndim)) == x.ndim - 1 and x.size:
        rows = [y.reshape(-1, x.shape[-1]) for y in (z, g)]
        return fused.by_row(formulas.softmax_backward, *rows).reshape(x.shape)
    return formulas.softmax_backward(z, g, axis)


Entry("softmax", Kind.CUSTOM, "eˣ / Σ eˣ", _softmax, _softmax_backward, nd4j="softmax", floats=True)
