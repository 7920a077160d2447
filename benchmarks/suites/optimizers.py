"""Optimizers and losses.

An optimizer's time includes copying a gradient into place, on every side.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from simplednn import Parameter, Trainer
from simplednn.layers import Dense, Embedding
from simplednn.losses import MAE, MSE, BinaryCrossEntropy, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, AdaGrad, Adam, Averaging, Momentum, Nesterov, RAdam, RMSProp
from simplednn.simplemath import SparseBinaryNDArray

from ..harness import OURS, Row, Side, duration, measure

RATE = 1e-3
MLP = [(784, 100), (100,), (100, 100), (100,), (100, 10), (10,)]
PEERS: dict[Any, Any] = {
    SGD: torch.optim.SGD,
    Momentum: partial(torch.optim.SGD, momentum=0.9),
    Nesterov: partial(torch.optim.SGD, momentum=0.9, nesterov=True),
    AdaGrad: partial(torch.optim.Adagrad, eps=1e-8),
    RMSProp: partial(torch.optim.RMSprop, alpha=0.95),
    Adam: torch.optim.Adam,
    RAdam: torch.optim.RAdam,
}
LOSSES = {
    SoftmaxCrossEntropy: functional.cross_entropy,
    BinaryCrossEntropy: functional.binary_cross_entropy_with_logits,
    MSE: functional.mse_loss,
    MAE: functional.l1_loss,
}
TABLES, WIDTH = (10_000, 1_000_000), 32


def _stepping(name: str, step: Callable[[], Any], weight: np.ndarray) -> Side:
    for _ in range(3):
        step()
    return Side(name, step, weight.copy())


def dense_steps(kind: Any, peer: Any, shapes: list[tuple[int, ...]], **options: Any) -> Iterator[Side]:
    gradients = [np.random.default_rng(0).standard_normal(shape, np.float32) for shape in shapes]
    parameters = {str(i): Parameter(np.zeros(shape), np.float32) for i, shape in enumerate(shapes)}
    optimizer = kind(RATE, **options)

    def ours() -> None:
        for parameter, gradient in zip(parameters.values(), gradients, strict=True):
            parameter.grad[...] = gradient
        optimizer.step(parameters)

    def theirs(mode: str) -> Side:
        tensors = [torch.zeros(shape, requires_grad=True) for shape in shapes]
        for tensor in tensors:
            tensor.grad = torch.zeros_like(tensor)
        targets = [tensor.grad.numpy() for tensor in tensors]
        optimizer = peer(tensors, RATE, **{mode: True})

        def step() -> None:
            for target, gradient in zip(targets, gradients, strict=True):
                target[...] = gradient
            if "clip_norm" in options:
                torch.nn.utils.clip_grad_norm_(tensors, options["clip_norm"], foreach=True)
            optimizer.step()

        return _stepping(f"PyTorch {mode}", step, tensors[0].detach().numpy())

    yield _stepping(OURS, ours, parameters["0"].value)
    yield from map(theirs, ["foreach"] if kind in (RMSProp, RAdam) else ["fused", "foreach"])


def loss_and_gradient(kind: Any, count: int, width: int) -> Iterator[Side]:
    rng, loss = np.random.default_rng(0), kind()
    y = rng.standard_normal((count, width), np.float32)
    t = rng.integers(width, size=count) if kind is SoftmaxCrossEntropy else rng.random((count, width), np.float32)
    value = loss(y, t)
    yield Side(OURS, lambda: loss(y, t), value.gradient / value.weight)
    outputs, targets = torch.tensor(y, requires_grad=True), torch.tensor(t)

    def theirs() -> torch.Tensor:
        return torch.autograd.grad(LOSSES[kind](outputs, targets), outputs)[0]

    yield Side("PyTorch", theirs, theirs())


def rows() -> Iterator[Row]:
    for kind, peer in PEERS.items():
        yield Row(f"{kind.__name__} step, MLP 784-100-100-10", partial(dense_steps, kind, peer, MLP), rounds=3)
    adamw = partial(dense_steps, Adam, torch.optim.AdamW, MLP, weight_decay=0.01, clip_norm=1.0)
    yield Row("Adam step with weight decay and clipping, the same MLP", adamw, rounds=3)
    for kind in SGD, Adam:
        large = partial(dense_steps, kind, PEERS[kind], [(1000, 1000)] * 4)
        yield Row(f"{kind.__name__} step, 4 million weights", large, rounds=3)
    for kind, (count, width) in itertools.product(LOSSES, [(32, 10), (512, 1000)]):
        sides = partial(loss_and_gradient, kind, count, width)
        yield Row(f"{kind.__name__} and its gradient, {count} × {width}", sides, rounds=3)


def table_steps(layers: list[Any], make_optimizer: Callable[[], Any]) -> Iterator[Side]:
    """The same 512 rows in both tables, each spread evenly over its whole table."""
    rng = np.random.default_rng(0)
    places = rng.choice(TABLES[0], 512, replace=False)
    for size, layer in zip(TABLES, layers, strict=True):
        ids = places * (size // TABLES[0])
        x = ids if isinstance(layer, Embedding) else SparseBinaryNDArray.from_indices(ids.reshape(32, -1), size)
        y = np.arange(len(x)) % WIDTH
        layer.weight.value[ids] = 0
        step = partial(Trainer(layer, SoftmaxCrossEntropy(), make_optimizer()).step, x, y)
        yield Side(str(size), step, [step() for _ in range(3)])


def report() -> str:
    lines = [
        f"A training step on 512 rows of width {WIDTH}. The ratio must stay within 1.5.\n",
        "| Layer | Optimizer | 10,000 rows | 1,000,000 rows | Ratio |",
        "|---|---|---|---|---|",
    ]
    optimizers: dict[str, Any] = {kind.__name__: kind for kind in PEERS}
    options = {"clip_norm": 1.0, "clip_value": 1.0, "weight_decay": 0.01, "l1": 1e-4, "max_norm": 3.0}
    optimizers["Adam, clipped, regularised and averaged"] = lambda: Adam(averaging=Averaging(), **options)
    for title, kind in ("Embedding", Embedding), ("Sparse Dense", partial(Dense, bias=False)):
        layers = [kind(size, WIDTH) for size in TABLES]
        for name, make_optimizer in optimizers.items():
            small, large = measure(Row(name, partial(table_steps, layers, make_optimizer))).seconds.values()
            ratio = f"{large / small:.2f}" + " (short)" * (large > 1.5 * small)
            lines.append(f"| {title} | {name} | {duration(small)} | {duration(large)} | {ratio} |")
    return "\n".join(lines)
