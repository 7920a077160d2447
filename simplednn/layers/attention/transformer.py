"""The transformer's encoder block (Vaswani et al. 2017)."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ...activations import Activation
from ...initializers import GLOROT
from ...parameter import Initializer
from ...saveable import Saveable
from ...simplemath import checks
from ..base import Layer, derived
from ..dense import Dense
from ..dropout import Dropout
from ..layer_norm import LayerNorm
from ..residual import Residual
from ..sequential import Sequential
from .self_attention import MultiHeadAttention


class TransformerBlock(Sequential):
    """Self-attention, then a small network on each item; each is added to its input and normalised.

        u = LN(x + MultiHead(x))        y = LN(u + φ(u W₁ + b₁) W₂ + b₂)

    It knows nothing of order unless it is causal or its input has been through `Positions`.

    Args:
        inner_size: of W₁'s output; by default 4 × input_size.
        norm_first: u = x + MultiHead(LN(x)), and likewise for the second half.
        dropout: on what each half adds to its input.
        attention_dropout: on the attention weights.

    >>> [y.shape for y in TransformerBlock(8, heads=2)([np.ones((3, 8)), np.ones((1, 8))])]
    [(3, 8), (1, 8)]
    """

    takes, read = "sequences", Layer.read
    _built_in = ("heads", "activation", "causal", "norm_first", "dropout", "attention_dropout", "epsilon")
    norm_first: bool
    __repr__ = Saveable.__repr__
    attention = derived(lambda self: self._part(MultiHeadAttention, 0))
    attention_norm = derived(lambda self: self._part(LayerNorm, 0))
    expand = derived(lambda self: self._part(Dense, -2))
    contract = derived(lambda self: self._part(Dense, -1))
    output_norm = derived(lambda self: self._part(LayerNorm, 1))

    def __init__(
        self,
        input_size: int,
        heads: int,
        inner_size: int | None = None,
        activation: str | Activation = "gelu",
        *,
        causal: bool = False,
        norm_first: bool = False,
        dropout: float = 0.0,
        attention_dropout: float = 0.0,
        epsilon: float = 1e-5,
        initializer: Initializer = GLOROT,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.input_size, heads = checks.size("input_size", input_size), checks.size("heads", heads)
        if input_size % heads:
            raise ValueError(f"{heads} heads cannot share {input_size} features equally")
        self.inner_size = checks.size("inner_size", 4 * input_size if inner_size is None else inner_size)
        vars(self).update(heads=heads, causal=bool(causal), norm_first=bool(norm_first))
        options: Any = {"initializer": initializer, "dtype": dtype}
        attention = MultiHeadAttention(input_size, heads, causal=causal, dropout=attention_dropout, **options)
        expand = Dense(input_size, self.inner_size, activation, **options)
        contract = Dense(self.inner_size, input_size, **options)
        layers: list[Any] = []
        for half in [attention], [expand, contract]:
            norm = LayerNorm(input_size, epsilon=epsilon, dtype=dtype)
            if norm_first:
                layers += [Residual(Sequential(norm, *half, Dropout(dropout)))]
            else:
                layers += [Residual(Sequential(*half, Dropout(dropout))), norm]
        super().__init__(*layers)

    def _part(self, kind: type, place: int) -> Any:
        return [module for module in self.modules().values() if type(module) is kind][place]

    def attention_weights(self, x: Any) -> list[Any]:
        """For each sequence, an array (heads, queries, keys) whose rows sum to 1."""
        return self.attention.attention_weights(self.attention_norm(x) if self.norm_first else x)
