"""The hierarchical attention network (Yang et al. 2016)."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..layers import GRU, AttentionPool, Bidirectional, Dense, Dropout, Layer, Sequential
from ..layers.base import derived
from ..layers.boundary import admit
from ..losses.base import weight_per_row
from ..passes import Pass
from ..simplemath import Ragged, batches
from ..simplemath.batches import Batch
from ..simplemath.ragged import rows_of
from .cells import cell_class
from .deep_birnn import level_sizes


class HAN(Sequential):
    """Scores for nested sequences of vectors, such as documents of sentences of words.

    From the words up, each level reads its sequences in both directions and pools each into one vector with attention.
    A dense layer turns the last vector into raw scores. `levels`, `cell` and `gains` are as for `DeepBiRNN`.

    Args:
        dropout, attention_dropout, output_dropout: on the input of each recurrent layer, of the attention's keys, and
            of the dense layer.

    >>> han, document = HAN(4, 3, attention_size=8), [np.ones((5, 4)), np.ones((2, 4))]
    >>> han([document]).shape, [words.shape for words in han.importance([document])[0]]
    ((1, 3), [(5,), (2,)])
    """

    levels = derived(lambda self: self.layers[:-2])
    _built_in = ("cell", "dropout", "attention_dropout", "output_dropout")

    def __init__(
        self,
        input_size: int,
        output_size: int,
        attention_size: int,
        levels: int | None = None,
        cell: Callable[..., Layer] = GRU,
        *,
        gains: Sequence[float] | None = None,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        output_dropout: float = 0.0,
        dtype: DTypeLike = np.float32,
    ) -> None:
        cell = cell_class(cell)
        sizes = level_sizes(input_size, levels, gains)
        stack = [
            Sequential(
                Dropout(dropout),
                Bidirectional(cell(below, size // 2, dtype=dtype)),
                AttentionPool(size, attention_size, dropout=attention_dropout, dtype=dtype),
            )
            for below, size in zip(sizes, sizes[1:], strict=False)
        ]
        super().__init__(*stack, Dropout(output_dropout), Dense(sizes[-1], output_size, dtype=dtype))
        self.input_size, self.output_size = sizes[0], output_size

    def read(self, x: Any) -> Batch:
        x = Layer.read(self, x)
        while batches.depth_of(x) < len(self.levels) and not len(rows_of(x)):  # Empty lists cannot show their depth.
            x = batches.like(x, Ragged(rows_of(x), [0]))
        if batches.depth_of(x) < len(self.levels):
            raise ValueError(
                f"expected each example to be {len(self.levels)} levels of sequences, got {batches.depth_of(x)}; "
                "for one example, use [x]"
            )
        return x

    def attention_weights(self, x: Any) -> list[Any]:
        """For each level from the words up, the weight of every item within its sequence."""
        return [batches.in_form(weights, batches.form_of(x)) for weights in self._weights(x)]

    def importance(self, x: Any) -> Any:
        """For each word, the product of the attention weights on its way to the top.

        An example's add up to 1, less the weight of any empty sequences in it.
        """
        words, *above = self._weights(x)
        product = words.rows
        for weights in above:
            below = words
            for _ in range(weights.depth):
                below = below.values
            product = product * weight_per_row(weights.rows, below)
        return batches.in_form(words.with_rows(product), batches.form_of(x))

    def _weights(self, x: Any) -> list[Ragged]:
        x, weights, run = admit(self, x), [], Pass(training=False).run
        for level in self.levels:
            _, encoder, pool = level.layers
            states = run(encoder, x)
            x = run(pool, states)
            weights.append(run(pool.attention_weights, states))
        return weights

    def __repr__(self) -> str:
        size = self.levels[0].layers[-1].attention_size
        return f"HAN({self.input_size}, {self.output_size}, {size}, levels={len(self.levels)})"
