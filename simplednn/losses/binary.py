"""Cross-entropy for outputs that each say yes or no."""

from typing import Any

import numpy as np

from ..simplemath import batches, loss_formulas
from ..simplemath.ragged import rows_of
from .distributions import ProbabilityLoss, clip_margin, require_probabilities
from .termwise import TermwiseLoss


class BinaryCrossEntropy(TermwiseLoss):
    """Sigmoid and cross-entropy in one, on raw scores z: one output for two classes, or one for each of n labels.

        loss = Σ (log(1 + eᶻ) − t z) / n        dz = (σ(z) − t) / n

    Targets t are 0 or 1, or probabilities. Metrics see 1 where z > 0.

    >>> BinaryCrossEntropy()([[1000.0], [-1000.0]], [0, 0]).mean
    500.0
    """

    takes_scores = True

    @staticmethod
    def formula(z: Any, t: Any) -> Any:
        return loss_formulas.averaged(*loss_formulas.binary_xent_from_logits(z, t))

    def check_targets(self, targets: np.ndarray) -> None:
        require_probabilities(targets, "targets")

    def decide(self, outputs: Any) -> Any:
        return batches.like(outputs, (rows_of(outputs) > 0).astype(np.int64))


class BinaryXENT(ProbabilityLoss):
    """ND4J's binary cross-entropy: a sum over the outputs, which are probabilities p, clipped to [ε, 1 − ε].

        loss = −Σ (t log p + (1 − t) log(1 − p))        dp = (p − t) / (p (1 − p))

    `BinaryCrossEntropy` takes raw scores and needs no clipping.
    """

    formula, squash = loss_formulas.binary_xent, "sigmoid"

    def __init__(self, epsilon: float = loss_formulas.BINARY_XENT_EPSILON, **options: Any) -> None:
        super().__init__(**options)
        self.epsilon = clip_margin(epsilon)

    def settings(self) -> tuple[float, ...]:
        return (self.epsilon,)

    def decide(self, outputs: Any) -> Any:
        return batches.like(outputs, (rows_of(outputs) > 0.5).astype(np.int64))
