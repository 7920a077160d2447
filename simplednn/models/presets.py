"""Common networks in one line. Each is a plain `Sequential`: hidden layers of one kind and size, then a dense output.

Their shared arguments:
    n_layers: how many hidden layers.
    dropout: the rate of a `Dropout` after each of them.
    output_activation: none by default, since classification losses take raw scores.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..activations import Activation
from ..layers import LSTM, Dense, Dropout, Highway, LastPool, Layer, Sequential
from ..simplemath import checks
from .cells import cell_class


def mlp(
    input_size: int,
    hidden_size: int,
    output_size: int,
    activation: str | Activation | None = "relu",
    *,
    n_layers: int = 1,
    dropout: float = 0.0,
    output_activation: str | Activation | None = None,
    dtype: DTypeLike = np.float32,
) -> Sequential:
    """Dense layers. With `n_layers=0` it is a linear model.

    >>> mlp(4, 8, 3)
    Sequential(Dense(4, 8, activation='relu'), Dense(8, 3))
    """
    layers = _hidden(partial(Dense, activation=activation, dtype=dtype), input_size, hidden_size, n_layers, dropout)
    return Sequential(
        *layers, Dense(hidden_size if layers else input_size, output_size, output_activation, dtype=dtype)
    )


def rnn(
    input_size: int,
    hidden_size: int,
    output_size: int,
    cell: Callable[..., Layer] = LSTM,
    *,
    n_layers: int = 1,
    dropout: float = 0.0,
    output: str = "sequence",
    output_activation: str | Activation | None = None,
    dtype: DTypeLike = np.float32,
    **options: Any,
) -> Sequential:
    """Recurrent layers, each `cell(input_size, hidden_size, **options)`.

    Args:
        output: "sequence" for a row at each step, or "final" for one row per sequence, from its last step.

    >>> rnn(4, 8, 3, n_layers=2)
    Sequential(LSTM(4, 8), LSTM(8, 8), Dense(8, 3))
    """
    cell = cell_class(cell)
    if output not in ("sequence", "final"):
        raise ValueError(f'output must be "sequence" or "final", got {output!r}')
    layers = _hidden(partial(cell, dtype=dtype, **options), input_size, hidden_size, n_layers, dropout)
    last = Dense(hidden_size if layers else input_size, output_size, output_activation, dtype=dtype)
    return Sequential(*layers, LastPool(), last) if output == "final" else Sequential(*layers, last)


def highway(
    input_size: int,
    hidden_size: int,
    output_size: int,
    activation: str | Activation | None = "relu",
    *,
    n_layers: int = 1,
    dropout: float = 0.0,
    output_activation: str | Activation | None = None,
    dtype: DTypeLike = np.float32,
) -> Sequential:
    """A dense layer that brings the input to the hidden size, then at least one highway layer."""
    n_layers = checks.size("n_layers", n_layers)
    entry = _hidden(partial(Dense, activation=activation, dtype=dtype), input_size, hidden_size, 1, dropout)
    layers = _hidden(
        lambda _, size: Highway(size, activation, dtype=dtype), hidden_size, hidden_size, n_layers, dropout
    )
    return Sequential(*entry, *layers, Dense(hidden_size, output_size, output_activation, dtype=dtype))


def _hidden(make: Callable[[int, int], Layer], input_size: int, size: int, count: int, dropout: float) -> list[Layer]:
    layers, size, dropout = [], checks.size("hidden_size", size), checks.fraction("dropout", dropout)
    for place in range(checks.size("n_layers", count, least=0)):
        layers.append(make(size if place else input_size, size))
        if dropout:
            layers.append(Dropout(dropout))
    return layers
