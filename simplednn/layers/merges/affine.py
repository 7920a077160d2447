"""Merges that are a dense layer on several inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...activations import Activation
from ...initializers import GLOROT
from ...parameter import Initializer
from ..activate import Activate
from ..base import backpropagate, derived
from ..dense import Dense
from .arithmetic import total
from .base import Merge, Rows, input_sizes
from .concat import Concat


class Affine(Merge):
    """A linear map of each input, dense or sparse, added up.

        z = x₁ W₁ + … + xₖ Wₖ + b        y = φ(z)        and every map gets the same dz = φ′ dy

    Attributes:
        parts: a `Dense` for each input. The first holds b.

    >>> Affine((4, 3), 2, "tanh")((np.ones((5, 4)), np.ones((5, 3)))).shape
    (5, 2)
    """

    any_widths, accepts_sparse = True, True
    n_inputs: Any = derived(lambda self: len(self.parts))
    dtype = derived(lambda self: self.parts[0].dtype)
    output_activation = derived(lambda self: self.activate.activation)
    _built_in = ("activation",)

    def __init__(
        self,
        input_size: Sequence[int],
        output_size: int,
        activation: str | Activation | None = None,
        *,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size = input_sizes(input_size)
        if len(self.input_size) < 2:
            raise ValueError(f"Affine expects the widths of two or more inputs, got {input_size!r}; for one, use Dense")
        self.parts = [
            Dense(size, output_size, bias=i == 0, initializer=initializer, dtype=dtype)
            for i, size in enumerate(self.input_size)
        ]
        self.output_size, self.activate = self.parts[0].output_size, Activate(activation)

    def forward(self, xs: tuple[Any, ...]) -> tuple[np.ndarray, Any]:
        terms, caches = zip(*[part.forward(x) for part, x in zip(self.parts, xs, strict=True)], strict=True)
        y, kept = self.activate.forward(total(*terms))
        return y, (caches, kept)

    def backward(self, cache: Any, dy: np.ndarray, need_dx: bool = True) -> tuple[Any, ...]:
        caches, kept = cache
        dz = self.activate.backward(kept, dy)
        return tuple([backpropagate(part, own, dz, need_dx) for part, own in zip(self.parts, caches, strict=True)])


class ConcatDense(Merge):
    """Concatenation, then a dense layer: the function of `Affine`, with one matrix and for dense inputs.

        y = φ([x₁; …; xₖ] W + b)

    Attributes:
        dense: holds W and b.
    """

    any_widths = True
    dtype = derived(lambda self: self.dense.dtype)
    output_activation = derived(lambda self: self.dense.activation)
    _built_in = ("activation",)

    def __init__(
        self,
        input_size: Sequence[int],
        output_size: int,
        activation: str | Activation | None = None,
        *,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size = input_sizes(input_size)
        self.dense = Dense(sum(self.input_size), output_size, activation, initializer=initializer, dtype=dtype)
        self.output_size = self.dense.output_size

    def forward(self, xs: Rows) -> tuple[np.ndarray, Any]:
        joined, cuts = _CONCAT.forward(xs)
        y, dense = self.dense.forward(joined)
        return y, (cuts, dense)

    def backward(self, cache: Any, dy: np.ndarray, need_dx: bool = True) -> Any:
        cuts, dense = cache
        d_joined = backpropagate(self.dense, dense, dy, need_dx)
        return _CONCAT.backward(cuts, d_joined) if need_dx else None


_CONCAT = Concat()
