"""Integrated gradients (Sundararajan, Taly and Yan 2017), for any model that has a backward pass."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from ..inspection import steady_copy
from ..layers import Embedding, Layer
from ..layers.boundary import admit
from ..layers.contract import is_users
from ..layers.inference import split
from ..passes import Pass
from ..simplemath import Ragged, SparseNDArray, batches, checks
from ..simplemath.batches import Batch, members
from ..simplemath.ragged import require_same_lengths, rows_of, take_rows
from .outputs import each, read_like_outputs, require_layer, with_rows

_GAUSS = 0.5 - 12**-0.5, 0.5 + 12**-0.5  # The two points in [0, 1] whose mean integrates a cubic exactly.
_MOST_PIECES = 128
_ROWS_AT_ONCE, _NUMBERS_AT_ONCE = 512, 2**18  # Every piece of the path keeps a number for each input.


def integrated_gradients(model: Layer, x: Any, weights: Any, baseline: Any = None, *, tolerance: float = 0.01) -> Any:
    """Share F(x) − F(baseline) among the inputs, where F is a weighted sum of an example's outputs.

        Rᵢ = (xᵢ − baselineᵢ) ∫ ∂F/∂xᵢ dα        along the line from the baseline (α = 0) to x (α = 1)

    An id's line goes from a vector of zeros to its vector in each `Embedding` that looks it up. Other
    whole numbers among the inputs, such as the places to point at, stay as they are and get None.

    Args:
        weights: of the outputs, in the form and shape of `model(x)`.
        baseline: an input like x that stands for nothing; by default zeros. Its ids are not read.
        tolerance: the line is cut finer until each example's total is right to this share. A warning says if 128
            pieces were too few.

    Returns:
        A float64 number for each feature, stored entry or id, in the form of x.

    >>> from simplednn.layers import Dense
    >>> dense = Dense(2, 1)
    >>> dense.weight.value = [[3.0], [-1.0]]
    >>> integrated_gradients(dense, [[1.0, 2.0]], [[1.0]])
    array([[ 3., -2.]])
    """
    require_layer("integrated_gradients", model)
    tolerance, batch = checks.positive("tolerance", tolerance), admit(model, x)
    start = None if baseline is None else _read_baseline(model, baseline, batch)
    weights = read_like_outputs("weighting", weights, Pass(training=False).run(model, batch))
    width = sum(np.prod(rows.shape[1:], dtype=int) for rows in members(rows_of(batch)))
    path, parts = _Path(model), []
    for part in split(batch, min(_ROWS_AT_ONCE, 1 + _NUMBERS_AT_ONCE // width)):
        path.lay(*(take_rows(whole, part) for whole in (batch, start, weights)))
        parts.append(_integrate(path, tolerance))
    varied = [rows.ndim == 2 or not len(rows) or i in path.looked_up for i, rows in enumerate(members(rows_of(batch)))]
    if not any(varied):
        raise ValueError("ids must reach an Embedding as they were given; explain the layers after it instead")
    joined = (np.concatenate(pieces) if kept else None for kept, *pieces in zip(varied, *parts, strict=True))
    rows = each(lambda given: _stored(given, next(joined)), rows_of(batch))
    return batches.in_form(with_rows(batch, rows), batches.form_of(x))


def _read_baseline(model: Layer, baseline: Any, x: Batch) -> Batch:
    start = admit(model, baseline)
    if len(members(start)) != len(members(x)):
        raise ValueError(f"expected a baseline like the input, {batches.describe(x)}, got {batches.describe(start)}")
    for ours, theirs in zip(members(x), members(start), strict=True):
        require_same_lengths(ours, theirs, "the input", "the baseline")
        if isinstance(rows_of(ours), SparseNDArray) or isinstance(rows_of(theirs), SparseNDArray):
            raise ValueError("the baseline of sparse rows is zeros; for another one, make both dense")
        if rows_of(ours).shape != rows_of(theirs).shape:
            raise ValueError(f"expected a baseline with rows {rows_of(ours).shape}, got {rows_of(theirs).shape}")
    return start


def _dense(rows: Any) -> np.ndarray:
    return rows.to_dense() if isinstance(rows, SparseNDArray) else rows


def _stored(given: Any, values: Any) -> Any:
    return given.astype(np.float64).with_data(values) if isinstance(given, SparseNDArray) else values


def _totals(batch: Batch, values: np.ndarray) -> np.ndarray:
    """The sum over each example, of values for the rows or the stored entries of a batch."""
    ends = np.arange(len(batch) + 1)
    while isinstance(batch, Ragged | SparseNDArray):
        ends, batch = batch.offsets[ends], batch.values if type(batch) is Ragged else None
    return np.diff(np.append(0, values.sum(axis=tuple(range(1, values.ndim)), dtype=np.float64).cumsum())[ends])


class _Path:
    """A copy of the model, to be run anywhere on the line from a baseline to an input."""

    def __init__(self, model: Layer) -> None:
        self.original, self.model = model, steady_copy(model)
        self.looked_up: set[int | None] = set()  # The places among the inputs of the ids that reach an Embedding.
        modules = self.model, *self.model.modules().values()
        ours = [vars(module).get("positions") for module in modules if not is_users(type(module))]  # As in a Bert.
        for module in modules:
            if isinstance(module, Embedding):
                self._dim(module, of_positions=any(module is table for table in ours))

    def _dim(self, embedding: Embedding, of_positions: bool) -> None:
        """Scale by α the vectors of the input's ids (but not of others, such as positions), and note dF/dα for each."""
        look_up = embedding.forward

        def forward(ids: Batch) -> tuple[Batch, Any]:
            y, rows = look_up(ids)[0], rows_of(ids)
            same = [i for i, given in enumerate(self.ends) if given.ndim == 1 and np.array_equal(given, rows)]
            copied = same[0] if same and not of_positions else None  # Positions equal the ids 0, 1, 2 only by chance.
            place = next((i for i in same if self.ends[i] is rows), copied)
            self.looked_up.add(place)
            return y if place is None else y * self.alpha, (place, rows_of(y))

        def backward(cache: Any, dy: Batch, need_dx: bool = True) -> None:
            place, vectors = cache
            if place is not None:
                self.found[place] += (vectors * rows_of(dy)).sum(axis=1)

        vars(embedding).update(forward=forward, backward=backward)

    def lay(self, x: Batch, baseline: Batch, weights: Batch) -> None:
        """Take these examples. It is checked that the line leads to what the model predicts for them."""
        self.x, self.weights = x, weights
        self.ends = list(map(_dense, members(rows_of(x))))
        self.starts = list(map(np.zeros_like, self.ends)) if baseline is None else members(rows_of(baseline))
        expected = Pass(training=False).run(self.original, x)
        for ours, theirs in zip(members(rows_of(self._forward(1)[0])), members(rows_of(expected)), strict=True):
            if not np.allclose(ours, theirs, rtol=1e-3, atol=1e-3 * np.abs(theirs).max(initial=0)):
                raise ValueError("a layer of the model acts differently in training, so its gradients explain nothing")

    def _forward(self, alpha: float) -> tuple[Batch, Any]:
        self.alpha = alpha
        points = (b if b.ndim == 1 else a + alpha * (b - a) for a, b in zip(self.starts, self.ends, strict=True))
        x = each(lambda member: batches.like(member, next(points)), self.x)
        return Pass(training=True, seed=(0,)).run(self.model.forward, x)

    def height(self, alpha: float) -> np.ndarray:
        """F of each example."""
        pairs = zip(members(self._forward(alpha)[0]), members(self.weights), strict=True)
        return np.sum([_totals(y, rows_of(y) * rows_of(weights)) for y, weights in pairs], axis=0)

    def slopes(self, alpha: float) -> list[np.ndarray]:
        """Each input's term of dF/dα."""
        y, cache = self._forward(alpha)
        self.found = [np.zeros(rows.shape) for rows in self.ends]
        dy = each(lambda w, out: batches.like(w, _as(w, out)), self.weights, y)
        dx = Pass(training=True).run(self.model.backward, cache, dy)
        gradients = _aligned(self.x, dx)
        for i, (given, gradient) in enumerate(zip(members(rows_of(self.x)), gradients, strict=True)):
            if self.ends[i].ndim == 2 and gradient is not None:
                self.found[i] = gradient * (self.ends[i] - self.starts[i])
            if isinstance(given, SparseNDArray):
                self.found[i] = self.found[i][given.mask]
        return self.found

    def totals(self, values: list[np.ndarray]) -> np.ndarray:
        return np.sum(list(map(_totals, members(self.x), values, strict=True)), axis=0)


def _as(weights: Batch, y: Batch) -> np.ndarray:
    return rows_of(weights).astype(rows_of(y).dtype)


def _aligned(x: Batch, dx: Batch) -> list[Any]:
    """The rows of each input's gradient, or None."""
    if type(x) is not tuple:
        return [rows_of(dx)]
    return [rows for pair in zip(x, dx or [None] * len(x), strict=True) for rows in _aligned(*pair)]


class _Piece(NamedTuple):
    start: float
    stop: float
    relevance: list[np.ndarray]
    error: np.ndarray  # Of each example's total.


def _integrate(path: _Path, tolerance: float) -> list[np.ndarray]:
    """On any piece of the line the relevances must add up to the rise of F: halve the piece where they miss most."""
    heights = {alpha: path.height(alpha) for alpha in (0, 0.25, 0.5, 0.75, 1)}

    def piece(start: float, stop: float) -> _Piece:
        slopes = [path.slopes(start + point * (stop - start)) for point in _GAUSS]
        relevance = [np.add(a, b, dtype=np.float64) * (stop - start) / 2 for a, b in zip(*slopes, strict=True)]
        return _Piece(start, stop, relevance, np.abs(path.totals(relevance) - (heights[stop] - heights[start])))

    pieces = [piece(start, start + 0.25) for start in (0, 0.25, 0.5, 0.75)]
    # Where much cancels out, the error is measured against a tenth of what there was. The last term is for rounding.
    gross = sum(path.totals(list(map(np.abs, part.relevance))) for part in pieces)
    scale = np.maximum(np.abs(heights[1] - heights[0]), gross / 10) + 1e-3 * np.abs(heights[1]) + 1e-30
    while (errors := np.array([part.error for part in pieces]) / scale).sum(axis=0).max(initial=0) > tolerance:
        totals = errors.sum(axis=0)
        if len(pieces) == _MOST_PIECES:
            cause = "the model jumps between the baseline and the input, or its backward pass is not its gradient"
            warnings.warn(f"integrated gradients may be off by {totals.max():.1%} of a total: {cause}", stacklevel=3)
            break
        start, stop, *_ = pieces.pop(errors[:, totals > tolerance].sum(axis=1).argmax())
        middle = (start + stop) / 2
        heights[middle] = path.height(middle)
        pieces += piece(start, middle), piece(middle, stop)
    return [np.sum(parts, axis=0) for parts in zip(*[part.relevance for part in pieces], strict=True)]
