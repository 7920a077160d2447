"""Relevance back through time. Each function mirrors one cell's `step`, and uses the letters of its docstring.

R is the relevance of a step's output together with that of the state it leaves, and `share` the part of a product
that the rule gives to its gate. At the first step there is no state, so that all goes to the input.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..layers import GRU, LSTM, RAN, DeltaRNN, SimpleRNN
from ..simplemath import Ragged
from .rules import Rule


class Step:
    """One step of a cell, on the sequences that are still running. It gathers the relevance of x in `of_x`."""

    def __init__(self, cell: Any, rule: Rule, x: np.ndarray, first: bool) -> None:
        self.cell, self.rule, self.x, self.first, self.of_x = cell, rule, x, first, np.zeros_like(x)

    def weights(self, gate: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """W, b and U of a gate, by its place among the gates."""
        cell = self.cell
        columns = slice(gate * cell.hidden_size, (gate + 1) * cell.hidden_size)
        return (
            cell.input.weight.value[:, columns],
            cell.input.bias.value[columns],
            cell.recurrent_weight.value[:, columns],
        )

    def to_input(self, W: np.ndarray, b: Any, R: np.ndarray) -> None:
        """For x W + b."""
        if R.any():
            self.of_x += self.rule.linear(self.x, W, b, R)

    def to_both(self, W: np.ndarray, b: np.ndarray, U: np.ndarray, s: np.ndarray, R: np.ndarray) -> np.ndarray:
        """For x W + b + s U. Returns the relevance of s."""
        if self.first or not R.any():
            self.to_input(W, b, R)
            return np.zeros_like(s)
        of_x, of_s = self.rule.unit(self.x, W, b, s, U, R)
        self.of_x += of_x
        return of_s

    def split(self, R: np.ndarray, new: np.ndarray, old: np.ndarray) -> Sequence[np.ndarray]:
        """For the sum of something new and something that the state has kept."""
        return (R, np.zeros_like(R)) if self.first else self.rule.split(R, new, old)

    def gated(self, gate: int, s: np.ndarray, R: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For a gate that reads s, times a signal: the relevance of the signal, and what the gate passes on to s."""
        share = self.rule.gate_share
        return (1 - share) * R, self.to_both(*self.weights(gate), s, share * R)


def _simple(step: Step, kept: Any, R: np.ndarray) -> tuple[np.ndarray, ...]:
    return (step.to_both(*step.weights(0), kept.h, R),)


def _ran(step: Step, kept: Any, R: np.ndarray) -> tuple[np.ndarray, ...]:
    new, old = step.split(R, kept.i * kept.g, kept.f * kept.c)
    of_g, through_i = step.gated(0, kept.c, new)
    of_c, through_f = step.gated(1, kept.c, old)
    step.to_input(*step.weights(2)[:2], of_g)
    return (of_c + through_i + through_f,)


def _lstm(step: Step, kept: Any, R: np.ndarray, of_c_new: np.ndarray) -> tuple[np.ndarray, ...]:
    of_squashed, through_o = step.gated(3, kept.h, R)
    new, old = step.split(of_squashed + of_c_new, kept.i * kept.g, kept.f * kept.c)
    of_g, through_i = step.gated(0, kept.h, new)
    of_c, through_f = step.gated(1, kept.h, old)
    return step.to_both(*step.weights(2), kept.h, of_g) + through_i + through_f + through_o, of_c


def _gru(step: Step, kept: Any, R: np.ndarray) -> tuple[np.ndarray, ...]:
    cell, h, r = step.cell, kept.h, kept.r
    (W, b, _), V = step.weights(2), cell.recurrent_candidate.value
    new, old = step.split(R, (1 - kept.u) * kept.g, kept.u * h)
    (of_g, of_h), through_u = [(1 - step.rule.gate_share) * part for part in (new, old)], step.gated(1, h, R)[1]
    if cell.reset_before:
        of_gated, through_r = step.gated(0, h, step.to_both(W, b, V, r * h, of_g))
        return (of_h + of_gated + through_r + through_u,)
    from_x, from_h = step.split(of_g, step.x @ W + b, r * kept.gated)
    step.to_input(W, b + r * kept.gated if step.first else b, from_x)
    of_gated, through_r = step.gated(0, h, from_h)
    return (of_h + step.rule.linear(h, V, cell.candidate_bias.value, of_gated) + through_r + through_u,)


def _delta(step: Step, kept: Any, R: np.ndarray) -> tuple[np.ndarray, ...]:
    cell, rule, share, (h, w, u, g, p, *_) = step.cell, step.rule, step.rule.gate_share, kept
    W, U, b = cell.input.weight.value, cell.recurrent_weight.value, cell.candidate_bias.value
    alpha, beta1, beta2 = cell.alpha.value, cell.beta1.value, cell.beta2.value
    step.to_input(W, cell.gate_bias.value, share * R)
    new, old = step.split(R, p * g, (1 - p) * h)
    if step.first:
        step.to_input(W * beta1, b, (1 - share) * new)
        return (old,)
    of_w, of_u, of_both = rule.split((1 - share) * new, beta1 * w + b / 2, beta2 * u + b / 2, alpha * w * u)
    step.to_input(W * beta1, b / 2, of_w)
    step.to_input(W, 0, of_both / 2)  # Neither factor of w ⊙ u is a gate.
    return ((1 - share) * old + rule.linear(h, U * beta2, b / 2, of_u) + rule.linear(h, U, 0, of_both / 2),)


CELLS: dict[type, Callable[..., Any]] = {SimpleRNN: _simple, RAN: _ran, LSTM: _lstm, GRU: _gru, DeltaRNN: _delta}


def through_time(
    layer: Any, x: Ragged, relevance: np.ndarray, rule: Rule, state: Sequence[np.ndarray] | None = None
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The relevance of the rows of x and of the initial state, given that of the output's rows."""
    back = next(function for kind, function in CELLS.items() if isinstance(layer, kind))
    cell, rows = layer.astype(np.float64), x.values.astype(np.float64)
    of_x, of_state = np.zeros_like(rows), [np.zeros((len(x), size)) for size in cell.state_sizes]
    now = [np.array(array, np.float64) for array in state or of_state]
    z, steps = cell.input(rows), []
    for t in range(x.lengths.max(initial=0)):
        running = np.flatnonzero(x.lengths > t)
        places = x.offsets[running] + t
        _, new_state, kept = cell.step(z[places], [array[running] for array in now])
        for array, new in zip(now, new_state, strict=True):
            array[running] = new
        steps.append((running, places, kept))

    for t, (running, places, kept) in reversed(list(enumerate(steps))):
        step = Step(cell, rule, rows[places], first=t == 0 and state is None)
        of_output, *of_others = [array[running] for array in of_state]  # The output is the state's first array.
        for array, before in zip(of_state, back(step, kept, relevance[places] + of_output, *of_others), strict=True):
            array[running] = before
        of_x[places] = step.of_x
    return of_x, of_state
