"""Layers that join a tuple of inputs into one output, row by row."""

from .concat import Concat

__all__ = ["Concat"]
