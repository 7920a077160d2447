"""What every optimizer does around its rule: check, scale, decay, and visit only the rows that have a gradient."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ..parameter import Parameter, aligned_zeros
from ..saveable import Saveable
from ..simplemath import checks, compiled
from ..simplemath.kernels.rows import sum_of_squares


class NonFiniteError(FloatingPointError, ValueError):
    """A loss or a gradient was NaN or infinite. Nothing was updated."""


class Optimizer(Saveable):
    """An update is all or nothing: gradients are read once for their norm, and only then is anything changed.

    Updates are lazy. Of an embedding, or of a weight with sparse input, only the rows that the batch used are moved and
    decayed, and only their state advances. A parameter that no backward pass reached is skipped.

    A subclass sets `n_states`, and writes `settings` and a static method `rule(g, *state, *settings)`: a compiled
    formula that updates the state in place and returns what to subtract from the weights.

    Args:
        weight_decay: each step multiplies the weights by 1 − learning_rate × weight_decay, as in AdamW.

    Attributes:
        steps: the number of updates made.
        state: for each parameter, the arrays that the rule keeps.
    """

    n_states = 0
    rule: Callable[..., Any]

    def __init__(self, learning_rate: float, *, weight_decay: float = 0.0) -> None:
        self.learning_rate = checks.non_negative("learning_rate", learning_rate)
        self.weight_decay = checks.non_negative("weight_decay", weight_decay)
        self.steps = 0
        self.state: dict[Parameter, list[np.ndarray]] = {}

    def settings(self, rate: float, t: int) -> tuple[Any, ...]:
        """The floats that `rule` takes at step t = 1, 2, ..."""
        raise NotImplementedError

    def step(self, parameters: Mapping[str, Parameter] | Iterable[Parameter], scale: float = 1.0) -> float:
        """Apply and clear the gradients, each times `scale`. Returns their norm.

        Raises:
            NonFiniteError: if a gradient is NaN or overflows. Weights, state and gradients are then as they were.
        """
        named = parameters.items() if isinstance(parameters, Mapping) else enumerate(parameters)
        updates, frozen, squares = {}, [], 0.0
        for name, parameter in named:
            if parameter.frozen:
                frozen.append(parameter)
            elif parameter not in updates and (pending := parameter.pending()):
                grad, rows = updates[parameter] = pending
                squares += sum_of_squares(grad if grad.ndim == 2 else grad.reshape(1, -1), rows)
                if not math.isfinite(squares):
                    raise NonFiniteError(f"the gradient of {name} is NaN or too large; try a lower learning rate")

        rate = float(self.learning_rate)
        settings = float(scale), 1 - rate * self.weight_decay, *self.settings(rate, self.steps + 1)
        update = _fuse(type(self).rule, self.n_states)
        for parameter, (grad, rows) in updates.items():
            arrays = parameter.value, grad, *self._state_of(parameter)
            if rows is None:  # As one long column, every shape is the same program.
                update(*[array.reshape(-1, 1) for array in arrays], *settings)
            else:
                update.at(rows, *arrays, *settings)
            parameter.mark_applied()
        for parameter in frozen:
            parameter.zero_grad()
        self.steps += 1
        return math.sqrt(squares) * scale

    def _state_of(self, parameter: Parameter) -> list[np.ndarray]:
        if parameter not in self.state:
            self.state[parameter] = [
                aligned_zeros(parameter.shape, parameter.value.dtype) for _ in range(self.n_states)
            ]
        return self.state[parameter]


@functools.cache
def _fuse(rule: Callable[..., Any], n_states: int) -> Any:
    @compiled(rows=2 + n_states)
    def update(weight: Any, grad: Any, *rest: Any) -> None:
        state, (scale, shrink, *settings) = rest[:n_states], rest[n_states:]
        weight[...] = weight * shrink - rule(grad * scale, *state, *settings)
        grad[...] = 0

    return update
