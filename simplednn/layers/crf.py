"""The linear-chain conditional random field (Lafferty, McCallum and Pereira 2001)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..parameter import Parameter
from ..simplemath import Ragged, SparseNDArray, batches, checks
from ..simplemath.kernels import chains
from ..simplemath.ragged import innermost, require_sound
from .base import Layer
from .boundary import admit
from .tags import allowed_moves


class Expectations(NamedTuple):
    log_z: np.ndarray  # (sequences,)
    marginals: np.ndarray  # (rows, k): the gradient of Σ weight × log Z by the scores,
    counts: np.ndarray  # (k + 1, k + 1): and by the transitions.


class CRF(Layer):
    """Scores whole sequences of tags, from a score xₜ[j] for each item and tag, and A[i, j] for tag j after tag i.

        score(y) = A[k, y₁] + Σₜ xₜ[yₜ] + Σₜ A[yₜ₋₁, yₜ] + A[y_T, k]
        p(y) = exp(score(y)) / Z        Z = Σ exp(score(y′)) over all allowed y′

    A is `transitions`; its extra row and column k stand for a sequence's start and end. As a model's last layer, a CRF
    passes x on unchanged. `CRFLoss` trains it, `predict` gives the best paths, and `marginals` each tag's probability.

    Args:
        tags: their number k, or their names, such as ["O", "B-PER", "I-PER"].
        constraints: "BIO" or "BIOES", to allow only the paths that are well formed in that scheme. Needs names.

    >>> CRF(["O", "B-PER", "I-PER"], constraints="BIO").predict([[[0, 1, 9], [0, 0, 1]]])
    [array([1, 2])]
    """

    takes, reads_ids, accepts_infinity = "sequences", False, True

    def __init__(
        self, tags: int | Sequence[str], constraints: str | None = None, *, dtype: DTypeLike = np.float32
    ) -> None:
        self.tags = list(tags) if isinstance(tags, list | tuple | np.ndarray) else checks.size("tags", tags)
        self.input_size = checks.size("the number of tags", len(self.tags)) if type(self.tags) is list else self.tags
        self.constraints = constraints
        self.transitions = Parameter(np.zeros((self.input_size + 1,) * 2), dtype)
        self.allowed = np.ones(self.transitions.shape, bool)
        if constraints is not None:
            if not isinstance(self.tags, list):
                raise ValueError('constraints need the names of the tags, as in CRF(["O", "B-PER", "I-PER"], "BIO")')
            self.allowed = allowed_moves(self.tags, constraints)

    def forward(self, x: Ragged) -> tuple[Ragged, None]:
        if isinstance(x.values, SparseNDArray):
            return x.with_rows(x.values.to_dense()), None
        return x, None

    def backward(self, cache: None, dy: Ragged) -> Ragged:
        return dy

    def decode(self, y: Ragged) -> Ragged:
        """The path with the highest score through each sequence."""
        scores, offsets = self._chains(y)
        moves, best, paths = self.moves(), np.empty_like(scores), np.empty(len(scores), np.int64)
        chains.best_paths(scores, offsets, moves, best, paths)
        last = offsets[1:][np.diff(offsets) > 0] - 1
        _require_a_path(best[last, paths[last]] + moves[paths[last], -1])
        return y.with_rows(paths)

    def marginals(self, scores: Any) -> Any:
        """For a model's outputs, p(yₜ = j): the share of Z that belongs to paths with tag j at item t."""
        y = self(admit(self, scores))
        found = self.expectations(y)
        _require_a_path(found.log_z)
        rows = np.minimum(found.marginals, 1).astype(y.rows.dtype)
        return batches.in_form(y.with_rows(rows), batches.form_of(scores))

    def moves(self) -> np.ndarray:
        """A in float64, with −∞ for what the constraints forbid."""
        if not self.transitions.shape == self.allowed.shape == (self.input_size + 1,) * 2:
            shapes = f"{self.transitions.shape} and {self.allowed.shape}"
            raise ValueError(f"{self!r}: expected transitions and allowed of shape (k + 1, k + 1), got {shapes}")
        return np.where(self.allowed, self.transitions.value.astype(np.float64), -np.inf)

    def expectations(self, y: Ragged, weights: np.ndarray | None = None) -> Expectations:
        """Forward-backward: log Z, and how often each tag and transition is expected, with a weight per sequence."""
        scores, offsets = self._chains(y)
        lengths, moves = np.diff(offsets), self.moves()
        weights = np.ones(len(lengths)) if weights is None else np.array(weights, np.float64).reshape(len(lengths))
        top = moves.max()  # Taken off every move so that none overflows, and given back to log Z.
        moves -= top
        found = Expectations(np.zeros(len(lengths)), np.zeros_like(scores), np.zeros_like(moves))
        alpha, shares, sums = np.zeros((3, *scores.shape))
        tables = offsets, moves, np.exp(moves), alpha, shares, sums
        with np.errstate(invalid="ignore"):  # A sequence without a path shows in its log Z.
            chains.sum_paths(scores, *tables, found.log_z)
            chains.share_out(weights, *tables, found.marginals, found.counts)
        return found._replace(log_z=found.log_z + top * (lengths + 1) * (lengths > 0))

    def _chains(self, y: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """The rows, and the offsets of the innermost sequences, as the kernels take them."""
        require_sound(y)
        k = len(self.transitions.value) - 1
        if type(y) is not Ragged or (len(y.rows) and y.rows.shape[1:] != (k,)):
            raise ValueError(f"{self!r}: expected sequences with {k} scores per item, got {batches.describe(y)}")
        return np.array(y.rows, np.float64, order="C").reshape(-1, k), innermost(y).offsets


def _require_a_path(totals: np.ndarray) -> None:
    if not np.isfinite(totals).all():
        raise ValueError("CRF: a sequence has no allowed path with a finite score")


def moves_along(paths: Ragged, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every move of the paths, from the start to the end: its sequence, and the tags before and after it."""
    filled = np.flatnonzero(paths.lengths)
    before = np.insert(paths.values, paths.offsets[filled], k)
    after = np.insert(paths.values, paths.offsets[filled + 1], k)
    return filled.repeat(paths.lengths[filled] + 1), before, after
