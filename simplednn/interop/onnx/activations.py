"""Activations as ONNX nodes."""

import math
from collections.abc import Callable
from typing import Any

from ... import activations as ours
from .graph import Graph


def _gelu(g: Graph, z: str, gelu: ours.GELU) -> str:
    if gelu.approximate:
        cubic = g.op("Add", z, g.op("Mul", g.op("Pow", z, 3.0), 0.044715))
        odd = g.op("Tanh", g.op("Mul", cubic, math.sqrt(2 / math.pi)))
    else:
        odd = g.op("Erf", g.op("Div", z, math.sqrt(2)))
    return g.op("Mul", g.op("Mul", z, g.op("Add", odd, 1.0)), 0.5)


def _softplus(g: Graph, z: str, softplus: ours.Softplus) -> str:
    u = g.op("Mul", z, float(softplus.beta))
    smooth = g.op("Div", g.op("Softplus", u), float(softplus.beta))
    return g.op("Where", g.op("Greater", u, float(softplus.threshold)), z, smooth)


_NODES: dict[type, Callable[[Graph, str, Any], str]] = {
    ours.CELU: lambda g, z, a: g.op("Celu", z, alpha=float(a.alpha)),
    ours.ELU: lambda g, z, a: g.op("Elu", z, alpha=float(a.alpha)),
    ours.GELU: _gelu,
    ours.HardSigmoid: lambda g, z, a: g.op("HardSigmoid", z, alpha=float(a.slope), beta=0.5),
    ours.HardSwish: lambda g, z, _: g.op("HardSwish", z),
    ours.HardTanh: lambda g, z, _: g.op("Clip", z, -1.0, 1.0),
    ours.Identity: lambda g, z, _: z,
    ours.LeakyReLU: lambda g, z, a: g.op("LeakyRelu", z, alpha=float(a.slope)),
    ours.LogSoftmax: lambda g, z, _: g.op("LogSoftmax", z, axis=-1),
    ours.Mish: lambda g, z, _: g.op("Mul", z, g.op("Tanh", g.op("Softplus", z))),
    ours.ReLU: lambda g, z, _: g.op("Relu", z),
    ours.ReLU6: lambda g, z, _: g.op("Clip", z, 0.0, 6.0),
    ours.SELU: lambda g, z, a: g.op("Selu", z, alpha=float(a.alpha), gamma=float(a.scale)),
    ours.Sigmoid: lambda g, z, _: g.op("Sigmoid", z),
    ours.SiLU: lambda g, z, _: g.op("Mul", z, g.op("Sigmoid", z)),
    ours.Softmax: lambda g, z, _: g.op("Softmax", z, axis=-1),
    ours.Softplus: _softplus,
    ours.Softshrink: lambda g, z, a: g.op("Sub", z, g.op("Clip", z, -float(a.threshold), float(a.threshold))),
    ours.Softsign: lambda g, z, _: g.op("Softsign", z),
    ours.Tanh: lambda g, z, _: g.op("Tanh", z),
    ours.Threshold: lambda g, z, a: g.op("Where", g.op("LessOrEqual", z, float(a.threshold)), float(a.value), z),
}


def activate(g: Graph, z: str, activation: ours.Activation) -> str:
    if type(activation) not in _NODES:
        raise ValueError(f"its activation {type(activation).__name__} has no ONNX form")
    return _NODES[type(activation)](g, z, activation)
