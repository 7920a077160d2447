import os

import numpy as np
import pytest
import safetensors.numpy

from simplednn import load, save
from simplednn.layers import Dense, Sequential
from simplednn.serialization import files
from tests.layer_cases.core import Gated
from tests.support import assert_same, weights


@pytest.fixture
def path(tmp_path):
    save(Dense(2, 3), tmp_path / "model")
    return tmp_path / "model"


def test_shared_and_frozen_weights_stay_so(path):
    model = Sequential(Dense(2, 2), Dense(2, 2).freeze())
    model.layers[1].weight = model.layers[0].weight
    save(model, path)
    first, second = load(path).layers
    assert first.weight is second.weight and second.bias.frozen and not first.bias.frozen


@pytest.mark.parametrize("longest", [10**7, 10])
def test_plain_attributes_come_back_as_they_were(path, longest, monkeypatch):
    monkeypatch.setattr(files, "_LONGEST_IN_HEADER", longest)
    layer = Gated(2)
    layer.notes = {1: ("a\udc80", None), "b": [True, -np.inf, {2.5}], (3,): np.dtype("float32")}
    save(layer, path)
    assert load(path, classes=[Gated]).notes == layer.notes
    with pytest.raises(ValueError, match=r"classes=\[Gated\]"):
        load(path)


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    before, layer = weights(load(path)), Gated(2)
    layer.function = print
    with pytest.raises(TypeError, match="cannot save function"):
        save(layer, path)
    monkeypatch.setattr(os, "fsync", lambda _: os.write(-1, b""))
    with pytest.raises(OSError):
        save(Dense(5, 5), path)
    assert_same(weights(load(path)), before, 0)
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-3], "cut off"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: content.replace(b'format":"1', b'format":"2'), "upgrade simplednn"),
        (lambda content: safetensors.numpy.save({"a": np.ones(1)}), "did not write it"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(path, change, message):
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        load(path)
