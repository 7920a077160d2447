"""Between a graph of objects and JSON plus named arrays. An object or array that is shared stays shared."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..saveable import OWN_CLASSES, Saveable

# Subpackages that `import simplednn` leaves out. A file's class is sought in these, never where the file says.
_OPTIONAL = ["autodiff", "nlp"]
_IN_EXTRAS = {"NeuralClassifier": ["sklearn"], "NeuralRegressor": ["sklearn"]}  # Only these need an optional library.
_SCALARS = (type(None), bool, int, str)
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Writer:
    """Attributes: `objects`, a JSON entry for each object, and `arrays`, named by the path on which they were met."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._written: dict[int, tuple[Any, Any]] = {}  # Holds the value too, so that its id is not used again.

    def write(self, value: Any, path: str) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) in _SCALARS:
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if type(value) is list or type(value) in _COLLECTIONS.values():
            listed = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            items = [item if type(item) is str else self.write(item, f"{path}.{i}") for i, item in enumerate(listed)]
            return items if type(value) is list else {type(value).__name__: items}
        if type(value) is dict:
            names = [key if type(key) is str else i for i, key in enumerate(value)]
            items = [self.write(item, f"{path}.{name}") for name, item in zip(names, value.values(), strict=True)]
            return {"dict": [self.write(list(value), f"{path}.keys"), items]}
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number)):
            return {"dtype": np.dtype(value).name}
        if id(value) in self._written:
            return self._written[id(value)][1]
        if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.itemsize <= 8:
            return self._array(value, path)
        if isinstance(value, Saveable):
            return self._object(value, path)
        raise TypeError(
            f"cannot save {path[1:] or 'this'}, a {type(value).__name__}: a file holds numbers, strings, "
            "numeric arrays, lists, tuples, sets, dicts, and objects such as layers and parameters"
        )

    def _array(self, array: np.ndarray, path: str) -> dict[str, str]:
        name = path[1:].encode(errors="replace").decode() or "array"
        while name in self.arrays or name == "__metadata__":
            name += "_"
        self.arrays[name] = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        self._written[id(array)] = array, {"array": name}
        return {"array": name}

    def _object(self, value: Saveable, path: str) -> dict[str, int]:
        kind, reference = type(value), {"object": len(self.objects)}
        entry: dict[str, Any] = {"class" if OWN_CLASSES.get(kind.__name__) is kind else "user_class": kind.__name__}
        self.objects.append(entry)
        self._written[id(value)] = value, reference
        state: Any = value.__getstate__() or {}
        entry["state"] = {name: self.write(item, f"{path}.{name}") for name, item in state.items()}
        return reference


class MissingClassError(ValueError):
    """The file is sound, but holds a class that the caller has to provide."""


class Reader:
    """Makes only `Saveable` objects, of the library's classes and of those given. No constructor runs."""

    def __init__(self, objects: list[Any], arrays: dict[str, np.ndarray], classes: Iterable[type]) -> None:
        self.entries, self.arrays = objects, arrays
        self.classes = {kind.__name__: kind for kind in classes}
        self._made: dict[int, Any] = {}

    def read(self, value: Any) -> Any:
        if type(value) is list:
            return [item if type(item) is str else self.read(item) for item in value]
        if type(value) is not dict:
            return value
        ((tag, content),) = value.items()
        if tag in _COLLECTIONS:
            return _COLLECTIONS[tag](self.read(content))
        if tag == "dict":
            keys, items = content
            return dict(zip(self.read(keys), self.read(items), strict=True))
        readers: dict = {"float": float, "dtype": _dtype, "array": self.arrays.__getitem__, "object": self._object}
        return readers[tag](content)

    def _object(self, number: int) -> Any:
        if number not in self._made:
            entry = self.entries[number]
            self._made[number] = object.__new__(self._class(entry))
            made = self._made[number]
            state = {name: self.read(item) for name, item in entry["state"].items()}
            getattr(made, "__setstate__", vars(made).update)(state)
        return self._made[number]

    def _class(self, entry: dict[str, Any]) -> type:
        if (name := entry.get("user_class")) is not None:
            if name not in self.classes:
                raise MissingClassError(f"it holds your class {name}: call load(path, classes=[{name}])")
            return self.classes[name]
        for package in _IN_EXTRAS.get(entry["class"], _OPTIONAL):
            if entry["class"] not in OWN_CLASSES:
                importlib.import_module(f"simplednn.{package}")
        if entry["class"] not in OWN_CLASSES:
            raise MissingClassError(f"it holds a {entry['class']}, which this version of simplednn does not have")
        return OWN_CLASSES[entry["class"]]


def _dtype(name: str) -> np.dtype:
    return np.dtype(str(name))
