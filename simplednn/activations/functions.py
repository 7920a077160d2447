"""The special functions that numpy lacks, as formulas that can be compiled."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

# For a ≥ 0, erfc a = e^(−a²) P(t) / (a + 3) with t = (a − 3) / (a + 3), where P is smooth and stays near 1. These are
# its Chebyshev approximations, lowest power first, from mpmath's `chebyfit` at 50 digits over all a at which erfc is
# not 0 in that precision (up to 10 and 27).
# fmt: off
_ERFC_SINGLE = (
    1.07400696, -0.883395867, 0.590224454, -0.310433642, 0.11959181, -0.0270177073, -0.00159188308, 0.00327328834,
    0.000194619442,
)
_ERFC_DOUBLE = (
    1.0740069070883398, -0.8833944531698824, 0.590228357104083, -0.31046726190068796, 0.11952776128823552,
    -0.026827234620832217, -0.0012124166454168183, 0.0030340619492183604, -0.0005483095146093471,
    -0.0002767774285227392, 0.00010756050325600694, 3.039609585838619e-05, -1.7467278115863077e-05,
    -4.742664418311735e-06, 2.7587257190432903e-06, 9.8541976340114e-07, -4.001937352397039e-07,
    -2.1598269333891025e-07, 4.182491592493751e-08, 3.6985006537570775e-08, -1.1057699072953121e-09,
    -2.8859077542120998e-09,
)
# fmt: on
_ERF_TAYLOR = tuple(2 / math.sqrt(math.pi) * (-1) ** k / (math.factorial(k) * (2 * k + 1)) for k in range(17))
FAR = 40.0  # Beyond this a Gaussian is 0 in either precision. Clipping to it keeps 0 × ∞ away.


def _polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """c₀ + c₁ x + c₂ x² + …"""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def scaled_erfc(a: Any) -> Any:
    """e^(a²) erfc a, from 0 up to where erfc a underflows."""
    r = 1 / (a + 3)
    return r * _polynomial((a - 3) * r, _ERFC_SINGLE if a.dtype == np.float32 else _ERFC_DOUBLE)


def erf(x: Any) -> Any:
    """The error function, 2/√π ∫₀ˣ e^(−t²) dt, to a few units in the last place of float32 or float64.

    >>> erf(np.array([0.0, 1.0, -np.inf])).round(6).tolist()
    [0.0, 0.842701, -1.0]
    """
    a = np.minimum(np.abs(x), FAR)
    near_zero = a * _polynomial(a * a, _ERF_TAYLOR[:9] if a.dtype == np.float32 else _ERF_TAYLOR)
    return np.copysign(np.where(a < 0.875, near_zero, 1 - np.exp(-a * a) * scaled_erfc(a)), x)
