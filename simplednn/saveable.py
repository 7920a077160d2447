"""The base of everything that `save` can write."""

import inspect
import textwrap
from annotationlib import Format
from collections.abc import Mapping
from typing import Any

OWN_CLASSES: dict[str, type] = {}


class Saveable:
    """An object that is saved as its class name and its attributes, or what `__getstate__` returns.

    The attribute names of the library's classes are part of the file format: see docs/architecture.md.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("simplednn."):
            known = OWN_CLASSES.setdefault(cls.__name__, cls)
            assert known.__module__ == cls.__module__, f"two saveable classes are called {cls.__name__}"

    def _argument(self, name: str, default: Any) -> Any:
        """What the constructor was given for an argument, as far as an attribute of the same name tells it."""
        return vars(self).get(name, default)

    def __repr__(self) -> str:
        """The constructor's call, without the arguments that have their defaults."""
        shown = []
        for name, argument in _arguments(type(self)).items():
            value = self._argument(name, argument.default)
            if argument.default is argument.empty and value is not argument.empty:
                shown.append(repr(value))
            elif isinstance(value, bool | int | float | str) and value != argument.default:
                shown.append(f"{name}={value!r}")
            elif isinstance(label := getattr(value, "name", None), str) and label != (argument.default or "identity"):
                shown.append(f"{name}={label!r}")
        return call_text(type(self).__name__, shown)


def declared_arguments(function: Any) -> Mapping[str, inspect.Parameter]:
    """Of a function or a class, even if its annotations name what only a type checker imports, or what comes later."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def _arguments(kind: type) -> dict[str, inspect.Parameter]:
    """A constructor's, and the optional ones of the base class to which it hands its `**options`."""
    own = declared_arguments(kind)
    named = {name: p for name, p in own.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    if any(p.kind is p.VAR_KEYWORD for p in own.values()) and issubclass(kind.__mro__[1], Saveable):
        inherited = _arguments(kind.__mro__[1])
        named |= {name: p for name, p in inherited.items() if name not in named and p.default is not p.empty}
    return named


def known_as(advice: str) -> Any:
    """Takes up another library's name for an attribute, since assigning to it would silently do nothing."""

    def refuse(self: Any, value: Any = None) -> None:
        raise AttributeError(f"{type(self).__name__} has no such attribute: {advice}")

    return property(refuse, refuse)


def call_text(name: str, arguments: list[str]) -> str:
    """`name(a, b)`, or if that is long, with a line for each argument."""
    line = f"{name}({', '.join(arguments)})"
    if len(line) <= 100 and "\n" not in line:
        return line
    return f"{name}(\n" + textwrap.indent("".join([f"{text},\n" for text in arguments]), "    ") + ")"
