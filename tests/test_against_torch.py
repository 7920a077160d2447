"""The core layers, losses and optimizers beside PyTorch's."""

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.layers import GRU, LSTM, Bidirectional, Dense, Embedding, Sequential
from simplednn.losses import MSE, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, Adam
from tests.support import assert_same, randomized, sequences


def torch_layout(layer, read):
    """(weight_ih, weight_hh, bias_ih, bias_hh) of an LSTM or GRU, from each parameter's value or gradient."""
    weight, bias, recurrent = read(layer.input.weight), read(layer.input.bias), read(layer.recurrent_weight)
    second = np.zeros_like(bias)
    if isinstance(layer, GRU):
        recurrent = np.hstack([recurrent, read(layer.recurrent_candidate)])
        second[-layer.hidden_size :] = read(layer.candidate_bias)
    return [weight.T, recurrent.T, bias, second]


@pytest.mark.parametrize("kind", [LSTM, GRU])
def test_bidirectional_layers(torch, kind, rng):
    ours, x = randomized(Bidirectional(kind(3, 21, dtype=np.float64))), sequences(rng, 3)
    theirs = getattr(torch.nn, kind.__name__)(3, 21, bidirectional=True).double()
    values = [array for layer in (ours.layer, ours.reverse) for array in torch_layout(layer, lambda p: p.value)]
    for parameter, value in zip(theirs.parameters(), values, strict=True):
        parameter.data = torch.tensor(value.copy())
    inputs, dy = [torch.tensor(s, requires_grad=True) for s in x], sequences(rng, 42)
    expected = [theirs(sequence)[0] for sequence in inputs]
    sum((y * torch.tensor(d)).sum() for y, d in zip(expected, dy, strict=True)).backward()

    y, cache = ours.forward(x)
    assert_same(y, [e.detach().numpy() for e in expected], 1e-10)
    assert_same(ours.backward(cache, dy), [s.grad.numpy() for s in inputs], 1e-10)
    for layer, parameters in zip((ours.layer, ours.reverse), theirs.all_weights, strict=True):
        assert_same(torch_layout(layer, lambda p: p.grad)[:3], [p.grad.numpy() for p in parameters[:3]], 1e-10)
        if kind is GRU:
            assert_same(layer.candidate_bias.grad, parameters[3].grad.numpy()[-21:], 1e-10)


@pytest.mark.parametrize("options", [{}, {"label_smoothing": 0.2}, {"class_weight": [1, 2, 0.5]}, {"ignore_label": 2}])
def test_cross_entropy(torch, options, rng):
    z, labels = rng.normal(size=(9, 3)), rng.integers(3, size=9)
    scores = torch.tensor(z, requires_grad=True)
    expected = torch.nn.functional.cross_entropy(
        scores,
        torch.tensor(labels),
        torch.tensor(options.get("class_weight", [1.0] * 3)).double(),
        ignore_index=options.get("ignore_label", -100),
        label_smoothing=options.get("label_smoothing", 0.0),
    )
    expected.backward()
    value = SoftmaxCrossEntropy(**options)(z, labels)
    assert_same([value.mean, value.gradient / value.weight], [expected.item(), scores.grad.numpy()], 1e-12)


@pytest.mark.parametrize(("kind", "name", "decay"), [(SGD, "SGD", 0.1), (Adam, "AdamW", 0.1), (Adam, "Adam", 0.0)])
def test_ten_training_steps(torch, kind, name, decay, rng):
    ours = randomized(Sequential(Embedding(4, 5), Dense(5, 7, "elu"), Dense(7, 2))).astype(np.float64)
    nn = torch.nn
    theirs = nn.Sequential(nn.Embedding(4, 5), nn.Linear(5, 7), nn.ELU(), nn.Linear(7, 2)).double()

    def values():
        return [p.value.T.copy() if i else p.value.copy() for i, p in enumerate(ours.parameters().values())]

    for parameter, value in zip(theirs.parameters(), values(), strict=True):
        parameter.data = torch.tensor(value)
    trainer = Trainer(ours, MSE(), kind(0.01, weight_decay=decay))
    optimizer = getattr(torch.optim, name)(theirs.parameters(), lr=0.01, weight_decay=decay)
    for _ in range(10):
        x, y = rng.permutation([0, 1, 2, 3, 3, 1]), rng.normal(size=(6, 2))  # Every row, since ours is lazy.
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(theirs(torch.tensor(x)), torch.tensor(y))
        loss.backward()
        optimizer.step()
        assert trainer.step(x, y) == pytest.approx(loss.item(), rel=1e-9)
    assert_same(values(), [p.detach().numpy() for p in theirs.parameters()], 1e-9)
