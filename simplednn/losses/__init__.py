"""Losses: how wrong the outputs are, and the gradient of that."""

from .base import Loss, LossValue, RowLoss
from .cross_entropy import SoftmaxCrossEntropy
from .regression import MSE

__all__ = ["MSE", "Loss", "LossValue", "RowLoss", "SoftmaxCrossEntropy"]
