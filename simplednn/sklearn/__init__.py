"""Estimators for scikit-learn, which stand in for its `MLPClassifier` and `MLPRegressor`."""

from ..extras import needs

with needs("sklearn"):
    from .classifier import NeuralClassifier
    from .regressor import NeuralRegressor

__all__ = ["NeuralClassifier", "NeuralRegressor"]
