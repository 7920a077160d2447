"""The `Activation` contract, and activations by name."""

import math
import numbers
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from ..parameter import Parameter
from ..saveable import Saveable

_BY_NAME: dict[str, type[Activation]] = {}


def _on_copies(method: Any) -> Callable[..., Any]:
    """A user's method may change its arrays in place, while the layer still needs them."""

    def guarded(self: Any, *given: Any, **options: Any) -> Any:
        bound = method.__get__(self, type(self)) if hasattr(method, "__get__") else method
        return bound(*[x.copy() if hasattr(x, "copy") else x for x in given], **options)

    return guarded


@dataclass(frozen=True)
class Activation(Saveable):
    """`forward(z)` returns y and what `backward(kept, dy)` needs to give dz: for most functions, y itself.

    A subclass of yours runs as plain numpy unless it sets `compiled = True`.
    """

    name: ClassVar[str]
    compiled: ClassVar[bool] = False

    def __init_subclass__(cls, name: str | None = None) -> None:
        super().__init_subclass__()
        cls.name = name or re.sub("(?<=[a-z])(?=[A-Z])", "_", cls.__name__).lower()
        if cls.__module__.startswith(f"{__package__}."):
            _BY_NAME[cls.name], cls.compiled = cls, True
        else:
            for method in "forward", "backward":
                owner = next(kind for kind in cls.__mro__ if method in vars(kind))
                if owner is cls or not issubclass(owner, Activation):  # Another activation's is guarded, or ours.
                    setattr(cls, method, _on_copies(vars(owner)[method]))

    def forward(self, z: Any) -> tuple[Any, Any]:
        raise NotImplementedError

    def backward(self, kept: Any, dy: Any) -> Any:
        raise NotImplementedError

    def __call__(self, z: Any) -> Any:
        return self.forward(z)[0]

    def _check(self, *options: str, positive: bool = True) -> None:
        """Refuse options that are out of range, and make the others plain floats, which keep float32 as it is."""
        for option in options:
            value = getattr(self, option)
            if not (isinstance(value, numbers.Real) and math.isfinite(value)) or (positive and value <= 0):
                expected = "a finite number above 0" if positive else "a finite number"
                raise ValueError(f"{type(self).__name__}: {option} must be {expected}, got {value!r}")
            object.__setattr__(self, option, float(value))


class Identity(Activation):
    """y = z."""

    def forward(self, z: Any) -> tuple[Any, Any]:
        return z, z

    def backward(self, y: Any, dy: Any) -> Any:
        return dy


def get(activation: str | Activation | None) -> Activation:
    """The activation with this name, with its default options; None is the identity."""
    if isinstance(activation, Activation):
        if any(isinstance(value, Parameter) for value in vars(activation).values()):
            raise TypeError(f"{type(activation).__name__} holds a Parameter, which only a Layer can train: make it one")
        return activation
    if activation is not None and not (isinstance(activation, str) and activation in _BY_NAME):
        names = ", ".join(sorted(_BY_NAME))
        raise ValueError(f"expected an Activation such as ELU(alpha=2), or one of {names}, got {activation!r}")
    return _BY_NAME[activation or "identity"]()
