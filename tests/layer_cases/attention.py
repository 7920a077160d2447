from simplednn.layers import AttentionPool, MultiHeadAttention, ScaledDotAttention, SelfAttention

from . import Case, nested, several, vectors
from .core import sparse_sequences


def across(rng, lengths):
    """Queries, and one more key and value in each sequence."""
    longer = [length + 1 for length in lengths]
    return vectors(4)(rng, lengths), vectors(4)(rng, longer), vectors(6)(rng, longer)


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
]
