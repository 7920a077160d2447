"""What attention layers share: dense sequences in, and weights that can be read."""

from typing import Any

from ...passes import Pass
from ...simplemath import Ragged, SparseNDArray
from ..base import Layer
from ..boundary import Nested, admit


def inspect(layer: Layer, x: Any) -> tuple[Any, Any, Ragged | None]:
    """Inference that keeps the cache: the checked input, the cache, and the outer levels if sequences are nested."""
    batch = admit(layer, x)
    cache = Pass(training=False).run(layer.forward, batch)[1]
    return (batch, cache.cache, cache.outer) if type(cache) is Nested else (batch, cache, None)


def dense_rows(x: Ragged) -> Any:
    return x.values.to_dense() if isinstance(x.values, SparseNDArray) else x.values


class Attending(Layer):
    """A layer in which queries look at keys. Its cache has `weights`: an array for each innermost sequence."""

    takes, reads_ids = "sequences", False

    def attention_weights(self, x: Any) -> list[Any]:
        """For each sequence, an array (heads, queries, keys) whose rows sum to 1."""
        _, cache, outer = inspect(self, x)
        return cache.weights if outer is None else outer.with_rows(cache.weights).tolist()
