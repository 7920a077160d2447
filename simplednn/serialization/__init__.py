"""Saving and loading models and trainers. docs/saving.md describes the file."""

from .files import FORMAT_VERSION, load, save

__all__ = ["FORMAT_VERSION", "load", "save"]
