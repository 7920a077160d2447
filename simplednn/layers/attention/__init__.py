"""Attention: weighted sums over a sequence, with weights that the network computes and that can be read."""

from .dot_product import ScaledDotAttention
from .pointer import Pointer
from .pool import AttentionPool
from .positions import Positions
from .self_attention import MultiHeadAttention, SelfAttention
from .transformer import TransformerBlock

__all__ = [
    "AttentionPool",
    "MultiHeadAttention",
    "Pointer",
    "Positions",
    "ScaledDotAttention",
    "SelfAttention",
    "TransformerBlock",
]
