"""Lets the methods of a layer or a cell run inside a compiled formula.

A formula may depend on nothing but its arguments. So the object is taken apart into settings and arrays, and put
together again inside the formula, around whatever stands in for those arrays there.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ..edits import until_edited
from ..parameter import Parameter
from .contract import is_users


class Blueprint(NamedTuple):
    """A layer or a cell without its arrays."""

    kind: type
    settings: tuple[tuple[str, Any], ...]
    parameters: tuple[str, ...]
    buffers: tuple[str, ...]
    input: Blueprint | None = None  # Of a cell's input layer, whose parameters then follow the cell's.

    @property
    def compiled(self) -> bool:
        own = dict(self.settings).get("compiled", getattr(self.kind, "compiled", True))
        return bool(own) and all(getattr(value, "compiled", True) for _, value in self.settings)

    def build(self, arrays: Sequence[Any]) -> Any:
        """The object, given its buffers, then its parameters' values, then (going backward) their gradients."""
        made: Any = object.__new__(self.kind)
        vars(made).update(self.settings, **dict(zip(self.buffers, arrays, strict=False)))
        own, values = len(self.parameters), arrays[len(self.buffers) :]
        count = own + len(self.input.parameters if self.input else ())
        grads = values[count:] or [None] * count
        if self.input:
            vars(made)["input"] = self.input.build([*values[own:count], *grads[own:]])
        for name, value, grad in zip(self.parameters, values, grads, strict=False):
            vars(made)[name] = SimpleNamespace(value=value, grad=grad)
        return made


@until_edited
def take_apart(module: Any) -> tuple[Blueprint, tuple[np.ndarray, ...], list[Parameter]]:
    """Its blueprint, the arrays to `build` it with, and its parameters. A cell's `input` is no part of its step."""
    settings, parameters, buffers = [], {}, {}
    for name, value in vars(module).items():
        if type(value) is Parameter:
            parameters[name] = value
        elif type(value) is np.ndarray and value.dtype.kind in "fiub":
            buffers[name] = value
        elif name != "input":
            settings.append((name, value))
    blueprint = Blueprint(type(module), tuple(settings), tuple(parameters), tuple(buffers))
    if blueprint.compiled:
        blueprint = blueprint._replace(settings=tuple([pair for pair in settings if _is_setting(module, *pair)]))
    return blueprint, (*buffers.values(), *[p.value for p in parameters.values()]), list(parameters.values())


def _is_setting(module: Any, name: str, value: Any) -> bool:
    """A program is looked up by its settings. On one of our layers, what cannot be hashed is only a user's note."""
    try:
        hash(value)
    except TypeError:
        if is_users(type(module)) or hasattr(value, "compiled"):
            raise TypeError(
                f"{type(module).__name__} is compiled, so its attribute {name} must be hashable, as a tuple is, got "
                f"{value!r:.60}; or set compiled = False"
            ) from None
        return False
    return True


def can_be_traced(layer: Any) -> bool:
    """Whether the layer's own `forward` and `backward` can be part of a larger formula. See fusion.py."""
    if not vars(type(layer)).get("fusable") or {"forward", "backward"} & vars(layer).keys():
        return False
    return take_apart(layer)[0].compiled and not take_apart(layer)[0].buffers


def rebuild(kind: Any, kept: Sequence[Any]) -> Any:
    """A cache from its type and its fields."""
    return tuple.__new__(kind if hasattr(kind, "_make") else tuple, kept)
