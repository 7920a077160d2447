"""Models and losses that would run together without an error, and learn the wrong thing."""

from typing import Any

from ..layers import CRF, Layer, Sequential
from ..losses import CRFLoss, Loss, MultiTaskLoss, RowLoss


def require_matching(model: Layer, loss: Loss) -> None:
    _require_raw_scores(loss, model.output_activation)
    losses, inside = _parts(loss), [part for part in (model, *model.modules().values()) if isinstance(part, CRF)]
    if any(isinstance(part, CRFLoss) and part.crf not in inside for part in losses):
        raise ValueError(
            "the CRF given to CRFLoss is not in the model, so its transitions would not be trained: "
            "end the model in that very layer, or use CRFLoss(model.layers[-1])"
        )
    if any(isinstance(part, CRFLoss) and _is_followed(part.crf, model) for part in losses):
        raise ValueError("a CRF must be the last of its layers, or `predict` would not decode its paths")
    if any(crf.trainable for crf in inside) and all(isinstance(part, RowLoss) for part in losses):
        raise ValueError(
            f"{type(loss).__name__} would not train the transitions of the model's CRF: "
            "use CRFLoss(crf), or freeze the CRF if it is only to decode"
        )


def _is_followed(layer: Layer, model: Layer) -> bool:
    series = [part for part in (model, *model.modules().values()) if isinstance(part, Sequential)]
    return any(layer in (early, *early.modules().values()) for one in series for early in one.layers[:-1])


def _parts(loss: Loss) -> list[Loss]:
    return [part for task in loss.losses for part in _parts(task)] if isinstance(loss, MultiTaskLoss) else [loss]


def _require_raw_scores(loss: Loss, activation: Any) -> None:
    if isinstance(loss, MultiTaskLoss) and type(activation) is tuple:
        for pair in zip(loss.losses, activation, strict=False):
            _require_raw_scores(*pair)
    last = getattr(activation, "name", None)
    if loss.takes_scores and last in ("softmax", "sigmoid"):
        raise ValueError(f"{type(loss).__name__} takes raw scores, but the model ends in {last}: leave that out")
