from simplednn.layers import (
    Affine,
    AttentionPool,
    Biaffine,
    MultiHeadAttention,
    Pointer,
    Positions,
    ScaledDotAttention,
    SelfAttention,
    TransformerBlock,
)

from . import Case, nested, several, vectors
from .core import sparse_sequences


def across(rng, lengths):
    """Queries, and one more key and value in each sequence."""
    longer = [length + 1 for length in lengths]
    return vectors(4)(rng, lengths), vectors(4)(rng, longer), vectors(6)(rng, longer)


def items_and_queries(rng, lengths):
    return vectors(3)(rng, lengths), vectors(2)(rng, [(length + 1) // 2 for length in lengths])


CASES = [
    Case("attention pool", lambda: AttentionPool(3, 5), vectors(3)),
    Case("attention pool with dropout", lambda: AttentionPool(3, 5, dropout=0.3), vectors(3), independent=False),
    Case("attention pool on sparse rows", lambda: AttentionPool(12, 5), sparse_sequences(12)),
    Case("attention pool on nested sequences", lambda: AttentionPool(3, 5), nested(vectors(3))),
    Case("attention pool, given keys", lambda: AttentionPool(3, 5, outside_keys=True), several(vectors(3), vectors(5))),
    Case(
        "attention pool, given nested keys",
        lambda: AttentionPool(3, 5, outside_keys=True),
        several(nested(vectors(3)), nested(vectors(5))),
    ),
    Case("attention across sequences", lambda: ScaledDotAttention(2), across),
    Case("self-attention", lambda: SelfAttention(4, 2, 3), vectors(4)),
    Case("self-attention on sparse rows", lambda: SelfAttention(12, 2, 3), sparse_sequences(12)),
    Case("multi-head attention", lambda: MultiHeadAttention(5, 3, key_size=2, value_size=4), vectors(5)),
    Case("causal attention on nested sequences", lambda: MultiHeadAttention(4, 2, causal=True), nested(vectors(4))),
    Case("attention with dropout", lambda: MultiHeadAttention(4, 2, dropout=0.3), vectors(4), independent=False),
    Case("positions", Positions, vectors(5)),
    Case("transformer block", lambda: TransformerBlock(4, 2, 6), vectors(4)),
    Case("causal block, norm first", lambda: TransformerBlock(4, 2, 6, causal=True, norm_first=True), vectors(4)),
    Case(
        "transformer block with dropout",
        lambda: TransformerBlock(4, 2, 6, dropout=0.2, attention_dropout=0.2),
        nested(vectors(4)),
        independent=False,
    ),
    Case("pointer", lambda: Pointer(3, 2, 4), items_and_queries),
    Case("pointer, affine", lambda: Pointer(3, 2, 4, Affine((3, 2), 4, "tanh")), items_and_queries),
    Case("pointer, biaffine", lambda: Pointer(3, 2, 4, Biaffine((3, 2), 4)), items_and_queries),
    Case("pointer on nested sequences", lambda: Pointer(3, 2, 4), several(nested(vectors(3)), nested(vectors(2)))),
]
