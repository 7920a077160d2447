"""In inference, lets a recurrent layer after a look-up multiply each different word once, however often it occurs.

A class takes part by having a method `_repeated(ids)`, which gives the rows of its `forward` as a `Repeated`.
"""

from collections.abc import Sequence
from typing import Any

from ..simplemath import Ragged
from .boundary import named
from .dense import Dense
from .dropout import Dropout
from .recurrent import Bidirectional
from .recurrent.base import TimeLoop
from .recurrent.directions import are_time_loops

_IDS_THAT_REPAY_SORTING = 256


class Lookup:
    """A look-up and the `Dropout` layers after it, up to the recurrent layer at `stop`."""

    def __init__(self, layer: Any, stop: int) -> None:
        self.layer, self.stop = layer, stop

    def forward(self, x: Any, training: bool) -> tuple[Ragged, None] | None:
        """None if the layers are to run one by one."""
        if training or type(x) is not Ragged or len(x.rows) < _IDS_THAT_REPAY_SORTING:
            return None
        try:
            x = self.layer.read(x)
        except ValueError as error:
            raise named(self.layer, error) from None
        return x.with_rows(self.layer._repeated(x.rows)), None


def _runs_as(kind: type, layer: Any) -> bool:
    return getattr(layer.forward, "__func__", None) is kind.forward  # type: ignore[attr-defined]


def _takes_repeated(layer: Any) -> bool:
    if _runs_as(Bidirectional, layer):
        alike = layer.layer.dtype == layer.reverse.dtype and are_time_loops(layer)
        return alike and _takes_repeated(layer.layer) and _takes_repeated(layer.reverse)
    return _runs_as(TimeLoop, layer) and type(layer.cell.input) is Dense


def lookups(layers: Sequence[Any]) -> dict[int, Lookup]:
    """The look-ups that lead to a recurrent layer, by their places."""
    found = {}
    for start, layer in enumerate(layers):
        if "_repeated" in vars(type(layer)) and _runs_as(type(layer), layer):
            stop = next((i for i in range(start + 1, len(layers)) if not _runs_as(Dropout, layers[i])), start)
            if _takes_repeated(layers[stop]):
                found[start] = Lookup(layer, stop)
    return found
