"""What all recurrent layers share: the order of the steps, the state, and back-propagation through time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ... import activations
from ...activations import Activation
from ...initializers import GLOROT, PerGate
from ...module import Module
from ...parameter import Initializer, Parameter, grads_of
from ...passes import Pass, current_pass
from ...simplemath import Ragged, SparseNDArray, batches, checks
from ...simplemath.kernels.rows import all_finite, drop
from ...simplemath.kernels.timeline import Timeline
from ...simplemath.repeated import Repeated
from ..base import Layer, backpropagate, derived
from ..blueprint import rebuild, take_apart
from ..boundary import InputError
from ..dense import Dense, DenseCache
from . import stepping


class Cell(Module):
    """One step of a recurrent layer and its backward pass, in numpy, on a row for each sequence that is still running.

    Attributes:
        state_sizes: the width of each array of the state.
        input: a layer, usually a `Dense`, that turns all the steps' x into z at once; if None, z is x.
        compiled: whether to compile the two methods. docs/extending.md lists the numpy that they may then use.
    """

    state_sizes: tuple[int, ...]
    input: Any = None
    compiled = False

    def step(self, z: Any, state: Any) -> tuple[Any, tuple[Any, ...], Any]:
        """The output, the new state, and a (named) tuple of the arrays with a row per sequence that backward needs.

        A field of that tuple called `penalty` is added to the loss.
        """
        raise NotImplementedError(f"{type(self).__name__} has no step method")

    def step_backward(self, cache: Any, dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        """Add into the parameters' `.grad`, and return dz and the gradient of the previous state."""
        raise NotImplementedError(f"{type(self).__name__} has no step_backward method")


class RecurrentCache(NamedTuple):
    steps: Any  # The steps' caches as one, with a row for each row of x.
    input: Any  # The cache of the cell's input layer.
    x: Ragged
    timeline: Timeline
    dropout_keys: dict[int, int]  # By the parameter's place among the cell's.
    place: int  # Of this layer's state in the model's.

    def gate(self, name: str) -> Ragged:
        """A field of the steps' cache, such as an LSTM's "f", as sequences."""
        return self.x.with_rows(getattr(self.steps, name))


class TimeLoop(Layer):
    """Runs a cell, step by step, on all the sequences that are still going. Nothing is padded or masked."""

    takes, reads_ids, n_inputs, streams = "sequences", False, 1, True
    cell: Any
    recurrent_dropout: float

    def forward(self, x: Ragged) -> tuple[Ragged, RecurrentCache]:
        return stepping.alone(self.begin_forward(x, Timeline.of(x.offsets)))

    def backward(self, cache: RecurrentCache, dy: Ragged, need_dx: bool = True) -> Ragged | None:
        return stepping.alone(self.begin_backward(cache, dy, need_dx))

    def begin_forward(self, x: Ragged, timeline: Timeline) -> stepping.Begun:
        """`forward` in the timeline's direction. It hands out its loop, so that two layers' can run side by side."""
        run, cell, z, input_cache = current_pass(), self.cell, x.values, None
        if type(z) is Repeated:
            timeline, z = timeline._replace(table_rows=z.which), z.table
        (blueprint, arrays, _), keys = stepping.parts_for(cell, z), {}
        if cell.input is None:
            z = z.to_dense() if isinstance(z, SparseNDArray) else z
        elif not blueprint.input:
            z, input_cache = cell.input.forward(z)

        if run.training and self.recurrent_dropout:
            keys = {i: run.draw_key() for i, name in enumerate(blueprint.parameters) if name.startswith("recurrent")}
            arrays = self._dropped(arrays, keys, len(blueprint.buffers))
        place = len(run.final_state)
        state = self._take_state(run, place, timeline, z.dtype)
        arguments = z, *state, blueprint, run.training, *arrays
        y, kind, *kept = yield stepping.forward_formula(len(state)), timeline, False, arguments
        if run.state is not None:
            _leave_state(run, place, timeline, state)

        if blueprint.input and kept:
            kept, input_cache = kept[:-2], rebuild(DenseCache, kept[-2:])
        steps = rebuild(kind, kept)
        if hasattr(steps, "penalty"):
            run.penalty += float(steps.penalty.sum())
        yield Ragged.unchecked(y, x.offsets), RecurrentCache(steps, input_cache, x, timeline, keys, place)

    def begin_backward(self, cache: RecurrentCache, dy: Ragged, need_dx: bool) -> stepping.Begun:
        run, cell, (steps, input_cache, x, timeline, keys, place) = current_pass(), self.cell, cache
        blueprint, arrays, parameters = stepping.parts_for(cell, x.values)
        grads, dtype = grads_of(parameters), (steps[0] if steps else dy.values).dtype
        if keys:
            arrays = self._dropped(arrays, keys, len(blueprint.buffers))
            grads = [np.zeros_like(grad) if i in keys else grad for i, grad in enumerate(grads)]
        d_state = self._take_state(run, place, timeline, dtype)
        kept = steps + input_cache if blueprint.input else steps
        arguments = *kept, dy.values, *d_state, blueprint, type(steps), need_dx, *arrays, *grads
        dx = (yield stepping.backward_formula(len(kept), len(d_state)), timeline, True, arguments)[0]
        if run.state is not None:
            _leave_state(run, place, timeline, d_state)

        for i in keys:
            parameters[i].grad += drop(grads[i], self.recurrent_dropout, keys[i])
        if cell.input is not None and not blueprint.input:
            dx = backpropagate(cell.input, input_cache, dx, need_dx)
        yield None if dx is None or isinstance(x.values, SparseNDArray) else x.with_rows(dx)

    def _dropped(self, arrays: tuple[np.ndarray, ...], keys: dict[int, int], n_buffers: int) -> tuple[np.ndarray, ...]:
        numbered = enumerate(arrays, -n_buffers)
        return tuple([drop(array, self.recurrent_dropout, keys[i]) if i in keys else array for i, array in numbered])

    def _take_state(self, run: Pass, place: int, timeline: Timeline, dtype: np.dtype) -> list[np.ndarray]:
        """This layer's part of the pass's state (zeros by default), copied with the longest sequence first."""
        count, sizes, state = len(timeline.ranking), self.cell.state_sizes, []
        if run.state is None or not len(run.state):
            for size in sizes:
                state.append(np.zeros((count, size), dtype))
            return state
        given = run.state[place : place + len(sizes)]
        for array, size in zip(given, sizes, strict=False):
            array = np.asarray(checks.numbers("the state", array), dtype)
            if array.shape == (count, size):
                if not all_finite(array):
                    batches.require_finite(f"the state of {type(self).__name__}", array)
                state.append(array.take(timeline.ranking, 0))
        if len(state) < len(sizes):
            shapes = [(count, size) for size in sizes]
            bare = isinstance(given, np.ndarray) and given.ndim < 3
            found = "a bare array; pass a tuple, as in (h,)" if bare else list(map(np.shape, given))
            raise InputError(f"{self!r}: expected a state of shapes {shapes}, got {found}")
        return state


def _leave_state(run: Pass, place: int, timeline: Timeline, state: list[np.ndarray]) -> None:
    if len(timeline.ranking) > 1:
        order = timeline.ranking.argsort()
        state = [array.take(order, 0) for array in state]
    run.final_state.update(enumerate(state, place))


class Recurrent(TimeLoop):
    """The recurrent layer made of a `Cell` of yours. `recurrent_dropout` is as for `RecurrentLayer`."""

    input_size = derived(lambda self: getattr(self.cell.input or self.cell, "input_size", None))

    def __init__(self, cell: Cell, *, recurrent_dropout: float = 0.0) -> None:
        if not isinstance(cell, Cell):
            raise TypeError(f"Recurrent expects a Cell, got {cell!r}")
        if not isinstance(getattr(cell, "state_sizes", None), tuple | list):
            raise TypeError(f"{type(cell).__name__} must set state_sizes to a tuple of widths, such as (size,)")
        if type(vars(cell).get("state_sizes")) is list:  # A formula's settings must be hashable.
            cell.state_sizes = tuple(cell.state_sizes)
        self.cell, self.recurrent_dropout = cell, checks.fraction("recurrent_dropout", recurrent_dropout)
        if recurrent_dropout and not any(name.startswith("recurrent") for name in take_apart(cell)[0].parameters):
            raise ValueError(f'recurrent_dropout needs a parameter of {type(cell).__name__} named "recurrent..."')


class RecurrentLayer(TimeLoop, Cell):
    """A layer that is its own cell: the base of the built-in ones.

    Args:
        activation: φ in the layer's equations.
        recurrent_dropout: in training, the share of the recurrent weights (the parameters whose names start with
            "recurrent") that is dropped, with one mask for all steps of a call. The state itself is never dropped.
        initializer: of the weight matrices, each gate's by itself.
    """

    compiled = True
    cell = property(lambda self: self)

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str | Activation | None = "tanh",
        *,
        recurrent_dropout: float = 0.0,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size, self.hidden_size = (
            checks.size("input_size", input_size),
            checks.size("hidden_size", hidden_size),
        )
        self.state_sizes = (self.hidden_size,)
        self.activation = activations.get(activation)
        self.recurrent_dropout = checks.fraction("recurrent_dropout", recurrent_dropout)
        self.build(Weights(self.input_size, self.hidden_size, initializer, dtype))

    def build(self, new: Weights) -> None:
        """Make the parameters, and set `state_sizes` if the state is more than h."""
        raise NotImplementedError


class Weights(NamedTuple):
    """Makes a cell's parameters. The matrices of several gates lie side by side."""

    input_size: int
    hidden_size: int
    initializer: Initializer
    dtype: DTypeLike

    def input(self, gates: int, bias: bool = True) -> Dense:
        """x W + b, with b at 0."""
        initializer = PerGate(self.initializer, gates)
        return Dense(self.input_size, gates * self.hidden_size, bias=bias, initializer=initializer, dtype=self.dtype)

    def matrix(self, gates: int) -> Parameter:
        """(hidden, gates × hidden)"""
        shape = self.hidden_size, gates * self.hidden_size
        return Parameter.drawn(PerGate(self.initializer, gates), shape, self.dtype)

    def vector(self, value: float, gates: int = 1) -> Parameter:
        return Parameter(np.full(gates * self.hidden_size, value), self.dtype)
