"""Reductions of one array. N is the size of a slice."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import fused
from .activations import shifted_exp
from .axes import Axes, as_last, count, from_last, kept_shape, reduction
from .catalogue import Kind
from .elementwise import ratio

SAME, FLOAT = Kind.REDUCE_SAME, Kind.REDUCE_FLOAT
_ARGMAX, _ARGMIN = np.ndarray.argmax, np.ndarray.argmin


def by_ufunc(how: np.ufunc) -> Any:
    return lambda x, axes: how.reduce(x, axes, keepdims=True)


def _sum(x: Any, axes: Axes, dtype: Any = None) -> Any:
    return np.add.reduce(x, axes, dtype, keepdims=True)


def _prod(x: Any, axes: Axes, dtype: Any = None) -> Any:
    return np.multiply.reduce(x, axes, dtype, keepdims=True)


def _prod_backward(g: Any, z: Any, x: Any, axes: Axes) -> Any:
    """The product of the elements before each one times that of those after it, which also holds with zeros."""
    flat = as_last(x, axes)
    others = np.ones_like(flat)
    others[..., 1:] = np.cumprod(flat[..., :-1], -1)
    others[..., :-1] *= np.cumprod(flat[..., :0:-1], -1)[..., ::-1]
    return g * from_last(others, x.shape, axes)


def _among_ties(g: Any, z: Any, x: Any, axes: Axes) -> Any:
    chosen = ((x == z) | (x != x)).astype(g.dtype)
    return chosen * (g / _sum(chosen, axes))


def _among_abs_ties(g: Any, z: Any, x: Any, axes: Axes, how: np.ufunc = np.maximum) -> Any:
    size = np.abs(x)
    if x.size and (z < np.finfo(x.dtype).tiny).any():  # A fused loop gives 0 for a subnormal number: no element ties.
        z = how.reduce(size, axes, keepdims=True)
    return np.sign(x) * _among_ties(g, z, size, axes)


def _widened(x: Any) -> Any:
    """The least value of a signed type, such as −128, has no absolute value in that type."""
    return x.astype(np.int64, copy=False) if x.dtype.kind == "i" else x


def _abs_sum(x: Any, axes: Axes) -> Any:
    return fused.total(np.abs, axes, _widened(x))


def _abs_max(x: Any, axes: Axes) -> Any:
    return fused.total(np.abs, axes, _widened(x), how=np.maximum)


def _minus_abs(x: Any) -> Any:
    return -np.abs(x)


def _abs_min(x: Any, axes: Axes) -> Any:
    if x.dtype.kind != "f" or not x.size:
        return np.abs(_widened(x)).min(axes, keepdims=True)
    return -fused.total(_minus_abs, axes, x, how=np.maximum)


def _by_sign(g: Any, z: Any, x: Any, axes: Axes) -> Any:
    return g * np.sign(x)


reduction("sum", SAME, "Σ x", _sum, lambda g, z, x, axes: g, nd4j="sum")
reduction("prod", SAME, "Π x", _prod, _prod_backward, nd4j="prod")
reduction("max", SAME, "the largest", by_ufunc(np.maximum), _among_ties, nd4j="max")
reduction("min", SAME, "the smallest", by_ufunc(np.minimum), _among_ties, nd4j="min")
reduction("abs_sum", SAME, "Σ |x|", _abs_sum, _by_sign, nd4j="asum")
reduction("abs_max", SAME, "max |x|", _abs_max, _among_abs_ties, nd4j="amax")
reduction("abs_min", SAME, "min |x|", _abs_min, functools.partial(_among_abs_ties, how=np.minimum), nd4j="amin")


def averaged(term: Any, axes: Axes, *arrays: Any) -> Any:
    """The mean of a term. float16 is added up in float32, where it does not overflow."""
    if arrays[0].dtype == np.float16:
        return averaged(term, axes, *[x.astype(np.float32) for x in arrays]).astype(np.result_type(*arrays))
    return fused.total(term, axes, *arrays) / count(arrays[0], axes)


def _mean(x: Any, axes: Axes) -> Any:
    return averaged(fused.itself, axes, x)


def _squared_norm(x: Any, axes: Axes) -> Any:
    return fused.total(np.square, axes, x)


def _norm_max(x: Any, axes: Axes) -> Any:
    return _abs_max(x, axes) if x.size else _abs_sum(x, axes)


_SMALL_POWERS = range(1, 9)  # Multiplying is faster than a logarithm and an exponential.


def _abs_power(x: Any, p: float) -> Any:
    return np.exp(p * np.log(np.abs(x)))


def _scaled_power(x: Any, top: Any, p: float) -> Any:
    return _abs_power(x / top, p)


@functools.cache
def _scaled_whole_power(p: int) -> Callable[[Any, Any], Any]:
    return lambda x, top: np.abs(x / top) ** p


def _norm_p(x: Any, p: float, axes: Axes) -> Any:
    if not 0 < p < math.inf:
        raise ValueError(f"expected p to be finite and above 0, got {p!r}; norm_max is the limit for large p")
    top = _norm_max(x, axes)  # Without it, a large p would overflow.
    top = np.where((top > 0) & (top < np.inf), np.maximum(top, np.finfo(top.dtype).tiny), 1)
    term, settings = (_scaled_whole_power(int(p)), []) if p in _SMALL_POWERS else (_scaled_power, [float(p)])
    return top * fused.total(term, axes, x, top, settings=settings) ** (1 / float(p))


def _norm_p_backward(g: Any, z: Any, x: Any, p: float, axes: Axes) -> Any:
    return g * np.where((x == 0) | (z == 0), 0, np.sign(x) * (np.abs(x) / z) ** (p - 1))


def _logsumexp(x: Any, axes: Axes) -> Any:
    top = fused.total(fused.itself, axes, x, how=np.maximum) if x.size else _sum(x, axes)
    top = np.where(np.isfinite(top), top, 0)
    return top + np.log(fused.total(shifted_exp, axes, x, top))


def _logsumexp_backward(g: Any, z: Any, x: Any, axes: Axes) -> Any:
    shares = np.exp(x - z)
    return shares * (g / _sum(shares, axes))  # Their sum is not 1 where a large z has been rounded.


def _surprise(x: Any) -> Any:
    return np.where(x == 0, 0, -x * np.log(x))


def _d_surprise(x: Any) -> Any:
    """0 at 0, so that a probability that has underflowed gives no NaN."""
    return np.where(x == 0, 0, -np.log(x) - 1)


def _entropy(x: Any, axes: Axes) -> Any:
    return fused.total(_surprise, axes, x)


reduction("mean", FLOAT, "μ = Σ x / N", _mean, lambda g, z, x, axes: g / count(x, axes), nd4j="mean")
reduction(
    "abs_mean",
    FLOAT,
    "Σ |x| / N",
    lambda x, axes: averaged(np.abs, axes, x),
    lambda g, z, x, axes: g / count(x, axes) * np.sign(x),
    nd4j="amean",
)
reduction("norm1", FLOAT, "Σ |x|", _abs_sum, _by_sign, nd4j="norm1")
reduction(
    "norm2",
    FLOAT,
    "√Σ x²",
    lambda x, axes: np.sqrt(_squared_norm(x, axes)),
    lambda g, z, x, axes: x * ratio(g, z),
    nd4j="norm2",
)
reduction("norm_max", FLOAT, "max |x|", _norm_max, _among_abs_ties, nd4j="normmax")
reduction("squared_norm", FLOAT, "Σ x²", _squared_norm, lambda g, z, x, axes: 2 * g * x, nd4j="squaredNorm")
reduction("norm_p", FLOAT, "(Σ |x|ᵖ)^(1/p)", _norm_p, _norm_p_backward)
reduction("logsumexp", FLOAT, "ln Σ eˣ", _logsumexp, _logsumexp_backward, nd4j="logSumExp")
reduction("entropy", FLOAT, "−Σ x ln x", _entropy, lambda g, z, x, axes: g * _d_surprise(x), nd4j="entropy")
reduction(
    "shannon_entropy",
    FLOAT,
    "−Σ x log₂ x",
    lambda x, axes: _entropy(x, axes) / math.log(2),
    lambda g, z, x, axes: g / math.log(2) * _d_surprise(x),
    nd4j="shannonEntropy",
)
reduction(
    "log_entropy",
    FLOAT,
    "ln(−Σ x ln x)",
    lambda x, axes: np.log(_entropy(x, axes)),
    lambda g, z, x, axes: g / np.exp(z) * _d_surprise(x),
    nd4j="logEntropy",
)


def squared_difference(x: Any, y: Any) -> Any:
    return np.square(x - y)


def _freedom(x: Any, axes: Axes, bias_corrected: bool) -> int:
    n = count(x, axes)
    return n - 1 if bias_corrected and n > 1 else n


def _deviations(x: Any, mean: Any) -> Any:
    return x - mean, squared_difference(x, mean)


def _var(x: Any, axes: Axes, bias_corrected: bool = False) -> Any:
    n, wide = count(x, axes), x.astype(np.promote_types(x.dtype, np.float32), copy=False)
    error, squares = fused.total(_deviations, axes, wide, _mean(wide, axes))  # The error is the mean's rounding.
    spread = np.where(np.isinf(squares), squares, np.maximum(squares / n - (error / n) ** 2, 0)).astype(x.dtype)
    return spread * (count(x, axes) / _freedom(x, axes, True)) if bias_corrected and x.size else spread


def _signed_and_absolute(x: Any, origin: Any) -> Any:
    return x - origin, np.abs(x - origin)


def _centre(x: Any, axes: Axes, origin: Any) -> tuple[Any, Any, Any]:
    """x in at least float32; its mean; and a rough 1 / spread, which keeps powers of x − μ from over- or underflowing.

    Both are measured from an origin: an element or a rounded mean. So x − μ is exactly 0 in a constant slice.
    """
    n, wide = count(x, axes), np.promote_types(x.dtype, np.float32)
    x, origin = x.astype(wide, copy=False), origin.astype(wide, copy=False)
    shift, size = fused.total(_signed_and_absolute, axes, x, origin)
    return x, origin + shift / n, np.minimum(ratio(n, size), np.finfo(wide).max)


def _var_backward(g: Any, z: Any, x: Any, axes: Axes, bias_corrected: bool) -> Any:
    return (x - _centre(x, axes, _mean(x, axes))[1].astype(x.dtype)) * (2 * g / _freedom(x, axes, bias_corrected))


reduction("var", Kind.VARIANCE, "Σ (x − μ)² / N, or / (N − 1)", _var, _var_backward, nd4j="variance", floats=True)
reduction(
    "std",
    Kind.VARIANCE,
    "the root of `var`",
    lambda x, axes, bias_corrected=False: np.sqrt(_var(x, axes, bias_corrected)),
    lambda g, z, x, axes, bias_corrected: _var_backward(ratio(g, 2 * z), z, x, axes, bias_corrected),
    nd4j="std",
    floats=True,
)


def _moment(name: str, definition: str, k: int) -> None:
    """The mean of uᵏ, where u = (x − μ) / s."""

    def powers(x: Any, mean: Any, scale: Any) -> Any:
        u = (x - mean) * scale
        square = u * u
        return square, square * (u if k == 3 else square)

    def forward(x: Any, axes: Axes) -> Any:
        first = x[tuple([slice(1 if axis in axes else None) for axis in range(x.ndim)])]
        n, (second, kth) = count(x, axes), fused.total(powers, axes, *_centre(x, axes, first))
        return ratio(kth / n, (second / n) ** (k / 2)).astype(x.dtype)

    def backward(g: Any, z: Any, x: Any, axes: Axes) -> Any:
        wide, mean, rough = _centre(x, axes, _mean(x, axes))
        u = (wide - mean) * rough
        rest = ratio(1, np.sqrt(_mean(u * u, axes)))  # 1 / s = rough × rest
        u = u * rest
        lower = u ** (k - 1)
        return (g * k / count(x, axes) * rest * (lower - _mean(lower, axes) - z * u) * rough).astype(x.dtype)

    reduction(name, Kind.SUMMARYSTATS, definition, forward, backward, floats=True)


_moment("skewness", "√N Σ (x − μ)³ / (Σ (x − μ)²)^1.5", 3)
_moment("kurtosis", "N Σ (x − μ)⁴ / (Σ (x − μ)²)², not the excess", 4)


def count_true(mask: Any, axes: Axes) -> Any:
    if len(axes) == mask.ndim:
        return np.array(np.count_nonzero(mask), np.int64, ndmin=mask.ndim)
    narrow = np.min_scalar_type(count(mask, axes))  # numpy adds narrow integers several times as fast.
    return _sum(mask.view(np.uint8), axes, narrow).astype(np.int64)


def position(find: Any, x: Any, axes: Axes) -> Any:
    """The argmax or argmin, counted through each slice in row-major order."""
    if len(axes) in (1, x.ndim) and x.ndim:
        return find(x, axes[0] if len(axes) == 1 else None, keepdims=True)
    return find(as_last(x, axes), -1).reshape(kept_shape(x.shape, axes))


for name, kind, definition, function, nd4j in [
    ("count_nonzero", Kind.REDUCE_LONG, "Σ [x ≠ 0]", lambda x, axes: count_true(x != 0, axes), "countNonZero"),
    ("count_zero", Kind.REDUCE_LONG, "Σ [x = 0]", lambda x, axes: count_true(x == 0, axes), "countZero"),
    ("any", Kind.REDUCE_BOOL, "whether some x ≠ 0", by_ufunc(np.logical_or), "any"),
    ("all", Kind.REDUCE_BOOL, "whether every x ≠ 0", by_ufunc(np.logical_and), "all"),
    ("argmax", Kind.INDEXREDUCE, "where x is largest", lambda x, axes: position(_ARGMAX, x, axes), "argMax"),
    ("argmin", Kind.INDEXREDUCE, "where x is smallest", lambda x, axes: position(_ARGMIN, x, axes), "argMin"),
    (
        "arg_abs_max",
        Kind.INDEXREDUCE,
        "where |x| is largest",
        lambda x, axes: position(_ARGMAX, abs(_widened(x)), axes),
        "iamax",
    ),
    (
        "arg_abs_min",
        Kind.INDEXREDUCE,
        "where |x| is least",
        lambda x, axes: position(_ARGMIN, abs(_widened(x)), axes),
        "iamin",
    ),
]:
    reduction(name, kind, definition, function, None, nd4j=nd4j)
