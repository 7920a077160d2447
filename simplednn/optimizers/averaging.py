"""Weight averaging."""

import contextlib
import copy
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..parameter import Parameter, Statistic, aligned_zeros
from ..saveable import Saveable
from ..simplemath import checks, compiled
from .magnitudes import flushed

type Averaged = Parameter | Statistic


class Averaging(Saveable):
    """The mean of the weights θ after each step, in which a step that lies k steps back counts ρᵏ times.

    With S(t) = 1 + ρ + ... + ρᵗ⁻¹, the mean after step t follows from that after step u, if θ stood still meanwhile:

        mean(t) = mean(u) + S(t − u) / S(t) (θ − mean(u))

    So the mean of a row is brought up to date only when the row is about to move, and is exact all the same. Running
    statistics, as of a `BatchNorm`, are averaged too: the latest ones do not fit the mean weights.

    Args:
        decay: ρ. With 1 all steps count alike (Polyak averaging); with 0.999, mostly the last thousand.
        start: how many steps to leave out first.
    """

    def __init__(self, decay: float = 0.999, start: int = 0) -> None:
        if not 0 < decay <= 1:
            raise ValueError(f"decay must be above 0 and at most 1, got {decay!r}")
        self.decay, self.start = float(decay), checks.size("start", start, 0)
        self.steps = 0
        self.means: dict[Averaged, np.ndarray] = {}
        self.as_of: dict[Averaged, Any] = {}  # u: a number, or one for each row.
        self.in_use = False

    def before_step(self, updates: Mapping[Parameter, tuple[np.ndarray, np.ndarray | None]]) -> None:
        """Bring the means of the weights that are about to move up to date."""
        self._require_own_weights("train")
        t, self.steps = self.steps - self.start, self.steps + 1
        if t < 1:
            return
        moving: dict[Averaged, Any] = {parameter: rows for parameter, (_, rows) in updates.items()}
        moving |= {statistic: None for parameter in updates for statistic in parameter._statistics}
        for parameter, rows in moving.items():
            value = parameter.value
            if parameter not in self.means:
                self.means[parameter], self.as_of[parameter] = aligned_zeros(value.shape, value.dtype), 0
            mean, as_of = self.means[parameter], self.as_of[parameter]
            if rows is None:
                self._catch_up(mean, value, as_of, t)
                self.as_of[parameter] = t
            elif len(rows):
                if type(as_of) is int:
                    as_of = self.as_of[parameter] = np.full(len(value), as_of)
                mean[rows] = self._catch_up(mean.take(rows, axis=0), value.take(rows, axis=0), as_of[rows], t)
                as_of[rows] = t

    def _catch_up(self, mean: np.ndarray, value: np.ndarray, u: Any, t: int) -> np.ndarray:
        log_decay = math.log(self.decay)
        share = np.expm1((t - u) * log_decay) / math.expm1(t * log_decay) if log_decay else (t - u) / t
        if type(u) is int:
            _move_all(mean.reshape(-1, 1), value.reshape(-1, 1), float(share))
        else:
            _move_rows(mean, value, share.astype(mean.dtype)[:, None])
        return mean

    @contextlib.contextmanager
    def swapped_in(self) -> Iterator[None]:
        """The parameters hold their means, and get their own values back at the end."""
        self._require_own_weights("average again")
        own = {parameter: parameter.value.copy() for parameter in self.means}
        self.in_use = True
        try:
            for parameter, value in own.items():
                mean = self.means[parameter].copy()
                parameter.value[...] = self._catch_up(mean, value, self.as_of[parameter], self.steps - self.start)
            yield
        finally:
            for parameter, value in own.items():
                parameter.value[...] = value
            self.in_use = False

    def snapshot(self) -> tuple[int, dict[Averaged, np.ndarray], dict[Averaged, Any]]:
        """A copy of the means as they stand. It holds only beside the weights of the same moment."""
        return self.steps, _copied(self.means), _copied(self.as_of)

    def restore(self, snapshot: tuple[int, dict[Averaged, np.ndarray], dict[Averaged, Any]]) -> None:
        self.steps, self.means, self.as_of = snapshot[0], _copied(snapshot[1]), _copied(snapshot[2])

    def _require_own_weights(self, action: str) -> None:
        if self.in_use:
            raise ValueError(f"cannot {action} inside `with optimizer.averaged()`: the trained weights are set aside")

    def __getstate__(self) -> dict[str, Any]:
        self._require_own_weights("save or copy the optimizer or its trainer, only the model,")
        return vars(self)


def _copied(values: dict[Averaged, Any]) -> dict[Averaged, Any]:
    return {parameter: copy.copy(value) for parameter, value in values.items()}


def _move(mean: Any, value: Any, share: Any) -> None:
    mean[...] = flushed(mean + share * (value - mean))


_move_all, _move_rows = compiled(rows=2)(_move), compiled(rows=3)(_move)
