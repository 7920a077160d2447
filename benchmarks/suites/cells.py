"""Recurrent cells: both passes over 25 steps, 100→100, unless a row says otherwise."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch

import simplednn
from simplednn.layers import (
    CFN,
    GRU,
    LSTM,
    LTM,
    RAN,
    TPR,
    DeltaRNN,
    Dense,
    Embedding,
    IndRNN,
    Layer,
    LayerNormLSTM,
    Sequential,
    SimpleRNN,
)
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam

from .. import jax_cells, peers
from ..harness import OURS, Row, Side

STEPS, SIZE = 25, 100
UNROLLS = 1, 5  # The faster one counts.
CELLS: dict[str, tuple[Callable[[], Any], Callable[..., Any]]] = {
    "SimpleRNN": (partial(SimpleRNN, SIZE, SIZE), jax_cells.simple_rnn),
    "LSTM": (partial(LSTM, SIZE, SIZE), jax_cells.lstm),
    "GRU": (partial(GRU, SIZE, SIZE), jax_cells.gru),
    "GRU, reset before": (partial(GRU, SIZE, SIZE, reset_before=True), jax_cells.gru_reset_before),
    "CFN": (partial(CFN, SIZE, SIZE), jax_cells.cfn),
    "RAN": (partial(RAN, SIZE, SIZE), jax_cells.ran),
    "DeltaRNN": (partial(DeltaRNN, SIZE, SIZE), jax_cells.delta_rnn),
    "IndRNN": (partial(IndRNN, SIZE, SIZE), jax_cells.indrnn),
    "LTM": (partial(LTM, SIZE, SIZE), jax_cells.ltm),
    "TPR": (partial(TPR, SIZE), jax_cells.tpr),
    "LayerNormLSTM": (partial(LayerNormLSTM, SIZE, SIZE), jax_cells.layer_norm_lstm),
}

# Prints the seconds that the first calls of a pickled layer take, once a dense layer has run.
FIRST_USE = """
import pickle, sys, time, numpy as np, simplednn
def use(layer, x=np.ones((32, 25, 100), np.float32)):
    began = time.perf_counter()
    layer.backward(layer.forward(x)[1], layer(x))
    return time.perf_counter() - began
use(simplednn.layers.Dense(100, 100))
print(use(pickle.load(sys.stdin.buffer)))
"""


def passes(build: Callable[[], Any], equations: Callable[..., Any], batch: int) -> Iterator[Side]:
    """Every side gives y, dx and the gradient of each parameter, and all are compared, each on its own scale."""
    simplednn.seed(0)
    layer = build()
    x, dy = np.random.default_rng(0).standard_normal((2, batch, STEPS, SIZE), np.float32)

    def ours() -> tuple[np.ndarray, np.ndarray]:
        y, cache = layer.forward(x)
        return y, layer.backward(cache, dy)

    first = [*ours(), *[parameter.grad.copy() for parameter in layer.parameters().values()]]

    def scaled(arrays: list[Any]) -> np.ndarray:
        return np.concatenate([np.ravel(array) / np.abs(mine).max() for array, mine in zip(arrays, first, strict=True)])

    yield Side(OURS, ours, scaled(first))

    def both(unroll: int, weights: jax_cells.Weights, x: jax.Array, dy: jax.Array) -> tuple[Any, ...]:
        y, backward = jax.vjp(partial(equations, scan=partial(jax.lax.scan, unroll=unroll)), weights, x)
        return (y[0], *backward((dy, layer.quantization))) if isinstance(layer, TPR) else (y, *backward(dy))

    weights = {name: parameter.value for name, parameter in layer.parameters().items()}
    arguments = jax.device_put((weights, x.swapaxes(0, 1), dy.swapaxes(0, 1)))
    for unroll in UNROLLS:
        run = partial(jax.jit(partial(both, unroll)), *arguments)
        y, grads, dx = run()
        result = scaled([y.swapaxes(0, 1), dx.swapaxes(0, 1), *[grads[name] for name in weights]])
        yield Side(f"JAX, unroll {unroll}", lambda run=run: jax.block_until_ready(run()), result, threads=1)


def stream_step(kind: Any) -> Iterator[Side]:
    """One step of one sequence, from a given state."""
    layer = kind(SIZE, SIZE)
    x, *state = np.random.default_rng(0).standard_normal((1 + len(layer.state_sizes), 1, SIZE), np.float32)
    ours = partial(layer.advance, x[None], tuple(state))
    yield Side(OURS, ours, ours()[1][0])

    cell = getattr(torch.nn, f"{kind.__name__}Cell")(SIZE, SIZE).requires_grad_(False)
    for parameter, array in zip(cell.parameters(), peers.recurrent_arrays(layer), strict=True):
        parameter.copy_(torch.tensor(array.T))
    tensors = tuple(map(torch.tensor, state))
    theirs = partial(cell, torch.tensor(x), tensors if kind is LSTM else tensors[0])
    yield Side("PyTorch", theirs, theirs()[0].reshape(1, SIZE))


def truncated_step() -> Iterator[Side]:
    """The model of examples/character_model.py, on 32 windows of 50 characters."""
    embedding, lstm, dense = Embedding(SIZE, 32), LSTM(32, 128), Dense(128, SIZE)
    table = torch.nn.Embedding.from_pretrained(torch.tensor(embedding.weight.value), freeze=False)
    peer = torch.nn.ModuleList([table, peers.torch_recurrent(lstm), peers.torch_linear(dense)])
    trainer = simplednn.Trainer(Sequential(embedding, lstm, dense), SoftmaxCrossEntropy(), Adam())
    adam = torch.optim.Adam(peer.parameters(), fused=True)
    x, y = np.random.default_rng(0).integers(SIZE, size=(2, 32, 50))
    ids, labels, states = torch.tensor(x.T.copy()), torch.tensor(y.T.ravel()), dict[str, Any](ours=None, theirs=None)

    def ours() -> float:
        loss, states["ours"] = trainer.step_from(x, y, states["ours"])
        return loss

    def theirs() -> float:
        outputs, state = peer[1](table(ids), states["theirs"])
        states["theirs"] = [tensor.detach() for tensor in state]
        loss = torch.nn.functional.cross_entropy(peer[2](outputs).flatten(0, 1), labels)
        loss.backward()
        adam.step()
        adam.zero_grad()
        return loss.item()

    yield Side(OURS, ours, [ours(), ours()])
    yield Side("PyTorch", theirs, [theirs(), theirs()])


def rows() -> Iterator[Row]:
    for name, (build, equations) in CELLS.items():
        products = sum(p.value.size for p in build().parameters().values() if p.value.ndim == 2)
        for batch in 1, 32:
            sides = partial(passes, build, equations, batch)
            yield Row(f"{name}, batch {batch}", sides, 2, 3, 6 * STEPS * batch * products, rounds=3)
    for kind in LSTM, GRU:
        yield Row(f"{kind.__name__}, one step of a stream", partial(stream_step, kind), rounds=3)
    yield Row("Character model, one step of truncated back-propagation", truncated_step, rounds=3)


def first_use(layer: Layer, cache: Path) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    return float(subprocess.check_output([sys.executable, "-c", FIRST_USE], input=pickle.dumps(layer), env=environment))


def report() -> str:
    """Each cell starts from a cache that has seen only a dense layer, so its time includes the shared time loop's."""
    lines = ["| Compiling that a cell adds to a dense layer's | simplednn | Must |", "|---|---|---|"]
    with tempfile.TemporaryDirectory() as folder:
        first_use(Dense(SIZE, SIZE), dense := Path(folder, "Dense"))
        for name, (build, _) in CELLS.items():
            lines.append(f"| {name} | {first_use(build(), shutil.copytree(dense, Path(folder, name))):.1f} s | 3 s |")
    return "\n".join(lines)
