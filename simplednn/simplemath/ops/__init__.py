"""ND4J's ops over numpy arrays, each with its hand-written derivative. docs/ops.md lists them.

>>> from simplednn.simplemath import ops
>>> ops.count_matches([[1, 5, 9], [0, 2, 7]], ops.greater_than(4), axis=1)
array([2, 1])
"""

from typing import Any

from . import activations, distances, elementwise, losses, reductions, shapes, spice  # noqa: F401 (they enter their ops)
from .catalogue import CATALOGUE, Entry, Kind, find, invoke, op_names
from .conditions import EPS_THRESHOLD, MAKERS, Condition
from .contract import CustomOp, Op

__all__ = ["EPS_THRESHOLD", "Condition", "CustomOp", "Entry", "Kind", "Op", "invoke", "op_names"]
globals().update(CATALOGUE | MAKERS)


def __getattr__(name: str) -> Any:
    try:
        return find(name)
    except ValueError as error:
        raise AttributeError(str(error)) from None
