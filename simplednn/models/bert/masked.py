"""BERT's masked-word head, and the examples that train it."""

import os
from collections.abc import Iterable
from typing import Any, Self, cast

import numpy as np
from numpy.typing import DTypeLike

from ...layers import Dense, Layer, LayerNorm, Sequential
from ...layers.base import backpropagate
from ...parameter import Initializer, Parameter
from ...simplemath import Ragged, batches, checks, compiled, random
from ...simplemath.kernels.rows import sum_by_row
from ..places import read_places, rows_at
from .checkpoint import Checkpoint, blank
from .encoder import BERT_WEIGHTS, Bert


class WordScores(Layer):
    """Scores every word by its vector's product with the input. E is (words, size), and may be an embedding's table.

    y = x Eᵀ + b        dE = dyᵀ x        db = Σ dy        dx = dy E
    """

    takes, reads_ids = "rows", False

    def __init__(self, table: Parameter) -> None:
        self.input_size, self.table = table.shape[1], table
        self.bias = Parameter(np.zeros(table.shape[0]), table.value.dtype)

    def forward(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _scores(x, self.table.value, self.bias.value), x

    def backward(self, x: np.ndarray, dy: np.ndarray) -> np.ndarray:
        return _scores_backward(x, dy, self.table.value, self.table.grad, self.bias.grad)


@compiled(rows=1)
def _scores(x: Any, table: Any, bias: Any) -> Any:
    return x @ table.T + bias


@compiled(rows=2)
def _scores_backward(x: Any, dy: Any, table: Any, d_table: Any, d_bias: Any) -> Any:
    d_table += dy.T @ x
    d_bias += dy.sum(axis=0)
    return dy @ table


class MaskedBert(Layer):
    """A `Bert` that guesses words: raw scores over the vocabulary, which `SoftmaxCrossEntropy` trains.

        y = LN(φ(h W + b)) Eᵀ + b_E        for each hidden state h

    Given ids, it scores every token. Given a tuple (ids, places), with a list of places for each text, it
    scores only those, which is far cheaper. For pairs of texts, the tuple is ((ids, segments), places).

    Args:
        tied: whether E is the table of word vectors itself.
    """

    takes, reads_ids = "batches", True

    def __init__(self, bert: Bert, *, tied: bool = True, initializer: Initializer = BERT_WEIGHTS) -> None:
        if not isinstance(bert, Bert):
            raise TypeError(f"MaskedBert expects a Bert, got {bert!r}")
        words, size, dtype = bert.embedding.words.weight, bert.size, bert.dtype
        self.bert, self.tied = bert, bool(tied)
        self.head = Sequential(
            Dense(size, size, bert.activation, initializer=initializer, dtype=dtype),
            LayerNorm(size, epsilon=bert.embedding.norm.epsilon, dtype=dtype),
            WordScores(words if tied else Parameter.drawn(initializer, words.shape, dtype)),
        )

    @classmethod
    def from_pretrained(
        cls, name_or_folder: str | os.PathLike[str], *, revision: str | None = None, dtype: DTypeLike = np.float32
    ) -> Self:
        """As `Bert.from_pretrained`, for a checkpoint that has the head."""
        checkpoint, at = Checkpoint(name_or_folder, revision), "cls.predictions"
        if f"{at}.transform.dense.weight" not in checkpoint.tensors:
            raise ValueError(
                f"{checkpoint.source} has no masked-word head ({at}); "
                "for a new one to train, use MaskedBert(Bert.from_pretrained(...))"
            )
        tied = checkpoint.config.get("tie_word_embeddings", True)
        model = cls(Bert.from_checkpoint(checkpoint, None, dtype), tied=tied, initializer=blank)
        transform, norm, scores = cast(list[Any], model.head.layers)
        checkpoint.fill_dense(transform, f"{at}.transform.dense")
        checkpoint.fill_norm(norm, f"{at}.transform.LayerNorm")
        own_bias = f"{at}.decoder.bias" in checkpoint.tensors
        checkpoint.fill(scores.bias, f"{at}.decoder.bias" if own_bias else f"{at}.bias")
        if not tied:
            checkpoint.fill(scores.table, f"{at}.decoder.weight")
        return model

    def read(self, x: Any) -> Any:
        if type(x) is not tuple:
            return self.bert.read(x)
        if len(x) != 2:
            raise ValueError(f"expected ids or a tuple (ids, places), got {batches.describe(x)}")
        texts = self.bert.read(x[0])
        ids = batches.members(texts)[0]
        places = read_places(x[1], ids)
        one_each = type(texts) is not tuple and np.array_equal(places.offsets, ids.offsets)
        n_segments = self.bert.embedding.segments.n_ids
        if one_each and places.values.max(initial=0) < n_segments < ids.lengths.max(initial=0):
            raise ValueError("these places look like segments; for pairs of texts, pass ((ids, segments), places)")
        return texts, places

    def forward(self, x: Any) -> tuple[Ragged, Any]:
        texts, places = x if type(x) is tuple else (x, None)
        h, encoder = self.bert.forward(texts)
        rows = None if places is None else rows_at(places, h)
        y, head = self.head.forward(h if places is None else places.with_rows(h.values[rows]))
        return y, (encoder, h, rows, head)

    def backward(self, cache: Any, dy: Ragged) -> None:
        encoder, h, rows, head = cache
        dh = self.head.backward(head, dy)
        if rows is not None:
            dh = h.with_rows(sum_by_row(len(h.values), rows, dh.values))
        backpropagate(self.bert, encoder, dh, need_dx=False)


def mask_words(
    texts: Any,
    n_ids: int,
    mask_id: int,
    *,
    special_ids: Iterable[int] = (),
    rate: float = 0.15,
    seed: int | None = None,
) -> tuple[tuple[Ragged, Ragged], Ragged]:
    """Examples for `MaskedBert`, as in `trainer.fit(*mask_words(...))`. Call it anew for each epoch.

    Each token is picked with probability `rate`. Of those, 80 % become the mask, 10 % a random word, and 10 % stay.

    Args:
        texts: lists of ids.
        special_ids: tokens such as [CLS] and [SEP], which are never picked or put in.
        seed: by default the library's generator draws.

    Returns:
        The input (changed ids, picked places), and the targets: the ids that stood at those places.
    """
    batch = batches.as_batch(texts, item_axes=0)
    if batches.depth_of(batch) != 1:
        raise ValueError(f"expected a list of texts, each a list of ids, got {batches.describe(texts)}")
    ids = checks.indices("ids", batch.values, checks.size("n_ids", n_ids))
    ordinary = np.ones(n_ids, bool)
    ordinary[checks.indices("mask_id and special_ids", [mask_id, *special_ids], n_ids)] = False
    rng = random.generator() if seed is None else np.random.default_rng(seed)
    rows = np.flatnonzero((rng.random(len(ids)) < checks.fraction("rate", rate)) & ordinary[ids])
    fate, others, changed = rng.random(len(rows)), rng.choice(np.flatnonzero(ordinary), len(rows)), ids.copy()
    changed[rows] = np.where(fate < 0.8, mask_id, np.where(fate < 0.9, others, ids[rows]))
    picked = Ragged(rows, rows.searchsorted(batch.offsets))
    places = picked - batch.offsets[:-1].repeat(picked.lengths)
    return (batch.with_rows(changed), places), picked.with_rows(ids[rows])
