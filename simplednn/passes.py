"""What belongs to one run through a model rather than to a layer or an argument: its mode, randomness and state."""

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import Any

import numpy as np

from .simplemath import random

active: ContextVar[Pass | None] = ContextVar("simplednn.pass", default=None)


class Pass:
    """One forward run, with its backward run if there is one.

    Args:
        training: whether layers drop out and keep what their backward passes need.
        seed: whole numbers from which all its randomness follows; by default drawn when first needed.
        state: the recurrent state to start from (or its gradient, going backward): () for zeros, None for no stream.

    Attributes:
        penalty: layers add to it what they want added to the loss's total.
        final_state: the arrays that recurrent layers leave, by their place in the state.
        after_update: changes to running statistics, made once the step has proved sound.
    """

    penalty, _draws = 0.0, 0

    def __init__(self, training: bool, seed: tuple[int, ...] = (), state: Sequence[Any] | None = None) -> None:
        if state is not None and not hasattr(state, "__len__"):
            raise ValueError(f"expected the state to be a tuple of arrays, got {state!r:.80}")
        self.training, self._seed, self.state = training, seed, state
        self.final_state: dict[int, np.ndarray] = {}
        self.after_update: list[Callable[[], None]] = []

    def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function with this pass current. It gets a context of its own, which not even Ctrl-C can leak."""
        context = copy_context()
        context.run(active.set, self)
        return context.run(function, *arguments)

    def draw_key(self) -> int:
        """63 random bits: a hash of the seed and of the number of draws so far."""
        self._seed = self._seed or (random.draw_seed(),)
        self._draws += 1
        key = 0
        for part in *self._seed, self._draws, 0:
            key = (key ^ key >> 31 ^ part) * 0x9E3779B97F4A7C15 % 2**64
            key = (key ^ key >> 29) * 0xBF58476D1CE4E5B9 % 2**64
        return key >> 1

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """For layers that want random numbers."""
        return np.random.default_rng(self.draw_key())

    def finish(self) -> tuple[np.ndarray, ...]:
        """Make the postponed changes, and return the final state."""
        for change in self.after_update:
            change()
        return tuple(map(self.final_state.__getitem__, sorted(self.final_state))) if self.final_state else ()


def current_pass() -> Pass:
    """The pass that a layer's `forward` or `backward` is part of."""
    return active.get() or Pass(training=True)
