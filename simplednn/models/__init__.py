"""Architectures that are wired from layers."""

from . import presets

__all__ = ["presets"]
