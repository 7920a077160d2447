"""Layer-wise relevance propagation: a function for each kind of layer, from its output's relevance to its input's.

Each takes (layer, x, R, rule). The batch x keeps its sequences, while R and the result are bare rows, or a tuple of
them. Activations pass relevance on unchanged.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import layers
from ..layers import Layer
from ..layers.boundary import admit
from ..passes import Pass
from ..simplemath import Ragged, SparseNDArray, batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import innermost, rows_of
from . import recurrent
from .outputs import read_like_outputs, require_layer, with_rows
from .rules import Rule


class NoRuleError(TypeError):
    """Relevance cannot be propagated through one of a model's layers."""


def propagate(model: Layer, x: Any, relevance: Any, rule: Rule | None = None) -> Any:
    """Share the relevance of a model's outputs among its inputs. The default rule keeps each example's total.

    Args:
        relevance: in the form and shape of `model(x)`. It is commonly zero but for the score to be explained.
        rule: by default `Rule()`.

    Returns:
        A float64 number for each feature, stored entry or id, in the form of x.

    Raises:
        NoRuleError: naming a layer that has no rule. `integrated_gradients` serves any model.

    >>> dense = layers.Dense(2, 1)
    >>> dense.weight.value = [[3.0], [-1.0]]
    >>> propagate(dense, [[1.0, 1.0]], [[2.0]]).round(1)
    array([[ 3., -1.]])
    """
    require_layer("propagate", model)
    if not isinstance(rule, Rule | None):
        raise TypeError(f"rule must be a Rule(), an OwnTermsRule() or a SimpleDNNRule(), got {rule!r}")
    batch = admit(model, x)
    seed = read_like_outputs("relevance", relevance, Pass(training=False).run(model, batch))
    rows = Pass(training=False).run(_back, model, batch, rows_of(seed), rule or Rule())
    return batches.in_form(with_rows(batch, rows), batches.form_of(x))


def _back(layer: Layer, x: Batch, R: Any, rule: Rule) -> Any:
    for kind in type(layer).__mro__:
        if kind in _RULES:
            return _RULES[kind](layer, layer.read(x), R, rule)
        if vars(kind).keys() & {"forward", "step"}:  # A subclass that computes something else inherits no rule.
            break
    raise NoRuleError(f"relevance has no rule for {type(layer).__name__}; integrated gradients serve any layer")


def _on_dense_sequences(function: Callable[..., np.ndarray]) -> Callable[..., Any]:
    """Give a function the innermost sequences, with dense rows."""

    def wrapped(layer: Layer, x: Ragged, R: np.ndarray, rule: Rule) -> np.ndarray:
        if isinstance(x.rows, SparseNDArray):
            raise NoRuleError(f"relevance has no rule for {type(layer).__name__} on sparse rows")
        return function(layer, innermost(x), R, rule)

    return wrapped


def _unchanged(layer: Layer, x: Batch, R: Any, rule: Rule) -> Any:
    return R


def _dense(layer: layers.Dense, x: Batch, R: np.ndarray, rule: Rule) -> Any:
    return rule.linear(rows_of(x), layer.weight.value, layer.bias.value if layer.bias else 0.0, R)


def _embedding(layer: Layer, ids: Batch, R: np.ndarray, rule: Rule) -> np.ndarray:
    return R.sum(axis=1)


def _sequential(model: layers.Sequential, x: Batch, R: Any, rule: Rule) -> Any:
    inputs = [x]
    for layer in model.layers[:-1]:
        inputs.append(layer(inputs[-1]))
    for layer in reversed(model.layers):
        R = _back(layer, inputs.pop(), R, rule)
    return R


def _parallel(model: layers.Parallel, x: Batch, R: tuple, rule: Rule) -> Any:
    members = x if type(x) is tuple else [x] * len(R)
    parts = tuple([_back(*branch, rule) for branch in zip(model.layers, members, R, strict=True)])
    return parts if type(x) is tuple else functools.reduce(operator.add, parts)


def _residual(block: layers.Residual, x: Batch, R: np.ndarray, rule: Rule) -> np.ndarray:
    around, through = rule.split(R, rows_of(x), rows_of(block.layer(x)))
    return around + _back(block.layer, x, through, rule)


def _concat(layer: Layer, xs: tuple, R: np.ndarray, rule: Rule) -> tuple:
    return tuple(np.hsplit(R, np.cumsum([rows.shape[1] for rows in rows_of(xs)])[:-1]))


def _sum(layer: Layer, xs: tuple, R: np.ndarray, rule: Rule) -> tuple:
    return tuple(rule.split(R, *rows_of(xs)))


def _difference(layer: Layer, xs: tuple, R: np.ndarray, rule: Rule) -> tuple:
    return tuple(rule.split(R, rows_of(xs[0]), -rows_of(xs[1])))


def _concat_dense(layer: layers.ConcatDense, xs: tuple, R: np.ndarray, rule: Rule) -> tuple:
    return _concat(layer, xs, _dense(layer.dense, np.hstack(rows_of(xs)), R, rule), rule)


@_on_dense_sequences
def _sum_pool(layer: Layer, x: Ragged, R: np.ndarray, rule: Rule) -> np.ndarray:
    return rule.pool(x, R)


@_on_dense_sequences
def _choosing_pool(layer: Layer, x: Ragged, R: np.ndarray, rule: Rule) -> np.ndarray:
    """The step that was chosen gets all, exactly as it gets all of a gradient."""
    return layer.backward(layer.forward(x.with_rows(x.values.astype(np.float64)))[1], np.ascontiguousarray(R)).values


def _attention_pool(layer: layers.AttentionPool, x: Batch, R: np.ndarray, rule: Rule) -> Any:
    """The weights are gates whose signals get all: keys that come from outside get nothing."""
    values = x[0] if layer.outside_keys else x
    of_values = _sum_pool(layer, values.with_rows(values.rows * layer.attention_weights(x).rows[:, None]), R, rule)
    return (of_values, np.zeros(x[1].rows.shape)) if layer.outside_keys else of_values


@_on_dense_sequences
def _convolution(layer: layers.Conv1D, x: Ragged, R: np.ndarray, rule: Rule) -> np.ndarray:
    windows, dense = layer.forward(x)[1].windows, layer.dense
    inside = windows.unfold(np.ones_like(x.values))  # The zeros beyond a sequence's ends are not its input.
    inside[~inside.any(axis=1)] = 1  # A dilated window can miss a short sequence altogether.
    bias = dense.bias.value if dense.bias else 0.0
    return windows.fold(rule.linear(windows.unfold(x.values), dense.weight.value, bias, R, inside))


@_on_dense_sequences
def _recurrent(layer: Layer, x: Ragged, R: np.ndarray, rule: Rule) -> np.ndarray:
    return recurrent.through_time(layer, x, R, rule)[0]


@_on_dense_sequences
def _bidirectional(layer: layers.Bidirectional, x: Ragged, R: np.ndarray, rule: Rule) -> np.ndarray:
    a, b = layer.layer(x), layer.reverse(x.reversed())
    if layer.output == "final":
        of_ends = _back(layer.merge, (_LAST(a), _LAST(b)), R, rule)
        of_a, of_b = (_back(_LAST, *pair, rule) for pair in zip((a, b), of_ends, strict=True))
    else:
        of_a, of_b = _back(layer.merge, (a, b.reversed()), R, rule)
        of_b = b.with_rows(of_b).reversed().values
    behind = x.with_rows(_back(layer.reverse, x.reversed(), of_b, rule))
    return _back(layer.layer, x, of_a, rule) + behind.reversed().values


_LAST = layers.LastPool()
_RULES: dict[type, Callable[..., Any]] = {
    **dict.fromkeys([layers.Activate, layers.CRF, layers.Dropout], _unchanged),
    layers.Dense: _dense,
    layers.Embedding: _embedding,
    layers.Conv1D: _convolution,
    layers.Sequential: _sequential,
    layers.Parallel: _parallel,
    layers.Residual: _residual,
    layers.Concat: _concat,
    layers.ConcatDense: _concat_dense,
    layers.Difference: _difference,
    **dict.fromkeys([layers.Sum, layers.Average], _sum),
    **dict.fromkeys([layers.SumPool, layers.MeanPool], _sum_pool),
    **dict.fromkeys([layers.MaxPool, layers.LastPool], _choosing_pool),
    layers.AttentionPool: _attention_pool,
    layers.Bidirectional: _bidirectional,
    **dict.fromkeys(recurrent.CELLS, _recurrent),
}
