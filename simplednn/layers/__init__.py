"""Layers: each is one class, with its equations, its forward pass and its backward pass."""

from ..parameter import Parameter
from ..passes import current_pass
from .base import Layer
from .dense import Dense
from .dropout import Dropout
from .embedding import Embedding
from .merges import Concat
from .parallel import Parallel
from .recurrent import GRU, LSTM, Bidirectional, Cell, Recurrent
from .sequential import Sequential

__all__ = [
    "GRU",
    "LSTM",
    "Bidirectional",
    "Cell",
    "Concat",
    "Dense",
    "Dropout",
    "Embedding",
    "Layer",
    "Parallel",
    "Parameter",
    "Recurrent",
    "Sequential",
    "current_pass",
]
