"""Two layers on the same sequences, the second reading them from their ends. All rows stay in the caller's order."""

from typing import Any

from ...edits import until_edited
from ...simplemath import Ragged
from ...simplemath.kernels.timeline import Timeline
from ..base import backpropagate
from ..boundary import InputError
from .base import TimeLoop
from .stepping import together


@until_edited
def are_time_loops(both: Any) -> bool:
    """A time loop can run either way by itself, and beside another with which it shares no weight."""
    layer, reverse = pair = both.layer, both.reverse
    plain = all(
        getattr(getattr(one, name), "__func__", None) is getattr(TimeLoop, name)
        for one in pair
        for name in ("forward", "backward")
    )
    return plain and set(layer.parameters().values()).isdisjoint(reverse.parameters().values())


def forward(both: Any, x: Ragged) -> list[tuple[Ragged, Any]]:
    """The output and the cache of `both.layer` and of `both.reverse`."""
    layer, reverse = both.layer, both.reverse
    if are_time_loops(both) and layer.read(x) is x and reverse.read(x) is x:
        ahead = Timeline.of(x.offsets)
        return together(layer.begin_forward(x, ahead), reverse.begin_forward(x, Timeline(ahead[0], ahead[1], True)))
    (a, ahead), (b, behind) = layer.forward(x), reverse.forward(x.reversed())
    if type(a) is not Ragged or type(b) is not Ragged:
        raise InputError(f"{both!r}: expected its layers to return sequences; pool after it, not inside")
    return [(a, ahead), (b.reversed(), behind)]


def backward(both: Any, ahead: Any, behind: Any, da: Ragged, db: Ragged, need_dx: bool) -> list[Any]:
    """Each layer's gradient of x."""
    if getattr(getattr(behind, "timeline", None), "reverse", False):
        return together(both.layer.begin_backward(ahead, da, need_dx), both.reverse.begin_backward(behind, db, need_dx))
    dx_ahead = backpropagate(both.layer, ahead, da, need_dx)
    dx_behind = backpropagate(both.reverse, behind, db.reversed(), need_dx)
    return [dx_ahead, None if dx_behind is None else dx_behind.reversed()]
