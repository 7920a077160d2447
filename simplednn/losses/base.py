"""The `Loss` contract, and the weighting that row-by-row losses share."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ..layers.contract import is_users
from ..saveable import Saveable
from ..simplemath import Ragged, batches, checks
from ..simplemath.batches import Batch
from ..simplemath.kernels import rows
from ..simplemath.ragged import require_same_lengths, require_sound, rows_of


class LossValue(NamedTuple):
    """Totals and weights add up over batches, so a mean over unequal batches is exact."""

    total: float
    weight: float  # How many rows counted, or the sum of their weights.
    gradient: Batch  # Of the total, in the form of the outputs.

    @property
    def mean(self) -> float:
        return self.total / self.weight if self.weight else 0.0


class Loss(Saveable):
    """A `Trainer` calls `read` once for a data set, and `compute` for each batch. Most losses subclass `RowLoss`.

    Attributes:
        takes_scores: the loss squashes its input itself, so a model that ends in softmax or sigmoid is refused.
    """

    takes_scores = False

    def read(self, targets: Any, outputs: Batch) -> Batch:
        """A user's targets as a checked batch. `outputs` shows the model's depth and width, on other examples."""
        raise NotImplementedError

    def compute(self, outputs: Batch, targets: Batch, weights: Batch | None) -> LossValue:
        """The loss of a batch. There is a weight for each example, or for each target."""
        raise NotImplementedError

    def counted(self, targets: Batch) -> np.ndarray | None:
        """A mask of the target rows that are not marked as ignored; None if all count."""
        return None

    def decide(self, outputs: Batch) -> Batch:
        """What metrics compare with the targets, such as the class with the highest score."""
        return outputs

    def __call__(self, outputs: Any, targets: Any, sample_weight: Any = None) -> LossValue:
        """The loss of outputs in any form that a model gives them."""
        require_sound(outputs)
        batch = _as_floats(batches.as_batch(outputs, item_axes=1))
        targets = self.read(targets, batch)
        value = self.compute(batch, targets, read_weights(sample_weight, targets))
        return value._replace(gradient=batches.in_form(value.gradient, batches.form_of(outputs)))


def _as_floats(outputs: Batch) -> Batch:
    if type(outputs) is tuple:
        return tuple(map(_as_floats, outputs))
    return batches.like(outputs, checks.floats("the outputs", rows_of(outputs)))


def read_weights(weights: Any, targets: Batch) -> Batch | None:
    """Sample weights as a checked batch: a number for each example, or for each item of its sequence."""
    if weights is None:
        return None
    require_sound(weights)
    batch = batches.as_batch(list(weights) if type(weights) is tuple else weights, item_axes=0)
    values = checks.numbers("sample_weight", rows_of(batch)).astype(checks.FLOAT64)
    if len(wrong := values[~(np.isfinite(values) & (values >= 0))]):
        raise ValueError(f"expected sample_weight to be finite and not negative, got {wrong[0]}")
    first = batches.members(targets)[0]
    require_same_lengths(batch, first if type(batch) is Ragged else range(len(first)), "sample_weight", "the targets")
    return batches.like(batch, values)


def weight_per_row(weights: Batch, batch: Batch) -> np.ndarray:
    """An example's weight goes to each of its rows."""
    if type(weights) is Ragged:
        return weights.rows
    while type(batch) is Ragged:
        weights, batch = weights.repeat(batch.lengths), batch.values
    return weights


def _by_rows(measure: Any) -> Any:
    """A user's `measure`, with its results checked."""

    @functools.wraps(measure)
    def checked(self: Any, y: np.ndarray, targets: np.ndarray) -> Any:
        result = measure(self, y, targets)
        shapes = tuple(map(np.shape, result)) if isinstance(result, tuple) else np.shape(result)
        if shapes not in (((len(y),), y.shape), ((len(y), 1), y.shape)):
            raise ValueError(
                f"{type(self).__name__}.measure must return each row's loss and its gradient, "
                f"of shapes {(len(y),), y.shape}, got {shapes}"
            )
        return result[0], np.asarray(result[1], y.dtype)

    return checked


class RowLoss(Loss):
    """A loss with a term for each row. Its mean is over the rows that exist, whatever sequences they are in.

    A subclass writes `measure`, and `read_rows` too if its targets are not vectors like the outputs.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if is_users(cls) and "measure" in vars(cls):
            cls.measure = _by_rows(cls.measure)  # type: ignore[method-assign]

    def measure(self, y: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's loss, (n,) or (n, 1), and its gradient, (n, width)."""
        raise NotImplementedError

    def read_rows(self, targets: np.ndarray, width: int) -> np.ndarray:
        """Check the targets for outputs of this width. For a single output, plain numbers will do."""
        targets = checks.numbers("the targets", targets)
        if targets.ndim == 1 and (width == 1 or not len(targets)):
            targets = targets.reshape(-1, width)
        if targets.shape[1:] != (width,):
            labels = targets.ndim == 1 and targets.dtype.kind != "f"
            advice = "; for class numbers, use SoftmaxCrossEntropy on raw scores" if labels else ""
            raise ValueError(f"expected targets of shape (rows, {width}) like the outputs, got {targets.shape}{advice}")
        targets = targets if targets.dtype == checks.FLOAT32 else targets.astype(checks.FLOAT64, copy=False)
        batches.require_finite("the targets", targets)
        return targets

    def row_weights(self, targets: np.ndarray) -> np.ndarray | None:
        """How much each row counts because of its target; None if all count once."""
        return self.counted(targets)

    def read(self, targets: Any, outputs: Batch) -> Batch:
        try:
            if type(outputs) is tuple or type(targets) is tuple:
                raise ValueError(
                    "expected one output and one batch of targets, got a tuple, which means several; "
                    "put examples in a list"
                )
            batch = batches.nest(targets, batches.depth_of(outputs))
            return batches.like(batch, self.read_rows(rows_of(batch), rows_of(outputs).shape[-1]))
        except ValueError as error:
            raise ValueError(f"{type(self).__name__}: {error}") from None

    def compute(self, outputs: Batch, targets: Batch, weights: Batch | None) -> LossValue:
        require_same_lengths(outputs, targets, "the outputs", "the targets")
        wanted = rows_of(targets)
        losses, gradient = self.measure(rows_of(outputs), wanted)
        factors = self.row_weights(wanted)
        if weights is not None:
            factors = weight_per_row(weights, targets) * (1 if factors is None else factors)
        if factors is None:
            total, weight = rows.total(np.asarray(losses)), len(losses)
        else:
            counts = factors > 0  # A row that does not count must not bring in an infinite loss.
            total, weight = (losses.ravel()[counts] * factors[counts].astype(checks.FLOAT64)).sum(), factors.sum()
            gradient = np.where(counts[:, None], gradient, 0) * factors[:, None].astype(gradient.dtype)
        return LossValue(float(total), float(weight), batches.like(outputs, gradient))
