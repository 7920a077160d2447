"""Ops on a million elements, and small graphs."""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch

from simplednn import set_num_threads
from simplednn.autodiff import Graph
from simplednn.simplemath import ops

from ..harness import OURS, THREAD_COUNTS, Row, Side
from ..numpy_ops import VIEWS, Pair, pairs

SHOWN = [
    ("euclidean_distance", "axis=1"),
    ("cosine_similarity", "axis=1"),
    ("norm2", "axis=None"),
    ("var", "axis=None"),
    ("var", "axis=0"),
    ("match_condition", ""),
    ("replace_where", ""),
    ("softmax", ""),
    ("loss_mse", ""),
    ("loss_binary_xent", ""),
]


def op_sides(pair: Pair) -> Iterator[Side]:
    yield Side(OURS, pair.ours, pair.ours())
    yield Side("numpy", pair.plain, pair.plain(), threads=1)


# Each of these is written once for both libraries: f is `ops` or `torch`.


def perceptron(f: Any, x: Any, t: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
    y = f.tanh(x @ w1 + b1) @ w2 + b2
    return ops.loss_mse(y, t) if f is ops else torch.nn.functional.mse_loss(y, t)


def classifier(f: Any, x: Any, t: Any, w1: Any, b1: Any, w2: Any, b2: Any) -> Any:
    z = f.relu(x @ w1 + b1) @ w2 + b2
    return ops.loss_mcxent(z, t, from_logits=True) if f is ops else torch.nn.functional.cross_entropy(z, t)


def lstm(f: Any, x: Any, h: Any, w: Any, u: Any, b: Any) -> Any:
    c = h
    for step in range(5):
        a = x[step] @ w + h @ u + b
        c = f.sigmoid(a[:, 16:32]) * c + f.sigmoid(a[:, :16]) * f.tanh(a[:, 32:48])
        h = f.sigmoid(a[:, 48:]) * f.tanh(c)
    return f.mean(h * h)


def graph_sides(loss: Callable[..., Any], fed: list[tuple], trained: list[tuple]) -> Iterator[Side]:
    rng, graph = np.random.default_rng(0), Graph()
    feeds = {f"x{i}": rng.random(shape, np.float32) for i, shape in enumerate(fed)}
    weights = [rng.standard_normal(shape, np.float32) / 4 for shape in trained]
    inputs = [graph.placeholder(name, array.shape) for name, array in feeds.items()]
    graph.set_loss(loss(ops, *inputs, *[graph.variable(f"w{i}", array) for i, array in enumerate(weights)]))
    yield Side(OURS, partial(graph.gradients, feeds), graph.gradients(feeds)["w0"], threads=1)

    tensors, leaves = list(map(torch.tensor, feeds.values())), [torch.tensor(w, requires_grad=True) for w in weights]

    def eager() -> Any:
        return torch.autograd.grad(loss(torch, *tensors, *leaves), leaves)

    yield Side("PyTorch", eager, eager()[0])


GRAPHS = {
    "tanh MLP 8-16-4, squared error, batch 16": (perceptron, [(16, 8), (16, 4)], [(8, 16), (16,), (16, 4), (4,)]),
    "ReLU MLP 32-64-10, cross-entropy, batch 32": (
        classifier,
        [(32, 32), (32, 10)],
        [(32, 64), (64,), (64, 10), (10,)],
    ),
    "LSTM 16→16, 5 steps unrolled, batch 8": (lstm, [(5, 8, 16), (8, 16)], [(16, 64), (16, 64), (64,)]),
}


def label(pair: Pair) -> str:
    return f"`{pair.op}`" + (pair.variant and f", {pair.variant}")


def rows() -> Iterator[Row]:
    by_name = {pair[:2]: pair for pair in pairs(np.float32)}
    for pair in map(by_name.__getitem__, SHOWN):
        yield Row(f"{label(pair)}, 1000 × 1000 float32", partial(op_sides, pair), 2, rounds=3)
    for name, arguments in GRAPHS.items():
        yield Row(f"Graph, both passes: {name}", partial(graph_sides, *arguments), 1.5, rounds=3)


def ratio(pair: Pair, seconds: float = 0.03) -> float:
    """numpy's median time over ours. The two take turns, of three calls each so that caches and threads are warm."""
    ours, plain = (np.asarray(run(), float) for run in (pair.ours, pair.plain))
    np.testing.assert_allclose(ours, plain, 1e-3, 1e-3, err_msg=label(pair))
    times: tuple[list[float], list[float]] = [], []
    end = time.perf_counter() + seconds
    while len(times[0]) < 6 or time.perf_counter() < end:
        for run, found in zip((pair.ours, pair.plain), times, strict=True):
            for _ in range(3):
                began = time.perf_counter()
                run()
                found.append(time.perf_counter() - began)
    return statistics.median(times[1]) / statistics.median(times[0])


def report() -> str:
    set_num_threads(THREAD_COUNTS[-1])
    lines = [
        "Every op beside its plain numpy expression, on 1000 × 1000 elements; reductions over all, rows and columns. "
        f"A ratio that is short is timed again for longer. Left out are {len(VIEWS)} ops that only make a view.\n",
        "| Ops | Cases | Must | Median ratio | Lowest | Short |",
        "|---|---|---|---|---|---|",
    ]
    for dtype in "float32", "float64":
        for title, fused, must in ("Fused", True, 2), ("Other", False, 1 / 1.1):
            chosen = [pair for pair in pairs(dtype) if pair.fused == fused]
            found = sorted((first if (first := ratio(p)) >= must else ratio(p, 0.2), label(p)) for p in chosen)
            short = "; ".join(f"{name} {value:.2f}" for value, name in found if value < must) or "none"
            median, (lowest, name) = found[len(found) // 2][0], found[0]
            lines.append(
                f"| {title}, {dtype} | {len(found)} | {must:.2g} | {median:.2f} | {name} {lowest:.2f} | {short} |"
            )
    return "\n".join(lines)
