from simplednn.activations import GELU
from simplednn.layers import (
    FOFE,
    GRU,
    Activate,
    BatchNorm,
    Conv1D,
    Dense,
    Embedding,
    Highway,
    LastPool,
    LayerNorm,
    MaxPool,
    MeanPool,
    Recirculation,
    Residual,
    Sequential,
    SquaredDistance,
    SumPool,
)
from simplednn.simplemath import SparseNDArray

from . import Case, ids, nested, rows, vectors
from .core import sparse, sparse_sequences


def character_cnn():
    return Sequential(Embedding(6, 3), Conv1D(3, 4, 2, "tanh"), MaxPool(), MeanPool())


def fused():
    return Sequential(LayerNorm(3), Dense(3, 5, "tanh"), Highway(5, "gelu"), LayerNorm(5), Highway(5, "tanh"))


CASES = [
    Case("activate", lambda: Activate(GELU(approximate=True)), vectors(3)),
    Case("activate softmax", lambda: Sequential(Dense(3, 4), Activate("softmax")), rows(3)),
    Case("highway", lambda: Highway(5, "gelu"), vectors(5)),
    Case("layer norm", lambda: LayerNorm(5), vectors(5)),
    Case("highway and layer norm, fused", fused, vectors(3)),
    Case("batch norm", lambda: BatchNorm(5), vectors(5), independent=False),
    Case("squared distance", lambda: SquaredDistance(5, 3), rows(5)),
    Case("squared distance on sparse rows", lambda: SquaredDistance(20, 3), sparse(SparseNDArray, 20)),
    Case("recirculation", lambda: Recirculation(5, 3), rows(5), true_gradient=False),
    Case("fofe", lambda: FOFE(3, 0.7), vectors(3)),
    Case("fofe on sparse rows", lambda: Sequential(FOFE(12, 0.7), Dense(12, 2)), sparse_sequences(12)),
    Case("conv", lambda: Conv1D(3, 4, 4, "tanh"), vectors(3)),
    Case("conv, causal and dilated", lambda: Conv1D(3, 4, padding="causal", dilation=2, bias=False), vectors(3)),
    Case("conv, valid", lambda: Conv1D(3, 4, padding="valid"), vectors(3)),
    Case("conv and pools on nested ids", character_cnn, nested(ids(6))),
    Case("residual", lambda: Residual(Sequential(LayerNorm(3), Dense(3, 3, "tanh"))), rows(3)),
    Case("residual recurrence", lambda: Residual(GRU(3, 3)), vectors(3)),
    *[Case(f"pool, {pool.__name__}", pool, vectors(3)) for pool in (SumPool, MeanPool, MaxPool, LastPool)],
]
