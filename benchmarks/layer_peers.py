"""The feed-forward layers, pools and merges in PyTorch and in JAX.

Each function takes the inputs and then our parameters, in our order. Sequences are padded with zeros to (n, T, size)
and come with their lengths.
"""

from functools import partial

import jax
import jax.numpy as jnp
import torch
from torch.nn import functional as F

EPSILON, ALPHA = 1e-5, 0.7

ACTIVATIONS = {
    "sigmoid": (torch.sigmoid, jax.nn.sigmoid),
    "tanh": (torch.tanh, jnp.tanh),
    "softsign": (F.softsign, jax.nn.soft_sign),
    "relu": (torch.relu, jax.nn.relu),
    "leaky_relu": (F.leaky_relu, jax.nn.leaky_relu),
    "elu": (F.elu, jax.nn.elu),
    "celu": (F.celu, jax.nn.celu),
    "selu": (F.selu, jax.nn.selu),
    "gelu": (F.gelu, partial(jax.nn.gelu, approximate=False)),
    "softplus": (F.softplus, jax.nn.softplus),
    "softshrink": (F.softshrink, lambda x: x - jnp.clip(x, -0.5, 0.5)),
    "hard_tanh": (F.hardtanh, jax.nn.hard_tanh),
    "hard_sigmoid": (F.hardsigmoid, jax.nn.hard_sigmoid),
    "threshold": (partial(F.threshold, threshold=0.1, value=0.0), lambda x: jnp.where(x > 0.1, x, 0)),
    "softmax": (partial(F.softmax, dim=1), jax.nn.softmax),
}


def _torch_highway(x, w, b):
    h, t = torch.addmm(b, x, w).chunk(2, 1)
    return torch.lerp(x, h.tanh(), t.sigmoid())


def _jax_highway(x, w, b):
    h, t = jnp.split(x @ w + b, 2, 1)
    return x + jax.nn.sigmoid(t) * (jnp.tanh(h) - x)


def _jax_norm(axis, x, gain, bias):
    return gain * (x - x.mean(axis, keepdims=True)) * jax.lax.rsqrt(x.var(axis, keepdims=True) + EPSILON) + bias


def _biaffine(x1, x2, t, w1, w2, b):
    """Faster than PyTorch's own `bilinear`, which loops over the outputs."""
    return ((x1 @ t).reshape(len(x1), len(b), -1) * x2[:, None]).sum(2) + x1 @ w1 + x2 @ w2 + b


def _jax_cosine(a, b):
    return ((a * b).sum(1) * jax.lax.rsqrt((a * a).sum(1) * (b * b).sum(1)))[:, None]


def _same(function):
    return function, function


ROWS = {
    "Highway": (_torch_highway, _jax_highway),
    "LayerNorm": (lambda x, g, b: F.layer_norm(x, g.shape, g, b), partial(_jax_norm, 1)),
    "BatchNorm": (lambda x, g, b: F.batch_norm(x, None, None, g, b, training=True), partial(_jax_norm, 0)),
    "SquaredDistance": _same(lambda x, b: ((x @ b) ** 2).sum(1)[:, None]),
    "Residual": (lambda x, w, b: x + torch.addmm(b, x, w).tanh(), lambda x, w, b: x + jnp.tanh(x @ w + b)),
    "Affine": (
        lambda x1, x2, w1, b, w2: torch.addmm(torch.addmm(b, x1, w1), x2, w2).tanh(),
        lambda x1, x2, w1, b, w2: jnp.tanh(x1 @ w1 + x2 @ w2 + b),
    ),
    "Biaffine": _same(_biaffine),
    "ConcatDense": (
        lambda x1, x2, w, b: torch.addmm(b, torch.cat([x1, x2], 1), w).tanh(),
        lambda x1, x2, w, b: jnp.tanh(jnp.hstack([x1, x2]) @ w + b),
    ),
    "Concat": (lambda a, b: torch.cat([a, b], 1), lambda a, b: jnp.hstack([a, b])),
    "Sum": _same(lambda a, b: a + b),
    "Average": _same(lambda a, b: (a + b) * 0.5),
    "Product": _same(lambda a, b: a * b),
    "Difference": _same(lambda a, b: a - b),
    "Cosine": (lambda a, b: F.cosine_similarity(a, b)[:, None], _jax_cosine),
    "Distance": (
        lambda a, b: (-(a - b).abs().sum(1, keepdim=True)).exp(),
        lambda a, b: jnp.exp(-jnp.abs(a - b).sum(1, keepdims=True)),
    ),
}


def _torch_conv(lengths, x, w, b):
    return F.conv1d(x.mT, w.view(3, x.shape[2], -1).permute(2, 1, 0), b, padding=1).mT.tanh()


def _jax_conv(lengths, x, w, b):
    kernel = w.reshape(3, x.shape[2], -1)
    return jnp.tanh(jax.lax.conv_general_dilated(x, kernel, (1,), "SAME", dimension_numbers=("NWC", "WIO", "NWC")) + b)


def _fofe(xp, lengths, x):
    """One product with a triangle of powers, which is faster than a loop over the steps."""
    t = xp.arange(x.shape[1])
    return xp.tril(ALPHA ** xp.abs(t[:, None] - t)) @ x


def _masked(xp, lengths, x):
    return xp.where((xp.arange(x.shape[1]) < lengths[:, None])[:, :, None], x, -xp.inf)


SEQUENCES = {
    "Conv1D": (_torch_conv, _jax_conv),
    "FOFE": (partial(_fofe, torch), partial(_fofe, jnp)),
    "SumPool": _same(lambda lengths, x: x.sum(1)),
    "MeanPool": _same(lambda lengths, x: x.sum(1) / lengths[:, None]),
    "MaxPool": (lambda lengths, x: _masked(torch, lengths, x).max(1)[0], lambda *xs: _masked(jnp, *xs).max(1)),
    "LastPool": (
        lambda lengths, x: x[torch.arange(len(x)), lengths - 1],
        lambda lengths, x: x[jnp.arange(len(x)), lengths - 1],
    ),
}


def recirculation(sigmoid, x, w, b):
    """The reconstruction and the learning rule. Nothing is differentiated."""
    z = sigmoid(x @ w + b)
    again = 0.75 * x + 0.25 * (z @ w.T)
    change = 0.25 * (sigmoid(again @ w + b) - z)
    return again, again.T @ change + (again - x).T @ z, change.sum(0)
