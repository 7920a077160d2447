"""The model file: one safetensors file, checksummed and written atomically."""

import json
import os
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from .atomic import write_atomically
from .objects import MissingClassError, Reader, Writer

FORMAT_VERSION = 1
_DESCRIPTION = "simplednn.description"  # An array of bytes, where the JSON is too long for safetensors' header.
_LONGEST_IN_HEADER = 10_000_000


def _checksum(description: bytes, arrays: dict[str, np.ndarray]) -> str:
    total = zlib.crc32(description)
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), total)
        total = zlib.crc32(array.reshape(-1).data, total)
    return f"{total:08x}"


def save(thing: Any, path: str | os.PathLike[str]) -> None:
    """Write a model, a trainer, an estimator or a part of one. If that fails, a file already there stays whole."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"save takes the model and then the path, but the path given is a {type(path).__name__}")
    writer = Writer()
    root = writer.write(thing, "")
    description = json.dumps({"root": root, "objects": writer.objects}, separators=(",", ":"))
    arrays = writer.arrays
    metadata = {"simplednn.format": str(FORMAT_VERSION), "simplednn.crc32": _checksum(description.encode(), arrays)}
    if len(description) <= _LONGEST_IN_HEADER:
        metadata[_DESCRIPTION] = description
    else:
        arrays[_DESCRIPTION] = np.frombuffer(description.encode(), np.uint8)
    write_atomically(path, safetensors.numpy.save(arrays, metadata))


def load(path: str | os.PathLike[str], classes: type | Iterable[type] = ()) -> Any:
    """Read what `save` wrote. Nothing is unpickled, and nothing that the file names is imported or run.

    Args:
        classes: your own layers, cells, losses and so on that the file holds.
    """
    classes = [classes] if isinstance(classes, type) else list(classes)
    if not all(isinstance(kind, type) for kind in classes):
        raise TypeError(f"classes must be a list of classes, not of their objects or names: got {classes!r:.80}")
    with open(path, "rb"):  # For Python's errors about a missing file or a folder.
        pass
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            _require_known_format(metadata)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
        text = metadata[_DESCRIPTION].encode() if _DESCRIPTION in metadata else arrays.pop(_DESCRIPTION).tobytes()
        if metadata["simplednn.crc32"] != _checksum(text, arrays):
            raise ValueError("its checksum is wrong")
        description = json.loads(text)
        return Reader(description["objects"], arrays, classes).read_all(description["root"])
    except (MissingClassError, _FormatError) as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except RecursionError:
        raise ValueError(f"cannot load {path}: its description is nested too deeply") from None
    except ImportError, MemoryError:
        raise
    except Exception as error:  # Whatever a class makes of a state that it never wrote.
        raise ValueError(f"cannot load {path}: it is cut off, damaged or no model file ({error})") from error


class _FormatError(ValueError):
    pass


def _require_known_format(metadata: dict[str, str]) -> None:
    if "simplednn.format" not in metadata:
        raise _FormatError("it is a safetensors file, but simplednn did not write it")
    if (version := metadata["simplednn.format"]) != str(FORMAT_VERSION):
        if not version.isdecimal():
            raise ValueError(f"its format version is {version!r:.20}")
        raise _FormatError(f"it has format version {version:.20}, newer than {FORMAT_VERSION}: upgrade simplednn")
