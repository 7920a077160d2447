"""Sizes that nothing was tuned to.

Each run draws them anew, small and large, in both precisions. BENCHMARK_SEED repeats a draw.
"""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import numpy as np
import torch

from simplednn import Trainer
from simplednn.layers import GRU, LSTM
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam

from .. import peers
from ..harness import OURS, Row, Side
from . import core
from .core import Sizes

SEED = int(os.environ.get("BENCHMARK_SEED") or np.random.default_rng().integers(10**6))


def whole_fit(batch: int, sizes: Sizes) -> Iterator[Side]:
    """One epoch of 30 batches from numpy arrays, checks included. The peers loop over slices, without a DataLoader."""
    rng = np.random.default_rng(0)
    x, y = rng.random((30 * batch, sizes.layers[0]), sizes.dtype), rng.integers(sizes.layers[-1], size=30 * batch)
    trainer = Trainer(core.mlp(sizes), SoftmaxCrossEntropy(), Adam())

    def ours() -> float:
        return trainer.fit(x, y, batch_size=batch, shuffle=False, progress=False)["loss"][0]

    def epoch(step: Callable[..., float], convert: Callable[..., Any]) -> float:
        return np.mean(
            [step(convert(y[at : at + batch]), convert(x[at : at + batch])) for at in range(0, len(x), batch)]
        )

    yield Side(OURS, ours, ours())
    in_torch = partial(epoch, peers.torch_step(peers.torch_mlp(core.mlp(sizes))), torch.from_numpy)
    yield Side("PyTorch", in_torch, in_torch())
    weights = [(dense.weight.value, dense.bias.value) for dense in core.mlp(sizes).layers]
    in_jax = partial(epoch, peers.jax_step(peers.jax_mlp, weights), np.asarray)
    yield Side("JAX", in_jax, in_jax())


def lists_of_ids(sizes: Sizes) -> Iterator[Side]:
    """Scores for 8 batches' worth of lists. PyTorch gets them sorted by length and padded, outside its time."""
    rng, model = np.random.default_rng(0), core.tagger(LSTM, sizes)
    x = [rng.integers(sizes.words, size=length).tolist() for length in sorted(list(sizes.lengths) * 8)]
    yield Side(OURS, lambda: model.predict(x), np.concatenate(model.predict(x)))
    module, size = peers.TorchTagger(model, "padded").eval(), max(32, len(sizes.lengths))
    parts = [list(map(torch.tensor, core.padded(*[x[at : at + size]] * 2)[1:])) for at in range(0, len(x), size)]

    @torch.inference_mode()
    def theirs() -> list[torch.Tensor]:
        return [module(*part) for part in parts]

    yield Side("PyTorch", theirs, torch.cat(theirs()).numpy())


def in_precision(dtype: Any, sides: Callable[[], Iterator[Side]]) -> Iterator[Side]:
    jax.config.update("jax_enable_x64", dtype == np.float64)
    return sides()


def drawn(rng: np.random.Generator, scale: int, dtype: Any) -> Iterator[Row]:
    def size(low: int, high: int) -> int:
        return int(rng.integers(low * scale, high * scale))

    def row(name: str, sides: Callable[..., Iterator[Side]], *arguments: Any) -> Row:
        build = partial(in_precision, dtype, partial(sides, *arguments))
        return Row(f"{name}, {np.dtype(dtype)}", build, tolerance=5e-3, rounds=2)

    batch, lengths = size(2, 12), rng.integers(1, 10 + 2 * scale, size(2, 4)).tolist()
    layers = size(10, 50), size(8, 40), size(8, 40), size(3, 6)
    sizes = Sizes(layers, size(500, 2000), size(5, 15), size(5, 15), size(3, 4), lengths, dtype)
    mlp, tagger = f"MLP {'-'.join(map(str, layers))}", f"tagger {sizes.width}→{sizes.units}"
    yield row(f"{mlp}, step, batch {batch}", core.mlp_steps, batch, sizes)
    yield row(f"{mlp}, `fit` on 30 such batches", whole_fit, batch, sizes)
    yield row(f"{mlp}, predict {batch * scale} rows", core.mlp_rows, batch * scale, sizes)
    for kind in LSTM, GRU:
        name = f"Bi{kind.__name__} {tagger}, step, {len(lengths)} sentences, {sum(lengths)} tokens"
        yield row(name, core.tagger_steps, kind, sizes)
    yield row(f"BiLSTM {tagger}, predict {8 * len(lengths)} lists", lists_of_ids, sizes)
    if dtype == np.float32:  # ONNX Runtime has no LSTM in float64.
        yield row(f"BiLSTM {tagger}, one sentence of {lengths[0]}", core.one_sentence, sizes, lengths[0])
    steps, count = int(rng.integers(5, 40)), size(1, 3)
    name = f"LSTM {sizes.units}→{sizes.units}, both passes, {steps} steps, batch {count}"
    yield row(name, core.lstm_passes, steps, sizes.units, count, sizes)


def rows() -> Iterator[Row]:
    rng = np.random.default_rng(SEED)
    for dtype in np.float64, np.float32:
        for scale in 2, 20:
            yield from drawn(rng, scale, dtype)


def report() -> str:
    jax.config.update("jax_enable_x64", False)
    return f"These sizes were drawn with `BENCHMARK_SEED={SEED}`."
