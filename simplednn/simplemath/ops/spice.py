"""The functions that ND4J took from the SPICE circuit simulators. U is uniform on [−1, 1), and Z standard normal."""

from typing import Any

import numpy as np

from ..kernels.hashing import split_mix
from . import fused
from .catalogue import Entry, Kind, alias
from .elementwise import choice, power_by_base, power_by_exponent, ratio


def _uniform(rng: Any, *arrays: Any) -> Any:
    """A draw for each element. `rng` is a seed by now, so backward draws the same."""
    dtype = np.result_type(*arrays)
    u = np.random.default_rng(int(rng)).random(np.broadcast(*arrays).shape, _drawn_as(dtype))
    u *= 2
    u -= 1
    return u.astype(dtype, copy=False)


def _normal(rng: Any, x: Any) -> Any:
    return np.random.default_rng(int(rng)).standard_normal(x.shape, _drawn_as(x.dtype)).astype(x.dtype, copy=False)


def _drawn_as(dtype: np.dtype) -> Any:
    return np.float32 if dtype.type is np.float32 else np.float64


def _fixed_random(k: Any) -> Any:
    """R(k), for uint64 k: the first output of SplitMix64 with that seed, as a fraction."""
    fractions = np.empty(k.shape)
    split_mix(k.ravel(), fractions.ravel())
    return fractions


def _seed(x: Any) -> Any:
    """⌊x⌋ modulo 2⁶⁴"""
    k = np.floor(x)
    if float(np.abs(k).max(initial=0)) < 2**63:
        return k.astype(np.int64).view(np.uint64)
    size = (np.abs(k, dtype=np.float64) % 2.0**64).astype(np.uint64)
    return np.where(k < 0, -size, size)


def _below_one(r: Any, x: Any) -> Any:
    """In x's dtype, where rounding must not reach 1; NaN where x is not finite."""
    r = np.asarray(r, x.dtype)
    r.clip(0, 1 - np.finfo(x.dtype).epsneg, r)
    r[~np.isfinite(x)] = np.nan
    return r


def _step(x: Any) -> tuple[Any, Any, Any]:
    """R(k), R(k + 1) − R(k) and x − k, for k = ⌊x⌋."""
    k = _seed(x)
    start = _fixed_random(k)
    return start, _fixed_random(k + 1) - start, x - np.floor(x)


def _random(x: Any) -> Any:
    start, rise, f = _step(x)
    return _below_one(start + rise * (f * f * (3 - 2 * f)), x)


def _random_backward(g: Any, z: Any, x: Any) -> Any:
    _, rise, f = _step(x)
    return g * rise * (6 * f * (1 - f))


def _inverted(x: Any) -> Any:
    return np.ones_like(x) * ~(x > 0.5)


def spice(nd4j: str, kind: Kind, definition: str, function: Any, *gradients: Any) -> None:
    Entry(f"spice_{nd4j}", kind, definition, function, *gradients, nd4j=nd4j, floats=kind is not Kind.TRANSFORM_SAME)


spice("flat", Kind.RANDOM, "x U", lambda x, rng=None: x * _uniform(rng, x), lambda g, z, x, rng: g * _uniform(rng, x))
spice("gauss", Kind.RANDOM, "x Z", lambda x, rng=None: x * _normal(rng, x), lambda g, z, x, rng: g * _normal(rng, x))
spice(
    "mc",
    Kind.RANDOM,
    "x (1 + tol U)",
    lambda x, tol, rng=None: x * (1 + tol * _uniform(rng, x, tol)),
    lambda g, z, x, tol, rng: g * (1 + tol * _uniform(rng, x, tol)),
    lambda g, z, x, tol, rng: g * x * _uniform(rng, x, tol),
)
spice(
    "rand",
    Kind.TRANSFORM_FLOAT,
    "a fixed value in [0, 1) for each ⌊x⌋",
    lambda x: _below_one(_fixed_random(_seed(x)), x),
    None,
)
spice("random", Kind.TRANSFORM_FLOAT, "`spice_rand`, smoothed between the integers", _random, _random_backward)
choice("spice_if", "a where c > 0.5, else b", lambda c: c > 0.5, nd4j="ifx")
spice("buf", Kind.TRANSFORM_SAME, "[x > 0.5]", lambda x: (x > 0.5).astype(x.dtype), None)
spice("inv", Kind.TRANSFORM_SAME, "1 − [x > 0.5]", lambda x: fused.each(_inverted, x), None)
alias("spice_u", "step", nd4j="u")
alias("spice_uramp", "relu", nd4j="uramp")
spice(
    "pwr",
    Kind.PAIRWISE,
    "|x|ʸ",
    lambda x, y: np.abs(x) ** y,
    lambda g, z, x, y: g * ratio(y * z, x),
    lambda g, z, x, y: power_by_exponent(g, z, np.abs(x), y),
)
spice(
    "pwrs",
    Kind.PAIRWISE,
    "sign(x) |x|ʸ",
    lambda x, y: np.abs(x) ** y * np.sign(x),
    lambda g, z, x, y: power_by_base(g, z, np.abs(x), y),
    lambda g, z, x, y: power_by_exponent(g, z, np.abs(x), y),
)
