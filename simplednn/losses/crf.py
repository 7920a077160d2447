"""The loss that trains a CRF."""

from typing import Any

import numpy as np

from ..layers.crf import CRF, moves_along
from ..passes import current_pass
from ..simplemath import Ragged, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.ragged import innermost, require_same_lengths
from .base import Loss, LossValue


class CRFLoss(Loss):
    """The negative log-probability of each sequence's tags under a `CRF`. Its mean is over the items.

        loss = log Z − score(y)
        dxₜ[j] = p(yₜ = j) − [yₜ = j]        dA[i, j] = Σₜ p(yₜ₋₁ = i, yₜ = j) − [yₜ₋₁ = i, yₜ = j]

    dx is returned, as by any loss. dA is added to `crf.transitions.grad`, but only in a training pass: never by
    `Trainer.evaluate` or validation. A direct call counts as training, as a direct call of `forward` does, so that
    a loop of your own trains the transitions too. Sample weights are one per example.

    >>> round(CRFLoss(CRF(2))([[[0.0, 0.0], [0.0, 0.0]]], [[0, 1]]).total, 3)  # One path in four.
    1.386
    """

    takes_scores = True

    def __init__(self, crf: CRF) -> None:
        if not isinstance(crf, CRF):
            raise TypeError(f"CRFLoss expects the CRF layer at the end of the model, got {crf!r}")
        self.crf = crf

    def read(self, targets: Any, outputs: Batch) -> Batch:
        if type(outputs) is not Ragged or type(targets) is tuple:
            raise ValueError("CRFLoss: expected one batch of sequences of scores, and one of sequences of tags")
        batch, k = batches.nest(targets, outputs.depth), self.crf.input_size
        if batch.rows.ndim != 1:
            raise ValueError(f"CRFLoss: expected one tag per item, got the shape {batch.rows.shape}")
        batch = batch.with_rows(checks.indices("the tags", batch.rows, k))
        sequence, before, after = moves_along(innermost(batch), k)
        if len(wrong := np.flatnonzero(~self.crf.allowed[before, after])):
            names: Any = self.crf.tags if isinstance(self.crf.tags, list) else range(k)
            first, then = [*names, "the start"][before[wrong[0]]], [*names, "the end"][after[wrong[0]]]
            raise ValueError(
                f"CRFLoss: sequence {sequence[wrong[0]]} has {then} after {first}, which the CRF's constraints forbid"
            )
        return batch

    def compute(self, outputs: Batch, targets: Batch, weights: Batch | None) -> LossValue:
        require_same_lengths(outputs, targets, "the outputs", "the targets")
        paths, weights = innermost(targets), _weight_per_sequence(weights, targets)
        log_z, d_scores, d_moves = self.crf.expectations(outputs, weights)

        gold, per_row = (np.arange(len(paths.values)), paths.values), weights.repeat(paths.lengths)
        sequence, before, after = moves_along(paths, self.crf.input_size)
        score = np.bincount(sequence, self.crf.transitions.value[before, after], len(paths))
        if len(per_row):
            score += np.bincount(np.arange(len(paths)).repeat(paths.lengths), outputs.rows[gold], len(paths))
        counts = weights > 0  # A sequence that does not count must not bring in an infinite loss.
        total = (np.maximum(log_z[counts] - score[counts], 0) * weights[counts]).sum()  # Rounding may dip below 0.

        d_scores[gold] -= per_row
        if current_pass().training:
            np.subtract.at(d_moves, (before, after), weights[sequence])
            self.crf.transitions.grad += d_moves
        return LossValue(float(total), float(per_row.sum()), outputs.with_rows(d_scores.astype(outputs.rows.dtype)))


def _weight_per_sequence(weights: Batch | None, targets: Ragged) -> np.ndarray:
    if type(weights) is Ragged:
        raise ValueError("CRFLoss scores whole sequences, so it expects one sample_weight per example, not per item")
    weights = np.ones(len(targets)) if weights is None else weights
    while type(targets.values) is Ragged:
        weights, targets = weights.repeat(targets.lengths), targets.values
    return weights
