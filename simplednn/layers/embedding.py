"""The table of vectors."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..initializers import Normal
from ..parameter import Initializer, Parameter
from ..simplemath import batches, checks
from ..simplemath.ragged import rows_of
from ..simplemath.repeated import Repeated
from .base import Layer

_SMALL = Normal(std=0.1)


class Embedding(Layer):
    """Looks up a trainable vector for each id.

        y = W[id]        dW[id] += dy

    An update costs what the rows in the batch cost, however large the table.

    Args:
        null_id: an id whose vector starts at zero and gets no gradient from this layer.

    >>> [vectors.shape for vectors in Embedding(10, 4)([[4, 9, 2], [7]])]
    [(3, 4), (1, 4)]
    """

    takes, reads_ids = "rows", True

    def __init__(
        self,
        n_ids: int,
        output_size: int,
        *,
        null_id: int | None = None,
        initializer: Initializer = _SMALL,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.n_ids, self.output_size = checks.size("n_ids", n_ids), checks.size("output_size", output_size)
        self.null_id = None if null_id is None else int(checks.indices("null_id", [null_id], n_ids)[0])
        self.weight = Parameter.drawn(initializer, (n_ids, output_size), dtype)
        if self.null_id is not None:
            self.weight.value[self.null_id] = 0
            self.weight.initializer = functools.partial(_with_zero_row, initializer, self.null_id)  # For a twin.

    def read(self, x: Any) -> Any:
        batch = batches.as_batch(x, item_axes=0)
        ids = rows_of(batch)
        if not isinstance(ids, np.ndarray):
            raise ValueError(
                f"expected ids in lists or an array (a tuple means several inputs), got {batches.describe(x)}"
            )
        checked = checks.indices("ids", ids, len(self.weight.value))
        return batch if checked is ids else batches.like(batch, checked)

    def forward(self, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.weight.value.take(ids, axis=0), ids

    def backward(self, ids: np.ndarray, dy: np.ndarray) -> None:
        if self.null_id is not None:
            ids, dy = ids[ids != self.null_id], dy[ids != self.null_id]
        self.weight.add_to_rows(ids, dy)

    def _repeated(self, ids: np.ndarray) -> Repeated:
        present, which = np.unique(ids, return_inverse=True)
        return Repeated(self.forward(present)[0], which)


def _with_zero_row(initializer: Initializer, row: int, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    return np.where(np.arange(shape[0])[:, None] == row, 0, initializer(shape, rng))
