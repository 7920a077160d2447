"""Optimizers: each is one update rule, fused into a single pass over the weights and lazy on sparse rows."""

from .adagrad import AdaGrad, RMSProp
from .adam import Adam, RAdam
from .averaging import Averaging
from .base import NonFiniteError, Optimizer
from .schedules import CosineDecay, ExponentialDecay, HyperbolicDecay, Schedule, WarmUp
from .sgd import SGD, Momentum, Nesterov

__all__ = [
    "SGD",
    "AdaGrad",
    "Adam",
    "Averaging",
    "CosineDecay",
    "ExponentialDecay",
    "HyperbolicDecay",
    "Momentum",
    "Nesterov",
    "NonFiniteError",
    "Optimizer",
    "RAdam",
    "RMSProp",
    "Schedule",
    "WarmUp",
]
