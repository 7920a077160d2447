"""Early stopping."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..layers import Layer
from ..saveable import Saveable


def _arrays(model: Layer) -> dict[str, np.ndarray]:
    trained = {name: parameter.value for name, parameter in model.parameters().items() if not parameter.frozen}
    return trained | {name: array for name, array in model.buffers().items() if array.dtype.kind == "f"}


def _copy(model: Layer) -> dict[str, np.ndarray]:
    return {name: array.copy() for name, array in _arrays(model).items()}


def _put(model: Layer, arrays: dict[str, np.ndarray]) -> None:
    for name, array in _arrays(model).items():
        array[...] = arrays[name]


class EarlyStopping(Saveable):
    """The best epoch so far. It lasts across calls of `fit`, so that two short runs equal one long one."""

    def __init__(self, monitor: str, sign: int) -> None:
        self.monitor, self.sign = monitor, sign
        self.best_score, self.waited = -float("inf"), 0
        self.best: dict[str, np.ndarray] = {}
        self.latest: dict[str, np.ndarray] = {}  # While the model holds the best weights instead.

    def observe(self, model: Layer, scores: dict[str, float]) -> None:
        self.waited += 1
        if self.sign * scores[self.monitor] > self.best_score:
            self.best_score, self.best, self.waited = self.sign * scores[self.monitor], _copy(model), 0

    def restore_best(self, model: Layer) -> None:
        if self.best and self.waited:
            self.latest = _copy(model)
            _put(model, self.best)

    def resume(self, model: Layer, score_now: Callable[[], float]) -> bool:
        """Go back to the latest weights, if the best ones still earn their score: else data or model have changed."""
        now = _copy(model)
        if {name: array.shape for name, array in now.items()} != {name: a.shape for name, a in self.best.items()}:
            return False
        if self.latest and not all(np.array_equal(now[name], self.best[name]) for name in now):
            return False
        _put(model, self.best)
        same = False
        try:
            same = bool(np.isclose(self.sign * score_now(), self.best_score, rtol=1e-6, atol=0))
        finally:
            _put(model, self.latest if same and self.latest else now)
        self.latest = {}
        return same
