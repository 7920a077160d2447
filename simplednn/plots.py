"""Pictures of training, of mistakes and of what goes on inside a model. They need matplotlib, the extra "plots".

Each function returns a new pyplot figure: call its `savefig`, or `matplotlib.pyplot.show()`.
"""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import layers
from .extras import needs
from .inspection import steady_copy
from .layers import Bidirectional, Layer, Residual, Sequential
from .layers.boundary import admit
from .layers.recurrent.base import TimeLoop
from .layers.sequential import Container
from .losses import Loss
from .printing import printable
from .simplemath import Ragged, batches, checks, random

with needs("plots"):
    from matplotlib import pyplot
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

__all__ = ["attention", "confusion_matrix", "gate_activity", "gradient_sizes", "training_curves"]

_INPUT_FORGET = {"i": "input gate", "f": "forget gate"}
_GATES: dict[Any, dict[str, str]] = {
    (layers.LSTM, layers.LayerNormLSTM): _INPUT_FORGET | {"o": "output gate"},
    (layers.RAN, layers.CFN): _INPUT_FORGET,
    layers.GRU: {"r": "reset gate", "u": "update gate"},
    layers.DeltaRNN: {"p": "gate"},
    layers.LTM: {"l1": "gate 1", "l2": "gate 2", "l3": "gate 3"},
    layers.TPR: {"a_s": "symbols", "a_r": "roles"},
}
_MOST_TICKS = 60


def training_curves(history: Mapping[str, Sequence[float]]) -> Figure:
    """The loss and each metric by epoch, from what `Trainer.fit` returns. Validation scores have their own line."""
    if not isinstance(history, Mapping) or not history:
        raise ValueError(f"expected the scores by name that fit returns, got {history!r:.80}")
    names = list(dict.fromkeys(name.removeprefix("val_") for name in history))
    figure, axes = _figure(1, len(names), 4.2 * len(names), 3.2)
    for ax, name in zip(axes, names, strict=True):
        for key, label, colour in (name, "training", "C0"), (f"val_{name}", "validation", "C1"):
            if scores := list(history.get(key, ())):
                marker = "o" if len(scores) <= 30 else None
                ax.plot(range(1, len(scores) + 1), scores, color=colour, label=label, marker=marker, markersize=3)
        ax.set(title=_literal(name), xlabel="epoch")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.grid(alpha=0.3)
        ax.legend()
    return figure


def confusion_matrix(gold: Iterable[Any], predicted: Iterable[Any], labels: Sequence[Any] | None = None) -> Figure:
    """How often each label was taken for each other. The colour is a cell's share of its row.

    Args:
        gold, predicted: labels, or lists or arrays of labels, as a tagger has them.
        labels: those to show, in order; by default all. If the others are class numbers, strings may name them.
    """
    pairs = list(_label_pairs(gold, predicted))
    if not pairs:
        raise ValueError("expected at least one label, got none")
    found = list(dict.fromkeys(itertools.chain.from_iterable(pairs)))
    if len(set(map(str, found))) < len(set(map(repr, found))):
        raise ValueError(f"expected labels of one kind, got some that only print alike: {found!r:.80}")
    found.sort(key=lambda x: (0, x) if type(x) in (int, float) else (1, str(x)))
    names = list(found if labels is None else labels)
    place = {label: i for i, label in enumerate(names)}
    if place.keys().isdisjoint(found):
        place = {i: i for i in range(len(names))}
        if not place.keys() >= set(found):
            raise ValueError(f"labels must be among those given, or name each class number; got {names!r:.80}")
    counts = np.zeros((len(names) + 1, len(names) + 1), int)  # The last row and column are for labels not shown.
    np.add.at(counts, tuple(np.array([[place.get(label, -1) for label in pair] for pair in pairs]).T), 1)
    shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[:-1, :-1]

    side = min(2.4 + 0.36 * len(names), 14)
    figure, (ax,) = _figure(1, 1, side + 0.8, side)
    figure.colorbar(ax.imshow(shares, cmap="Blues", vmin=0, vmax=1), shrink=0.7, label="share of the row")
    for row, column in np.argwhere(shares if len(names) <= 30 else np.zeros((0, 0))):
        colour = "white" if shares[row, column] > 0.55 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    _ticks(ax, names, names)
    ax.set(xlabel="predicted", ylabel="true", title=f"{np.mean([a == b for a, b in pairs]):.1%} right")
    return figure


def _label_pairs(gold: Any, predicted: Any) -> Iterator[tuple[Any, Any]]:
    gold, predicted = (side.tolist() if hasattr(side, "tolist") else list(side) for side in (gold, predicted))
    if len(gold) != len(predicted):
        raise ValueError(f"got {len(gold)} true labels but {len(predicted)} predicted ones")
    for pair in zip(gold, predicted, strict=True):
        nested = [isinstance(side, list) or bool(getattr(side, "ndim", 0)) for side in pair]
        if all(nested):
            yield from _label_pairs(*pair)
        elif any(nested):
            raise ValueError("expected labels on both sides, got a label and a list; of scores, take the argmax")
        else:
            yield tuple(side.item() if hasattr(side, "item") else side for side in pair)


def attention(weights: ArrayLike, keys: Sequence[Any] | None = None, queries: Sequence[Any] | None = None) -> Figure:
    """One sequence's `attention_weights`: (keys,) from a pool, or (queries, keys) or (heads, queries, keys).

    Args:
        keys, queries: the words along each axis. If there are as many queries as keys, they share their words.
    """
    given = checks.numbers("weights", weights)
    if not (1 <= given.ndim <= 3 and given.size):
        raise ValueError(f"expected the weights of one sequence, with one to three axes, got shape {given.shape}")
    heads = np.array(given, ndmin=3)
    count, height, width = heads.shape
    queries = keys if queries is None and height == width else queries
    columns = min(count, 4)
    rows = math.ceil(count / columns)
    figure, axes = _figure(rows, columns, 1 + columns * _inches(width), rows * _inches(height) + 0.3)
    for head, ax in enumerate(axes[:count]):
        image = ax.imshow(heads[head], cmap="Purples", vmin=0, vmax=heads.max(), aspect="auto")
        _ticks(ax, _names("keys", keys, width), [] if given.ndim == 1 else _names("queries", queries, height))
        ax.set_title(f"head {head}" if count > 1 else "")
    for ax in axes[count:]:
        ax.set_axis_off()
    figure.colorbar(image, ax=axes, label="weight", aspect=min(30, 4 * rows * height))
    return figure


def gate_activity(
    model: Layer, sequence: Any, words: Sequence[Any] | None = None, gates: Sequence[str] | None = None
) -> Figure:
    """How open each unit's gates are at each step of one sequence, from 0 (dark) to 1 (light).

    Args:
        model: a recurrent layer, a `Bidirectional` one, or a `Sequential`, whose first such layer is shown.
        sequence: one example of the model's input.
        words: a label for each step.
        gates: fields of the cell's cache, such as "f" or "c"; by default its gates.
    """
    if not isinstance(model, Layer):
        raise TypeError(f"gate_activity expects a layer, got {type(model).__name__}")
    layer, x = _first_recurrent(model, admit(model, [sequence]))
    if layer is None or type(x) is not Ragged or x.depth > 1 or not len(x.rows):
        raise ValueError(f"expected a recurrent layer and one sequence with steps for it, got {model!r:.80}")
    directions = {"": layer}
    if isinstance(layer, Bidirectional):
        directions = {", left to right": layer.layer, ", right to left": layer.reverse}
    panels: dict[str, np.ndarray] = {}
    for backwards, (suffix, cell) in enumerate(directions.items()):
        cache = steady_copy(cell).forward(x.reversed() if backwards else x)[1]
        known = next((titles for kind, titles in _GATES.items() if isinstance(cell, kind)), {})
        fields, chosen = getattr(cache.steps, "_fields", ()), [gates] if isinstance(gates, str) else gates or known
        if not chosen or not set(chosen) <= set(fields):
            raise ValueError(f"name the gates of {cell!r} to show, from the fields of its cache: {list(fields)}")
        panels |= {known.get(name, name) + suffix: cache.gate(name)[0][:: -1 if backwards else 1] for name in chosen}

    figure, axes = _figure(len(panels), 1, max(_inches(len(x.rows)) + 1, 5), 0.9 + 1.3 * len(panels), sharex=True)
    low, high = min(0, *map(np.min, panels.values())), max(1, *map(np.max, panels.values()))
    for ax, (title, values) in zip(axes, panels.items(), strict=True):
        image = ax.imshow(values.T, cmap="magma", vmin=low, vmax=high, aspect="auto", interpolation="nearest")
        ax.set(title=title, ylabel="unit")
        ax.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    _ticks(axes[-1], _names("words", words, len(x.rows)))
    figure.colorbar(image, ax=axes, aspect=30)
    return figure


def _first_recurrent(model: Layer, x: Any) -> tuple[Any, Any]:
    """The layer and its input, or None and the model's output."""
    if isinstance(model.layer if isinstance(model, Bidirectional) else model, TimeLoop):
        return model, x
    if isinstance(model, Residual) and (inner := _first_recurrent(model.layer, x))[0] is not None:
        return inner
    if not isinstance(model, Sequential):
        return None, model(x)
    for layer in model.layers:
        found, x = _first_recurrent(layer, x)
        if found is not None:
            return found, x
    return None, x


def gradient_sizes(model: Layer, loss: Loss, x: Any, y: Any) -> Figure:
    """The norm of the mean loss's gradient on one batch, for each layer that is trained. The model is not changed."""
    model, loss = copy.deepcopy((model, loss))  # Together, since a loss may hold a layer.
    with random.seeded(0):  # Dropout must not use up the numbers that training would draw.
        outputs, cache = model.forward(admit(model, x))
    value = loss(outputs, y)
    model.backward(cache, value.gradient)
    sizes = {}
    for name, layer in _leaves(model, ""):
        if gradients := [p.grad for p in layer.parameters().values() if not p.frozen]:
            sizes[name] = math.hypot(*[np.linalg.norm(g.astype(np.float64)) for g in gradients]) / (value.weight or 1)
    if not sizes:
        raise ValueError("the model has no gradients to show: it has no parameters, or all are frozen")
    batches.require_finite("each layer's gradient", np.array(list(sizes.values())))

    figure, (ax,) = _figure(1, 1, 6.4, 1.1 + 0.3 * len(sizes))
    bars = ax.barh(list(sizes), list(sizes.values()), log=any(sizes.values()))
    ax.bar_label(bars, fmt="%.2g", padding=3, fontsize=8)
    ax.set(xlabel="norm of the gradient", ylim=(len(sizes) - 0.4, -0.6))
    if positive := [size for size in sizes.values() if size]:
        ax.set_xlim(min(positive) / 5, max(positive) * 5 * (max(positive) / min(positive)) ** 0.07)
    return figure


def _leaves(layer: Layer, path: str) -> Iterator[tuple[str, Layer]]:
    if isinstance(layer, Container):
        for place, part in enumerate(layer.layers):
            yield from _leaves(part, f"{path}{place}.")
    else:
        yield f"{path[:-1]} {type(layer).__name__}".strip(), layer


def _figure(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Figure, Any]:
    figure, axes = pyplot.subplots(rows, columns, figsize=(width, height), layout="constrained", **options)
    return figure, np.ravel(axes)


def _inches(cells: int) -> float:
    return 1 + 0.25 * min(cells, _MOST_TICKS)


def _literal(text: Any) -> str:
    """Between dollar signs matplotlib would read a formula."""
    return printable(text).replace("$", r"\$")


def _names(what: str, names: Sequence[Any] | None, count: int) -> Sequence[Any]:
    if names is not None and len(names) != count:
        raise ValueError(f"expected {count} {what}, got {len(names)}")
    return range(count) if names is None else list(names)


def _ticks(ax: Any, across: Sequence[Any], down: Sequence[Any] | None = None) -> None:
    for axis, names in (ax.xaxis, across), (ax.yaxis, down):
        if names is not None:
            places = range(0, len(names), math.ceil(len(names) / _MOST_TICKS) or 1)
            slanted = axis is ax.xaxis and any(len(str(name)) > 2 for name in names)
            style = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
            axis.set_ticks(places, [_literal(names[place]) for place in places], **style)
