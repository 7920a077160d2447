"""What every optimizer does around its rule: check, clip, regularise, and visit only the rows that have a gradient."""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..parameter import Parameter, aligned_zeros
from ..saveable import Saveable
from ..simplemath import checks, compiled
from ..simplemath.kernels.rows import sum_of_squares
from .averaging import Averaging
from .magnitudes import flushed, limit_norms, p_norm
from .schedules import Schedule


class NonFiniteError(FloatingPointError, ValueError):
    """A loss or a gradient was NaN or infinite. Nothing was updated."""


class Optimizer(Saveable):
    """An update is all or nothing: gradients are read once for their norm, and only then is anything changed.

    Updates are lazy. Of an embedding, or of a weight with sparse input, only the rows that the batch used are moved and
    regularised, and only their state advances. A parameter that no backward pass reached is skipped.

    A subclass sets `n_states`, and writes `settings` and a static method `rule(g, *state, *settings)`: a compiled
    formula that updates the state in place and returns what to subtract from the weights.

    The options take effect in this order; η is the step's learning rate.

    Args:
        schedule: changes η from epoch to epoch or from step to step.
        clip_norm, norm_type: scale the gradients down until the p-norm of all together is at most `clip_norm`.
        clip_value: cut each element of the gradients to ±`clip_value`.
        weight_decay: multiply the weights by 1 − η × weight_decay, as in AdamW. The rule's step follows.
        l1: move each weight towards 0 by η × l1, and stop there.
        max_norm: limit the length of each unit's incoming weights, or of each row where updates go by rows.
        averaging: keeps an average of the weights over the steps, for `averaged`.

    Attributes:
        steps, epochs: how many are done.
        state: for each parameter, the arrays that the rule keeps.
    """

    n_states = 0
    rule: Callable[..., Any]

    def __init__(
        self,
        learning_rate: float,
        *,
        schedule: Schedule | None = None,
        clip_norm: float | None = None,
        norm_type: float = 2.0,
        clip_value: float | None = None,
        weight_decay: float = 0.0,
        l1: float = 0.0,
        max_norm: float | None = None,
        averaging: Averaging | None = None,
    ) -> None:
        for name, given, kind in ("schedule", schedule, Schedule), ("averaging", averaging, Averaging):
            if not isinstance(given, kind | None):
                raise TypeError(f"{name} must be an instance of {kind.__name__}, got {given!r}")
        if not float(norm_type) >= 1:
            raise ValueError(f"norm_type must be at least 1, or inf, got {norm_type!r}")
        self.learning_rate = checks.non_negative("learning_rate", learning_rate)
        if schedule:
            schedule.check(self.learning_rate)
        self.schedule, self.averaging = schedule, averaging
        self.clip_norm, self.norm_type = _limit("clip_norm", clip_norm), float(norm_type)
        self.clip_value, self.max_norm = _limit("clip_value", clip_value), _limit("max_norm", max_norm)
        self.weight_decay, self.l1 = checks.non_negative("weight_decay", weight_decay), checks.non_negative("l1", l1)
        self.steps = self.epochs = 0
        self.state: dict[Parameter, list[np.ndarray]] = {}
        self._columns: dict[Parameter, tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]] = {}

    def settings(self, rate: float, t: int) -> tuple[Any, ...]:
        """The floats that `rule` takes at step t = 1, 2, ..."""
        raise NotImplementedError

    @property
    def current_rate(self) -> float:
        """The learning rate of the next step."""
        if self.schedule is None:
            return float(self.learning_rate)
        return float(self.schedule(self.learning_rate, self.steps, self.epochs))

    def end_epoch(self) -> None:
        """Advances a schedule that counts epochs. `Trainer.fit` calls it, and so must a loop of your own."""
        self.epochs += 1

    def averaged(self) -> contextlib.AbstractContextManager[None]:
        """Inside `with optimizer.averaged():` the model holds its averaged weights."""
        if self.averaging is None:
            raise ValueError(f"no average was kept: make the optimizer as {type(self).__name__}(averaging=Averaging())")
        return self.averaging.swapped_in()

    def step(self, parameters: Mapping[str, Parameter] | Iterable[Parameter], scale: float = 1.0) -> float:
        """Apply and clear the gradients, each times `scale`. Returns their norm, before any clipping.

        Raises:
            NonFiniteError: if a gradient is NaN or overflows. Weights, state and gradients are then as they were.
        """
        named = parameters.items() if isinstance(parameters, dict | Mapping) else enumerate(parameters)
        updates, frozen, squares = {}, [], 0.0
        for name, parameter in named:
            if parameter.frozen:
                frozen.append(parameter)
            elif parameter not in updates and (pending := parameter.pending()):
                grad, rows = updates[parameter] = pending
                squares += sum_of_squares(grad if grad.ndim == 2 else grad.reshape(1, -1), rows)
                if not math.isfinite(squares):
                    raise NonFiniteError(f"the gradient of {name} is NaN or too large; try a lower learning rate")
        norm = abs(scale) * (math.sqrt(squares) if self.norm_type == 2 else p_norm(updates.values(), self.norm_type))
        if self.clip_norm and norm > self.clip_norm:
            scale *= self.clip_norm / norm

        update, settings = self._formula(float(scale))
        if self.averaging:
            self.averaging.before_step(updates)
        for parameter, (grad, rows) in updates.items():
            known = self._columns.get(parameter)
            if known is None or known[0] is not grad or known[1] is not self.state.get(parameter):
                known = self._prepare(parameter, grad)
            if rows is None:
                update(*known[2], *settings)
            else:
                update.at(rows, parameter.value, grad, *known[1], *settings)
            if self.max_norm:
                limit_norms(parameter.value, rows, float(self.max_norm))
            parameter.mark_applied()
        for parameter in frozen:
            parameter.zero_grad()
        self.steps += 1
        return norm

    def _formula(self, scale: float) -> tuple[Any, tuple[Any, ...]]:
        """This step's update and its settings. An option that is off is not in the compiled code."""
        rate = self.current_rate
        settings = scale, *self.settings(rate, self.steps + 1)
        if self.clip_value:
            settings += (float(self.clip_value),)
        if self.weight_decay:
            settings += (1 - rate * self.weight_decay,)
        if self.l1:
            settings += (rate * self.l1,)
        options = bool(self.clip_value), bool(self.weight_decay), bool(self.l1)
        return _fuse(type(self).rule, self.n_states, *options), settings

    def _prepare(self, parameter: Parameter, grad: np.ndarray) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """The gradient, the state, and views of all arrays as long columns, in which every shape is one program."""
        if parameter not in self.state:
            self.state[parameter] = [aligned_zeros(grad.shape, grad.dtype) for _ in range(self.n_states)]
        state = self.state[parameter]
        state[:] = [np.asarray(array, grad.dtype, order="C") for array in state]
        self._columns[parameter] = grad, state, [array.reshape(-1, 1) for array in (parameter.value, grad, *state)]
        return self._columns[parameter]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _columns={})


def _limit(name: str, value: float | None) -> float | None:
    return None if value is None else checks.positive(name, value)


@functools.cache
def _fuse(rule: Callable[..., Any], n_states: int, clips: bool, decays: bool, shrinks: bool) -> Any:
    @compiled(rows=2 + n_states)
    def update(weight: Any, grad: Any, *rest: Any) -> None:
        state, (scale, *settings) = rest[:n_states], rest[n_states:]
        l1, decay, limit = (settings.pop() if given else 0.0 for given in (shrinks, decays, clips))
        g = np.clip(grad * scale, -limit, limit) if clips else grad * scale
        new = (flushed(weight) * decay if decays else weight) - rule(g, *state, *settings)
        weight[...] = new - np.clip(new, -l1, l1) if shrinks else new
        for array in state:
            array[...] = flushed(array)
        grad[...] = 0

    return update
