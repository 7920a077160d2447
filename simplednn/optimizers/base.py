"""What every optimizer does around its rule: check, clip, regularise, and visit only the rows that have a gradient."""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..parameter import Parameter, aligned_zeros, mark_applied, sort_pending
from ..saveable import Saveable, known_as
from ..simplemath import checks, compiled
from ..simplemath.kernels.rows import sum_of_squares
from .averaging import Averaging
from .blocks import Blocks
from .magnitudes import flushed, limit_norms, overflows, p_norm
from .schedules import Schedule

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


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
        missed: how many of the steps a parameter had no part in, as when it was frozen. Its own t leaves them
            out, so copy this along with `state` and `steps`.
    """

    n_states = 0
    lr = known_as("the rate is `learning_rate`")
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
        self.clip_value: Any = _limit("clip_value", clip_value)
        self.max_norm = _limit("max_norm", max_norm)
        self.weight_decay, self.l1 = checks.non_negative("weight_decay", weight_decay), checks.non_negative("l1", l1)
        self.steps = self.epochs = 0
        self.state: dict[Parameter, Sequence[np.ndarray]] = {}
        self.missed: dict[Parameter, int] = {}
        self._own: dict[Parameter, tuple[Sequence[np.ndarray], np.ndarray]] = {}
        self._blocks: Blocks | None = None

    def settings(self, rate: float, t: int) -> tuple[Any, ...]:
        """The floats that `rule` takes at a parameter's step t = 1, 2, ..."""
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

    def require_meant_for(self, parameters: Collection[Parameter]) -> None:
        """Refuse a new model if the steps taken for another would distort its training."""
        means = self.averaging.means if self.averaging else {}
        for what, used in ("optimizer", self.state if self.n_states or self.schedule else {}), ("Averaging", means):
            if used and used.keys().isdisjoint(parameters):
                raise ValueError(f"this {what} holds the steps of another model: make a new one for each model")

    def step(self, parameters: Mapping[str, Parameter] | Iterable[Parameter], scale: float = 1.0) -> float:
        """Apply and clear the gradients, each times `scale`. Returns their norm, before any clipping.

        Raises:
            NonFiniteError: if a gradient is NaN or overflows. Weights, state and gradients are then as they were.
        """
        if self.missed and not self.steps:  # The count was set back.
            self.missed, self._blocks = {}, None
        named = parameters if isinstance(parameters, (dict, Mapping)) else dict(enumerate(parameters))
        whole, by_rows, frozen = sort_pending(named.values())
        blocks, key = self._blocks, [*whole.values(), *map(self.state.get, whole)]
        if blocks is None or len(key) != len(blocks.key) or not all(map(operator.is_, key, blocks.key)):  # noqa: B912
            blocks = Blocks(list(whole.values()))
        squares = blocks.sum_of_squares()
        for grad, rows in by_rows.values():
            squares += sum_of_squares(grad, rows)
        if not math.isfinite(squares):
            updates = _together(whole, by_rows)
            name = next((name for name, p in named.items() if p in updates and overflows(*updates[p])), "the model")
            raise NonFiniteError(f"the gradient of {name} is NaN or too large; try a lower learning rate")
        norm = math.sqrt(squares) if self.norm_type == 2 else p_norm(_together(whole, by_rows).values(), self.norm_type)
        norm *= abs(scale)
        if self.clip_norm and norm > self.clip_norm:
            scale *= self.clip_norm / norm

        update, settings = self._formula(float(scale), 0)
        if not (math.isfinite(sum(settings)) and abs(scale) < _LARGEST_FLOAT32):
            raise NonFiniteError(f"expected {self!r}'s settings and the scale to be finite, got {settings}")
        for parameter in by_rows:
            self._state_of(parameter)
        if blocks is not self._blocks:
            for parameter, grad in whole.items():
                arrays = parameter.value, grad, *self._state_of(parameter)
                blocks.updated.setdefault(self.missed.get(parameter, 0), []).append(arrays)
            self._blocks, blocks.key = blocks, [*whole.values(), *map(self.state.get, whole)]
        if self.averaging:
            self.averaging.before_step(_together(whole, by_rows))
        for missed, groups in blocks.groups:
            update.each(groups, self._formula(float(scale), missed)[1] if missed else settings)
        for parameter, (grad, rows) in by_rows.items():
            own = self._formula(float(scale), self.missed[parameter])[1] if parameter in self.missed else settings
            update.at(rows, parameter.value, grad, *self.state[parameter], *own)
        if self.max_norm:
            for parameter, (_, rows) in _together(whole, by_rows).items():
                limit_norms(parameter.value, rows, float(self.max_norm))
        mark_applied(moved := whole | by_rows)
        if len(moved) < len(self.state):
            self.missed |= {left: self.missed.get(left, 0) + 1 for left in self.state if left not in moved}
        for parameter in frozen:
            parameter.zero_grad()
        self.steps += 1
        return norm

    def _formula(self, scale: float, missed: int) -> tuple[Any, tuple[Any, ...]]:
        """This step's update and its settings. An option that is off is not in the compiled code."""
        if (rate := self.current_rate) < 0:
            raise ValueError(f"expected a learning rate of at least 0, got {rate}: a schedule must stop at 0")
        settings = scale, *self.settings(rate, max(self.steps - missed, 0) + 1)
        if clips := bool(self.clip_value):
            settings += (float(self.clip_value),)
        if decays := bool(self.weight_decay):
            settings += (1 - rate * self.weight_decay,)
        if shrinks := bool(self.l1):
            settings += (rate * self.l1,)
        return _fuse(type(self).rule, self.n_states, clips, decays, shrinks), settings

    def _state_of(self, parameter: Parameter) -> Sequence[np.ndarray]:
        """Zeros at first. A state that was loaded or set from outside is copied into arrays like the parameter's."""
        given, own, value = self.state.get(parameter), self._own.get(parameter), parameter.value
        if own is None or own[0] is not given or own[1] is not value:
            state = tuple([aligned_zeros(value.shape, value.dtype) for _ in range(self.n_states)])
            if given is not None and [np.size(values) for values in given] != [value.size] * self.n_states:
                shapes = [np.shape(values) for values in given]
                raise ValueError(f"expected a state of {self.n_states} arrays like {parameter!r}, got {shapes}")
            for array, values in zip(state, () if given is None else given, strict=False):
                array[...] = np.reshape(checks.numbers("an optimizer's state", values), value.shape)
            if given is None and self.steps:
                self.missed[parameter] = self.steps
            self.state[parameter], self._own[parameter] = state, (state, value)
        return self.state[parameter]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_own", "_blocks")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"missed": {}} | state, _own={}, _blocks=None)


def _together(whole: dict[Parameter, np.ndarray], by_rows: dict[Parameter, Any]) -> dict[Parameter, Any]:
    """Each gradient and the rows of it to apply, or None for all."""
    return {parameter: (grad, None) for parameter, grad in whole.items()} | by_rows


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
