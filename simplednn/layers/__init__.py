"""Layers: each is one class, with its equations, its forward pass and its backward pass."""

from ..parameter import Parameter
from ..passes import current_pass
from .activate import Activate
from .attention import (
    AttentionPool,
    MultiHeadAttention,
    Pointer,
    Positions,
    ScaledDotAttention,
    SelfAttention,
    TransformerBlock,
)
from .base import Layer
from .batch_norm import BatchNorm
from .convolution import Conv1D
from .crf import CRF
from .dense import Dense
from .dropout import Dropout
from .embedding import Embedding
from .fofe import FOFE
from .highway import Highway
from .layer_norm import LayerNorm
from .merges import Affine, Average, Biaffine, Concat, ConcatDense, Cosine, Difference, Distance, Product, Sum
from .parallel import Parallel
from .pooling import LastPool, MaxPool, MeanPool, SumPool
from .recirculation import Recirculation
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
from .residual import Residual
from .sequential import Sequential
from .squared_distance import SquaredDistance

__all__ = [
    "CFN",
    "CRF",
    "FOFE",
    "GRU",
    "LSTM",
    "LTM",
    "RAN",
    "TPR",
    "Activate",
    "Affine",
    "AttentionPool",
    "Average",
    "BatchNorm",
    "Biaffine",
    "Bidirectional",
    "Cell",
    "Concat",
    "ConcatDense",
    "Conv1D",
    "Cosine",
    "DeltaRNN",
    "Dense",
    "Difference",
    "Distance",
    "Dropout",
    "Embedding",
    "Highway",
    "IndRNN",
    "LastPool",
    "Layer",
    "LayerNorm",
    "LayerNormLSTM",
    "MaxPool",
    "MeanPool",
    "MultiHeadAttention",
    "Parallel",
    "Parameter",
    "Pointer",
    "Positions",
    "Product",
    "Recirculation",
    "Recurrent",
    "Residual",
    "ScaledDotAttention",
    "SelfAttention",
    "Sequential",
    "SimpleRNN",
    "SquaredDistance",
    "Sum",
    "SumPool",
    "TransformerBlock",
    "current_pass",
]
