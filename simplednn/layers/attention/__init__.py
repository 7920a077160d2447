"""Attention: weighted sums over a sequence, with weights that the network computes and that can be read."""

from .dot_product import ScaledDotAttention
from .pool import AttentionPool
from .self_attention import MultiHeadAttention, SelfAttention

__all__ = ["AttentionPool", "MultiHeadAttention", "ScaledDotAttention", "SelfAttention"]
