"""Arrays: dense (plain numpy), sparse and ragged, with their factories and the kernels under them."""

from .factories import DenseNDArrayFactory, NDArrayFactory, SparseBinaryNDArrayFactory, SparseNDArrayFactory
from .kernels import compiled
from .ragged import Ragged
from .sparse import SparseBinaryNDArray, SparseNDArray

__all__ = [
    "DenseNDArrayFactory",
    "NDArrayFactory",
    "Ragged",
    "SparseBinaryNDArray",
    "SparseBinaryNDArrayFactory",
    "SparseNDArray",
    "SparseNDArrayFactory",
    "compiled",
]
