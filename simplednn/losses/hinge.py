"""Losses that ask for a margin."""

from typing import Any

import numpy as np

from ..simplemath import batches, checks, loss_formulas
from ..simplemath.ragged import rows_of
from .cross_entropy import LabelLoss
from .termwise import TermwiseLoss, refuse


class Hinge(TermwiseLoss):
    """For targets t of −1 or 1: loss = Σ max(0, 1 − t y),  dy = −t where t y < 1."""

    formula, takes_scores = loss_formulas.hinge, True

    def check_targets(self, targets: np.ndarray) -> None:
        refuse(targets, np.abs(targets) != 1, "targets of -1 or 1", "for labels 0 and 1 use 2 * y - 1")

    def decide(self, outputs: Any) -> Any:
        return batches.like(outputs, np.where(rows_of(outputs) > 0, 1, -1))


class SquaredHinge(Hinge):
    """For targets t of −1 or 1: loss = Σ max(0, 1 − t y)²,  dy = −2 t max(0, 1 − t y)."""

    formula = loss_formulas.squared_hinge


class MulticlassHinge(LabelLoss):
    """The label's score z[k] should beat that of the best other class, z[j], by a margin.

        loss = max(0, margin − (z[k] − z[j]))        dz[k] = −1 and dz[j] = 1 where the loss is not 0

    The options are those of `LabelLoss`.
    """

    def __init__(self, margin: float = 1.0, **options: Any) -> None:
        super().__init__(**options)
        self.margin = checks.non_negative("margin", margin)

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        classes = np.arange(y.shape[1], dtype=y.dtype)
        return loss_formulas.multiclass_hinge(y, targets.astype(y.dtype)[:, None], classes, self.margin)
