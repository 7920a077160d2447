"""Batch normalisation (Ioffe and Szegedy 2015)."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..parameter import Parameter, Statistic
from ..passes import current_pass
from ..simplemath import checks, compiled
from ..simplemath.kernels.columns import moments
from .base import derived
from .dense_input import DenseInputLayer


class BatchNormCache(NamedTuple):
    z: np.ndarray  # (n, size)
    scale: np.ndarray  # (size,): 1 / √(v + ε)
    from_batch: bool  # Whether μ and v were the batch's, and so depend on x.


class BatchNorm(DenseInputLayer):
    """Gives each feature mean 0 and variance 1 over the rows of the batch, then a trained gain g and bias b.

        z = (x − μ) / √(v + ε)        y = g ⊙ z + b
        dg = Σ dy ⊙ z        db = Σ dy        dx = g ⊙ (dy − db / n − z ⊙ dg / n) / √(v + ε)

    In training, μ and v are those of the n rows (all steps of all sequences), and each sound update moves the running
    statistics towards them by `momentum`. Inference uses the running statistics. So do a frozen layer and a batch of
    one row, which has no variance; they leave them as they are, and dx = g ⊙ dy / √(v + ε).

    Args:
        running: False is SimpleDNN's form. It always uses the rows of the call, so a prediction depends on what is
            predicted with it, and one row alone gives b.
    """

    takes = "rows"
    input_size = output_size = derived(lambda self: self.size)
    mixes_examples = derived(lambda self: not self.running)

    def __init__(
        self,
        size: int,
        epsilon: float = 1e-5,
        *,
        momentum: float = 0.1,
        running: bool = True,
        dtype: DTypeLike = np.float32,
    ) -> None:
        if not 0 < momentum <= 1:
            raise ValueError(f"momentum, the weight of a new batch, must be above 0 and at most 1, got {momentum!r}")
        self.size, self.epsilon = checks.size("size", size), checks.positive("epsilon", epsilon)
        self.momentum, self.running = float(momentum), bool(running)
        self.gain, self.bias = Parameter(np.ones(size), dtype), Parameter(np.zeros(size), dtype)
        if running:
            self.running_mean, self.running_variance = np.zeros(size, self.dtype), np.ones(size, self.dtype)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, BatchNormCache]:
        run, frozen = current_pass(), self.gain.frozen and self.bias.frozen
        from_batch = not self.running or (run.training and len(x) > 1 and not frozen)
        mean, variance = moments(x) if from_batch else (self.running_mean, self.running_variance)
        if from_batch and self.running:
            if variance.max() > float(np.finfo(x.dtype).max) / 2:
                raise ValueError(f"{self!r}: the variance of feature {variance.argmax()} is too large for {x.dtype}")
            run.after_update.append(functools.partial(self._track, mean, variance, len(x)))
        scale = ((variance + self.epsilon) ** -0.5).astype(x.dtype)
        y, z = _forward(x, mean.astype(x.dtype), scale, self.gain.value, self.bias.value)
        return y, BatchNormCache(z, scale, from_batch)

    def backward(self, cache: BatchNormCache, dy: np.ndarray) -> np.ndarray:
        z, scale, from_batch = cache
        d_gain, d_bias = np.zeros((2, self.size), z.dtype)
        _sums(z, dy, d_gain, d_bias)
        if self.running and not self.gain._statistics:  # They are to be averaged if the weights are.
            statistics = Statistic(self, "running_mean"), Statistic(self, "running_variance")
            self.gain._statistics = self.bias._statistics = statistics
        self.gain.grad += d_gain
        self.bias.grad += d_bias
        return _backward(z, dy, self.gain.value, scale, d_gain, d_bias, 1 / len(z) if from_batch and len(z) else 0.0)

    def _track(self, mean: np.ndarray, variance: np.ndarray, n: int) -> None:
        """n / (n − 1) makes the batch's variance an unbiased estimate of the data's."""
        self.running_mean += self.momentum * (mean - self.running_mean)
        self.running_variance += self.momentum * (variance * (n / (n - 1)) - self.running_variance)


@compiled(rows=1)
def _forward(x: Any, mean: Any, scale: Any, gain: Any, bias: Any) -> Any:
    z = (x - mean) * scale
    return gain * z + bias, z


@compiled(rows=2)
def _sums(z: Any, dy: Any, d_gain: Any, d_bias: Any) -> None:
    d_gain += (dy * z).sum(axis=0)
    d_bias += dy.sum(axis=0)


@compiled(rows=2)
def _backward(z: Any, dy: Any, gain: Any, scale: Any, d_gain: Any, d_bias: Any, share: float) -> Any:
    return gain * scale * (dy - (d_bias + z * d_gain) * share)
