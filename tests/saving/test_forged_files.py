"""Files whose checksum is right but whose content is not: an error, and never a crash or foreign code."""

import json
import random
import re
import sys
import tempfile
import traceback
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pytest

from simplednn import load, save
from simplednn.layers import CRF, Dense, Embedding, Parameter
from simplednn.serialization.objects import Writer
from tests.layer_cases import all_cases
from tests.saving.fixtures import FOLDER, use
from tests.saving.forging import forge, parts_of
from tests.support import run_python

FILES = sorted(FOLDER.glob("*.safetensors"))


@pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)
def test_an_array_that_contradicts_the_settings_is_refused(case, tmp_path):
    """A new layer with arrays of its own needs a row in serialization/shapes.py."""
    writer = Writer()
    description = {"root": writer.write(case.build(), ""), "objects": writer.objects}
    assert not any(entry.get("resized") for entry in writer.objects)
    for name, array in {} if case.classes else writer.arrays.items():
        for axis in range(array.ndim):
            wrong = writer.arrays | {name: np.ascontiguousarray(array.repeat(2, axis))}
            with pytest.raises(ValueError, match="but the settings call for"):
                load(forge(tmp_path / "model", description, wrong))


def test_a_layer_that_its_user_resized_is_not_lost(tmp_path):
    layer = Embedding(3, 2)
    layer.weight = Parameter(np.ones((5, 2)))
    save(layer, tmp_path / "model")
    assert load(tmp_path / "model")([[4]])[0].tolist() == [[1, 1]]


@pytest.mark.parametrize("key", ["class", "user_class"])
@pytest.mark.parametrize("name", ["this", "this.s", "simplednn.layers.Dense", "eval", "Popen", "object"])
def test_nothing_that_a_file_names_is_imported_or_called(tmp_path, key, name):
    description = {"root": {"object": 0}, "objects": [{key: name, "state": {}}]}
    with pytest.raises(ValueError, match=f"it holds (a|your class) {name}"):
        load(forge(tmp_path / "model", description, {}))
    assert "this" not in sys.modules


def test_a_state_cannot_bring_its_own_way_of_being_restored(tmp_path):
    state = {"__setstate__": {"object": 1}, "__class__": "Dense", "rate": 0.5}
    objects = [{"class": "Dropout", "state": state}, {"class": "Layer", "state": {}}]  # Calling a `Layer` raises.
    assert type(load(forge(tmp_path / "model", {"root": {"object": 0}, "objects": objects}, {}))).__name__ == "Dropout"


def test_no_constructor_or_unpickler_runs(tmp_path, monkeypatch):
    save(Dense(2, 2), tmp_path / "model")
    monkeypatch.setattr(Dense, "__init__", None)
    monkeypatch.setitem(sys.modules, "pickle", None)
    assert load(tmp_path / "model").output_size == 2


def bombs():
    chain = [{"class": "Residual", "state": {"layer": {"object": i + 1}}} for i in range(2000)]
    copier = {"class": "Parameter", "state": {"value": {"array": "a"}, "frozen": False}}
    stacker = {"class": "Parameter", "state": {"value": [{"array": "a"}] * 5000, "frozen": False}}
    dense = {"class": "Dense", "state": {"input_size": 10**12, "output_size": 10**12, "weight": {"array": "a"}}}
    yield '{"objects":[],"root":' + "[" * 100_000 + "]" * 100_000 + "}", "recursion|nested"
    yield {"root": {"object": 0}, "objects": chain}, "nested over 128 deep"
    yield {"root": [{"object": i} for i in range(5000)], "objects": [copier] * 5000}, "many copies"
    yield {"root": {"object": 0}, "objects": [stacker]}, "many copies"
    yield {"root": {"object": 0}, "objects": [dense]}, "the settings call for"
    yield {"root": {"dtype": "V1000000000"}, "objects": []}, "unknown kind of value"
    yield {"root": {"times": ["V1000000000", 1]}, "objects": []}, "unknown kind of value"
    yield {"root": {"times": ["datetime64[s]", [{"array": "a"}] * 5000]}, "objects": []}, "damaged"
    yield {"root": {"tuple": {"array": "a"}}, "objects": []}, "unknown kind of value"


@pytest.mark.parametrize(("description", "message"), list(bombs()), ids=range(9))
def test_a_small_file_cannot_ask_for_much(tmp_path, description, message):
    path = forge(tmp_path / "model", description, {"a": np.zeros(100_000, np.float32)})
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            load(path)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_header_that_promises_terabytes_is_refused(tmp_path):
    array = {"dtype": "F32", "shape": [10**12], "data_offsets": [0, 4 * 10**12]}
    header = json.dumps({"__metadata__": {"simplednn.format": "1"}, "a": array}).encode()
    for length in len(header), 2**62:
        (tmp_path / "model").write_bytes(length.to_bytes(8, "little") + header)
        with pytest.raises(ValueError, match="cut off, damaged"):
            load(tmp_path / "model")


@pytest.mark.parametrize(("transitions", "allowed"), [((4, 4), (1, 4, 4)), ((4, 1), (1, 1))])
def test_a_crf_with_misshapen_tables_reaches_no_kernel(transitions, allowed):
    crf = CRF(3)
    crf.transitions, crf.allowed = Parameter(np.zeros(transitions)), np.ones(allowed, bool)
    with pytest.raises(ValueError, match=r"of shape \(k \+ 1, k \+ 1\)"):
        crf.predict([np.ones((2, 3))])


def mutate(description, arrays, chance):
    """Change one setting or one array of the model, and return what was done."""
    names = [name for name in sorted(arrays) if name.startswith("model")]
    if names and chance.random() < 0.5:
        array = np.atleast_1d(arrays[name := chance.choice(names)])
        options = [array[:-1], array[:1], array[:0], array[..., :-1], array[..., :1], array.ravel(), array[None]]
        options += [array.T, array.repeat(9, 0), array.repeat(9, -1), array.ravel()[:1].sum(), array[::-1]]
        options += [array.astype(dtype) for dtype in ("float16", "float64", "int8", "bool")]
        arrays[name] = np.array(chance.choice(options), order="C")
        return name, arrays[name].shape, arrays[name].dtype
    entry = chance.choice([entry for entry in description["objects"] if entry["state"]])
    old = entry["state"].pop(name := chance.choice(sorted(entry["state"])))
    options = [None, True, -1, 0, 1, 40, 2**62, 2**70, 0.5, {"float": "nan"}, "x", [], {"tuple": [1, 40]}]
    options += [{"object": chance.randrange(len(description["objects"]))} for _ in range(5)]
    options += [{"array": chance.choice(names)}] * 2 if names else []
    options += [old - 1, old + 1] * 3 if type(old) is int else []
    if (new := chance.choice([*options, ...])) is not ...:
        entry["state"][name] = new
    return entry["class"], name, new


def is_kernel(frame):
    source = Path(frame.filename)
    return source.is_file() and re.search(rf"@kernel.*\ndef {re.escape(frame.name)}\(", source.read_text("utf-8"))


def fuzz(rounds, seed=0):
    """Loads and uses mutated files, with the check of shapes turned off, as a forger can."""
    resource = pytest.importorskip("resource")
    resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))
    warnings.simplefilter("ignore")
    folder, chance, errors = tempfile.TemporaryDirectory(), random.Random(seed), 0
    for path in FILES * rounds:
        description, arrays = parts_of(path)
        if not any(entry["state"] for entry in description["objects"]):
            continue
        for entry in description["objects"]:
            entry["resized"] = True
        print(path.stem, change := mutate(description, arrays, chance), flush=True)
        try:
            model, x, y = load(forge(Path(folder.name, "model"), description, arrays)).values()
        except ValueError:
            continue
        try:
            use(model, x, y)
            if hasattr(model, "backward"):
                outputs, cache = model.forward(x)
                model.backward(cache, outputs)
        except Exception as error:
            errors += 1
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if isinstance(error, IndexError) and "only integers" not in str(error) and is_kernel(frame):
                print(f"{frame.name} left its arrays: {path.stem}, {change}", file=sys.stderr)
    assert errors > rounds
    folder.cleanup()


@pytest.mark.parametrize(
    ("rounds", "interpreted"),
    [(3, 1), pytest.param(60, 1, marks=pytest.mark.long), pytest.param(20, 0, marks=pytest.mark.long)],
)
def test_mutated_settings_and_arrays_never_crash(rounds, interpreted):
    """Interpreted, every index of a kernel is checked. Compiled, a crash would end the process."""
    pytest.importorskip("sklearn")
    run_python(f"from tests.saving.test_forged_files import fuzz; fuzz({rounds})", NUMBA_DISABLE_JIT=interpreted)
