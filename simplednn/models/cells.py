"""The `cell` argument that the recurrent architectures share."""

from typing import Any

from ..layers import TPR, Layer


def require_cell(cell: Any) -> None:
    if isinstance(cell, Layer) or not callable(cell) or cell is TPR:
        raise TypeError(f"cell must be a class that takes (input_size, hidden_size), such as GRU, got {cell!r}")
