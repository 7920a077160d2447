"""AdaGrad (Duchi, Hazan and Singer 2011), and RMSProp, which forgets old gradients."""

from typing import Any

import numpy as np

from ..simplemath import checks
from .base import Optimizer


class AdaGrad(Optimizer):
    """Divides each weight's step by the root of the sum s of its squared gradients.

        s′ = s + g²        θ′ = θ − η g / (√s′ + ε)

    The options are those of `Optimizer`.
    """

    n_states = 1

    def __init__(self, learning_rate: float = 0.01, epsilon: float = 1e-8, **options: Any) -> None:
        super().__init__(learning_rate, **options)
        self.epsilon = checks.positive("epsilon", epsilon)

    def settings(self, rate: float, t: int) -> tuple[float, ...]:
        return rate, self.epsilon

    @staticmethod
    def rule(g: Any, s: Any, rate: float, epsilon: float) -> Any:
        s[...] = s + g * g
        return rate * g / (np.sqrt(s) + epsilon)


class RMSProp(Optimizer):
    """Divides each weight's step by the root of the running mean s of its squared gradients.

        s′ = ρ s + (1 − ρ) g²        θ′ = θ − η g / (√s′ + ε)

    ρ is `decay`. The options are those of `Optimizer`.
    """

    n_states = 1

    def __init__(self, learning_rate: float = 1e-3, decay: float = 0.95, epsilon: float = 1e-8, **options: Any) -> None:
        super().__init__(learning_rate, **options)
        self.decay, self.epsilon = checks.fraction("decay", decay), checks.positive("epsilon", epsilon)

    def settings(self, rate: float, t: int) -> tuple[float, ...]:
        return rate, self.decay, self.epsilon

    @staticmethod
    def rule(g: Any, s: Any, rate: float, decay: float, epsilon: float) -> Any:
        s[...] = decay * s + (1 - decay) * g * g
        return rate * g / (np.sqrt(s) + epsilon)
