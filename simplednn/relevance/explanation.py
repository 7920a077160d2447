"""Explaining a prediction: which score to explain, and by which method."""

import copy
from typing import Any

import numpy as np

from ..activations import Identity
from ..layers import (
    CRF,
    Activate,
    Affine,
    Biaffine,
    Bidirectional,
    ConcatDense,
    Conv1D,
    Dense,
    Layer,
    Parallel,
    Sequential,
)
from ..layers.boundary import admit
from ..layers.sequential import passes_on
from ..passes import Pass
from ..simplemath import batches, checks
from ..simplemath.batches import Batch
from ..simplemath.ragged import require_same_lengths, rows_of
from .integrated import integrated_gradients
from .outputs import each, require_layer, with_rows
from .propagation import NoRuleError, propagate
from .rules import OwnTermsRule, Rule

METHODS = ("auto", "relevance", "gradients")
_SQUASHING = ("softmax", "log_softmax", "sigmoid")


def explain(
    model: Layer, x: Any, target: Any = None, *, method: str = "auto", rule: Rule | None = None, contrast: bool = True
) -> Any:
    """How much each input speaks for (above 0) or against (below 0) a class.

    What is explained is the class's raw score, before any final softmax or sigmoid, less the mean of the other scores.
    With two classes that is the log-odds, and with one output it is that output.

    Args:
        target: the class; by default the predicted one. Give one number, or one for each row of the output,
            where −1 leaves a row out. A model with several outputs takes a tuple of such targets.
        method: "relevance" is `propagate`, and "gradients" is `integrated_gradients`. "auto" takes the first if every
            layer has a rule and every hidden activation maps 0 to 0.
        rule: for `propagate`; by default `OwnTermsRule()`, under which the biases keep their part of the score.
        contrast: False explains the target's score alone, as befits a regression or several labels at once.

    Returns:
        A float64 number for each feature, stored entry or id, in the form of x.

    >>> model = Dense(2, 2)
    >>> model.weight.value = [[2.0, 0.0], [0.0, 1.0]]
    >>> explain(model, [[1.0, 1.0]]).round(2)
    array([[ 2., -1.]])
    """
    require_layer("explain", model)
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    if rule is not None and method == "gradients":
        raise ValueError('a rule belongs to method="relevance", not to "gradients"')
    model, batch = _without_squashing(model), admit(model, x)
    y = Pass(training=False).run(model, batch)
    weights = output_weights(y, _best_paths(model, y) if target is None else target, contrast)
    must_propagate, result = method == "relevance" or rule is not None, None
    keeps_zeros = rule is None and method != "gradients" and _keeps_zeros(model)
    if rule is None:  # A unit that is active at z = 0 needs a larger ε, or its relevance is divided by almost nothing.
        rule = OwnTermsRule() if keeps_zeros else OwnTermsRule(0.01)
    if must_propagate or keeps_zeros:
        try:
            result = propagate(model, batch, each(np.multiply, weights, y), rule)
        except NoRuleError:
            if must_propagate:
                raise
    if result is None:
        result = integrated_gradients(model, batch, weights)
    return batches.in_form(result, batches.form_of(x))


def _best_paths(layer: Layer, y: Batch) -> Any:
    """The tags that a final CRF picks, which need not have the highest scores. None for any other output."""
    if isinstance(layer, Sequential):
        return _best_paths(layer.layers[-1], y)
    if isinstance(layer, Parallel) and type(y) is tuple:
        return tuple(map(_best_paths, layer.layers, y, strict=True))
    return layer.decode(y) if isinstance(layer, CRF) else None


def output_weights(y: Batch, target: Any, contrast: bool) -> Batch:
    """The weight of each output in the score that is explained."""
    if type(y) is tuple:
        targets = target if type(target) is tuple else [target] * len(y)
        if len(targets) != len(y):
            raise ValueError(f"expected a target for each of the model's {len(y)} outputs, got {len(targets)}")
        return tuple([output_weights(*pair, contrast) for pair in zip(y, targets, strict=True)])
    count, classes = rows_of(y).shape
    if target is None:
        chosen = rows_of(y).argmax(axis=1)
    elif np.isscalar(target) or getattr(target, "ndim", 1) == 0:
        chosen = np.full(count, target)
    else:
        target = batches.as_batch(target, item_axes=0)
        require_same_lengths(y, target, "the output", "the target")
        chosen = rows_of(target)
    chosen = checks.integers("target", chosen)
    checks.indices("target", chosen[chosen != -1], classes)
    others = -1 / (classes - 1) if contrast and classes > 1 else 0.0
    return with_rows(y, np.where(chosen[:, None] == np.arange(classes), 1.0, others) * (chosen[:, None] >= 0))


def _without_squashing(layer: Layer) -> Layer:
    """The model up to its raw scores. It shares the model's weights."""
    raw: Any = copy.copy(layer)
    if isinstance(layer, Sequential):
        last = max((i for i, inner in enumerate(layer.layers) if not passes_on(inner)), default=0)
        raw.layers = [_without_squashing(inner) if i == last else inner for i, inner in enumerate(layer.layers)]
    elif isinstance(layer, Parallel):
        raw.layers = list(map(_without_squashing, layer.layers))
    elif isinstance(layer, Conv1D | ConcatDense):
        raw.dense = _without_squashing(layer.dense)
    elif isinstance(layer, Affine):
        raw.activate = _without_squashing(layer.activate)
    elif isinstance(layer, Bidirectional):
        raw.merge = _without_squashing(layer.merge)
    elif isinstance(layer, Dense | Activate | Biaffine) and layer.activation.name in _SQUASHING:
        raw.activation = Identity()
    return raw


def _keeps_zeros(model: Layer) -> bool:
    """Relevance passes an activation unchanged, which gives the wrong sign where, say, a sigmoid's input is below 0."""
    used = [getattr(module, "activation", None) for module in (model, *model.modules().values())]
    return not any(activation(np.zeros((1, 2))).any() for activation in used if callable(activation))
