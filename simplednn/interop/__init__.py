"""Models from PyTorch and to ONNX. The modules `spacy` and `dask` here import their libraries, and so are left out."""

from .onnx import to_onnx
from .pytorch import from_torch

__all__ = ["from_torch", "to_onnx"]
