"""Recurrent layers: each is one step and that step's backward pass, over the time loop in `base`."""

from .base import Cell, Recurrent, RecurrentLayer
from .bidirectional import Bidirectional
from .cfn import CFN
from .delta import DeltaRNN
from .gru import GRU
from .indrnn import IndRNN
from .layer_norm_lstm import LayerNormLSTM
from .lstm import LSTM
from .ltm import LTM
from .ran import RAN
from .simple import SimpleRNN
from .tpr import TPR

__all__ = [
    "CFN",
    "GRU",
    "LSTM",
    "LTM",
    "RAN",
    "TPR",
    "Bidirectional",
    "Cell",
    "DeltaRNN",
    "IndRNN",
    "LayerNormLSTM",
    "Recurrent",
    "RecurrentLayer",
    "SimpleRNN",
]
