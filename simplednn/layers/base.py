"""The `Layer` contract."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from .. import activations
from ..edits import until_edited
from ..module import Module
from ..parameter import Parameter
from ..passes import Pass, active
from ..simplemath import Ragged, SparseNDArray, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_same_lengths, rows_of
from . import boundary, contract
from .inference import infer

type State = tuple[ndarray, ...]


class derived:
    """A property that an attribute of the same name may replace."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        return self if instance is None else self.compute(instance)


class Layer(Module):
    """A function with a hand-written gradient. It holds parameters and settings, and nothing of any one call.

    A subclass writes two methods:

    - `forward(x)` returns the output and a cache, which is whatever the backward pass will need;
    - `backward(cache, dy)` adds into each parameter's `.grad` and returns dx. If it has a third argument,
      `need_dx=True`, it is told when nobody will read dx, and may then return None.

    Callers may pass lists, arrays or a `Ragged`, and get the same back. The methods themselves get what `takes` says.

    Attributes:
        takes: "rows", a matrix, whatever sequences they are part of; "sequences", a `Ragged` of the innermost ones, for
            which the layer returns a `Ragged` or one row per sequence; or "batches", rows or a `Ragged` as they come.
            A layer that holds others takes batches if any of them needs more than rows.
        input_size: the width that inputs must have, if there is one.
        n_inputs: how many inputs it must have (several come as a tuple), if that is fixed.
        streams: whether a layer that takes sequences can continue them in `advance`.
        accepts_infinity: whether infinite inputs make sense to it. NaN never does.
        delegates: whether its `forward` only hands the input to layers inside, which will check it.
        mixes_examples: whether, in inference, one example's output depends on the others. A large batch runs in parts
            if this is False throughout a model, and in `predict` also if it is None, as for a class of yours.
        output_activation: the activation that its outputs have been through, if known.
    """

    input_size: Any = None
    n_inputs: int | None = None
    streams = delegates = False
    _built_in: tuple[str, ...] = ()  # Settings that live in the layers inside, so that assigning them would do nothing.
    accepts_infinity: Any = False
    output_activation: Any = None
    mixes_examples: Any = derived(lambda self: None if contract.is_users(type(self)) else False)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "read" in vars(cls) and "delegates" not in vars(cls):
            cls.delegates = False
        boundary.install(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        """An activation may be replaced by the name of another, as in a constructor."""
        if name in self._built_in and not contract.is_users(type(self)):
            raise AttributeError(f"{name} is built into the parts of this {type(self).__name__}: make a new one")
        if isinstance(old := vars(self).get(name), Layer) and isinstance(value, int | float):
            raise TypeError(f"{name} is a layer, {old!r}: assign another layer, or change that one's settings")
        by_name = isinstance(old, activations.Activation) and isinstance(value, str | None)
        super().__setattr__(name, activations.get(value) if by_name else value)

    def forward(self, x: Batch) -> tuple[Batch, Any]:
        """The training pass: the output, and the cache to hand to `backward`."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def backward(self, cache: Any, dy: Batch) -> Batch:
        """Add into each parameter's `.grad`, and return the gradient of the input (None for ids and sparse input)."""
        raise NotImplementedError(f"{type(self).__name__} has no backward method")

    def _inner_layers(self) -> list[Layer]:
        return [module for module in self.modules().values() if isinstance(module, Layer)]

    takes: Any = derived(lambda self: "batches" if any(x.takes != "rows" for x in self._inner_layers()) else "rows")
    reads_ids: Any = derived(lambda self: any(layer.reads_ids for layer in self._inner_layers()[:1]))

    def _dtype(self) -> np.dtype | None:
        """That of the first parameter."""
        for value in vars(self).values():
            if type(value) is Parameter:
                return value.value.dtype
        return next((parameter.value.dtype for parameter in self.parameters().values()), None)

    dtype: Any = derived(_dtype)

    def read(self, x: Any) -> Batch:
        """Check an input, and bring it into the form and precision that layers compute in."""
        if type(x) is ndarray and x.ndim > 2 and not self.reads_ids:
            x = batches.nest(x, x.ndim - 2)
        kind, fits = _kind(x), _fits(self)
        if kind in fits:
            return x
        batch = self._read(x)
        if kind and all(map(operator.is_, batches.members(batch), batches.members(x), strict=True)):
            fits.add(kind)
        return batch

    def _read(self, x: Any) -> Batch:
        if type(x) is not ndarray or x.ndim != 2 or self.reads_ids:
            x = batches.as_batch(x, 0 if self.reads_ids else 1)
            if self.reads_ids:
                return x  # The layer inside that looks them up will check them.
        size = self.input_size
        n_inputs = 1 if type(size) is int else len(size) if type(size) is tuple else self.n_inputs
        if n_inputs and not (type(x) is not tuple if n_inputs == 1 else _is_flat_tuple(x, n_inputs)):
            expected = f"a tuple of {n_inputs} inputs" if n_inputs > 1 else "one input (a tuple means several)"
            raise ValueError(f"expected {expected}, got {batches.describe(x)}")
        if type(x) is not tuple:
            return self._read_one(x, size if type(size) is int else None)
        if not x:
            raise ValueError(f"expected a tuple of several inputs, got {batches.describe(x)}")
        x = tuple(map(self._read_one, x, size if type(size) is tuple else [None] * len(x), strict=True))
        if self.takes == "rows":
            if not batches.count(x):  # An empty list has no depth.
                x = batches.like(max(batches.members(x), key=batches.depth_of), rows_of(x))
            first, *others = batches.members(x)
            for other in others:
                require_same_lengths(first, other, "the first input", "another")
        return x

    def _read_one(self, x: Batch, width: int | None) -> Batch:
        if type(x) is tuple:
            return tuple([self._read_one(member, None) for member in x])
        rows = given = rows_of(x)
        if not len(rows) and (rows.ndim == 1 or (width and rows.shape[1] != width)):  # An empty list has no width.
            rows = np.zeros((0, width or 1), checks.FLOAT32)
        if width is not None and rows.shape[1] != width:
            raise ValueError(f"expected {width} features per item, got {rows.shape[1]}")
        dtype = self.dtype
        if rows.dtype is not (dtype or checks.FLOAT32):
            dtype = dtype or (checks.FLOAT32 if rows.dtype == checks.FLOAT32 else checks.FLOAT64)
            with np.errstate(over="ignore"):  # What is too large becomes infinite, and is refused as such.
                rows = rows if isinstance(rows, SparseNDArray) else checks.numbers("the input", rows)
                rows = rows.astype(dtype, copy=False)
        if self.takes == "sequences" and type(x) is not Ragged:
            if len(rows):
                raise ValueError(f"expected a batch of sequences, got {len(rows)} single rows; for one, use x[None]")
            return Ragged(rows, [0])
        return x if rows is given else batches.like(x, rows)

    def __call__(self, x: Any) -> Any:
        """Inference: no dropout, nothing kept, and safe from any thread."""
        if active.get() is not None:  # Part of a larger pass, whose batches are in form already.
            return Pass(training=False).run(self.forward, x)[0]
        return infer(self, x, decode=False)

    def decode(self, y: Batch) -> Batch:
        """What `predict` makes of the outputs. They stay as they are, except after a layer such as a CRF."""
        return y

    def predict(self, x: Any) -> Any:
        """Decoded outputs, computed a part at a time so that any number of examples fits in memory."""
        return infer(self, x, decode=True)

    def summary(self, x: Any = None) -> str:
        """A table of the layers and their parameter counts, to print. Given a batch, it has their output shapes too."""
        from .summary import summarize  # It knows the containers, which are built on this module.

        return summarize(self, x)

    def _argument(self, name: str, default: Any) -> Any:
        """For `repr`: a setting, even if a part of the layer keeps it."""
        inner = (vars(module)[name] for module in self.modules().values() if name in vars(module))
        value = vars(self).get(name, next((x for x in inner if getattr(x, "name", "") != "identity"), default))
        if name == "bias" and default is True:
            return value is not None
        return getattr(value, "rate", value) if name == "dropout" else value

    def advance(self, x: Any, state: Sequence[Any] | None = None) -> tuple[Any, State]:
        """Inference on the next piece of each sequence: the outputs, and the state to pass with the piece after it.

        A state is a flat tuple of (sequences, size) arrays, such as (h, c), in the order in which the layers run.
        """
        y, state, _ = boundary.run_forward(self, self.forward, x, False, () if state is None else state)
        return y, state

    def forward_from(self, x: Any, state: Sequence[Any] | None = None) -> tuple[Any, State, Any]:
        """`forward` from an initial state: the outputs, the final state, and the cache."""
        return boundary.run_forward(self, self.forward, x, True, () if state is None else state)

    def backward_from(self, cache: Any, dy: Any, d_state: Sequence[Any] | None = None) -> tuple[Any, State]:
        """`backward` for `forward_from`, given the final state's gradient too: dx, and the initial state's gradient."""
        return boundary.run_backward(self, self.backward, cache, dy, () if d_state is None else d_state)


def _is_flat_tuple(x: Any, length: int) -> bool:
    return type(x) is tuple and len(x) == length and tuple not in map(type, x)


def _kind(x: Any) -> tuple | None:
    """All that `read` looks at in dense rows, or in a tuple of them in the same sequences. None for other inputs."""
    rows = x.values if type(x) is Ragged else x
    if type(rows) is ndarray:
        return (rows.dtype, rows.shape[1], rows is x) if rows.ndim == 2 and rows.size else None
    if type(x) is not tuple:
        return _kind(rows) if type(rows) is Ragged else None
    spans = set()
    for one in x:
        spans.add(len(one) if type(one) is ndarray and one.ndim else _sequences_of(one))
    kinds = tuple(map(_kind, x))
    return kinds if len(spans) == 1 and None not in spans and None not in kinds else None


def _sequences_of(x: Any) -> tuple[int] | None:
    return (id(x.offsets),) if type(x) is Ragged and type(x.values) is not Ragged else None


@until_edited
def _fits(layer: Layer) -> set[tuple]:
    """The kinds of input that the layer has been seen to take as they are."""
    return set()


def backpropagate(layer: Layer, cache: Any, dy: Batch, need_dx: bool) -> Batch:
    """`layer.backward`, sparing it the input's gradient if that is not needed."""
    if need_dx:
        return layer.backward(cache, dy)
    layer.backward(cache, dy, need_dx=False)  # type: ignore[call-arg]
    return None
