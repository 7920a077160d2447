"""A small graph over the op catalogue, in the manner of ND4J's SameDiff. No built-in layer uses it."""

from .bridge import GraphLayer, GraphLoss
from .control import cond, while_loop
from .graph import Graph
from .values import Value

__all__ = ["Graph", "GraphLayer", "GraphLoss", "Value", "cond", "while_loop"]
