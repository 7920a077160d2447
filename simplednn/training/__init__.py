"""Training and evaluating a model."""

from .metrics import accuracy
from .trainer import Trainer

__all__ = ["Trainer", "accuracy"]
