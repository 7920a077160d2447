"""DL4J's losses as ops: weights, masks and reductions around the formulas that `simplednn.losses` uses too."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import checks
from .. import loss_formulas as formulas
from . import fused
from .axes import one_axis
from .catalogue import REQUIRED, Entry, Kind, alias

_COMMON = {"pred": REQUIRED, "target": REQUIRED, "axis": -1, "weights": None, "mask": None, "reduction": "mean"}
_COUPLED = {formulas.cosine_proximity, formulas.mcxent_from_logits}  # A term depends on its whole row.
_AVERAGED = {formulas.mae, formulas.mse, formulas.mape, formulas.msle}  # A term is divided by the row's length.
_JOINED = 32


def _times(factor: Any, x: Any) -> Any:
    return np.where(factor == 0, 0, factor * x)  # What is masked out may be NaN.


def _weighted(formula: Any, p: Any, t: Any, factor: Any, settings: Sequence[float]) -> tuple[Any, Any]:
    if factor is None:
        return formula(p, t, *settings)
    if formula is formulas.mcxent_from_logits:  # The softmax couples the outputs, so the factor goes into the target.
        terms, gradient = formula(p, _times(factor, t))
        return terms, np.where(np.abs(factor).max(axis=1, keepdims=True) == 0, 0, gradient)
    terms, gradient = formula(p, t, *settings)
    return _times(factor, terms), _times(factor, gradient)


@functools.cache
def _passes(formula: Any, weighted: bool) -> tuple[Any, Any]:
    """The loss of each row, and the gradient. The factor, if there is one, comes before the settings."""

    def both(p: Any, t: Any, rest: Any) -> tuple[Any, Any]:
        return _weighted(formula, p, t, rest[0] if weighted else None, rest[weighted:])

    return (
        lambda p, t, *rest: both(p, t, rest)[0].sum(axis=1, keepdims=True),
        lambda p, t, g, *rest: g * both(p, t, rest)[1],
    )


def _losses(formula: Any, rows: list[Any], settings: list[float]) -> Any:
    return fused.by_row(_passes(formula, len(rows) > 2)[0], *rows, settings=settings)


def _total(formula: Any, rows: list[Any], settings: list[float]) -> Any:
    """The sum over all rows. Short ones that are summed term by term are joined, so that they fill the vectors."""
    count, n = rows[0].shape
    if count < fused.SMALL or n > 4 * _JOINED or len(rows) > 2 or formula in _COUPLED:
        return np.add.reduce(_losses(formula, rows, settings), None)
    whole = count - count % _JOINED
    joined = _losses(formula, [x[:whole].reshape(-1, _JOINED * n) for x in rows], settings).sum()
    return joined * (_JOINED if formula in _AVERAGED else 1) + _total(formula, [x[whole:] for x in rows], settings)


def _as_rows(x: Any, axis: int, dtype: np.dtype) -> Any:
    if axis != 1 or x.ndim != 2:
        x = np.moveaxis(x, axis, -1).reshape(-1, x.shape[axis])
    return np.ascontiguousarray(x, dtype)


def _rows(formula: Any, p: Any, t: Any, axis: int, weights: Any, mask: Any) -> list[Any]:
    """The prediction, the target and, if there is one, the factor of each term, with a row for each example."""
    if p.shape != t.shape:
        raise ValueError(f"expected a target of the prediction's shape {p.shape}, got {t.shape}")
    n, dtype = p.shape[axis], checks.FLOAT64 if p.itemsize > 4 or t.itemsize > 4 else checks.FLOAT32
    if not n:
        raise ValueError(f"expected at least one output along axis {axis}, got shape {p.shape}")
    per_row, factors = formula is formulas.cosine_proximity, []
    if weights is not None:
        weights = checks.numbers("weights", weights)
        if per_row or weights.shape != (n,):
            expected = "no weights" if per_row else f"a weight for each of {n} outputs"
            raise ValueError(f"expected {expected}, got shape {weights.shape}")
        factors.append(weights.astype(dtype)[None])
    if mask is not None:
        mask, shapes = (
            checks.numbers("mask", mask),
            [(*p.shape[:axis], 1, *p.shape[axis + 1 :]), p.shape][: 2 - per_row],
        )
        if mask.shape not in shapes:
            raise ValueError(f"expected a mask of shape {' or '.join(map(str, shapes))}, got {mask.shape}")
        factors.append(_as_rows(mask, axis, dtype))
    rows = [_as_rows(p, axis, dtype), _as_rows(t, axis, dtype)]
    return [*rows, functools.reduce(np.multiply, factors)] if factors else rows


def _chosen(formula: Any, logits: Any, eps: float | None = None, from_logits: bool = False) -> tuple[Any, list[float]]:
    """The formula and its settings."""
    if eps is not None and checks.non_negative("eps", eps) > 0.5 and logits:
        raise ValueError(f"eps must be from 0 to 0.5, got {eps}")
    return (logits, []) if from_logits else (formula, [] if eps is None else [float(eps)])


def loss(
    name: str, definition: str, formula: Any, nd4j: str, symmetric: bool = False, logits: Any = None, **own: Any
) -> None:
    """A loss op. If it is `symmetric` in prediction and target, the target has a gradient too."""

    def forward(p: Any, t: Any, axis: int, weights: Any, mask: Any, reduction: str, **rest: Any) -> Any:
        if reduction not in ("mean", "sum", "none"):
            raise ValueError(f"expected reduction to be 'mean', 'sum' or 'none', got {reduction!r}")
        (chosen, settings), axis = _chosen(formula, logits, **rest), one_axis(axis, p.ndim)
        rows = _rows(chosen, p, t, axis, weights, mask)
        if reduction == "none":
            return _losses(chosen, rows, settings).reshape(p.shape[:axis] + p.shape[axis + 1 :])
        return _total(chosen, rows, settings) / (len(rows[0]) if reduction == "mean" else 1)

    def backward(
        g: Any, z: Any, p: Any, t: Any, axis: int, weights: Any, mask: Any, reduction: str, **rest: Any
    ) -> Any:
        (chosen, settings), axis = _chosen(formula, logits, **rest), one_axis(axis, p.ndim)
        p_rows, t_rows, *factor = _rows(chosen, p, t, axis, weights, mask)
        column = np.empty((len(p_rows), 1), p_rows.dtype)
        column[:] = g.reshape(-1, 1) if g.ndim else float(g) / (len(column) or 1) if reduction == "mean" else g
        dp = fused.by_row(_passes(chosen, bool(factor))[1], p_rows, t_rows, column, *factor, settings=settings)
        if axis == p.ndim - 1:
            return dp.reshape(p.shape)
        return np.moveaxis(dp.reshape(*p.shape[:axis], *p.shape[axis + 1 :], p.shape[axis]), -1, axis)

    def by_target(g: Any, z: Any, p: Any, t: Any, **settings: Any) -> Any:
        return backward(g, z, t, p, **settings)

    gradients = backward, by_target if symmetric else undefined
    Entry(
        f"loss_{name}", Kind.CUSTOM, definition, forward, *gradients, nd4j=nd4j, floats=True, parameters=_COMMON | own
    )


def undefined(*arguments: Any, **settings: Any) -> Any:
    """Zeros would be a wrong answer."""
    raise ValueError("this loss has no gradient for its target; give it as stop_gradient(target)")


loss("l1", "Σ |p − t|", formulas.l1, "lossL1", symmetric=True)
loss("mae", "Σ |p − t| / n", formulas.mae, "lossMAE", symmetric=True)
loss("l2", "Σ (p − t)²", formulas.l2, "lossL2", symmetric=True)
loss("mse", "Σ (p − t)² / n", formulas.mse, "lossMSE", symmetric=True)
loss("mape", "100 Σ (|p − t| / max(|t|, eps)) / n", formulas.mape, "lossMAPE", eps=formulas.MAPE_EPSILON)
loss("msle", "Σ ln²((1 + p) / (1 + t)) / n", formulas.msle, "lossMSLE", symmetric=True)
loss("kld", "Σ t ln(t / p), both clipped to [1e-5, 1]", formulas.kld, "lossKLD")
loss("poisson", "Σ (p − t ln p)", formulas.poisson, "lossPoisson")
loss("hinge", "Σ max(0, 1 − t p), for t = ±1", formulas.hinge, "lossHinge", symmetric=True)
loss("squared_hinge", "Σ max(0, 1 − t p)²", formulas.squared_hinge, "lossSquaredHinge", symmetric=True)
loss("cosine_proximity", "−Σ p t / (‖p‖ ‖t‖)", formulas.cosine_proximity, "lossCosineSimilarity", symmetric=True)
loss(
    "mcxent",
    "−Σ t ln p, with p clipped to [eps, 1 − eps]",
    formulas.mcxent,
    "lossMCXENT",
    logits=formulas.mcxent_from_logits,
    eps=formulas.MCXENT_EPSILON,
    from_logits=False,
)
alias("loss_negative_log_likelihood", "loss_mcxent", nd4j="lossNegativeLogLikelihood")
loss(
    "binary_xent",
    "−Σ (t ln p + (1 − t) ln(1 − p)), with p clipped likewise",
    formulas.binary_xent,
    "lossBinaryXENT",
    logits=formulas.binary_xent_from_logits,
    eps=formulas.BINARY_XENT_EPSILON,
    from_logits=False,
)
