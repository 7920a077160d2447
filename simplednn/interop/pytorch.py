"""PyTorch modules as our layers."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import activations
from ..activations import Activation
from ..extras import needs
from ..layers import (
    GRU,
    LSTM,
    Activate,
    BatchNorm,
    Bidirectional,
    Dense,
    Dropout,
    Embedding,
    Layer,
    LayerNorm,
    Sequential,
    SimpleRNN,
)
from ..parameter import Parameter
from ..simplemath import random


def from_torch(module: Any) -> Layer:
    """Layers that compute what the module does in `eval()` mode, with copies of its weights.

    Recurrent layers take a batch of sequences, whatever `batch_first` says, and give their outputs without the state.
    docs/interop.md lists the modules that are known.

    Raises:
        ValueError: names the part of the module that cannot be carried over exactly.
    """
    with needs("torch"):
        import torch

    if not isinstance(module, torch.nn.Module):
        raise TypeError(f"from_torch expects a torch.nn.Module, got {type(module).__name__}")
    leaves = list(_leaves(torch.nn, module, ""))
    uses = Counter(leaf for _, leaf in leaves)
    kinds = {type(leaf).__name__ for leaf in uses}
    made: dict[Any, list[Layer]] = {}  # A module that is listed twice stays one set of weights.
    owners: dict[Any, Any] = {}
    layers: list[Layer] = []
    for place, (name, leaf) in enumerate(leaves):
        try:
            _require_plain(torch.nn, leaf, owners)
            _require_last_axis(leaf, kinds)
            with random.seeded(0):  # The weights that constructors draw are replaced.
                made[leaf] = made.get(leaf) or _convert(leaf)
        except ValueError as error:
            raise ValueError(f"cannot convert {type(leaf).__name__}{name and f' ({name})'}: {error}") from None
        before = leaves[place - 1][1]
        if place and type(before) is torch.nn.Linear and uses[before] == 1 and type(leaf).__name__ in _ACTIVATIONS:
            layers[-1].activation = made[leaf][0].activation  # type: ignore[attr-defined]
        else:
            layers += made[leaf]
    model = Sequential(*layers)
    model.rows_only = any(map(_assumes_rows, uses))
    return model if len(layers) > 1 or model.rows_only or type(module) is torch.nn.Sequential else layers[0]


def _leaves(nn: Any, module: Any, name: str) -> Iterator[tuple[str, Any]]:
    """The modules in the order in which they run, with their paths."""
    if type(module) is not nn.Sequential or _altered(module):
        yield name, module
    elif not len(module):
        yield name, nn.Identity()
    else:
        for key, child in module._modules.items():  # `named_children` would skip a module's second use.
            yield from _leaves(nn, child, f"{name}.{key}".lstrip("."))


def _altered(module: Any) -> bool:
    return bool(module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module))


def _require_plain(nn: Any, module: Any, owners: dict[Any, Any]) -> None:
    kind = type(module).__name__
    if _altered(module):
        raise ValueError("it has a hook or a replaced forward (as from pruning or weight_norm): remove that first")
    if type(module) is not getattr(nn, kind, None):
        raise ValueError("its forward is code of its own: convert its parts, and join them with simplednn's layers")
    if kind not in _LAYERS | _ACTIVATIONS:
        raise ValueError(f"the modules that can be converted are Sequential, {', '.join(_LAYERS | _ACTIVATIONS)}")
    for name, parameter in module.named_parameters(remove_duplicate=False):
        if owners.setdefault(parameter, (module, name)) != (module, name):
            raise ValueError(f"its {name} is tied to another parameter: give it a copy of its own")
        if str(parameter.dtype) not in ("torch.float32", "torch.float64") or parameter.is_meta:
            raise ValueError(f"its {name} is {parameter.dtype} on {parameter.device}: expected float32 or float64 data")


def _require_last_axis(module: Any, kinds: set[str]) -> None:
    """Our layers act on the last axis, which is axis 1 for rows but not for sequences."""
    sequences = bool(kinds & {"RNN", "LSTM", "GRU"})
    if type(module).__name__ == "BatchNorm1d" and sequences:
        raise ValueError("beside a recurrent layer it would normalise each time step, not each feature")
    if getattr(module, "dim", -1) not in ((-1, 2) if sequences else (-1,) if "Embedding" in kinds else (-1, 1, None)):
        raise ValueError(f"dim={module.dim} may not be the axis of the features: use dim=-1")


def _assumes_rows(module: Any) -> bool:
    return type(module).__name__ == "BatchNorm1d" or getattr(module, "dim", -1) in (1, None)


def _convert(module: Any) -> list[Layer]:
    kind = type(module).__name__
    return [Activate(_ACTIVATIONS[kind](module))] if kind in _ACTIVATIONS else _LAYERS[kind](module)


def _require(module: Any, **settings: Any) -> None:
    for name, expected in settings.items():
        if getattr(module, name) != expected:
            raise ValueError(f"{name}={getattr(module, name)!r} has no counterpart, only {name}={expected!r}")


def _array(tensor: Any) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _dtype(module: Any) -> np.dtype:
    tensors = [*module.parameters(), *module.buffers()]
    return _array(tensors[0]).dtype if tensors else np.dtype(np.float32)


def _fill(parameter: Parameter, source: Any, value: np.ndarray | None = None) -> None:
    """With the tensor, or a value made from it. Where the module has none, the parameter stays as it is for good."""
    parameter.frozen = source is None or not source.requires_grad
    if source is not None or value is not None:
        parameter.value = _array(source) if value is None else value


def _linear(module: Any) -> list[Layer]:
    weight = _array(module.weight).T
    layer = Dense(weight.shape[0], weight.shape[1], bias=module.bias is not None, dtype=weight.dtype)
    _fill(layer.weight, module.weight, weight)
    if layer.bias:
        _fill(layer.bias, module.bias)
    return [layer]


def _embedding(module: Any) -> list[Layer]:
    _require(module, max_norm=None, scale_grad_by_freq=False)
    layer = Embedding(*module.weight.shape, null_id=module.padding_idx, dtype=_dtype(module))
    _fill(layer.weight, module.weight)
    return [layer]


def _layer_norm(module: Any) -> list[Layer]:
    _require(module, normalized_shape=module.normalized_shape[-1:])
    layer = LayerNorm(module.normalized_shape[0], module.eps, dtype=_dtype(module))
    _fill(layer.gain, module.weight)
    _fill(layer.bias, module.bias)
    return [layer]


def _batch_norm(module: Any) -> list[Layer]:
    if module.momentum is None:
        raise ValueError("momentum=None, a plain average, has no counterpart: set it to a number")
    running = module.running_mean is not None
    layer = BatchNorm(module.num_features, module.eps, momentum=module.momentum, running=running, dtype=_dtype(module))
    _fill(layer.gain, module.weight)
    _fill(layer.bias, module.bias)
    if running:
        layer.running_mean[:], layer.running_variance[:] = _array(module.running_mean), _array(module.running_var)
    return [layer]


def _recurrent(module: Any) -> list[Layer]:
    _require(module, proj_size=0)
    layers: list[Layer] = []
    for level in range(module.num_layers):
        if level and module.dropout:
            layers.append(Dropout(module.dropout))
        layer = _direction(module, f"l{level}")
        reverse = _direction(module, f"l{level}_reverse") if module.bidirectional else None
        layers.append(Bidirectional(layer, reverse=reverse) if reverse else layer)
    return layers


def _direction(module: Any, suffix: str) -> Layer:
    """The gates are in the same order. PyTorch's two biases add up, but for the one that a GRU's reset gate scales."""
    W, U = getattr(module, f"weight_ih_{suffix}"), getattr(module, f"weight_hh_{suffix}")
    b, v = getattr(module, f"bias_ih_{suffix}", None), getattr(module, f"bias_hh_{suffix}", None)
    kind = {"LSTM": LSTM, "GRU": GRU, "RNN": SimpleRNN}[type(module).__name__]
    layer: Any = kind(W.shape[1], module.hidden_size, getattr(module, "nonlinearity", "tanh"), dtype=_dtype(module))
    recurrent = _array(U).T
    bias, second = np.zeros((2, len(W))) if b is None else (_array(b).copy(), _array(v))
    added = layer.recurrent_weight.shape[1]
    bias[:added] += second[:added]
    _fill(layer.input.weight, W, _array(W).T)
    _fill(layer.input.bias, b, bias)
    _fill(layer.recurrent_weight, U, recurrent[:, :added])
    if kind is GRU:
        _fill(layer.recurrent_candidate, U, recurrent[:, added:])
        _fill(layer.candidate_bias, v, second[added:])
    return layer


def _hard_tanh(module: Any) -> Activation:
    _require(module, min_val=-1, max_val=1)
    return activations.HardTanh()


_LAYERS: dict[str, Callable[[Any], list[Layer]]] = {
    "Linear": _linear,
    "Embedding": _embedding,
    "RNN": _recurrent,
    "LSTM": _recurrent,
    "GRU": _recurrent,
    "LayerNorm": _layer_norm,
    "BatchNorm1d": _batch_norm,
    "Dropout": lambda module: [Dropout(module.p)],
}
_ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "CELU": lambda module: activations.CELU(module.alpha),
    "ELU": lambda module: activations.ELU(module.alpha),
    "GELU": lambda module: activations.GELU(approximate=module.approximate == "tanh"),
    "Hardsigmoid": lambda _: "hard_sigmoid",
    "Hardswish": lambda _: "hard_swish",
    "Hardtanh": _hard_tanh,
    "Identity": lambda _: "identity",
    "LeakyReLU": lambda module: activations.LeakyReLU(module.negative_slope) if module.negative_slope else "relu",
    "LogSoftmax": lambda _: "log_softmax",
    "Mish": lambda _: "mish",
    "ReLU": lambda _: "relu",
    "ReLU6": lambda _: "relu6",
    "SELU": lambda _: "selu",
    "Sigmoid": lambda _: "sigmoid",
    "SiLU": lambda _: "silu",
    "Softmax": lambda _: "softmax",
    "Softplus": lambda module: activations.Softplus(module.beta, module.threshold),
    "Softshrink": lambda module: activations.Softshrink(module.lambd),
    "Softsign": lambda _: "softsign",
    "Tanh": lambda _: "tanh",
    "Threshold": lambda module: activations.Threshold(module.threshold, module.value),
}
