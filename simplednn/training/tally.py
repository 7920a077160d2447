"""The loss of one update, added up over its parts."""

from collections.abc import Iterable

import numpy as np

from ..parameter import Parameter
from ..simplemath import batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import rows_of


class Tally:
    """An update goes by the weighted mean, so sample weights may be counted in any unit.

    It is 1, unless gradients would then leave the range of float32: in that case, the largest weight.

    Attributes:
        total, weight: of the loss so far, in that unit.
    """

    def __init__(self) -> None:
        self.total, self.weight, self.unit, self._largest = 0.0, 0.0, 1.0, 0.0

    def in_unit(self, weights: Batch | None, targets: Batch, parameters: Iterable[Parameter]) -> Batch | None:
        """The next part's weights. If they change the unit, the gradients that the parameters have so far follow."""
        self._largest = max(self._largest, 1.0 if weights is None else float(rows_of(weights).max(initial=0)))
        unit = 1.0 if 1e-9 < self._largest < 1e9 or not self._largest else self._largest
        if unit != self.unit and self.weight:
            factor = self.unit / unit
            self.total, self.weight = self.total * factor, self.weight * factor
            for gradient, _ in filter(None, map(Parameter.pending, parameters)):
                gradient *= factor
        self.unit = unit
        return weights if unit == 1 else (np.ones(batches.count(targets)) if weights is None else weights) / unit
