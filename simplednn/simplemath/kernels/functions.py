"""numpy's element-wise functions on vectors, without branches or library calls, to a few units in the last place.

NaN stays NaN, and infinities give their limits.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .simd import Vector


class _Format(NamedTuple):
    mantissa_bits: int
    bias: int
    exp_terms: int
    log_terms: int


_FORMATS = {4: _Format(23, 127, 7, 5), 8: _Format(52, 1023, 13, 11)}
_LN2_HIGH, _LN2_LOW = 0.693359375, -2.1219444005469058e-4  # The first has few bits: its multiples are exact.


def _polynomial(x: Vector, coefficients: Sequence[float]) -> Vector:
    """c0 + c1 x + c2 x² + ..."""
    total = x.like(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """(s, p) with eˣ = s (1 + p), where s is a power of 2. It is 0 or infinite outside the normal numbers."""
    form = _FORMATS[x.lanes.size]
    low, high = -form.bias * math.log(2), (form.bias + 1) * math.log(2)
    x = x.compare("<", low).where(low, x)
    x = x.compare(">", high).where(high, x)
    shift = 1.5 * 2.0**form.mantissa_bits + form.bias  # Adding this rounds, and leaves an exponent in the low bits.
    shifted = x * (1 / math.log(2)) + shift
    n = shifted - shift
    r = n * -_LN2_LOW + (n * -_LN2_HIGH + x)
    series = _polynomial(r, [1 / math.factorial(k) for k in range(2, form.exp_terms + 1)])
    return shifted.bitwise("shl", form.mantissa_bits), (r * r).rounded() * series + r


def exp(x: Vector) -> Vector:
    scale, p = _exp_parts(x)
    return (scale * (p + 1)).rounded()


def expm1(x: Vector) -> Vector:
    scale, p = _exp_parts(x)
    return scale.compare("==", math.inf).where(scale, scale * p + (scale - 1))


def tanh(x: Vector) -> Vector:
    scale, p = _exp_parts((x.call("fabs") * -2).rounded())
    t = scale * p + (scale - 1)
    return (t / (t + 2)).call("copysign", x)


def log(x: Vector) -> Vector:
    """With x = m 2ⁿ and m near 1: log x = n log 2 + 2 atanh((m − 1) / (m + 1))."""
    form = _FORMATS[x.lanes.size]
    bits, one = form.mantissa_bits, form.bias << form.mantissa_bits
    n = x.bitwise("lshr", bits).bitwise("or_", one + (bits << bits)) - (2.0**bits + form.bias)
    m = x.bitwise("and_", (1 << bits) - 1).bitwise("or_", one)
    large = m.compare(">", math.sqrt(2))
    m, n = large.where(m * 0.5, m), n + large
    s = (m - 1) / (m + 1)
    series = _polynomial((s * s).rounded(), [2 / (2 * k + 1) for k in range(form.log_terms)])
    y = n * _LN2_HIGH + (s * series + n * _LN2_LOW)
    y = x.compare("<", math.inf).where(y, x)
    return x.compare("<=", 0).where(x.compare("==", 0).where(-math.inf, math.nan), y)


def log1p(x: Vector) -> Vector:
    u = x.rounded() + 1
    y = log(u) * (x / (u - 1))  # The quotient undoes the rounding of 1 + x.
    return u.compare("==", 1).where(x, u.compare("==", math.inf).where(u, y))


def _extreme(relation: str) -> Callable[[Vector, Vector], Vector]:
    return lambda a, b: b.compare("!=", b).where(b, b.compare(relation, a).where(b, a))


def _comparison(relation: str) -> Callable[[Vector, Vector], Vector]:
    return lambda a, b: a.compare(relation, b)


def _logical(instruction: str) -> Callable[..., Vector]:
    return lambda *xs: Vector(xs[0].lanes, getattr(xs[0].lanes.builder, instruction)(*[x.truth for x in xs]))


# By numpy's names.
FUNCTIONS: dict[str, Callable[..., Vector]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "negative": operator.neg,
    "square": lambda x: x * x,
    "absolute": lambda x: x.call("fabs"),
    "sqrt": lambda x: x.call("sqrt"),
    "copysign": lambda x, y: x.call("copysign", y),
    "sign": lambda x: x.compare(">", 0).where(1, x.compare("<", 0).where(-1, x)),
    "exp": exp,
    "expm1": expm1,
    "log": log,
    "log1p": log1p,
    "tanh": tanh,
    "maximum": _extreme(">"),
    "minimum": _extreme("<"),
    "where": Vector.where,
    "widen": lambda x: x,  # Broadcasting, spelled out.
    "less": _comparison("<"),
    "less_equal": _comparison("<="),
    "greater": _comparison(">"),
    "greater_equal": _comparison(">="),
    "equal": _comparison("=="),
    "not_equal": _comparison("!="),
    "bitwise_and": _logical("and_"),
    "bitwise_or": _logical("or_"),
    "invert": _logical("not_"),
}
