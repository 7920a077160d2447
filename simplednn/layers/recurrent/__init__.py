"""Recurrent layers: each is one step and that step's backward pass, over the time loop in `base`."""

from .base import Cell, Recurrent, RecurrentLayer
from .bidirectional import Bidirectional
from .gru import GRU
from .lstm import LSTM

__all__ = ["GRU", "LSTM", "Bidirectional", "Cell", "Recurrent", "RecurrentLayer"]
