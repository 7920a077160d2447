"""Losses whose targets are rows of probabilities, one-hot or soft."""

from typing import Any

import numpy as np

from ..simplemath import batches, loss_formulas
from ..simplemath.ragged import rows_of
from .termwise import TermwiseLoss, refuse, summed

_ROUNDING = 1e-5


def require_probabilities(values: np.ndarray, name: str, advice: str = "") -> None:
    refuse(values, (values < 0) | (values > 1 + _ROUNDING), f"{name} from 0 to 1", advice)


def clip_margin(epsilon: float) -> float:
    if not 0 <= epsilon <= 0.5:
        raise ValueError(f"epsilon must be from 0 to 0.5, got {epsilon!r}")
    return float(epsilon)


class ProbabilityLoss(TermwiseLoss):
    """Outputs and targets are probabilities. Raw scores are refused, since clipping would hide the mistake."""

    squash = "softmax"

    def check_targets(self, targets: np.ndarray) -> None:
        require_probabilities(targets, "targets")

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        require_probabilities(y, f"outputs for {type(self).__name__}", f"end the model in {self.squash}")
        return super().measure(y, targets)

    def decide(self, outputs: Any) -> Any:
        """The most probable class, one-hot like the targets."""
        rows = rows_of(outputs)
        return batches.like(outputs, (rows.argmax(axis=1)[:, None] == np.arange(rows.shape[1])).astype(np.int64))


class _OverClasses(ProbabilityLoss):
    def check_targets(self, targets: np.ndarray) -> None:
        if targets.shape[1] < 2 and len(targets):
            raise ValueError("expected an output for each of at least 2 classes, got 1; use BinaryCrossEntropy")
        super().check_targets(targets)


class KLD(_OverClasses):
    """Kullback-Leibler divergence, with p and t clipped to [1e-5, 1]: loss = Σ t log(t / p),  dp = −t / p."""

    formula = loss_formulas.kld


class MCXENT(_OverClasses):
    """Cross-entropy of probabilities p, clipped to [ε, 1 − ε], or with `from_logits` of raw scores z, unclipped.

        loss = −Σ t log p        dp = −t / p        dz = softmax(z) Σ t − t

    For targets that are labels, use `SoftmaxCrossEntropy`.
    """

    formula = loss_formulas.mcxent

    def __init__(
        self, from_logits: bool = False, epsilon: float = loss_formulas.MCXENT_EPSILON, **options: Any
    ) -> None:
        super().__init__(**options)
        self.from_logits = self.takes_scores = bool(from_logits)
        self.epsilon = clip_margin(epsilon)

    def settings(self) -> tuple[float, ...]:
        return (self.epsilon,)

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if not self.from_logits:
            return super().measure(y, targets)
        targets, weights = targets.astype(y.dtype, copy=False), self.weights_for(y)
        return summed(y, targets if weights is None else targets * weights, None, loss_formulas.mcxent_from_logits)


class NegativeLogLikelihood(MCXENT):
    """ND4J's other name for `MCXENT`. It takes probabilities, where PyTorch's `NLLLoss` takes their logarithms."""
