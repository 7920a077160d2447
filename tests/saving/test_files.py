import os
from datetime import UTC, date, datetime, timedelta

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


def test_no_cut_and_no_changed_bit_goes_unnoticed(path):
    content, before = path.read_bytes(), load(path)
    for at in range(len(content)):
        for changed in content[:at], content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]:
            path.write_bytes(changed)
            with pytest.raises(ValueError, match="cannot load"):
                load(path)
    path.write_bytes(content)
    assert_same(weights(load(path)), weights(before), 0)


@pytest.mark.parametrize("wrap", [lambda x: [x], lambda x: {"a": x}, lambda x: {1: (x,)}, Sequential])
def test_whatever_is_not_too_deep_to_save_can_be_loaded(path, wrap):
    thing = Dense(1, 1)
    with pytest.raises(ValueError, match="nested over 128 deep"):
        for _ in range(200):
            save(thing := wrap(thing), path)
    assert type(load(path)) is type(thing)


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (np.dtype("U3"), "cannot save this"),
        (datetime(2020, 1, 31, tzinfo=UTC), "times without a zone"),
        (np.ma.masked_array([1.0]), "a MaskedArray"),
        ([Gated(1), type("Gated", (Gated,), {})(1)], "two different classes of yours are called Gated"),
    ],
)
def test_what_would_not_come_back_is_not_saved(path, thing, message):
    with pytest.raises(TypeError, match=message):
        save(thing, path)


def test_mistaken_arguments_are_named(path):
    with pytest.raises(TypeError, match="the model and then the path"):
        save(path, Dense(1, 1))
    with pytest.raises(TypeError, match="list of classes"):
        load(path, classes=["Gated"])
    with pytest.raises(IsADirectoryError):
        save(Dense(1, 1), path.parent)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(Dense(1, 7), tmp_path / "pipe")
        (tmp_path / "copy").write_bytes(reader.read())
    assert (tmp_path / "pipe").is_fifo() and load(tmp_path / "copy").output_size == 7


def test_times_come_back_as_they_were(path):
    days = np.array([["2020-01-31", "NaT"]], "datetime64[D]")
    times = [date(2020, 1, 31), datetime(2020, 1, 31, 1, 2, 3, 4), timedelta(-1, 2, 3)]
    times += [days, days - days[0, 0], days[0, 0], np.array(days[0, 0]), np.timedelta64(7, "10ns")]
    save(times, path)
    assert repr(load(path)) == repr(times)
