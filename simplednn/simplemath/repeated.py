"""Rows of which many are the same."""

from typing import Any

import numpy as np


class Repeated:
    """Stands for `table[which]`, so that a function of each row need only be computed for the table."""

    ndim = 2

    def __init__(self, table: np.ndarray, which: np.ndarray) -> None:
        self.table, self.which = table, which
        self.shape, self.dtype = (len(which), table.shape[1]), table.dtype

    def __len__(self) -> int:
        return len(self.which)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return self.table.take(self.which, 0)
