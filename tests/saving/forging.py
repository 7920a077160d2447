"""Model files that `save` would never write, with a checksum that is right."""

import json

import safetensors.numpy

from simplednn.serialization.files import _checksum


def description_of(path):
    with safetensors.safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["simplednn.description"])


def parts_of(path):
    return description_of(path), safetensors.numpy.load_file(path)


def forge(path, description, arrays):
    text = description if isinstance(description, str) else json.dumps(description)
    checksum = _checksum(text.encode(), arrays)
    metadata = {"simplednn.format": "1", "simplednn.crc32": checksum, "simplednn.description": text}
    path.write_bytes(safetensors.numpy.save(arrays, metadata))
    return path
