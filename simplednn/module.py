"""An object that holds parameters."""

import copy
import operator
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .edits import note_edit, until_edited
from .parameter import Parameter, all_frozen, zero_grads
from .saveable import Saveable
from .simplemath import checks

_PLAIN = frozenset({int, float, bool, str, type(None)})


class Module(Saveable):
    """Parameters and modules held in attributes, or in lists, tuples and dicts there, register themselves."""

    __slots__ = ("_memory",)  # For `until_edited`. It is no part of the module's state.

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        if value is old and type(value) is np.ndarray:  # As after `self.array += ...`, which is no edit.
            return
        if type(old) is Parameter and not isinstance(value, Parameter | None):
            raise TypeError(f"{name} must be a Parameter, got {type(value).__name__}; to set its numbers, use .value =")
        object.__setattr__(self, name, value)
        note_edit()

    def __delattr__(self, name: str) -> None:
        object.__delattr__(self, name)
        note_edit()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _members(self) -> Iterable[tuple[Any, Any]]:
        return vars(self).items()

    def _contents(self) -> _Contents:
        contents = _contents_of(self)
        for collection, items in contents.collections:  # Lists and dicts change without telling us.
            now = collection.values() if isinstance(collection, dict) else collection
            if len(now) != len(items) or not all(map(operator.is_, now, items)):  # noqa: B912
                note_edit()
                return _contents_of(self)
        return contents

    def parameters(self) -> dict[str, Parameter]:
        """By path, such as "0.weight". A shared parameter is listed once."""
        return self._contents().parameters.copy()

    def modules(self) -> dict[str, Any]:
        """The layers and other modules inside this one, at any depth, by path."""
        return self._contents().modules.copy()

    def buffers(self) -> dict[str, np.ndarray]:
        """Arrays that are no parameters, such as running statistics, by path."""
        return self._contents().buffers.copy()

    def freeze(self, frozen: bool = True) -> Self:
        """Keep every parameter from being trained."""
        for parameter in self.parameters().values():
            parameter.frozen = frozen
        note_edit()
        return self

    def unfreeze(self) -> Self:
        return self.freeze(False)

    @property
    def frozen(self) -> bool:
        """Whether no parameter is trained. Assigning to it freezes or unfreezes them all."""
        return not self.trainable

    @frozen.setter
    def frozen(self, frozen: bool) -> None:
        self.freeze(frozen)

    @property
    def trainable(self) -> bool:
        return not all_frozen(self._contents().parameters.values())

    def zero_grad(self) -> None:
        zero_grads(self.parameters().values())

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy in another precision."""
        dtype, result = checks.float_dtype(dtype), copy.deepcopy(self)
        for parameter in result.parameters().values():
            parameter.convert(dtype)
        for module in result, *result.modules().values():
            for name, value in vars(module).items():
                if name == "dtype":
                    module.dtype = dtype
                elif isinstance(value, np.ndarray) and value.dtype.kind == "f":
                    setattr(module, name, value.astype(dtype))
        return result

    def twin(self) -> Self:
        """A copy with weights of its own, drawn anew where `Parameter.drawn` made them, but not after `load`.

        Frozen ones keep their values, since no training would replace the new ones.
        """
        result = copy.deepcopy(self)
        for parameter in result.parameters().values():
            if parameter.initializer and not parameter.frozen:
                parameter.value = Parameter.drawn(parameter.initializer, parameter.shape, parameter.value.dtype).value
        return result


class _Contents:
    """All that a module holds, at any depth."""

    def __init__(self, module: Module) -> None:
        self.parameters: dict[str, Parameter] = {}
        self.modules: dict[str, Module] = {}
        self.buffers: dict[str, np.ndarray] = {}
        self.collections: list[tuple[Any, list[Any]]] = []  # The lists and dicts on the way, and their items.
        self._seen = {id(module)}
        self._enter(module, "")

    def _enter(self, module: Module, prefix: str) -> None:
        self.collections += [(value, list(value)) for value in vars(module).values() if type(value) is list]
        self._walk(module._members(), prefix)

    def _walk(self, members: Iterable[tuple[Any, Any]], prefix: str) -> None:
        for name, value in members:
            if type(value) in _PLAIN or id(value) in self._seen:
                continue
            self._seen.add(id(value))
            path = f"{prefix}{name}"
            if isinstance(value, Parameter):
                self.parameters[path] = value
            elif isinstance(value, np.ndarray):
                self.buffers[path] = value
            elif isinstance(value, Module):
                self.modules[path] = value
                self._enter(value, f"{path}.")
            elif isinstance(value, list | tuple | dict):
                inner = list(value.items() if isinstance(value, dict) else enumerate(value))
                if not isinstance(value, tuple):
                    self.collections.append((value, [item for _, item in inner]))
                self._walk(inner, f"{path}.")


_contents_of = until_edited(_Contents)
