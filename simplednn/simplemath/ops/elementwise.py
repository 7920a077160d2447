"""Ops on each element of one array, or of two that broadcast. In a derivative, z is the result and g its gradient."""

import math
from typing import Any

import numpy as np

from . import fused
from .catalogue import Entry, Kind

SAME, FLOAT, STRICT = Kind.TRANSFORM_SAME, Kind.TRANSFORM_FLOAT, Kind.TRANSFORM_STRICT


def ratio(a: Any, b: Any) -> Any:
    """a / b, or 0 where b is 0."""
    return np.where(b == 0, 0, a / b)


def ufunc(function: np.ufunc, kind: Kind, definition: str, *gradients: Any, nd4j: str | None = None) -> None:
    """One of numpy's own. Unless told otherwise, ND4J has the same name for it."""
    name = function.__name__.replace("absolute", "abs")
    Entry(name, kind, definition, function, *gradients, nd4j=name if nd4j is None else nd4j)


def _round(x: Any, ties: str = "even") -> Any:
    if ties not in ("even", "away"):
        raise ValueError(f"expected ties to be 'even' or 'away', got {ties!r}")
    if x.dtype.kind != "f":
        return x.copy()
    if ties == "even":
        return np.rint(x)
    half = np.nextafter(x.dtype.type(0.5), x.dtype.type(0))  # With 0.5 itself, the sum could round up to a whole.
    return np.trunc(x + np.copysign(half, x))


ufunc(np.negative, SAME, "−x", lambda g, z, x: -g, nd4j="neg")
ufunc(np.absolute, SAME, "|x|", lambda g, z, x: g * np.sign(x))
ufunc(np.square, SAME, "x²", lambda g, z, x: 2 * g * x)
ufunc(np.sign, SAME, "−1, 0 or 1", None, nd4j="sign sgn")
ufunc(np.floor, SAME, "⌊x⌋", None)
ufunc(np.ceil, SAME, "⌈x⌉", None)
Entry("round", SAME, 'the nearest integer; ND4J\'s rule is `ties="away"`', _round, None, nd4j="round")
ufunc(np.sqrt, FLOAT, "√x", lambda g, z, x: g / (2 * z))
ufunc(np.exp, STRICT, "eˣ", lambda g, z, x: g * z)
ufunc(np.log, STRICT, "ln x", lambda g, z, x: g / x)
ufunc(np.log10, STRICT, "ln x / ln 10", lambda g, z, x: g / (x * math.log(10)))
ufunc(np.sin, STRICT, "sine, of radians", lambda g, z, x: g * np.cos(x))
ufunc(np.cos, STRICT, "cosine", lambda g, z, x: -g * np.sin(x))
ufunc(np.tan, STRICT, "tangent", lambda g, z, x: g * (1 + z * z))
ufunc(np.arcsin, STRICT, "inverse sine", lambda g, z, x: g / np.sqrt((1 - x) * (1 + x)), nd4j="asin")
ufunc(np.arccos, STRICT, "inverse cosine", lambda g, z, x: -g / np.sqrt((1 - x) * (1 + x)), nd4j="acos")
ufunc(np.arctan, STRICT, "inverse tangent", lambda g, z, x: g / (1 + x * x), nd4j="atan")
ufunc(np.sinh, STRICT, "hyperbolic sine", lambda g, z, x: g * np.cosh(x))
ufunc(np.cosh, STRICT, "hyperbolic cosine", lambda g, z, x: g * np.sinh(x))
ufunc(np.tanh, STRICT, "hyperbolic tangent", lambda g, z, x: g * (1 - z * z))
ufunc(np.arcsinh, STRICT, "ln(x + √(x² + 1))", lambda g, z, x: g / np.hypot(x, 1), nd4j="asinh")
ufunc(np.arccosh, STRICT, "ln(x + √(x² − 1))", lambda g, z, x: g / np.sinh(z), nd4j="acosh")
ufunc(np.arctanh, STRICT, "½ ln((1 + x) / (1 − x))", lambda g, z, x: g / ((1 - x) * (1 + x)), nd4j="atanh")
Entry("astype", Kind.TRANSFORM_ANY, "a copy in another dtype", lambda x, dtype: x.astype(dtype), lambda g, *_, dtype: g)
Entry("stop_gradient", SAME, "x, through which no gradient passes", lambda x: x, None)


def if_chosen(g: Any, z: Any, x: Any, y: Any) -> Any:
    """g where the result is x, and half of it on a tie."""
    return np.where(x == y, g / 2, np.where((x == z) | (x != x), g, 0))


def power_by_base(g: Any, z: Any, x: Any, y: Any) -> Any:
    return g * np.where(y == 0, 0, y * x ** (y.astype(z.dtype, copy=False) - 1))


def power_by_exponent(g: Any, z: Any, x: Any, y: Any) -> Any:
    return g * np.where(x == 0, 0, z * np.log(x, dtype=z.dtype))


def _over_squares(a: Any, x: Any, y: Any) -> Any:
    """a / (x² + y²), without overflow."""
    length = np.hypot(x, y)
    return ratio(ratio(a, length), length)


ufunc(np.add, Kind.SCALAR, "x + y", lambda g, z, x, y: g, lambda g, z, x, y: g)
ufunc(np.subtract, Kind.SCALAR, "x − y", lambda g, z, x, y: g, lambda g, z, x, y: -g, nd4j="sub")
ufunc(np.multiply, Kind.SCALAR, "x y", lambda g, z, x, y: g * y, lambda g, z, x, y: g * x, nd4j="mul")
ufunc(np.divide, Kind.SCALAR, "x / y", lambda g, z, x, y: g / y, lambda g, z, x, y: -g * z / y, nd4j="div")
ufunc(np.power, Kind.PAIRWISE, "xʸ", power_by_base, power_by_exponent, nd4j="pow")
ufunc(np.minimum, Kind.PAIRWISE, "the smaller", if_chosen, lambda g, z, x, y: if_chosen(g, z, y, x), nd4j="min")
ufunc(np.maximum, Kind.PAIRWISE, "the larger", if_chosen, lambda g, z, x, y: if_chosen(g, z, y, x), nd4j="max")
ufunc(
    np.arctan2,
    Kind.PAIRWISE,
    "the angle of the point (y, x); ND4J takes the two the other way round",
    lambda g, z, x, y: g * _over_squares(y, x, y),
    lambda g, z, x, y: -g * _over_squares(x, x, y),
    nd4j="atan2",
)
ufunc(np.hypot, Kind.PAIRWISE, "√(x² + y²)", lambda g, z, x, y: g * ratio(x, z), lambda g, z, x, y: g * ratio(y, z))

ufunc(np.equal, Kind.PAIRWISE_BOOL, "x = y, exactly", None, None, nd4j="eq")
ufunc(np.not_equal, Kind.PAIRWISE_BOOL, "x ≠ y", None, None, nd4j="neq")
ufunc(np.less, Kind.PAIRWISE_BOOL, "x < y", None, None, nd4j="")
ufunc(np.less_equal, Kind.PAIRWISE_BOOL, "x ≤ y", None, None, nd4j="")
ufunc(np.greater, Kind.PAIRWISE_BOOL, "x > y", None, None, nd4j="")
ufunc(np.greater_equal, Kind.PAIRWISE_BOOL, "x ≥ y", None, None, nd4j="")
ufunc(np.logical_or, Kind.PAIRWISE_BOOL, "x ≠ 0 or y ≠ 0", None, None, nd4j="or")
ufunc(np.logical_and, Kind.PAIRWISE_BOOL, "x ≠ 0 and y ≠ 0", None, None, nd4j="")
ufunc(np.logical_not, Kind.TRANSFORM_BOOL, "x = 0", None, nd4j="")


def choice(name: str, definition: str, test: Any, nd4j: str = "") -> None:
    """An op that takes a where `test(c)` holds, and b elsewhere."""
    gradients = lambda g, z, c, a, b: np.where(test(c), g, 0), lambda g, z, c, a, b: np.where(test(c), 0, g)
    Entry(name, Kind.CUSTOM, definition, lambda c, a, b: fused.where(test(c), a, b), None, *gradients, nd4j=nd4j)


choice("where", "a where c ≠ 0, else b", lambda c: c if c.dtype == bool else c != 0)
