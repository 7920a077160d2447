"""The shapes that a layer's settings give its arrays. A file in which the two disagree is refused."""

from collections.abc import Callable
from numbers import Integral
from types import SimpleNamespace
from typing import Any

type Shapes = dict[str, tuple[int, ...]]


def _cell(inputs: int, matrices: dict[str, int], **vectors: int) -> Callable[[Any], Shapes]:
    """From the number of gates that lie side by side in each array."""

    def shapes(m: Any) -> Shapes:
        n = m.hidden_size
        recurrent = {f"recurrent_{name}": (n, gates * n) for name, gates in matrices.items()}
        return {"input": (m.input_size, inputs * n), **recurrent, **{name: (k * n,) for name, k in vectors.items()}}

    return shapes


# By class name, and for its subclasses too. `m` has the object's attributes as `_measure` gives them.
_SHAPES: dict[str, Callable[[Any], Shapes]] = {
    "Dense": lambda m: {"weight": (m.input_size, m.output_size), "bias": (m.output_size,)},
    "Embedding": lambda m: {"weight": (m.n_ids, m.output_size)},
    "Highway": lambda m: {"weight": (m.size, 2 * m.size), "bias": (2 * m.size,)},
    "Recirculation": lambda m: {"weight": (m.input_size, m.hidden_size), "bias": (m.hidden_size,)},
    "LayerNorm": lambda m: dict.fromkeys(["gain", "bias"], (m.size,)),
    "BatchNorm": lambda m: dict.fromkeys(["gain", "bias", "running_mean", "running_variance"], (m.size,)),
    "CRF": lambda m: dict.fromkeys(["transitions", "allowed"], (m.input_size + 1,) * 2),
    "Conv1D": lambda m: {"dense": (m.width * m.input_size, m.output_size)},
    "ConcatDense": lambda m: {"dense": (sum(m.input_size), m.output_size)},
    "SquaredDistance": lambda m: {"projection": (m.input_size, m.rank)},
    "Biaffine": lambda m: {
        "bilinear": (m.input_size[0], m.output_size * m.input_size[1]),
        "weight1": (m.input_size[0], m.output_size),
        "weight2": (m.input_size[1], m.output_size),
        "bias": (m.output_size,),
    },
    "AttentionPool": lambda m: {"keys": (m.output_size, m.attention_size), "context": (m.attention_size, 1)},
    "SelfAttention": lambda m: {
        "input": (m.input_size, m.heads * (2 * m.key_size + m.value_size)),
        "output": (m.heads * m.value_size, m.input_size),
    },
    "WordScores": lambda m: {"table": (*m.bias, m.input_size)},
    "SimpleRNN": _cell(1, {"weight": 1}),
    "LSTM": _cell(4, {"weight": 4}),
    "GRU": _cell(3, {"weight": 2, "candidate": 1}, candidate_bias=1),
    "RAN": _cell(3, {"weight": 2}),
    "CFN": _cell(3, {"weight": 2}, gate_bias=2),
    "LTM": _cell(1, {"weight": 3, "memory": 1}),
    "IndRNN": _cell(1, {}, recurrent_weight=1),
    "DeltaRNN": _cell(1, {"weight": 1}, alpha=1, beta1=1, beta2=1, candidate_bias=1, gate_bias=1),
    "LayerNormLSTM": _cell(4, {"weight": 4}, input_gain=4, state_gain=4, gate_bias=4, memory_gain=1, memory_bias=1),
    "TPR": lambda m: {
        "input": (m.input_size, m.n_symbols + m.n_roles),
        "recurrent_weight": (m.hidden_size, m.n_symbols + m.n_roles),
        "symbols": (m.n_symbols, m.d_symbols),
        "roles": (m.n_roles, m.d_roles),
        "repeat": (m.d_symbols, m.hidden_size),
        "tile": (m.d_roles, m.hidden_size),
    },
    "Value": lambda m: {"stored": m.shape},
    "Bag": lambda m: {"weights": m.keys},
    "ColumnScaler": lambda m: dict.fromkeys(["variance", "scale", "indicator"], m.mean),
}


def _measure(value: Any) -> Any:
    """The shape of an array, a parameter or a `Dense`. Sizes become floats, which cannot repeat a tuple by mistake."""
    if isinstance(value, tuple):
        return tuple(float(size) if isinstance(size, Integral) else "?" for size in value)
    if isinstance(value, Integral):
        return float(value)
    return getattr(getattr(value, "weight", value), "shape", "?")


def contradiction(thing: Any) -> str:
    """What does not fit in one of the library's objects, or "" if all does."""
    name = type(thing).__name__
    rule = next((_SHAPES[kind.__name__] for kind in type(thing).__mro__ if kind.__name__ in _SHAPES), None)
    if rule is None:
        return ""
    try:
        found = {key: _measure(value) for key, value in vars(thing).items() if value is not None}
        for key, expected in rule(SimpleNamespace(**found)).items():
            if found.get(key, expected) != expected:
                return f"{name}.{key} has the shape {found[key]}, but the settings call for {tuple(map(int, expected))}"
    except AttributeError, TypeError, ValueError, IndexError, OverflowError:
        return f"the sizes of a {name} are missing or are no whole numbers"
    return ""
