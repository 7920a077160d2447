"""Losses for real-valued targets t. n is the number of outputs, and Σ runs over them."""

import math
from typing import Any

import numpy as np

from ..simplemath import checks, loss_formulas
from .base import RowLoss
from .termwise import TermwiseLoss, refuse


class MSE(TermwiseLoss):
    """The mean squared error.

        loss = Σ (y − t)² / n        dy = 2 (y − t) / n

    >>> MSE()([[1.0], [2.0]], [1.0, 4.0]).mean
    2.0
    """

    formula = loss_formulas.mse


class L2(TermwiseLoss):
    """loss = Σ (y − t)²,  dy = 2 (y − t)."""

    formula = loss_formulas.l2


class MAE(TermwiseLoss):
    """The mean absolute error: loss = Σ |y − t| / n,  dy = sign(y − t) / n."""

    formula = loss_formulas.mae


class L1(TermwiseLoss):
    """loss = Σ |y − t|,  dy = sign(y − t)."""

    formula = loss_formulas.l1


class MAPE(TermwiseLoss):
    """The mean absolute percentage error. With d = n max(|t|, ε): loss = 100 Σ |y − t| / d,  dy = 100 sign(y − t)/d."""

    formula = loss_formulas.mape

    def __init__(self, epsilon: float = loss_formulas.MAPE_EPSILON, **options: Any) -> None:
        super().__init__(**options)
        self.epsilon = checks.non_negative("epsilon", epsilon)

    def settings(self) -> tuple[float, ...]:
        return (self.epsilon,)


class MSLE(TermwiseLoss):
    """The mean squared logarithmic error, for outputs and targets above −1.

    r = log((1 + y) / (1 + t))        loss = Σ r² / n        dy = 2 r / (n (1 + y))
    """

    formula = loss_formulas.msle

    def check_targets(self, targets: np.ndarray) -> None:
        refuse(targets, targets <= -1, "targets above -1")

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        refuse(y, y <= -1, "outputs above -1 for MSLE", "end the model in softplus")
        return super().measure(y, targets)


class Poisson(TermwiseLoss):
    """For counts t. The output is the rate, not its logarithm: loss = Σ (y − t log y),  dy = 1 − t / y."""

    formula = loss_formulas.poisson

    def check_targets(self, targets: np.ndarray) -> None:
        refuse(targets, targets < 0, "counts of at least 0")

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        refuse(y, y < 0, "rates of at least 0 for Poisson", "end the model in softplus")
        return super().measure(y, targets)


class AugmentedMSE(TermwiseLoss):
    """SimpleDNN's squared error with a pull towards zero. With pi=0 it is SimpleDNN's MSE, which is half of `L2`.

    r = 1 − exp(−c strength)        loss = Σ ((1 − π) (y − t)² + π (r y)²) / 2        dy = (1 − π) (y − t) + π r² y

    Args:
        strength: SimpleDNN calls 0.01 soft, 0.1 medium and 1 hard.
    """

    formula = loss_formulas.augmented_mse

    def __init__(self, pi: float = 0.1, c: float = 10.0, strength: float = 0.0, **options: Any) -> None:
        super().__init__(**options)
        self.pi, self.c = checks.fraction("pi", pi), checks.non_negative("c", c)
        self.strength = checks.non_negative("strength", strength)

    def settings(self) -> tuple[float, ...]:
        return self.pi, -math.expm1(-self.c * self.strength)


class CosineProximity(RowLoss):
    """The negative cosine, so −1 is best. Each norm counts as at least 1e-5.

    c = y · t / (‖y‖ ‖t‖)        loss = −c        dy = c y / ‖y‖² − t / (‖y‖ ‖t‖)
    """

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return loss_formulas.cosine_proximity(y, targets.astype(y.dtype, copy=False))


class Quantization(RowLoss):
    """Pushes each row towards a one-hot vector. Targets are not used: pass any number for each row.

    S = Σ y²        loss = Σ y² (1 − y)² + (S − 1)²        dy = 2 y (2 y² − 3 y + 2 S − 1)
    """

    def read_rows(self, targets: np.ndarray, width: int) -> np.ndarray:
        return np.zeros(len(targets))

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return loss_formulas.quantization(y)
