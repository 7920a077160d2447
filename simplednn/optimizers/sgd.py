"""Stochastic gradient descent."""

from typing import Any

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
