"""Cells beside PyTorch's, stacked, and with a gradient through both the initial and the final state."""

import numpy as np
import pytest

from simplednn.layers import GRU, LSTM, LayerNormLSTM, Sequential, SimpleRNN
from tests.support import assert_same, randomized
from tests.test_against_torch import torch_layout


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [(SimpleRNN, "RNN", {}), (SimpleRNN, "RNN", {"nonlinearity": "relu"}), (LSTM, "LSTM", {}), (GRU, "GRU", {})],
)
def test_two_layers_from_a_state(torch, kind, name, options, rng):
    activation, per_layer = options.get("nonlinearity", "tanh"), 2 if kind is LSTM else 1
    ours = randomized(Sequential(kind(3, 6, activation), kind(6, 6, activation)).astype(np.float64))
    theirs = getattr(torch.nn, name)(3, 6, num_layers=2, batch_first=True, **options).double()
    for layer, parameters in zip(ours.layers, theirs.all_weights, strict=True):
        for parameter, value in zip(parameters, torch_layout(layer, lambda p: p.value), strict=True):
            parameter.data = torch.tensor(value.copy())
    x, dy = rng.normal(size=(4, 5, 3)), rng.normal(size=(4, 5, 6))
    state, d_final = rng.normal(size=(2, 2, per_layer, 4, 6))  # Each is (layers, h and c, sequences, size).

    inputs, initial = torch.tensor(x, requires_grad=True), torch.tensor(state, requires_grad=True)
    expected, last = theirs(inputs, initial.unbind(1) if kind is LSTM else initial[:, 0])
    last = torch.stack(last if kind is LSTM else [last], 1)
    ((expected * torch.tensor(dy)).sum() + (last * torch.tensor(d_final)).sum()).backward()

    y, final, cache = ours.forward_from(x, tuple(state.reshape(-1, 4, 6)))
    assert_same([y, final], [expected.detach().numpy(), last.detach().numpy()], 1e-10)
    gradients = ours.backward_from(cache, dy, tuple(d_final.reshape(-1, 4, 6)))
    assert_same(gradients, [inputs.grad.numpy(), initial.grad.numpy()], 1e-10)
    for layer, parameters in zip(ours.layers, theirs.all_weights, strict=True):
        assert_same(torch_layout(layer, lambda p: p.grad)[:3], [p.grad.numpy() for p in parameters[:3]], 1e-10)


def test_layer_norm_lstm_from_torch_functions(torch, rng):
    ours, x, dy = (
        randomized(LayerNormLSTM(3, 6, dtype=np.float64)),
        rng.normal(size=(4, 5, 3)),
        rng.normal(size=(4, 5, 6)),
    )
    p = {name: torch.tensor(parameter.value, requires_grad=True) for name, parameter in ours.parameters().items()}
    norm, inputs, outputs = torch.nn.functional.layer_norm, torch.tensor(x, requires_grad=True), []
    h = c = torch.zeros(4, 6).double()
    for x_t in inputs.unbind(1):
        a = norm(x_t @ p["input.weight"] + p["input.bias"], [24], p["input_gain"], p["gate_bias"])
        i, f, g, o = (a + norm(h @ p["recurrent_weight"], [24], p["state_gain"])).chunk(4, 1)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        outputs.append(h := o.sigmoid() * norm(c, [6], p["memory_gain"], p["memory_bias"]).tanh())
    expected = torch.stack(outputs, 1)
    expected.backward(torch.tensor(dy))

    y, cache = ours.forward(x)
    assert_same([y, ours.backward(cache, dy)], [expected.detach().numpy(), inputs.grad.numpy()], 1e-9)
    assert_same(
        [parameter.grad for parameter in ours.parameters().values()], [t.grad.numpy() for t in p.values()], 1e-9
    )
