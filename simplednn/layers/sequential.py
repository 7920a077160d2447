"""Layers in series."""

from collections.abc import Iterable
from typing import Any

from ..passes import current_pass
from ..simplemath.batches import Batch
from .base import Layer, backpropagate, derived
from .boundary import InputError, named


class Container(Layer):
    """Holds a list of layers, whose parameters are named by their place in it."""

    takes = "batches"

    def __init__(self, *layers: Layer) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            raise TypeError(f"{type(self).__name__} expects one or more layers, each as an argument, got {layers!r}")
        self.layers = list(layers)

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return [*enumerate(self.layers), *[member for member in vars(self).items() if member[0] != "layers"]]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.layers))})"


class Sequential(Container):
    """Each layer's output is the next one's input; gradients go back the same way.

    >>> from simplednn.layers import Dense
    >>> list(Sequential(Dense(4, 8, "tanh"), Dense(8, 2)).parameters())
    ['0.weight', '0.bias', '1.weight', '1.bias']
    """

    reads_ids = derived(lambda self: self.layers[0].reads_ids)
    accepts_infinity = derived(lambda self: self.layers[0].accepts_infinity)
    output_activation = derived(lambda self: self.layers[-1].output_activation)

    def read(self, x: Any) -> Batch:
        try:
            return self.layers[0].read(x)
        except ValueError as error:
            raise named(self.layers[0], error) from None

    def forward(self, x: Batch) -> tuple[Batch, list[Any]]:
        caches, training = [], current_pass().training
        for place, layer in enumerate(self.layers):
            try:
                x, cache = layer.forward(x)
            except InputError as error:
                raise InputError(f"layer {place}, {error}") from None
            if training:
                caches.append(cache)
        return x, caches

    def backward(self, caches: list[Any], dy: Batch, need_dx: bool = True) -> Batch:
        lowest = 0  # Below the lowest layer that is trained, nobody may need a gradient.
        while not need_dx and lowest < len(self.layers) and not self.layers[lowest].trainable:
            lowest += 1
        for place in range(len(self.layers) - 1, lowest - 1, -1):
            dy = backpropagate(self.layers[place], caches[place], dy, need_dx or place > lowest)
            if dy is None:  # Ids and sparse rows have no gradient.
                return None
        return dy if need_dx else None

    def decode(self, y: Batch) -> Batch:
        return self.layers[-1].decode(y)
