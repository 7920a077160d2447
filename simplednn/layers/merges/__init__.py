"""Layers that join a tuple of inputs into one output, row by row."""

from .affine import Affine, ConcatDense
from .arithmetic import Average, Difference, Product, Sum
from .biaffine import Biaffine
from .concat import Concat
from .similarity import Cosine, Distance

__all__ = [
    "Affine",
    "Average",
    "Biaffine",
    "Concat",
    "ConcatDense",
    "Cosine",
    "Difference",
    "Distance",
    "Product",
    "Sum",
]
