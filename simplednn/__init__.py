"""Small neural networks on a CPU: fast, free of padding, and readable down to every gradient."""

import importlib
from types import ModuleType

from . import activations, gradcheck, initializers, layers, losses, models, optimizers, relevance, simplemath
from .parameter import Parameter
from .serialization import load, save
from .simplemath.kernels import get_num_threads, set_num_threads
from .simplemath.random import seed
from .training import Trainer

__version__ = "0.1.0"
__all__ = [
    "Parameter",
    "Trainer",
    "activations",
    "get_num_threads",
    "gradcheck",
    "initializers",
    "layers",
    "load",
    "losses",
    "models",
    "optimizers",
    "relevance",
    "save",
    "seed",
    "set_num_threads",
    "simplemath",
]


def __getattr__(name: str) -> ModuleType:
    """These packages are imported on first use, so that programs without them start sooner."""
    if name in ("autodiff", "interop", "nlp"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
