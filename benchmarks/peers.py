"""The benchmark's models in PyTorch, JAX and ONNX Runtime, with the weights of ours."""

import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import onnxruntime
import optax
import torch
from torch import nn

from simplednn.layers import GRU, Dense

from .harness import THREAD_COUNTS, Side

torch.set_flush_denormal(True)  # As we do; optimizers' moments decay into subnormal numbers.


def torch_linear(dense: Dense) -> nn.Linear:
    linear = nn.Linear(dense.input_size, dense.output_size)
    linear.weight.data, linear.bias.data = torch.tensor(dense.weight.value.T.copy()), torch.tensor(dense.bias.value)
    return linear


def torch_mlp(model: Any) -> nn.Sequential:
    return nn.Sequential(*[part for dense in model.layers for part in (torch_linear(dense), nn.ReLU())][:-1])


def recurrent_arrays(layer: Any) -> list[np.ndarray]:
    """W, U and the two biases of an LSTM or a GRU, (in, out)."""
    recurrent, second = layer.recurrent_weight.value, np.zeros_like(layer.input.bias.value)
    if isinstance(layer, GRU):
        recurrent = np.hstack([recurrent, layer.recurrent_candidate.value])
        second[-layer.hidden_size :] = layer.candidate_bias.value
    return [layer.input.weight.value.copy(), recurrent.copy(), layer.input.bias.value.copy(), second]


def torch_recurrent(*directions: Any) -> nn.Module:
    first = directions[0]
    module = getattr(nn, type(first).__name__)(first.input_size, first.hidden_size, bidirectional=len(directions) == 2)
    module = module.double() if first.dtype == np.float64 else module
    arrays = [array for layer in directions for array in recurrent_arrays(layer)]
    for parameter, array in zip(module.parameters(), arrays, strict=True):
        parameter.data.copy_(torch.tensor(array.T))
    return module


class TorchTagger(nn.Module):
    """Embedding, bidirectional layer, linear, on ids (steps, sentences).

    Padded, a bidirectional module would read the padding first. So "padded" runs two one-way modules, the second on
    sentences that are reversed in place, which is exact and much faster than "packed". "single" is for one sentence.
    """

    def __init__(self, model: Any, mode: str, sparse: bool = False) -> None:
        super().__init__()
        embedding, both, dense = model.layers
        self.mode, self.linear = mode, torch_linear(dense)
        self.embedding = nn.Embedding.from_pretrained(torch.tensor(embedding.weight.value), freeze=False, sparse=sparse)
        groups = [[both.layer], [both.reverse]] if mode == "padded" else [[both.layer, both.reverse]]
        self.recurrent = nn.ModuleList(torch_recurrent(*group) for group in groups)

    def forward(self, ids: torch.Tensor, lengths: Any = None, mirror: Any = None, real: Any = None) -> torch.Tensor:
        """Scores for the real tokens, whose flat places are `real`. `mirror` reverses each sentence."""
        if self.mode == "single":
            return self.linear(self.recurrent[0](self.embedding(ids))[0])
        if self.mode == "packed":
            packed = nn.utils.rnn.pack_padded_sequence(self.embedding(ids), lengths, enforce_sorted=False)
            return self.linear(nn.utils.rnn.pad_packed_sequence(self.recurrent[0](packed)[0])[0].flatten(0, 1)[real])
        x = self.embedding(ids)
        ahead = self.recurrent[0](x)[0].flatten(0, 1).index_select(0, real)
        behind = self.recurrent[1](x.flatten(0, 1).index_select(0, mirror).view_as(x))[0].flatten(0, 1)
        return self.linear(torch.cat([ahead, behind.index_select(0, mirror[real])], 1))


def torch_step(model: nn.Module, compiled: bool = False) -> Callable[..., float]:
    """step(labels, *inputs), with fused Adam, and SparseAdam for a sparse embedding."""
    sparse = [module.weight for module in model.modules() if getattr(module, "sparse", False)]
    dense = [parameter for parameter in model.parameters() if all(parameter is not other for other in sparse)]
    optimizers = [torch.optim.Adam(dense, fused=True), *([torch.optim.SparseAdam(sparse)] if sparse else [])]

    def loss_of(labels: torch.Tensor, *inputs: Any) -> torch.Tensor:
        return nn.functional.cross_entropy(model(*inputs), labels)

    forward = torch.compile(loss_of, dynamic=False) if compiled else loss_of

    def step(*arguments: Any) -> float:
        loss = forward(*arguments)
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    return step


def jax_step(scores_of: Callable[..., Any], weights: Any) -> Callable[..., float]:
    """step(labels, *inputs), jitted whole, updating in place."""
    adam, weights = optax.adam(1e-3), jax.tree.map(jnp.array, weights)
    held = [weights, adam.init(weights)]

    def loss_of(weights: Any, labels: Any, *inputs: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(scores_of(weights, *inputs), labels).mean()

    @jax.jit(donate_argnums=(0, 1))
    def update(weights: Any, state: Any, *arguments: Any) -> Any:
        loss, gradients = jax.value_and_grad(loss_of)(weights, *arguments)
        changes, state = adam.update(gradients, state)
        return optax.apply_updates(weights, changes), state, loss

    def step(*arguments: Any) -> float:
        held[0], held[1], loss = update(*held, *arguments)
        return float(loss)

    return step


def jax_mlp(weights: Any, x: Any) -> Any:
    for weight, bias in weights[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    return x @ weights[-1][0] + weights[-1][1]


def jax_recurrent(arrays: Any, x: Any) -> Any:
    """An LSTM or a GRU, told apart by its number of gates, over x (steps, sequences, features)."""
    weight, recurrent, bias, second = arrays

    def lstm(state: Any, z: Any) -> Any:
        i, f, g, o = jnp.split(z + state[0] @ recurrent, 4, axis=1)
        c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
        h = jax.nn.sigmoid(o) * jnp.tanh(c)
        return (h, c), h

    def gru(h: Any, z: Any) -> Any:
        (z_r, z_u, z_g), (a_r, a_u, a_g) = jnp.split(z, 3, axis=1), jnp.split(h @ recurrent + second, 3, axis=1)
        g = jnp.tanh(z_g + jax.nn.sigmoid(z_r + a_r) * a_g)
        h = g + jax.nn.sigmoid(z_u + a_u) * (h - g)
        return h, h

    zeros = jnp.zeros((x.shape[1], len(recurrent)))
    step, state = (lstm, (zeros, zeros)) if len(bias) == 4 * len(recurrent) else (gru, zeros)
    return jax.lax.scan(step, state, x @ weight + bias)[1]


def jax_tagger(weights: Any, ids: Any, mirror: Any, real: Any) -> Any:
    table, ahead, behind, (weight, bias) = weights
    a = jax_recurrent(ahead, table[ids]).reshape(ids.size, -1)[real]
    b = jax_recurrent(behind, table[ids.ravel()[mirror].reshape(ids.shape)]).reshape(ids.size, -1)[mirror[real]]
    return jnp.concatenate([a, b], axis=1) @ weight + bias


def inference_sides(module: nn.Module, x: np.ndarray) -> Iterator[Side]:
    """PyTorch, and ONNX Runtime at each thread count, on one input."""
    module, tensor, exported = module.eval(), torch.tensor(x), io.BytesIO()

    def eager() -> torch.Tensor:
        with torch.inference_mode():
            return module(tensor)

    yield Side("PyTorch", eager, eager().numpy().ravel())
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(module, (tensor,), exported, input_names=["x"], dynamo=False)
    for threads in THREAD_COUNTS:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(exported.getvalue(), options)
        run = lambda session=session: session.run(None, {"x": x})[0]  # noqa: E731
        yield Side("ONNX Runtime", run, run().ravel(), threads)
