"""A training pass that computes what inference does, for looking at its caches and gradients."""

import copy

from .layers import TPR, BatchNorm, Dropout, Layer
from .layers.recurrent.base import TimeLoop


def steady_copy[L: Layer](model: L) -> L:
    """A copy with no dropout, no batch statistics, no penalties and no gradients so far."""
    model = copy.deepcopy(model)
    for module in model, *model.modules().values():
        if isinstance(module, Dropout):
            module.rate = 0.0
        if isinstance(module, TimeLoop):
            module.recurrent_dropout = 0.0
        if isinstance(module, TPR):
            module.quantization = 0.0
        if isinstance(module, BatchNorm):
            module.freeze()
    return model
