"""Layers side by side."""

from typing import Any

from ..simplemath import batches
from ..simplemath.batches import Batch
from .base import backpropagate, derived
from .boundary import named
from .sequential import Container


class Parallel(Container):
    """Gives each layer its own member of a tuple, or all of them the same input, and returns a tuple of their outputs.

    The gradient of an input that they share is the sum of theirs. A layer may be listed twice, sharing its weights.
    """

    output_activation = derived(lambda self: tuple([layer.output_activation for layer in self.layers]))

    def read(self, x: Any) -> Batch:
        if type(x) is tuple and len(x) != len(self.layers):
            raise ValueError(f"expected one input or a tuple of {len(self.layers)}, got {batches.describe(x)}")
        inputs = []
        for layer, member in zip(self.layers, self._spread(x), strict=True):
            try:
                inputs.append(layer.read(member))
            except ValueError as error:
                raise named(layer, error) from None
            x = x if type(x) is tuple else inputs[0]
        return tuple(inputs) if type(x) is tuple else x

    def _spread(self, x: Any) -> Any:
        return x if type(x) is tuple else [x] * len(self.layers)

    def forward(self, x: Batch) -> tuple[tuple, tuple[tuple, bool]]:
        results = [layer.forward(member) for layer, member in zip(self.layers, self._spread(x), strict=True)]
        outputs, caches = zip(*results, strict=True)
        return outputs, (caches, type(x) is not tuple)

    def backward(self, cache: tuple[tuple, bool], dy: tuple, need_dx: bool = True) -> Batch:
        caches, shared = cache
        dxs = [
            backpropagate(layer, cache, gradient, need_dx) if gradient is not None else None
            for layer, cache, gradient in zip(self.layers, caches, dy, strict=True)
        ]
        if not shared:
            return tuple(dxs)
        given = [dx for dx in dxs if dx is not None]
        return sum(given[1:], given[0]) if given else None

    def decode(self, y: tuple) -> tuple:
        return tuple([layer.decode(member) for layer, member in zip(self.layers, y, strict=True)])
