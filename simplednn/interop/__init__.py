"""Models from PyTorch, to ONNX, and in spaCy (`simplednn.interop.spacy`). Each library is imported when it is used."""

from .onnx import to_onnx
from .pytorch import from_torch

__all__ = ["from_torch", "to_onnx"]
