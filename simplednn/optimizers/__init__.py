"""Optimizers: each is one update rule, fused into a single pass over the weights and lazy on sparse rows."""

from .adam import Adam
from .base import NonFiniteError, Optimizer
from .sgd import SGD

__all__ = ["SGD", "Adam", "NonFiniteError", "Optimizer"]
