"""BERT's encoder: embeddings under transformer blocks."""

import os
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from ... import activations
from ...activations import Activation
from ...initializers import Normal
from ...layers import Dropout, Embedding, Layer, LayerNorm, Parallel, Sequential, Sum, TransformerBlock
from ...layers.attention.positions import places_in
from ...layers.base import derived
from ...layers.boundary import admit
from ...parameter import Initializer
from ...passes import Pass
from ...saveable import Saveable
from ...simplemath import Ragged, batches, checks
from ...simplemath.ragged import innermost, require_same_lengths
from .checkpoint import Checkpoint, blank

BERT_WEIGHTS = Normal(std=0.02)


class BertEmbedding(Layer):
    """y = LN(word[id] + position[t] + segment[s]), with t from 0. The input is ids, or a tuple (ids, segments)."""

    takes, reads_ids = "sequences", True
    words = derived(lambda self: self.layers.layers[0].layers[0])
    positions = derived(lambda self: self.layers.layers[0].layers[1])
    segments = derived(lambda self: self.layers.layers[0].layers[2])
    norm = derived(lambda self: self.layers.layers[2])

    def __init__(
        self, words: Embedding, positions: Embedding, segments: Embedding, norm: LayerNorm, dropout: float
    ) -> None:
        self.layers = Sequential(Parallel(words, positions, segments), Sum(), norm, Dropout(dropout))

    def read(self, x: Any) -> Any:
        if type(x) is tuple:
            if len(x) != 2 or type(x[0]) is tuple:
                raise ValueError(f"expected ids or a tuple (ids, segments), got {batches.describe(x)}")
            ids = self.read(x[0])
            segments = batches.nest(x[1], ids.depth)
            require_same_lengths(ids, segments, "the ids", "the segments")
            return ids, ids.with_rows(
                checks.indices("segments", segments.rows, self.segments.n_ids).reshape(len(ids.rows))
            )
        ids = self.words.read(x)
        if type(ids) is not Ragged:
            if len(ids):
                raise ValueError(
                    f"expected a list of texts, each a list of ids, got {len(ids)} ids; for one, use [ids]"
                )
            return Ragged(ids, [0])
        lengths = innermost(ids).lengths
        if len(long := np.flatnonzero(lengths > self.positions.n_ids)):
            raise ValueError(
                f"sequence {long[0]} has {lengths[long[0]]} tokens, but there are only "
                f"{self.positions.n_ids} positions: cut it, or split it into several"
            )
        return ids

    def forward(self, x: Any) -> tuple[Ragged, Any]:
        ids, segments = x if type(x) is tuple else (x, x * 0)
        y, cache = self.layers.forward((ids.values, places_in(ids), segments.values))
        return ids.with_rows(y), cache

    def backward(self, cache: Any, dy: Ragged) -> None:
        self.layers.backward(cache, dy.values)

    def __repr__(self) -> str:
        return f"BertEmbedding({self.words.n_ids}, {self.words.output_size})"


class Bert(Sequential):
    """From lists of token ids to a vector for each token: the last hidden states.

    Every id counts as a token, so do not pad. For pairs of texts, the input is a tuple (ids, segments).

    Args:
        n_ids, size: of the vocabulary, and of each token's vector.
        n_blocks, heads, inner_size, activation, attention_dropout, epsilon: of the `TransformerBlock`s.
        max_length: the number of positions, which no text may exceed.

    >>> [states.shape for states in Bert(100, 8, n_blocks=2, heads=2)([[1, 17, 2], [1, 2]])]
    [(3, 8), (2, 8)]
    """

    activation: Activation
    __repr__ = Saveable.__repr__
    embedding = derived(lambda self: self.layers[0])
    blocks = derived(lambda self: self.layers[1:])
    _built_in = ("n_blocks", "heads", "activation", "max_length", "dropout", "attention_dropout", "epsilon")

    def __init__(
        self,
        n_ids: int,
        size: int,
        n_blocks: int,
        heads: int,
        inner_size: int | None = None,
        activation: str | Activation = "gelu",
        *,
        max_length: int = 512,
        n_segments: int = 2,
        dropout: float = 0.1,
        attention_dropout: float = 0.1,
        epsilon: float = 1e-12,
        initializer: Initializer = BERT_WEIGHTS,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.n_ids, self.size = checks.size("n_ids", n_ids), checks.size("size", size)
        vars(self).update(n_blocks=checks.size("n_blocks", n_blocks), heads=checks.size("heads", heads))
        vars(self).update(max_length=checks.size("max_length", max_length), activation=activations.get(activation))
        options: Any = {"initializer": initializer, "dtype": dtype}
        counts = n_ids, max_length, checks.size("n_segments", n_segments)
        words, positions, segments = (Embedding(count, size, **options) for count in counts)
        embedding = BertEmbedding(words, positions, segments, LayerNorm(size, epsilon=epsilon, dtype=dtype), dropout)
        options |= {"dropout": dropout, "attention_dropout": attention_dropout, "epsilon": epsilon}
        blocks = [TransformerBlock(size, heads, inner_size, activation, **options) for _ in range(n_blocks)]
        super().__init__(embedding, *blocks)

    @classmethod
    def from_pretrained(
        cls,
        name_or_folder: str | os.PathLike[str],
        *,
        n_blocks: int | None = None,
        revision: str | None = None,
        dtype: DTypeLike = np.float32,
    ) -> Self:
        """The encoder of a Hugging Face checkpoint in safetensors. Its heads and pooler are left out.

        Args:
            name_or_folder: a folder with config.json and the weights, or a model's name on the hub.
            n_blocks: keep only so many of the first blocks.
            revision: a branch, tag or commit on the hub.
        """
        return cls.from_checkpoint(Checkpoint(name_or_folder, revision), n_blocks, dtype)

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, n_blocks: int | None, dtype: DTypeLike) -> Self:
        settings = checkpoint.settings.copy()
        if n_blocks is not None and checks.size("n_blocks", n_blocks) > settings["n_blocks"]:
            raise ValueError(f"n_blocks is {n_blocks}, but {checkpoint.source} has only {settings['n_blocks']}")
        settings["n_blocks"] = n_blocks or settings["n_blocks"]
        bert = cls(**settings, initializer=blank, dtype=dtype)
        embedding = bert.embedding
        for name, table in (
            ("word", embedding.words),
            ("position", embedding.positions),
            ("token_type", embedding.segments),
        ):
            checkpoint.fill(table.weight, f"embeddings.{name}_embeddings.weight")
        checkpoint.fill_norm(embedding.norm, "embeddings.LayerNorm")
        for number, block in enumerate(bert.blocks):
            at = f"encoder.layer.{number}"
            checkpoint.fill_dense(
                block.attention.input, *[f"{at}.attention.self.{n}" for n in ("query", "key", "value")]
            )
            checkpoint.fill_dense(block.attention.output, f"{at}.attention.output.dense")
            checkpoint.fill_norm(block.attention_norm, f"{at}.attention.output.LayerNorm")
            checkpoint.fill_dense(block.expand, f"{at}.intermediate.dense")
            checkpoint.fill_dense(block.contract, f"{at}.output.dense")
            checkpoint.fill_norm(block.output_norm, f"{at}.output.LayerNorm")
            checkpoint.require_used(f"{at}.")
        checkpoint.require_used("embeddings.")
        return bert

    def attention_weights(self, x: Any) -> list[list[Any]]:
        """For each block, and in it for each text, an array (heads, queries, keys)."""
        return Pass(training=False).run(self._attention_weights, admit(self, x))

    def _attention_weights(self, x: Any) -> list[Any]:
        states, weights = self.embedding(x), []
        for block in self.blocks:
            weights.append(block.attention_weights(states))
            states = block(states)
        return weights
