"""Stochastic gradient descent, plain and with momentum."""

from typing import Any

from ..simplemath import checks
from .base import Optimizer


class SGD(Optimizer):
    """θ′ = θ − η g. The options are those of `Optimizer`."""

    def __init__(self, learning_rate: float = 0.01, **options: Any) -> None:
        super().__init__(learning_rate, **options)

    def settings(self, rate: float, t: int) -> tuple[float, ...]:
        return (rate,)

    @staticmethod
    def rule(g: Any, rate: float) -> Any:
        return rate * g


class Momentum(Optimizer):
    """Steps along a velocity v, which gathers the past steps.

        v′ = μ v + η g        θ′ = θ − v′

    While η is constant this is PyTorch's `SGD(momentum=μ)`. The options are those of `Optimizer`.
    """

    n_states = 1

    def __init__(self, learning_rate: float = 0.01, momentum: float = 0.9, **options: Any) -> None:
        super().__init__(learning_rate, **options)
        self.momentum = checks.fraction("momentum", momentum)

    def settings(self, rate: float, t: int) -> tuple[float, ...]:
        return rate, self.momentum

    @staticmethod
    def rule(g: Any, v: Any, rate: float, momentum: float) -> Any:
        v[...] = momentum * v + rate * g
        return v


class Nesterov(Momentum):
    """Momentum that looks one step ahead.

    v′ = μ v + η g        θ′ = θ − (μ v′ + η g)
    """

    @staticmethod
    def rule(g: Any, v: Any, rate: float, momentum: float) -> Any:
        return momentum * Momentum.rule(g, v, rate, momentum) + rate * g
