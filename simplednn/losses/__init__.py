"""Losses: how wrong the outputs are, and the gradient of that."""

from .base import Loss, LossValue, RowLoss
from .binary import BinaryCrossEntropy, BinaryXENT
from .crf import CRFLoss
from .cross_entropy import SoftmaxCrossEntropy
from .distributions import KLD, MCXENT, NegativeLogLikelihood
from .hinge import Hinge, MulticlassHinge, SquaredHinge
from .multi_task import MultiTaskLoss
from .pointer import PointerLoss
from .regression import L1, L2, MAE, MAPE, MSE, MSLE, AugmentedMSE, CosineProximity, Poisson, Quantization

__all__ = [
    "KLD",
    "L1",
    "L2",
    "MAE",
    "MAPE",
    "MCXENT",
    "MSE",
    "MSLE",
    "AugmentedMSE",
    "BinaryCrossEntropy",
    "BinaryXENT",
    "CRFLoss",
    "CosineProximity",
    "Hinge",
    "Loss",
    "LossValue",
    "MultiTaskLoss",
    "MulticlassHinge",
    "NegativeLogLikelihood",
    "PointerLoss",
    "Poisson",
    "Quantization",
    "RowLoss",
    "SoftmaxCrossEntropy",
    "SquaredHinge",
]
