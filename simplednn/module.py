"""An object that holds parameters."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .parameter import Parameter
from .saveable import Saveable
from .simplemath import checks

_PLAIN = frozenset({int, float, bool, str, type(None)})


class Module(Saveable):
    """Parameters and modules held in attributes, or in lists, tuples and dicts there, register themselves."""

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return vars(self).items()

    def _find(self, kind: type, members: Iterable[tuple[Any, Any]], prefix: str, found: dict, seen: set) -> dict:
        for name, value in members:
            if type(value) in _PLAIN or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, kind):
                found[f"{prefix}{name}"] = value
            if isinstance(value, Module):
                self._find(kind, value._members(), f"{prefix}{name}.", found, seen)
            elif isinstance(value, list | tuple | dict):
                inner = value.items() if isinstance(value, dict) else enumerate(value)
                self._find(kind, inner, f"{prefix}{name}.", found, seen)
        return found

    def parameters(self) -> dict[str, Parameter]:
        """By path, such as "0.weight". A shared parameter is listed once."""
        return self._find(Parameter, self._members(), "", {}, {id(self)})

    def modules(self) -> dict[str, Any]:
        """The layers and other modules inside this one, at any depth, by path."""
        return self._find(Module, self._members(), "", {}, {id(self)})

    def buffers(self) -> dict[str, np.ndarray]:
        """Arrays that are no parameters, such as running statistics, by path."""
        return self._find(np.ndarray, self._members(), "", {}, {id(self)})

    def freeze(self, frozen: bool = True) -> Self:
        """Keep every parameter from being trained."""
        for parameter in self.parameters().values():
            parameter.frozen = frozen
        return self

    def unfreeze(self) -> Self:
        return self.freeze(False)

    @property
    def trainable(self) -> bool:
        return not all(parameter.frozen for parameter in self.parameters().values())

    def zero_grad(self) -> None:
        for parameter in self.parameters().values():
            parameter.zero_grad()

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy in another precision."""
        dtype, result = checks.float_dtype(dtype), copy.deepcopy(self)
        for parameter in result.parameters().values():
            parameter.convert(dtype)
        for module in result, *result.modules().values():
            for name, value in vars(module).items():
                if name == "dtype":
                    vars(module)[name] = dtype
                elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
                    vars(module)[name] = value.astype(dtype)
        return result

    def twin(self) -> Self:
        """A copy with weights of its own, drawn anew where `Parameter.drawn` made them."""
        result = copy.deepcopy(self)
        for mine, theirs in zip(self.parameters().values(), result.parameters().values(), strict=True):
            if mine.initializer:
                theirs.value = Parameter.drawn(mine.initializer, mine.shape, mine.value.dtype).value
                theirs.initializer = mine.initializer
        return result
