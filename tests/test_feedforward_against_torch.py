"""The feed-forward layers, pools and merges beside PyTorch: outputs and all gradients, in float64."""

import numpy as np
import pytest

import simplednn
from simplednn import layers
from tests.support import assert_same, flat, randomized, sequences

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
F = torch.nn.functional


def compare(layer, x, function, rng):
    """`function(inputs, *parameters)` gets a list of tensors, and gives a tensor or a list of them."""
    layer = randomized(layer.astype(np.float64))
    inputs = [torch.tensor(part, requires_grad=True) for part in (x if isinstance(x, list | tuple) else [x])]
    parameters = [torch.tensor(p.value, requires_grad=True) for p in layer.parameters().values()]
    expected = function(inputs, *parameters)
    outputs = expected if isinstance(expected, list) else [expected]
    dy = [rng.normal(size=output.shape) for output in outputs]
    gradients = torch.autograd.grad(outputs, inputs + parameters, list(map(torch.tensor, dy)))

    y, cache = layer.forward(x)
    dx = layer.backward(cache, dy if outputs is expected else dy[0])
    ours = [y, dx, *[p.grad for p in layer.parameters().values()]]
    assert_same(ours, [tensor.detach().numpy() for tensor in (*outputs, *gradients)], 1e-9)


def highway(xs, w, b):
    h, t = (xs[0] @ w + b).chunk(2, 1)
    return torch.lerp(xs[0], h.relu(), t.sigmoid())


def biaffine(xs, t, w1, w2, b):
    return (F.bilinear(*xs, t.view(21, 3, 5).transpose(0, 1), b) + xs[0] @ w1 + xs[1] @ w2).tanh()


ON_ROWS = [
    (lambda: layers.Highway(21), [21], highway),
    (lambda: layers.LayerNorm(21, 0.1), [21], lambda xs, g, b: F.layer_norm(xs[0], (21,), g, b, 0.1)),
    (lambda: layers.BatchNorm(21, 0.1), [21], lambda xs, g, b: F.batch_norm(xs[0], None, None, g, b, True, eps=0.1)),
    (lambda: layers.SquaredDistance(21, 4), [21], lambda xs, b: (xs[0] @ b).norm(dim=1, keepdim=True) ** 2),
    (lambda: layers.Residual(layers.Dense(21, 21)), [21], lambda xs, w, b: xs[0] + xs[0] @ w + b),
    (lambda: layers.Affine((21, 5), 21, "tanh"), [21, 5], lambda xs, v, b, w: (xs[0] @ v + xs[1] @ w + b).tanh()),
    (lambda: layers.Biaffine((21, 5), 3, "tanh"), [21, 5], biaffine),
    (lambda: layers.ConcatDense((21, 5), 3), [21, 5], lambda xs, w, b: torch.cat(xs, 1) @ w + b),
    (layers.Concat, [21, 5, 1], lambda xs: torch.cat(xs, 1)),
    (layers.Sum, [21] * 3, lambda xs: torch.stack(xs).sum(0)),
    (layers.Average, [21] * 3, lambda xs: torch.stack(xs).mean(0)),
    (layers.Product, [21] * 3, lambda xs: torch.stack(xs).prod(0)),
    (layers.Difference, [21] * 2, lambda xs: xs[0] - xs[1]),
    (layers.Cosine, [21] * 2, lambda xs: F.cosine_similarity(*xs)[:, None]),
    (layers.Distance, [2] * 2, lambda xs: (-F.pairwise_distance(*xs, p=1, eps=0, keepdim=True)).exp()),
]


@pytest.fixture
def two_threads():
    before = simplednn.get_num_threads()
    simplednn.set_num_threads(2)
    yield
    simplednn.set_num_threads(before)


@pytest.mark.parametrize(("build", "widths", "function"), ON_ROWS, ids=[type(row[0]()).__name__ for row in ON_ROWS])
@pytest.mark.parametrize("count", [7, 6301], ids=["few", "enough for threads"])
def test_on_rows(build, widths, function, count, rng, two_threads):
    xs = tuple(rng.normal(size=(count, width)) for width in widths)
    compare(build(), xs if len(xs) > 1 else xs[0], function, rng)


@pytest.mark.parametrize("padding", ["same", "causal", "valid"])
@pytest.mark.parametrize(("width", "dilation"), [(1, 1), (3, 1), (4, 1), (2, 3), (3, 2)])
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_convolution(padding, width, dilation, rng):
    def each(xs, w, b):
        kernel, left = w.view(width, 19, 5).permute(2, 1, 0), (width - 1) * dilation * (padding == "causal")
        options = {"dilation": dilation, "padding": "same" if padding == "same" else 0}
        return [F.conv1d(F.pad(x.T, (left, 0)), kernel, b, **options).T for x in xs]

    lengths = (5, 9, 6) if padding == "valid" else (2, 9, 1)
    compare(layers.Conv1D(19, 5, width, dilation=dilation, padding=padding), sequences(rng, 19, lengths), each, rng)


POOLS = {"SumPool": lambda x: x.sum(0), "MeanPool": lambda x: x.mean(0), "MaxPool": lambda x: x.max(0)[0]}
POOLS["LastPool"] = lambda x: x[-1]


@pytest.mark.parametrize("name", POOLS)
@pytest.mark.parametrize("size", [1, 8, 33, 151])
def test_pools(name, size, rng):
    compare(getattr(layers, name)(), sequences(rng, size), lambda xs: torch.stack(list(map(POOLS[name], xs))), rng)


def test_fofe(rng):
    def each(xs):
        return [torch.stack([sum(0.7 ** (t - s) * x[s] for s in range(t + 1)) for t in range(len(x))]) for x in xs]

    compare(layers.FOFE(3, 0.7), sequences(rng, 3), each, rng)


def test_batch_norm_tracks_the_same_statistics(rng):
    ours, theirs = layers.BatchNorm(5, momentum=0.3, dtype=np.float64), torch.nn.BatchNorm1d(5, momentum=0.3).double()
    for count in 2, 9, 4:
        x = rng.normal(3, 2, (count, 5))
        assert_same(ours.forward(x)[0], theirs(torch.tensor(x)).detach().numpy(), 1e-10)
    statistics = flat([theirs.running_mean.numpy(), theirs.running_var.numpy()])
    assert_same([ours.running_mean, ours.running_variance], statistics, 1e-10)
    assert_same(ours(x), theirs.eval()(torch.tensor(x)).detach().numpy(), 1e-10)
