"""Checks hand-written backward passes against finite differences, in float64."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .layers import Embedding, Layer
from .layers.boundary import admit
from .losses import Loss
from .passes import Pass
from .simplemath import batches, checks
from .simplemath.batches import Batch
from .simplemath.ragged import rows_of

if TYPE_CHECKING:
    from .autodiff import Graph

_STEP, _NUDGE = 1e-6, 0.01

__all__ = ["GradientError", "check_graph", "check_layer", "check_loss"]


class GradientError(AssertionError):
    """A backward pass disagrees with its forward pass."""


def check_layer(
    layer: Layer, x: Any, state: Sequence[Any] | None = None, *, tolerance: float = 1e-6, samples: int = 40
) -> dict[str, float]:
    """Compare the gradients of the parameters, the input and the initial state with central differences.

    It works on a float64 copy of the layer, with a random output gradient and the same dropout in every run. In the
    copy, vectors of parameters are nudged: a gain of 1 would hide a forgotten factor, and a bias of 0 can leave a
    ReLU at its kink. The row of an embedding's `null_id` may go without a gradient.

    Args:
        tolerance: the largest error allowed, as a share of that gradient's largest element (at least 0.01).
        samples: how many elements of each array to try.

    Returns:
        The error of each gradient, by name.

    Raises:
        GradientError: naming each gradient that is wrong.

    >>> from simplednn.layers import Dense
    >>> list(check_layer(Dense(3, 2, "tanh"), np.ones((4, 3))))
    ['weight', 'bias', 'input']
    """
    if not isinstance(layer, Layer):
        raise TypeError(f"check_layer expects a layer, got {layer!r:.80}")
    layer, rng = layer.astype(np.float64).unfreeze(), np.random.default_rng(0)
    for parameter in layer.parameters().values():
        if parameter.value.ndim < 2:
            parameter.value += rng.uniform(0, _NUDGE, parameter.shape)
    x = _in_float64(copy.deepcopy(admit(layer, x)))
    states = None if state is None else [np.array(array, np.float64) for array in state]

    def forward() -> tuple[Batch, Any, Pass, list[np.ndarray]]:
        run = Pass(True, seed=(0,), state=states)
        y, cache = run.run(layer.forward, x)
        return y, cache, run, [*batches.members(rows_of(y)), *[run.final_state[i] for i in sorted(run.final_state)]]

    directions = [rng.normal(size=result.shape) for result in forward()[3]]

    def both_passes() -> tuple[Batch, Pass]:
        (y, cache, _, _), remaining = forward(), iter([direction.copy() for direction in directions])
        dy = _refill(y, remaining)
        run = Pass(True, state=None if states is None else list(remaining))
        return run.run(layer.backward, cache, dy), run

    def objective() -> float:
        _, _, run, results = forward()
        return run.penalty + sum(float((r * d).sum()) for r, d in zip(results, directions, strict=True))

    dx, backward = both_passes()
    pairs: dict[str, Any] = {name: (p.value, p.grad.copy()) for name, p in layer.parameters().items()}
    pairs |= _input_pairs("input", x, dx)
    pairs |= {f"state {i}": (array, backward.final_state.get(i)) for i, array in enumerate(states or [])}
    errors = _compare(layer, objective, pairs, tolerance, samples, _withheld(layer))
    both_passes()
    for name, parameter in layer.parameters().items():
        if not np.allclose(parameter.grad, 2 * pairs[name][1]):
            raise GradientError(f"{layer!r} must add to the gradient of {name}, not replace it: write `.grad +=`")
    return errors


def _withheld(layer: Layer) -> dict[str, int]:
    """By the names of embeddings' tables, the rows that are left without a gradient on purpose."""
    nulls = {part.weight: part.null_id for part in (layer, *layer.modules().values()) if isinstance(part, Embedding)}
    tables = [(name, table, nulls.get(table)) for name, table in layer.parameters().items()]
    return {name: row for name, table, row in tables if row is not None and not table.grad[row].any()}


def check_loss(
    loss: Loss, outputs: Any, targets: Any, *, tolerance: float = 1e-6, samples: int = 40
) -> dict[str, float]:
    """As `check_layer`, for the gradient of a loss's total with respect to the outputs."""
    y = _in_float64(copy.deepcopy(batches.as_batch(outputs, item_axes=1)))
    pairs = _input_pairs("outputs", y, loss(y, targets).gradient)
    return _compare(loss, lambda: loss(y, targets).total, pairs, tolerance, samples)


def check_graph(graph: Graph, feeds: Any = None, *, tolerance: float = 1e-6, samples: int = 40) -> dict[str, float]:
    """As `check_layer`, for the gradient of a graph's loss with respect to its variables and its float feeds."""
    names = {graph[key].name: array for key, array in (feeds or {}).items()}
    graph = graph.astype(np.float64)
    fed = {name: graph[name].fitted(array).copy() for name, array in names.items()}
    arrays = {name: parameter.value for name, parameter in graph.parameters().items()}
    arrays |= {name: array for name, array in fed.items() if array.dtype.kind == "f"}

    def objective() -> float:
        results = Pass(True, seed=(0,)).run(graph.run, fed, graph.losses)
        return sum(float(results[loss.name].sum()) for loss in graph.losses)

    gradients = Pass(True, seed=(0,)).run(lambda: graph.gradients(fed, wrt=arrays))
    return _compare(graph, objective, {name: (x, gradients[name]) for name, x in arrays.items()}, tolerance, samples)


def _in_float64(batch: Batch) -> Batch:
    if type(batch) is tuple:
        return tuple(map(_in_float64, batch))
    rows = rows_of(batch)
    return batches.like(batch, rows.astype(checks.FLOAT64)) if rows.ndim == 2 else batch


def _refill(batch: Batch, rows: Iterator[np.ndarray]) -> Batch:
    return (
        tuple([_refill(member, rows) for member in batch]) if type(batch) is tuple else batches.like(batch, next(rows))
    )


def _input_pairs(name: str, x: Batch, dx: Batch) -> dict[str, tuple[np.ndarray, Any]]:
    """Each dense input with its gradient. Ids and sparse rows have none."""
    if type(x) is tuple:
        gradients = dx if type(dx) is tuple and len(dx) == len(x) else [None] * len(x)
        found = [_input_pairs(f"{name} {i}", *pair) for i, pair in enumerate(zip(x, gradients, strict=True))]
        return {key: pair for pairs in found for key, pair in pairs.items()}
    rows = rows_of(x)
    return {name: (rows, rows_of(dx))} if isinstance(rows, np.ndarray) and rows.ndim == 2 else {}


def _compare(
    subject: object,
    objective: Callable[[], float],
    pairs: dict[str, Any],
    tolerance: float,
    samples: int,
    skipped_rows: dict[str, int] | None = None,
) -> dict[str, float]:
    errors, faults, rng = {}, [], np.random.default_rng(1)
    for name, (array, gradient) in pairs.items():
        if getattr(gradient, "shape", None) != array.shape:
            faults.append(f"{name}: expected a gradient of shape {array.shape}, got {batches.describe(gradient)}")
            continue
        # Half the samples go where the gradient is not zero, since in a large table that is almost nowhere.
        active = rng.permutation(np.flatnonzero(gradient))[: samples // 2]
        chosen = np.union1d(active, rng.choice(array.size, min(samples, array.size), replace=False)).astype(int)
        if skipped_rows and name in skipped_rows:
            chosen = chosen[chosen // array.shape[1] != skipped_rows[name]]
        measured = np.array([_slope(objective, array, place) for place in chosen])
        claimed = gradient.flat[chosen]
        scale = max(np.abs(measured).max(initial=0), 0.01)
        errors[name] = float(np.abs(claimed - measured).max(initial=0) / scale)
        if not errors[name] <= tolerance:
            worst = np.argmax(np.abs(claimed - measured))
            where = [int(i) for i in np.unravel_index(chosen[worst], array.shape)]
            faults.append(
                f"{name}: at {where} backward gives {claimed[worst]:.6g}, but the slope is {measured[worst]:.6g}"
            )
    if faults:
        raise GradientError("\n  ".join([f"wrong gradients in {subject!r}:", *faults]))
    return errors


def _slope(objective: Callable[[], float], array: np.ndarray, place: int) -> float:
    original = array.flat[place]
    array.flat[place] = original + _STEP
    above = objective()
    array.flat[place] = original - _STEP
    below = objective()
    array.flat[place] = original
    return (above - below) / (2 * _STEP)
