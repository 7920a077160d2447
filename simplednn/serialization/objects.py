"""Between a graph of objects and JSON plus named arrays. An object or array that is shared stays shared."""

import importlib
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, datetime, timedelta
from enum import Enum
from typing import Any

import numpy as np

from ..saveable import OWN_CLASSES, Saveable
from .shapes import contradiction

# Subpackages that `import simplednn` leaves out. A file's class is sought in these, never where the file says.
_OPTIONAL = ["autodiff", "nlp"]
_IN_EXTRAS = {"NeuralClassifier": ["sklearn"], "NeuralRegressor": ["sklearn"]}  # Only these need an optional library.
_SCALARS = (type(None), bool, int, str)
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_DTYPES = {np.dtype(code).name for code in "?bBhHiIqQefd"}
_TIME_DTYPE = re.compile(r"(datetime|timedelta)64(\[\w+\])?")
_DATES: dict[str, Any] = {"date": date, "datetime": datetime}
LOST_FUNCTION = "a function, which files do not keep"  # An estimator saves this in the place of such a setting.
DEEPEST = 128  # Objects and collections inside each other. Saving has the same limit, so what is saved can be loaded.
_MOST_COPIES = 4  # Objects such as parameters copy the arrays that they name: at most so many times the file in all.


def plain(label: Any) -> Any:
    """The Python value that a label equals, which a file can hold. Also of each label in a list, tuple or dict."""
    if type(label) in (list, tuple):
        return type(label)([item if type(item) in _SCALARS else plain(item) for item in label])
    if isinstance(label, Mapping):
        return {plain(key): item for key, item in label.items()}
    if isinstance(label, Enum) and label == label.value:
        return plain(label.value)
    if isinstance(label, datetime | timedelta) and hasattr(label, "to_numpy") and not getattr(label, "tzinfo", None):
        label = label.to_numpy()  # From pandas.
    if isinstance(label, np.datetime64 | np.timedelta64) and type(label.item()) is int:  # Python lacks its unit.
        whole_microseconds = np.datetime_data(label.dtype)[0] == "ns" and label.item() % 1000 == 0
        return label.astype(f"{label.dtype.kind}8[us]").item() if whole_microseconds else label
    return label.item() if isinstance(label, np.generic) else label


class Writer:
    """Attributes: `objects`, a JSON entry for each object, and `arrays`, named by the path on which they were met."""

    def __init__(self) -> None:
        self.objects: list[dict[str, Any]] = []
        self.arrays: dict[str, np.ndarray] = {}
        self._written: dict[int, tuple[Any, Any]] = {}  # Holds the value too, so that its id is not used again.
        self._user_classes: dict[str, type] = {}

    def write(self, value: Any, path: str, depth: int = 0) -> Any:
        if depth > DEEPEST:
            raise ValueError(f"cannot save {path[1:60]}...: it is nested over {DEEPEST} deep, or holds itself")
        if isinstance(value, np.generic) and value.dtype.kind not in "mM":  # A time's item may be a bare number.
            value = value.item()
        if type(value) in _SCALARS:
            return value
        if type(value) is float:
            return value if math.isfinite(value) else {"float": str(value)}
        if type(value) in _DATES.values() and getattr(value, "tzinfo", None) is None:
            return {type(value).__name__: value.isoformat()}
        if type(value) is timedelta:
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
        if type(value) is list or type(value) in _COLLECTIONS.values():
            listed = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            items = [x if type(x) is str else self.write(x, f"{path}.{i}", depth + 1) for i, x in enumerate(listed)]
            return items if type(value) is list else {type(value).__name__: items}
        if type(value) is dict:
            names = [key if type(key) is str else i for i, key in enumerate(value)]
            items = [self.write(x, f"{path}.{name}", depth + 1) for name, x in zip(names, value.values(), strict=True)]
            return {"dict": [self.write(list(value), f"{path}.keys", depth), items]}
        is_dtype = isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.number | float))
        if is_dtype and np.dtype(value).name in _DTYPES:
            return {"dtype": np.dtype(value).name}
        if id(value) in self._written:
            return self._written[id(value)][1]
        if type(value) in (np.ndarray, np.memmap) and value.dtype.name in _DTYPES:
            return self._array(value, path)
        if type(value) in (np.ndarray, np.datetime64, np.timedelta64) and value.dtype.kind in "mM":
            times = {"times": [value.dtype.name, self.write(value.astype(np.int64), path, depth)]}
            self._written[id(value)] = value, times
            return times
        if isinstance(value, Saveable):
            return self._object(value, path, depth)
        raise TypeError(
            f"cannot save {path[1:] or 'this'}, a {type(value).__name__}: a file holds numbers, strings, times "
            "without a zone, numeric arrays, lists, tuples, sets, dicts, and objects such as layers and parameters"
        )

    def _array(self, array: np.ndarray, path: str) -> dict[str, str]:
        name = path[1:].encode(errors="replace").decode() or "array"
        while name in self.arrays or name == "__metadata__":
            name += "_"
        self.arrays[name] = np.asarray(array, array.dtype.newbyteorder("="), order="C")
        self._written[id(array)] = array, {"array": name}
        return {"array": name}

    def _object(self, value: Saveable, path: str, depth: int) -> dict[str, int]:
        kind, reference = type(value), {"object": len(self.objects)}
        entry: dict[str, Any] = {"class" if OWN_CLASSES.get(kind.__name__) is kind else "user_class": kind.__name__}
        if "user_class" in entry and self._user_classes.setdefault(kind.__name__, kind) is not kind:
            raise TypeError(f"cannot save {path[1:]}: two different classes of yours are called {kind.__name__}")
        if "class" in entry and contradiction(value):  # Such as an embedding that was given a larger table.
            entry["resized"] = True
        self.objects.append(entry)
        self._written[id(value)] = value, reference
        state: Any = value.__getstate__() or {}
        entry["state"] = {name: self.write(item, f"{path}.{name}", depth + 1) for name, item in state.items()}
        return reference


class MissingClassError(ValueError):
    """The file is sound, but holds a class that the caller has to provide."""


class Reader:
    """Makes only `Saveable` objects, of the library's classes and of those given. No constructor runs."""

    def __init__(self, objects: list[Any], arrays: dict[str, np.ndarray], classes: Iterable[type]) -> None:
        self.entries, self.arrays = objects, arrays
        self.classes = {kind.__name__: kind for kind in classes}
        self._made: dict[int, Any] = {}
        self._room = _MOST_COPIES * sum(array.nbytes for array in arrays.values())

    def read_all(self, root: Any) -> Any:
        thing = self._read(root, 0, False)
        for number, made in self._made.items():
            entry = self.entries[number]
            if "user_class" not in entry and not entry.get("resized") and (fault := contradiction(made)):
                raise ValueError(fault)
        return thing

    def _read(self, value: Any, depth: int, copied: bool) -> Any:
        if depth > DEEPEST:
            raise ValueError(f"it is nested over {DEEPEST} deep")
        if type(value) is list:
            return [item if type(item) is str else self._read(item, depth + 1, copied) for item in value]
        if type(value) is not dict:
            return value
        ((tag, content),) = value.items()
        if tag == "object":
            return self._object(content, depth)
        if tag == "array":
            self._room -= self.arrays[content].nbytes * copied
            if self._room < 0:
                raise ValueError("it asks for many copies of its arrays")
            return self.arrays[content]
        if tag == "float":
            return float(content)
        if tag in _DATES:
            return _DATES[tag].fromisoformat(content)
        if tag == "timedelta":
            return timedelta(*content)
        if tag == "times" and _TIME_DTYPE.fullmatch(content[0]):
            counts = self._read(content[1], depth, copied)
            return (np.int64(counts) if type(counts) is int else np.ndarray.view(counts, np.int64)).view(content[0])
        if tag == "dtype" and content in _DTYPES:
            return np.dtype(content)
        if tag in _COLLECTIONS and type(content) is list:
            return _COLLECTIONS[tag](self._read(content, depth, copied))
        if tag == "dict" and list(map(type, content)) == [list, list]:
            return dict(zip(self._read(content[0], depth, copied), self._read(content[1], depth, copied), strict=True))
        raise ValueError(f"it holds an unknown kind of value, {value!r:.60}")

    def _object(self, number: int, depth: int) -> Any:
        if number not in self._made:
            entry = self.entries[number]
            kind = self._class(entry)
            self._made[number] = object.__new__(kind)
            restore = getattr(kind, "__setstate__", None)
            copies = restore is not None and "user_class" not in entry
            state = {name: self._read(item, depth + 1, copies) for name, item in entry["state"].items()}
            if restore:
                restore(self._made[number], state)
            else:
                vars(self._made[number]).update(state)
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
            raise MissingClassError(f"it holds a {entry['class']:.60}, which this version of simplednn does not have")
        return OWN_CLASSES[entry["class"]]
