"""Feed-forward layers, pools, merges and activations, both passes.

One layer alone, called as a user would, with its input checks. JAX has both passes in one compiled call on arrays that
are on its device already. Sequences have from half of the stated steps to all of them, and the peers pad them.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import torch

import simplednn
from simplednn import layers
from simplednn.layers import Activate, Layer, Recirculation
from simplednn.simplemath import Ragged

from .. import layer_peers as peers
from ..harness import OURS, Row, Side

ROW_SHAPES = (3, 19), (1001, 301)
SEQUENCE_SHAPES = (3, 7, 19), (61, 41, 151)
MERGES = "Affine", "Biaffine", "ConcatDense", "Concat", "Sum", "Average", "Product", "Difference", "Cosine", "Distance"
BUILDERS: dict[str, Callable[[int], Layer]] = {
    "Highway": lambda size: layers.Highway(size, "tanh"),
    "LayerNorm": layers.LayerNorm,
    "BatchNorm": layers.BatchNorm,
    "SquaredDistance": layers.SquaredDistance,
    "Residual": lambda size: layers.Residual(layers.Dense(size, size, "tanh")),
    "Affine": lambda size: layers.Affine((size, size), size, "tanh"),
    "Biaffine": lambda size: layers.Biaffine((size, size), 7),
    "ConcatDense": lambda size: layers.ConcatDense((size, size), size, "tanh"),
    "Conv1D": lambda size: layers.Conv1D(size, size, 3, "tanh"),
    "FOFE": lambda size: layers.FOFE(size, peers.ALPHA),
}


def build(name: str, size: int) -> Layer:
    simplednn.seed(0)
    if name in peers.ACTIVATIONS:
        return Activate(name)
    return BUILDERS[name](size) if name in BUILDERS else getattr(layers, name)()


def normal(shape: tuple[int, ...], seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def contenders(
    layer: Layer, x: Any, functions: Any, arrays: list[np.ndarray], lengths: np.ndarray | None = None
) -> Iterator[Side]:
    """Every side gives y and every gradient, and all are compared, each on its own scale."""
    real = None if lengths is None else np.arange(lengths.max()) < lengths[:, None]
    y = layer(x)
    if isinstance(y, Ragged):
        padded_dy = normal((*real.shape, y.rows.shape[1]), 9) * real[:, :, None]
        dy = y.with_rows(padded_dy[real])
    else:
        dy = padded_dy = normal(y.shape, 9)

    def ours() -> tuple[Any, Any]:
        y, cache = layer.forward(x)
        return y, layer.backward(cache, dy)

    y, dx = ours()
    parameters = layer.parameters().values()
    first = [getattr(a, "rows", a) for a in (y, *(dx if type(dx) is tuple else [dx]))] + [p.grad for p in parameters]
    scales = [np.abs(array).max() for array in first]

    def scaled(results: Any) -> np.ndarray:
        unpadded = [array[real] if array.ndim == 3 else array for array in map(np.asarray, results)]
        return np.concatenate([array.ravel() / scale for array, scale in zip(unpadded, scales, strict=True)])

    yield Side(OURS, ours, scaled(first))

    arrays, fixed = arrays + [p.value for p in parameters], [] if lengths is None else [lengths]
    leaves = [torch.tensor(array, requires_grad=True) for array in arrays]
    in_torch, torch_dy = partial(functions[0], *map(torch.tensor, fixed), *leaves), torch.tensor(padded_dy)

    def eager() -> tuple[torch.Tensor, ...]:
        y = in_torch()
        return y, *torch.autograd.grad(y, leaves, torch_dy)

    yield Side("PyTorch", eager, scaled([tensor.detach() for tensor in eager()]))

    def both(fixed: list[jax.Array], dy: jax.Array, *arrays: jax.Array) -> tuple[jax.Array, ...]:
        y, backward = jax.vjp(partial(functions[1], *fixed), *arrays)
        return y, *backward(dy)

    yield jitted(both, [fixed, padded_dy, *arrays], scaled)


def jitted(function: Callable[..., Any], arguments: list[Any], result: Callable[[Any], Any]) -> Side:
    run = partial(jax.jit(function), *jax.device_put(arguments))
    return Side("JAX", lambda: run()[0].block_until_ready(), result(run()), threads=1)  # All come at once.


def on_rows(name: str, shape: tuple[int, int]) -> Iterator[Side]:
    spread = 1 / shape[1] if name == "Distance" else 1  # Keeps exp(-distance) above 0.
    xs = [normal(shape, seed) * spread for seed in range(2 if name in MERGES else 1)]
    functions = (peers.ROWS | peers.ACTIVATIONS)[name]
    return contenders(build(name, shape[1]), tuple(xs) if name in MERGES else xs[0], functions, xs)


def on_sequences(name: str, shape: tuple[int, int, int]) -> Iterator[Side]:
    count, steps, size = shape
    lengths = np.random.default_rng(0).permutation(np.linspace(steps // 2, steps, count).astype(np.int64))
    real = np.arange(steps) < lengths[:, None]
    padded = normal(shape, 0) * real[:, :, None]
    x = Ragged.from_lengths(padded[real], lengths)
    return contenders(build(name, size), x, peers.SEQUENCES[name], [padded], lengths)


def recirculation(shape: tuple[int, int]) -> Iterator[Side]:
    layer, x = Recirculation(shape[1], shape[1] // 2), normal(shape, 0)

    def ours() -> np.ndarray:
        y, cache = layer.forward(x)
        layer.backward(cache, y)
        return y

    def joined(arrays: Any) -> np.ndarray:
        return np.concatenate([np.ravel(array) for array in arrays])

    yield Side(OURS, ours, joined([ours(), layer.weight.grad, layer.bias.grad]))
    arrays = [x, layer.weight.value, layer.bias.value]
    eager = partial(peers.recirculation, torch.sigmoid, *map(torch.tensor, arrays))
    yield Side("PyTorch", eager, joined(eager()))
    yield jitted(partial(peers.recirculation, jax.nn.sigmoid), arrays, joined)


def rows() -> Iterator[Row]:
    def row(name: str, shape: tuple[int, ...], sides: Callable[..., Iterator[Side]]) -> Row:
        return Row(f"{name}, {' × '.join(map(str, shape))}", partial(sides, shape), rounds=2)

    for name in peers.ROWS:
        yield from (row(name, shape, partial(on_rows, name)) for shape in ROW_SHAPES)
    yield from (row("Recirculation", shape, recirculation) for shape in ROW_SHAPES)
    for name in peers.SEQUENCES:
        yield from (row(name, shape, partial(on_sequences, name)) for shape in SEQUENCE_SHAPES)
    for name in peers.ACTIVATIONS:
        for shape in ROW_SHAPES[name != "tanh" :]:  # On a few rows all cost the same.
            yield row(f"Activate({name})", shape, partial(on_rows, name))
