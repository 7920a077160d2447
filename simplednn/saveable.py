"""The base of everything that `save` can write."""

import inspect
from typing import Any

OWN_CLASSES: dict[str, type] = {}


class Saveable:
    """An object that is saved as its class name and its attributes, or what `__getstate__` returns.

    The attribute names of the library's classes are part of the file format: see docs/saving.md.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__module__.startswith("simplednn."):
            known = OWN_CLASSES.setdefault(cls.__name__, cls)
            assert known.__module__ == cls.__module__, f"two saveable classes are called {cls.__name__}"

    def __repr__(self) -> str:
        """The constructor's call, as far as attributes of the same names tell it."""
        shown = []
        for name, argument in inspect.signature(type(self)).parameters.items():
            value = vars(self).get(name, argument.default)
            if argument.default is argument.empty and value is not argument.empty:
                shown.append(repr(value))
            elif isinstance(value, bool | int | float | str) and value != argument.default:
                shown.append(f"{name}={value!r}")
            elif isinstance(label := getattr(value, "name", None), str) and label != (argument.default or "identity"):
                shown.append(f"{name}={label!r}")
        return f"{type(self).__name__}({', '.join(shown)})"
