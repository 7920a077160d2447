"""A trainable array and its gradient."""

import copy
import math
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .edits import note_edit
from .saveable import Saveable, known_as
from .simplemath import SparseNDArray, checks, random
from .simplemath.kernels.rows import add_to_rows, distinct

type Initializer = Callable[[tuple[int, ...], np.random.Generator], np.ndarray]
_BLOCK = 256
_FROZEN, _UPDATES = operator.attrgetter("frozen"), operator.attrgetter("_updates")


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line and have room for `as_blocks`. Memory is claimed only as it is written."""
    count = math.prod(shape)
    memory = np.zeros(count + -count % _BLOCK + 64 // dtype.itemsize, dtype)
    return _aligned(memory)[:count].reshape(shape)


def as_blocks(array: Any) -> np.ndarray:
    """A view of what `aligned_zeros` returned as rows of a fixed width, the last one filled up with spare zeros."""
    return _aligned(array.base)[: array.size + -array.size % _BLOCK].reshape(-1, _BLOCK)


def _aligned(memory: np.ndarray) -> np.ndarray:
    return memory[-memory.ctypes.data % 64 // memory.itemsize :]


@dataclass(frozen=True)
class Statistic(Saveable):
    """Names an array in which a layer keeps a running statistic."""

    layer: Any
    name: str

    @property
    def value(self) -> np.ndarray:
        return getattr(self.layer, self.name)


class Parameter(Saveable):
    """A trainable array. Backward passes add into `grad`; an optimizer's step uses and clears it.

    Args:
        value: copied. float64 stays float64 and anything else becomes float32, unless `dtype` says otherwise.

    Attributes:
        frozen: optimizers leave a frozen parameter as it is.
    """

    _statistics: tuple[Statistic, ...] = ()  # Where `Averaging`, which sees only parameters, finds those of a layer.
    data = known_as("its numbers are `value`")
    requires_grad = trainable = known_as("set `frozen = True`, or call the layer's `freeze()`")

    def __init__(self, value: ArrayLike, dtype: DTypeLike | None = None) -> None:
        array = checks.numbers("a parameter's values", value)
        if dtype is None:
            dtype = checks.FLOAT64 if array.dtype == checks.FLOAT64 else checks.FLOAT32
        self._value = aligned_zeros(array.shape, checks.float_dtype(dtype))
        self._value[...] = array
        self.frozen = False
        self.initializer: Initializer | None = None
        self._grad: Any = None  # Made when first needed.
        self._whole = False  # Whether any element of the gradient may have been written,
        self._rows: tuple[np.ndarray, ...] = ()  # and which rows certainly have.
        self._seen = np.zeros(0, np.uint8)  # For `distinct`.
        self._updates = 0
        note_edit()

    @classmethod
    def drawn(cls, initializer: Initializer, shape: tuple[int, ...], dtype: DTypeLike = checks.FLOAT32) -> Parameter:
        """With values from an initializer, which `Layer.twin` will use again."""
        if not callable(initializer) or isinstance(initializer, type):
            raise TypeError(
                f"initializer must be an object of simplednn.initializers, such as He(), or a function "
                f"(shape, generator), got {initializer!r:.80}"
            )
        parameter = cls(np.broadcast_to(initializer(shape, random.generator()), shape), checks.float_dtype(dtype))
        parameter.initializer = initializer
        return parameter

    value: Any = property(
        operator.attrgetter("_value"),
        lambda self, new: self._assign(self._value, new),
        doc="Assigning copies into it, so its shape and dtype never change.",
    )

    @property
    def grad(self) -> np.ndarray:
        """The gradient gathered since the last update, as a dense array."""
        self._whole = True
        return self._gradient() if self._grad is None else self._grad

    @grad.setter
    def grad(self, new: ArrayLike) -> None:
        self._assign(self.grad, new)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._value.shape

    def _assign(self, array: np.ndarray, new: ArrayLike) -> None:
        if new is not array:
            if np.shape(new) != array.shape:
                raise ValueError(f"expected values of the parameter's shape {array.shape}, got {np.shape(new)}")
            array[...] = checks.numbers("a parameter's values", new)

    def _gradient(self) -> np.ndarray:
        if self._grad is None:
            self._grad = aligned_zeros(self._value.shape, self._value.dtype)
        elif self._grad.shape != self._value.shape or self._grad.dtype != self._value.dtype:
            raise ValueError(f"the value or the gradient of {self!r} was given another shape or dtype in place")
        return self._grad

    def add_to_rows(self, ids: np.ndarray, rows: np.ndarray) -> None:
        """`grad[ids[i]] += rows[i]` for a matrix. An optimizer will then visit only those rows."""
        self._note_rows(add_to_rows(self._gradient(), ids, rows))

    def add_sparse_product(self, x: SparseNDArray, rows: np.ndarray) -> None:
        """`grad += x.T @ rows`. An optimizer will then visit only the rows that x's columns name."""
        x.add_product(rows, self._gradient(), transposed=True)
        self._note_rows(x.columns)

    def _note_rows(self, ids: np.ndarray) -> None:
        if len(self._seen) < len(self._grad):
            self._seen = np.zeros(len(self._grad), np.uint8)
        self._rows = (*self._rows, ids) if len(self._rows) < 256 else (distinct(self._rows, self._seen), ids)

    def pending(self) -> tuple[np.ndarray, np.ndarray | None] | None:
        """The gradient and the rows of it to apply (None for all), or None if no backward pass has reached it."""
        if not self._rows:
            return (self._grad, None) if self._whole else None
        if self._whole:  # Someone held the dense array, whether to look at it or to add to it.
            self._note_rows(np.flatnonzero(self._gradient().any(axis=1)))
        self._rows, self._whole = (distinct(self._rows, self._seen),), False
        return self._gradient(), self._rows[0]

    def zero_grad(self) -> None:
        if pending := self.pending():
            pending[0][... if pending[1] is None else pending[1]] = 0
            self._whole, self._rows = False, ()

    def convert(self, dtype: DTypeLike) -> None:
        """Change precision in place. The gradient is dropped."""
        initializer = self.initializer
        self.__setstate__(self.__getstate__() | {"value": self._value.astype(checks.float_dtype(dtype))})
        self.initializer = initializer

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        raise TypeError("a Parameter is no array: compute with its `.value`, and add into its `.grad`")

    def __getstate__(self) -> dict[str, Any]:
        return {"value": self._value, "frozen": self.frozen}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Parameter.__init__(self, state["value"])
        self.frozen = bool(state["frozen"])

    def __deepcopy__(self, memory: Any) -> Parameter:
        """A copy shares the initializer. Files leave that out, since it may be any function."""
        result, state = object.__new__(type(self)), self.__getstate__()
        value = state.pop("value")  # `__setstate__` copies it.
        result.__setstate__(copy.deepcopy(state, memory) | {"value": value})
        result.initializer = self.initializer
        return result

    def __repr__(self) -> str:
        return f"Parameter(shape={self.shape}, dtype={self._value.dtype}{', frozen' if self.frozen else ''})"


# For all parameters of a model at once, since a call for each would be a good part of a small step.


def all_frozen(parameters: Iterable[Parameter]) -> bool:
    return all(map(_FROZEN, parameters))


def grads_of(parameters: Iterable[Parameter]) -> list[np.ndarray]:
    """The `grad` of each."""
    grads = []
    for parameter in parameters:
        parameter._whole = True
        grads.append(parameter.grad if parameter._grad is None else parameter._grad)
    return grads


def sort_pending(parameters: Iterable[Parameter]) -> tuple[dict[Parameter, Any], dict[Parameter, Any], list[Parameter]]:
    """What is `pending`: whole gradients, gradients with the rows to apply, and the frozen parameters that have one."""
    whole, by_rows, frozen = {}, {}, []
    for parameter in parameters:
        if parameter._whole or parameter._rows:
            if parameter.frozen:
                frozen.append(parameter)
            elif parameter._rows:
                by_rows[parameter] = parameter.pending()
            else:
                whole[parameter] = parameter._grad
    return whole, by_rows, frozen


def mark_applied(parameters: Iterable[Parameter]) -> None:
    """Note that their pending gradients have been used for an update, and set to zero."""
    for parameter in parameters:
        parameter._whole, parameter._rows, parameter._updates = False, (), parameter._updates + 1


def count_updates(parameters: Iterable[Parameter]) -> int:
    """How often optimizers have moved them."""
    return sum(map(_UPDATES, parameters))


def zero_grads(parameters: Iterable[Parameter]) -> None:
    for parameter in parameters:
        if parameter._whole or parameter._rows:
            parameter.zero_grad()
