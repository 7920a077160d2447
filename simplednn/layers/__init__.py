"""Layers: each is one class, with its equations, its forward pass and its backward pass."""

from ..parameter import Parameter
from ..passes import current_pass
from .attention import AttentionPool, MultiHeadAttention, ScaledDotAttention, SelfAttention
from .base import Layer
from .crf import CRF
from .dense import Dense
from .dropout import Dropout
from .embedding import Embedding
from .merges import Concat
from .parallel import Parallel
from .recurrent import (
    CFN,
    GRU,
    LSTM,
    LTM,
    RAN,
    TPR,
    Bidirectional,
    Cell,
    DeltaRNN,
    IndRNN,
    LayerNormLSTM,
    Recurrent,
    SimpleRNN,
)
from .sequential import Sequential

__all__ = [
    "CFN",
    "CRF",
    "GRU",
    "LSTM",
    "LTM",
    "RAN",
    "TPR",
    "AttentionPool",
    "Bidirectional",
    "Cell",
    "Concat",
    "DeltaRNN",
    "Dense",
    "Dropout",
    "Embedding",
    "IndRNN",
    "Layer",
    "LayerNormLSTM",
    "MultiHeadAttention",
    "Parallel",
    "Parameter",
    "Recurrent",
    "ScaledDotAttention",
    "SelfAttention",
    "Sequential",
    "SimpleRNN",
    "current_pass",
]
