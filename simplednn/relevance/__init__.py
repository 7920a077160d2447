"""Explanations: how much each part of an input counts for a model's output."""

from .explanation import explain
from .heatmap import HeatMap
from .integrated import integrated_gradients
from .propagation import NoRuleError, propagate
from .rules import OwnTermsRule, Rule, SimpleDNNRule

__all__ = [
    "HeatMap",
    "NoRuleError",
    "OwnTermsRule",
    "Rule",
    "SimpleDNNRule",
    "explain",
    "integrated_gradients",
    "propagate",
]
