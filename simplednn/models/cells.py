"""The `cell` argument that the recurrent architectures share."""

from functools import partial
from typing import Any

from .. import layers
from ..layers import TPR, Layer
from ..layers.recurrent.base import Cell, Recurrent, RecurrentLayer

_BY_NAME = {
    name.lower(): kind
    for name, kind in sorted(vars(layers).items())
    if isinstance(kind, type) and issubclass(kind, RecurrentLayer) and kind not in (RecurrentLayer, TPR)
}


def cell_class(cell: Any) -> Any:
    """What makes a recurrent layer of (input_size, hidden_size), given that or a class's name in any letter case."""
    found = _BY_NAME.get(cell.lower()) if isinstance(cell, str) else cell
    if isinstance(found, Layer) or not callable(found) or found is TPR or getattr(found, "takes", None) == "rows":
        raise ValueError(
            f"cell must be a class that takes (input_size, hidden_size), such as GRU, or one of {list(_BY_NAME)}, "
            f"got {cell!r}"
        )
    is_bare_cell = isinstance(found, type) and issubclass(found, Cell) and not issubclass(found, Layer)
    return partial(_layer_of, found) if is_bare_cell else found


def _layer_of(cell: Any, *sizes: int, **options: Any) -> Recurrent:
    return Recurrent(cell(*sizes, **options))
