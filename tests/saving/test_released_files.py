"""Whatever a release has saved must load in every later one. Never rewrite these files: migrate in `load`."""

import contextlib
import importlib
import json
import pkgutil
from pathlib import Path

import pytest

import simplednn
from simplednn.saveable import OWN_CLASSES
from tests.saving.fixtures import use
from tests.saving.forging import description_of

PUBLIC_BASES = {"Activation", "Cell", "Layer", "Loss", "Module", "Optimizer", "RecurrentLayer", "RowLoss", "Schedule"}
EXPECTED = {
    index.parent / name: result
    for index in sorted(Path(__file__).parent.glob("format*/expected.json"))
    for name, result in json.loads(index.read_text("utf-8")).items()
}


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_predicts_as_on_the_day_it_was_saved(path):
    expected = [pytest.approx(item, 1e-3, 1e-4) if type(item) is float else item for item in EXPECTED[path]]
    assert use(*simplednn.load(path).values()) == expected


def test_every_class_that_can_be_saved_is_in_a_file():
    public = set()
    for found in pkgutil.walk_packages(simplednn.__path__, "simplednn."):
        with contextlib.suppress(ImportError):  # It needs an extra.
            public.update(getattr(importlib.import_module(found.name), "__all__", ()))
    bases = {base.__name__ for kind in OWN_CLASSES.values() for base in kind.__bases__} - public | PUBLIC_BASES
    held = {entry["class"] for path in EXPECTED for entry in description_of(path)["objects"]}
    missing = sorted(OWN_CLASSES.keys() - held - bases)
    assert not missing, f"run `python -m tests.saving.fixtures`, with a recipe there if need be, for {missing}"
