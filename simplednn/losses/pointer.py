"""Cross-entropy over the items of a sequence."""

from typing import Any

import numpy as np

from ..simplemath import Ragged, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.pairs import best_places
from ..simplemath.ragged import innermost, require_same_lengths, rows_of
from .base import Loss, LossValue, weight_per_row


class PointerLoss(Loss):
    """The outputs are sequences of raw scores s, (items, 1), and each one's target is the place of the right item.

        loss = log Σ eˢ − s[target]        ds = softmax(s) − onehot(target)

    It trains `Pointer`, and any model that gives each item one score.

    >>> round(PointerLoss()([[[0.0], [0.0]], [[5.0]]], [1, 0]).total, 3)
    0.693
    """

    takes_scores = True

    def read(self, targets: Any, outputs: Batch) -> Batch:
        if type(outputs) is not Ragged or outputs.rows.shape[1:] != (1,) or type(targets) is tuple:
            raise ValueError("PointerLoss: expected sequences with one score per item, and one batch of targets")
        batch = batches.nest(targets, outputs.depth - 1)
        places = checks.integers("PointerLoss's targets", rows_of(batch))
        if places.ndim != 1:
            raise ValueError(f"PointerLoss: expected one place for each sequence of scores, got shape {places.shape}")
        return batches.like(batch, places)

    def compute(self, outputs: Ragged, targets: Batch, weights: Batch | None) -> LossValue:
        require_same_lengths(best_places(outputs), targets, "the outputs", "the targets")
        scores, places = innermost(outputs), rows_of(targets)
        s, starts, lengths = scores.values[:, 0], scores.offsets[:-1], scores.lengths
        if len(wrong := np.flatnonzero((places < 0) | (places >= lengths))):
            raise ValueError(f"PointerLoss: target {places[wrong[0]]} is no place among {lengths[wrong[0]]} items")
        s = s - np.maximum.reduceat(s, starts).repeat(lengths)
        e = np.exp(s)
        sums = np.add.reduceat(e, starts)
        losses, ds = np.log(sums) - s[starts + places], e / sums.repeat(lengths)
        ds[starts + places] -= 1
        factors = np.ones(len(places)) if weights is None else weight_per_row(weights, targets)
        ds *= factors.repeat(lengths)
        return LossValue(float((losses * factors).sum()), float(factors.sum()), outputs.with_rows(ds[:, None]))

    def decide(self, outputs: Batch) -> Batch:
        return best_places(outputs) if rows_of(outputs).ndim == 2 else outputs  # A `Pointer` has decided already.
