"""The base of losses that add up a term for each output."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..simplemath import checks, compiled
from .base import RowLoss


class TermwiseLoss(RowLoss):
    """A row's loss is the sum of the terms that `formula(y, targets, *settings())` gives: see `loss_formulas`.

    Args:
        output_weight: a factor for each output's term. The factors are not normalised.
    """

    formula: Callable[..., Any]

    def __init__(self, *, output_weight: Sequence[float] | None = None) -> None:
        self.output_weight = None
        if output_weight is not None:
            self.output_weight = np.array([checks.non_negative("output_weight", weight) for weight in output_weight])

    def settings(self) -> tuple[float, ...]:
        return ()

    def check_targets(self, targets: np.ndarray) -> None:
        """Refuse targets for which the formula means nothing."""

    def read_rows(self, targets: np.ndarray, width: int) -> np.ndarray:
        if self.output_weight is not None and len(self.output_weight) != width:
            raise ValueError(f"expected an output_weight for each of {width} outputs, got {len(self.output_weight)}")
        targets = super().read_rows(targets, width)
        self.check_targets(targets)
        return targets

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return summed(y, targets.astype(y.dtype, copy=False), self.weights_for(y), self.formula, *self.settings())

    def weights_for(self, y: np.ndarray) -> np.ndarray | None:
        return None if self.output_weight is None else self.output_weight.astype(y.dtype)


@compiled(rows=2)
def summed(y: Any, t: Any, weight: Any, formula: Any, *settings: float) -> Any:
    terms, gradient = formula(y, t, *settings)
    if weight is not None:
        terms, gradient = terms * weight, gradient * weight
    return terms.sum(axis=1, keepdims=True), gradient


def refuse(values: np.ndarray, wrong: np.ndarray, expected: str, advice: str = "") -> None:
    if wrong.any():
        raise ValueError(f"expected {expected}, got {values[wrong][0]:g}{advice and '; '}{advice}")
