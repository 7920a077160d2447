"""Activation functions and their derivatives. These formulas serve numpy arrays and compiled code alike."""

from ..simplemath.activation_formulas import sigmoid
from .base import Activation, Identity, get
from .functions import erf
from .pytorch import HardSwish, LogSoftmax, Mish, ReLU6, SiLU
from .rectifiers import CELU, ELU, GELU, SELU, LeakyReLU, ReLU, Softplus, Softshrink, Threshold
from .squashing import HardSigmoid, HardTanh, Sigmoid, Softmax, Softsign, Tanh

__all__ = [
    "CELU",
    "ELU",
    "GELU",
    "SELU",
    "Activation",
    "HardSigmoid",
    "HardSwish",
    "HardTanh",
    "Identity",
    "LeakyReLU",
    "LogSoftmax",
    "Mish",
    "ReLU",
    "ReLU6",
    "SiLU",
    "Sigmoid",
    "Softmax",
    "Softplus",
    "Softshrink",
    "Softsign",
    "Tanh",
    "Threshold",
    "erf",
    "get",
    "sigmoid",
]
