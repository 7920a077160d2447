"""Convolution along sequences."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..activations import Activation
from ..initializers import GLOROT
from ..parameter import Initializer
from ..simplemath import Ragged, checks, offsets
from ..simplemath.kernels.segments import Windows
from .base import backpropagate, derived
from .dense import Dense
from .dense_input import DenseInputLayer


class Conv1DCache(NamedTuple):
    windows: Windows
    dense: Any


class Conv1D(DenseInputLayer):
    """A dense layer on a window that slides along each sequence, and never reaches into the next one.

        yₜ = φ([x_s; x_(s+d); …; x_(s+(width−1)d)] W + b)

    The window starts at step s and takes every d-th step, d being the `dilation`; steps outside the sequence are zeros.
    Going backward, each step gets the sum of the gradients of its places in all windows.

    Args:
        padding: "same" centres the window on t (an odd step over goes to the right, as in PyTorch); "causal" ends it
            at t; "valid" starts it at t and keeps only the windows that fit, so that sequences get shorter.

    Attributes:
        dense: holds W, of shape (width × input_size, output_size), and b.

    >>> [y.shape for y in Conv1D(4, 8, width=3)([np.ones((5, 4)), np.ones((2, 4))])]
    [(5, 8), (2, 8)]
    """

    takes, _built_in = "sequences", ("activation",)
    dtype = derived(lambda self: self.dense.dtype)
    output_activation = derived(lambda self: self.dense.activation)

    def __init__(
        self,
        input_size: int,
        output_size: int,
        width: int = 3,
        activation: str | Activation | None = None,
        *,
        dilation: int = 1,
        padding: str = "same",
        bias: bool = True,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        if padding not in ("same", "causal", "valid"):
            raise ValueError(f'padding must be "same", "causal" or "valid", got {padding!r}')
        self.input_size, self.width = checks.size("input_size", input_size), checks.size("width", width)
        self.dilation, self.padding = checks.size("dilation", dilation), padding
        self.dense = Dense(width * input_size, output_size, activation, bias=bias, initializer=initializer, dtype=dtype)
        self.output_size = self.dense.output_size

    def _windows(self, x: Ragged) -> Windows:
        reach = (self.width - 1) * self.dilation
        if self.padding == "valid":
            fitting = offsets.from_lengths(np.maximum(x.lengths - reach, 0))
            return Windows(x.offsets, fitting, self.width, self.dilation, before=0)
        return Windows(x.offsets, x.offsets, self.width, self.dilation, reach // 2 if self.padding == "same" else reach)

    def forward(self, x: Ragged) -> tuple[Ragged, Conv1DCache]:
        windows = self._windows(x)
        y, dense = self.dense.forward(windows.unfold(x.values))
        return Ragged.unchecked(y, windows.window_offsets), Conv1DCache(windows, dense)

    def backward(self, cache: Conv1DCache, dy: Ragged, need_dx: bool = True) -> Ragged | None:
        d_windows = backpropagate(self.dense, cache.dense, dy.values, need_dx)
        return Ragged.unchecked(cache.windows.fold(d_windows), cache.windows.offsets) if need_dx else None
