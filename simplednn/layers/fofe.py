"""Fixed-size ordinally-forgetting encoding (Zhang et al. 2015)."""

from typing import Any

from ..simplemath import checks
from .base import derived
from .recurrent import Cell, Recurrent


class FOFECell(Cell):
    compiled = True

    def __init__(self, size: int, alpha: float) -> None:
        self.input_size, self.state_sizes, self.alpha = size, (size,), alpha

    def step(self, x: Any, state: Any) -> tuple[Any, tuple[Any, ...], tuple[()]]:
        z = self.alpha * state[0] + x
        return z, (z,), ()

    def step_backward(self, cache: tuple[()], dy: Any, d_state: Any) -> tuple[Any, tuple[Any, ...]]:
        dz = dy + d_state[0]
        return dz, (self.alpha * dz,)


class FOFE(Recurrent):
    """A sum of the steps so far, in which each fades by the factor α per step. It has no parameters.

        zₜ = α zₜ₋₁ + xₜ        dxₜ = dzₜ + α dxₜ₊₁

    >>> FOFE(1, alpha=0.5)([[[1.0], [0.0], [2.0]]])[0].ravel().tolist()
    [1.0, 0.5, 2.25]
    """

    dtype, _built_in = None, ("alpha",)
    size = output_size = derived(lambda self: self.cell.input_size)
    alpha = derived(lambda self: self.cell.alpha)

    def __init__(self, size: int, alpha: float) -> None:
        if not 0 <= alpha <= 1:
            raise ValueError(f"alpha must be from 0 to 1, got {alpha!r}")
        super().__init__(FOFECell(checks.size("size", size), float(alpha)))

    def __repr__(self) -> str:
        return f"FOFE({self.size}, {self.alpha})"
