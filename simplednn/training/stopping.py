"""Early stopping."""

from collections.abc import Callable, Container
from typing import Any

import numpy as np

from ..layers import Layer
from ..optimizers import Averaging
from ..saveable import Saveable


def _arrays(model: Layer, also: Container[str] = ()) -> dict[str, np.ndarray]:
    """What training changes, and the frozen parameters that are named."""
    trained = {name: p.value for name, p in model.parameters().items() if not p.frozen or name in also}
    return trained | {name: array for name, array in model.buffers().items() if array.dtype.kind == "f"}


class EarlyStopping(Saveable):
    """The best epoch so far. It lasts across calls of `fit`, so that two short runs equal one long one.

    An optimizer's `averaging` goes back and forth with the weights, so that its means are the ones that were scored.
    """

    averaging: Averaging | None = None
    best_means: Any = None
    latest_means: Any = None
    ran_out = False  # Whether patience had, at the last epoch.

    def __init__(self, monitor: str, sign: int, averaging: Averaging | None = None) -> None:
        self.monitor, self.sign, self.averaging = monitor, sign, averaging
        self.start_anew()

    def start_anew(self) -> None:
        self.best_score, self.waited, self.ran_out = -float("inf"), 0, False
        self.best: dict[str, np.ndarray] = {}
        self.latest: dict[str, np.ndarray] = {}  # While the model holds the best weights instead.

    def _take(self, model: Layer, also: Container[str] = ()) -> tuple[dict[str, np.ndarray], Any]:
        copies = {name: array.copy() for name, array in _arrays(model, also).items()}
        return copies, self.averaging and self.averaging.snapshot()

    def _put(self, model: Layer, arrays: dict[str, np.ndarray], means: Any) -> None:
        for name, array in _arrays(model, arrays).items():
            array[...] = arrays[name]
        if self.averaging:
            self.averaging.restore(means)

    def observe(self, model: Layer, scores: dict[str, float], patience: int | None = None) -> None:
        self.waited += 1
        if self.sign * scores[self.monitor] > self.best_score:
            self.best_score, self.waited = self.sign * scores[self.monitor], 0
            self.best, self.best_means = self._take(model)
        self.ran_out = patience is not None and self.waited >= patience

    def add_unfrozen(self, model: Layer) -> None:
        """Parameters that were frozen until now still have the values of the best epoch."""
        if self.best:
            self.best |= {name: array.copy() for name, array in _arrays(model).items() if name not in self.best}

    def is_over(self, patience: int | None) -> bool:
        """A checkpoint of the last epoch goes on only with more patience."""
        return self.ran_out and patience is not None and self.waited >= patience

    def restore_best(self, model: Layer, moved: bool = False) -> None:
        """`moved` says that the weights have changed since they were last observed."""
        if self.best and (self.waited or moved):
            self.latest, self.latest_means = self._take(model, self.best)
            self._put(model, self.best, self.best_means)

    def resume(self, model: Layer, score_now: Callable[[], float]) -> bool:
        """Go back to the latest weights, if the best ones still earn their score: else data or model have changed."""
        now, means = self._take(model)
        if {name: array.shape for name, array in now.items()} != {name: a.shape for name, a in self.best.items()}:
            return False
        if self.latest and not all(np.array_equal(now[name], self.best[name]) for name in now):
            return False
        self._put(model, self.best, self.best_means)
        same = False
        try:
            same = bool(np.isclose(self.sign * score_now(), self.best_score, rtol=1e-6, atol=0))
        finally:
            self._put(model, *((self.latest, self.latest_means) if same and self.latest else (now, means)))
        self.latest, self.latest_means = {}, None
        return same
