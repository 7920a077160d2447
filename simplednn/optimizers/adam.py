"""Adam (Kingma and Ba 2015) and RAdam (Liu et al. 2020)."""

import math
from typing import Any

import numpy as np

from ..simplemath import checks
from .base import Optimizer


class Adam(Optimizer):
    """Steps along the running mean m of the gradient, over the root of its running mean square s.

        m′ = β₁ m + (1 − β₁) g          m̂ = m′ / (1 − β₁ᵗ)
        s′ = β₂ s + (1 − β₂) g²         ŝ = s′ / (1 − β₂ᵗ)          θ′ = θ − η m̂ / (√ŝ + ε)

    t counts a parameter's steps, not a row's. The options are those of `Optimizer`.
    """

    n_states = 2

    def __init__(
        self,
        learning_rate: float = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        **options: Any,
    ) -> None:
        super().__init__(learning_rate, **options)
        self.beta1, self.beta2 = checks.fraction("beta1", beta1), checks.fraction("beta2", beta2)
        self.epsilon = checks.positive("epsilon", epsilon)

    def settings(self, rate: float, t: int) -> tuple[Any, ...]:
        return rate / (1 - self.beta1**t), 1 / (1 - self.beta2**t), self.beta1, self.beta2, self.epsilon

    @staticmethod
    def rule(g: Any, m: Any, s: Any, rate: float, unbias: float, beta1: float, beta2: float, epsilon: float) -> Any:
        m[...] = beta1 * m + (1 - beta1) * g
        s[...] = beta2 * s + (1 - beta2) * g * g
        return rate * m / (np.sqrt(s * unbias) + epsilon)


class RAdam(Adam):
    """Rectified Adam: it trusts ŝ only as far as the number of steps behind it allows, which replaces a warm-up.

        R = 2 / (1 − β₂) − 1        ρ = R − 2 t β₂ᵗ / (1 − β₂ᵗ)        r = √((ρ − 4) (ρ − 2) R / ((R − 4) (R − 2) ρ))
        θ′ = θ − η r m̂ / (√ŝ + ε)  if ρ > 4,  else  θ − η m̂

    PyTorch's switches at ρ > 5, and adds ε to √s′.
    """

    def settings(self, rate: float, t: int) -> tuple[Any, ...]:
        limit = 2 / (1 - self.beta2) - 1
        rho = limit - 2 * t * self.beta2**t / (1 - self.beta2**t)
        if rho <= 4:  # Adam's rule with a divisor of √(0 s) + 1.
            return rate / (1 - self.beta1**t), 0.0, self.beta1, self.beta2, 1.0
        r = math.sqrt((rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho))
        return super().settings(rate * r, t)
