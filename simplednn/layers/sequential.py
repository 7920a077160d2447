"""Layers in series."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..activations import Activation, Identity
from ..edits import note_edit, until_edited
from ..passes import current_pass
from ..saveable import call_text
from ..simplemath import Ragged
from ..simplemath.batches import Batch
from . import contract
from .activate import Activate
from .base import Layer, backpropagate, derived
from .boundary import InputError, named
from .crf import CRF
from .dropout import Dropout
from .fusion import Chain, FusedCache, chains
from .lookups import Lookup, lookups
from .pooling import LastPool, MaxPool, MeanPool
from .recurrent import Bidirectional


class Container(Layer):
    """Holds a list of layers, whose parameters are named by their place in it."""

    takes = "batches"

    def __init__(self, *layers: Layer) -> None:
        if not layers or not all(isinstance(layer, Layer) for layer in layers):
            wrong = next((layer for layer in layers if not isinstance(layer, Layer)), ())
            expected = f"{type(self).__name__} expects one or more layers, each as an argument"
            raise TypeError(f"{expected}, got {wrong!r}{_advice(wrong)}")
        self.layers = list(layers)

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return [*enumerate(self.layers), *[member for member in vars(self).items() if member[0] != "layers"]]

    def __repr__(self) -> str:
        return call_text(type(self).__name__, list(map(repr, self.layers)))


class Sequential(Container):
    """Each layer's output is the next one's input; gradients go back the same way.

    Attributes:
        rows_only: whether to refuse sequences. `from_torch` sets it where PyTorch would treat them differently.

    >>> from simplednn.layers import Dense
    >>> list(Sequential(Dense(4, 8, "tanh"), Dense(8, 2)).parameters())
    ['0.weight', '0.bias', '1.weight', '1.bias']
    """

    delegates, rows_only = True, False
    reads_ids = derived(lambda self: self.layers[0].reads_ids)
    accepts_infinity = derived(lambda self: self.layers[0].accepts_infinity)
    output_activation = derived(lambda self: getattr(_last(self.layers, _keeps_scale), "output_activation", None))

    def __init__(self, *layers: Layer) -> None:
        super().__init__(*layers)
        for place, layer in enumerate(layers):
            before = _last(layers[:place], lambda other: other.takes == "rows") if type(layer) is LastPool else None
            if isinstance(before, Bidirectional) and before.output == "sequence":
                raise ValueError(
                    f"layer {place}, LastPool: half of a Bidirectional's last row has seen one step only; "
                    'give that layer output="final" instead'
                )

    def read(self, x: Any) -> Batch:
        try:
            return self.layers[0].read(x)
        except ValueError as error:
            raise named(self.layers[0], error) from None

    def forward(self, x: Batch) -> tuple[Batch, list[Any]]:
        if type(x) is Ragged and self.rows_only:
            raise InputError("expected rows, got sequences, whose axis 1 is not their features; see `rows_only`")
        caches, training, place = [], current_pass().training, 0
        layers, fused = _fused(self)
        if layers != self.layers:  # The list was changed in place.
            note_edit()
            layers, fused = _fused(self)
        while place < len(layers):
            try:
                together = place in fused and fused[place].forward(x, training)
                x, cache = together or layers[place].forward(x)
            except InputError as error:
                raise InputError(f"layer {place}, {error}") from None
            done = fused[place].stop - place if together else 1
            if training:
                caches += [cache] * done
            place += done
        return x, caches

    def backward(self, caches: list[Any], dy: Batch, need_dx: bool = True) -> Batch:
        lowest, place = 0, len(caches) - 1  # Below the lowest layer that is trained, nobody may need a gradient.
        while not (need_dx or lowest > place or type(caches[lowest]) is FusedCache or self.layers[lowest].trainable):
            lowest += 1
        while place >= lowest and dy is not None:  # Ids and sparse rows have no gradient.
            cache = caches[place]
            try:
                if type(cache) is FusedCache:
                    dy = cache.chain.backward(cache, dy, need_dx or cache.chain.start > lowest)
                    place = cache.chain.start
                else:
                    dy = backpropagate(self.layers[place], cache, dy, need_dx or place > lowest)
            except ValueError as error:
                contract.suspect_gradient(error, self.layers, place + 1, dy)
                raise
            place -= 1
        if lowest <= place < len(caches) - 1:
            contract.require_no_lost_gradient(self.layers, place + 1)
        return dy if need_dx else None

    def decode(self, y: Batch) -> Batch:
        return self.layers[-1].decode(y)


def _advice(no_layer: Any) -> str:
    if isinstance(no_layer, str | Activation):
        return f"; an activation is an argument of a layer such as Dense, or goes into Activate({no_layer!r})"
    if isinstance(no_layer, type):
        return f"; make one with {no_layer.__name__}(...)"
    return "; unpack the list with *" if isinstance(no_layer, list) else ""


def _last(layers: Sequence[Layer], skip: Callable[[Layer], bool]) -> Layer | None:
    """The last of the layers that is not skipped, looking inside a `Sequential` among them."""
    for layer in reversed(layers):
        found = _last(layer.layers, skip) if isinstance(layer, Sequential) else None if skip(layer) else layer
        if found is not None:
            return found
    return None


def passes_on(layer: Layer) -> bool:
    """Whether, in inference, its outputs are some of its inputs, as they are."""
    return isinstance(layer, Dropout | LastPool) or (isinstance(layer, Activate) and layer.activation == Identity())


def _keeps_scale(layer: Layer) -> bool:
    """Whether probabilities are still probabilities after it."""
    return passes_on(layer) or isinstance(layer, MeanPool | MaxPool | CRF)


@until_edited
def _fused(model: Sequential) -> tuple[list[Layer], dict[int, Chain | Lookup]]:
    return list(model.layers), {**chains(model.layers), **lookups(model.layers)}
