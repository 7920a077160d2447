"""Training steps, recurrent layers and prediction."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import torch
from sklearn.neural_network import MLPClassifier

import simplednn
from simplednn import Trainer
from simplednn.layers import GRU, LSTM, Bidirectional, Dense, Embedding, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam

from .. import peers
from ..harness import OURS, Row, Side

# 32 evenly spaced quantiles of the sentence lengths in UD English EWT's training file.
LENGTHS = [1, 2, 2, 3, 4, 5, 6, 7, 8, 8, 9, 10, 11, 12, 13, 14, 14, 15]
LENGTHS += [16, 17, 18, 19, 21, 22, 23, 25, 26, 29, 31, 35, 40, 52]
MLP_WEIGHTS = 784 * 100 + 100 * 100 + 100 * 10


class Sizes(NamedTuple):
    """Of the two models. The defaults are this suite's."""

    layers: tuple[int, ...] = (784, 100, 100, 10)
    words: int = 20_000
    width: int = 100
    units: int = 100
    tags: int = 17
    lengths: Sequence[int] = LENGTHS
    dtype: Any = np.float32


USUAL = Sizes()


def mlp(sizes: Sizes = USUAL) -> Sequential:
    simplednn.seed(0)
    *hidden, last = itertools.pairwise(sizes.layers)
    return Sequential(*[Dense(*shape, "relu", dtype=sizes.dtype) for shape in hidden], Dense(*last, dtype=sizes.dtype))


def tagger(kind: Any = LSTM, sizes: Sizes = USUAL) -> Sequential:
    simplednn.seed(0)
    both = Bidirectional(kind(sizes.width, sizes.units))
    return Sequential(Embedding(sizes.words, sizes.width), both, Dense(2 * sizes.units, sizes.tags)).astype(sizes.dtype)


def stepping(name: str, step: Callable[..., float], batches: list[Any]) -> Side:
    """Three steps on one batch check the loss, the gradients and the update; the timed ones go through all batches."""
    cycle = itertools.cycle(batches)
    return Side(name, lambda: step(*next(cycle)), [step(*batches[0]) for _ in range(3)])


def mlp_steps(size: int, sizes: Sizes = USUAL) -> Iterator[Side]:
    rng = np.random.default_rng(0)
    batches = [
        (rng.integers(sizes.layers[-1], size=size), rng.random((size, sizes.layers[0]), sizes.dtype)) for _ in range(16)
    ]
    trainer = Trainer(mlp(sizes), SoftmaxCrossEntropy(), Adam())
    yield stepping(OURS, trainer.step, [batch[::-1] for batch in batches])
    tensors = [tuple(map(torch.tensor, batch)) for batch in batches]
    yield stepping("PyTorch", peers.torch_step(peers.torch_mlp(mlp(sizes))), tensors)
    torch.compiler.reset()  # It gives up on a function that it has compiled for eight sizes.
    yield stepping("PyTorch compiled", peers.torch_step(peers.torch_mlp(mlp(sizes)), compiled=True), tensors)
    weights = [(dense.weight.value, dense.bias.value) for dense in mlp(sizes).layers]
    yield stepping("JAX", peers.jax_step(peers.jax_mlp, weights), jax.device_put(batches))

    classifier = MLPClassifier(sizes.layers[1:-1], alpha=0, batch_size=size)
    classifier.partial_fit(*batches[0][::-1], classes=range(sizes.layers[-1]))
    classifier.coefs_, classifier.intercepts_ = (
        [array.copy() for array in part] for part in zip(*weights, strict=True)
    )
    del classifier._optimizer
    yield stepping("scikit-learn", lambda y, x: classifier.partial_fit(x, y).loss_, batches)


def padded(x: list[list[int]], y: list[list[int]]) -> list[np.ndarray]:
    """Labels, ids, lengths, mirror and real, as `peers.TorchTagger` takes them. The peers' times leave this out."""
    lengths = np.array(list(map(len, x)))
    t, sentence = np.arange(lengths.max())[:, None], np.arange(len(x))
    ids = np.zeros((len(t), len(x)), np.int64)
    ids.T[(t < lengths).T] = np.concatenate(x)
    mirror = np.where(t < lengths, lengths - 1 - t, t) * len(x) + sentence
    return [np.concatenate(y), ids, lengths, mirror.ravel(), (t * len(x) + sentence).T[(t < lengths).T]]


def tagger_steps(kind: Any, sizes: Sizes = USUAL) -> Iterator[Side]:
    rng = np.random.default_rng(0)

    def batch() -> tuple[list[list[int]], list[list[int]]]:
        lengths = rng.permutation(sizes.lengths)
        words = [(sizes.words ** rng.random(n)).astype(int).tolist() for n in lengths]  # Zipf's law.
        return words, [rng.integers(sizes.tags, size=n).tolist() for n in lengths]

    batches = [batch() for _ in range(16)]
    yield stepping(OURS, Trainer(tagger(kind, sizes), SoftmaxCrossEntropy(), Adam()).step, batches)
    arrays = [padded(*batch) for batch in batches]
    tensors = [tuple(map(torch.tensor, batch)) for batch in arrays]
    for mode, sparse in itertools.product(["padded", "packed"], [True, False]):  # The better embedding counts.
        yield stepping(
            f"PyTorch {mode}", peers.torch_step(peers.TorchTagger(tagger(kind, sizes), mode, sparse)), tensors
        )
    table, both, dense = tagger(kind, sizes).layers
    directions = map(peers.recurrent_arrays, (both.layer, both.reverse))
    weights = table.weight.value, *directions, (dense.weight.value, dense.bias.value)
    yield stepping("JAX", peers.jax_step(peers.jax_tagger, weights), jax.device_put([a[:2] + a[3:] for a in arrays]))


def lstm_passes(steps: int, size: int, batch: int, sizes: Sizes = USUAL) -> Iterator[Side]:
    simplednn.seed(0)
    layer = LSTM(size, size, dtype=sizes.dtype)
    x, dy = np.random.default_rng(0).standard_normal((2, batch, steps, size), sizes.dtype)

    def ours() -> np.ndarray:
        return layer.backward(layer.forward(x)[1], dy)

    yield Side(OURS, ours, ours())
    by_step = [np.ascontiguousarray(array.swapaxes(0, 1)) for array in (x, dy)]
    module, (inputs, gradient) = peers.torch_recurrent(layer), map(torch.tensor, by_step)
    wanted = [inputs.requires_grad_(), *module.parameters()]

    def theirs() -> torch.Tensor:
        return torch.autograd.grad(module(inputs)[0], wanted, gradient)[0]

    yield Side("PyTorch", theirs, theirs().numpy().swapaxes(0, 1))
    both = jax.jit(lambda arrays, x, dy: jax.vjp(peers.jax_recurrent, arrays, x)[1](dy))
    arguments = jax.device_put((peers.recurrent_arrays(layer), *by_step))
    yield Side("JAX", lambda: jax.block_until_ready(both(*arguments)), np.swapaxes(both(*arguments)[1], 0, 1))


def one_sentence(sizes: Sizes = USUAL, length: int = 20) -> Iterator[Side]:
    model, ids = tagger(LSTM, sizes), np.random.default_rng(0).integers(sizes.words, size=(1, length))
    yield Side(OURS, lambda: model(ids), model(ids).ravel())
    yield from peers.inference_sides(peers.TorchTagger(model, "single"), ids.T.copy())


def mlp_rows(count: int, sizes: Sizes = USUAL) -> Iterator[Side]:
    model, x = mlp(sizes), np.random.default_rng(0).random((count, sizes.layers[0]), sizes.dtype)
    yield Side(OURS, lambda: model(x), model(x).ravel())
    yield from peers.inference_sides(peers.torch_mlp(model), x)


def rows() -> Iterator[Row]:
    for size, must, aim in (1, 3, 4), (32, 2.5, 3), (256, 1.7, 2.5):
        flops = size * (6 * MLP_WEIGHTS - 2 * 784 * 100)
        yield Row(f"MLP 784-100-100-10, Adam step, batch {size}", partial(mlp_steps, size), must, aim, flops)
    for kind, gates, must, aim in (LSTM, 4, 3, 5), (GRU, 3, 5, 8):
        name = f"Bi{kind.__name__} tagger step, 32 sentences, {sum(LENGTHS)} tokens"
        yield Row(name, partial(tagger_steps, kind), must, aim, 6 * sum(LENGTHS) * 200 * (200 * gates + USUAL.tags))
    for steps, size, batch, must, aim in (25, 100, 1, 2, 3), (25, 100, 32, 1.6, 2.2), (50, 256, 64, 1.3, 1.7):
        name = f"LSTM {size}→{size}, both passes, {steps} steps, batch {batch}"
        yield Row(name, partial(lstm_passes, steps, size, batch), must, aim, 6 * steps * batch * 8 * size * size)
    yield Row("Tag one sentence of 20 tokens", one_sentence, 1, 1.5, 2 * 20 * 200 * (800 + USUAL.tags))
    yield Row("MLP on one row", partial(mlp_rows, 1), 1, 1.3, 2 * MLP_WEIGHTS)
