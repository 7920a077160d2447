"""Holds the layout of docs/architecture.md: imports point down the list, and optional libraries stay optional."""

import ast
import sys
from importlib.util import resolve_name

import pytest

from .support import ROOT, run_python

LEVELS = [
    ["interop", "sklearn", "plots"],
    ["nlp"],
    ["models"],
    ["training", "serialization", "gradcheck", "relevance", "inspection"],
    ["autodiff"],
    ["layers", "losses", "optimizers", "activations", "initializers"],
    ["module", "parameter", "passes", "saveable", "edits", "extras", "printing", "__version__"],
    ["simplemath"],
]
LEVEL = {name: level for level, names in enumerate(LEVELS) for name in names}
FILES = [path for path in sorted((ROOT / "simplednn").rglob("*.py")) if path != ROOT / "simplednn/__init__.py"]


def imports():
    """(the importing module, what it imports), inside functions too."""
    for path in FILES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((parts, [*base.split("."), alias.name]) for alias in node.names)


def points_up(source, target):
    if source[1:3] == ("simplemath", "kernels") and target[0] == "simplednn":
        return target[1:3] not in (["simplemath", "kernels"], ["simplemath", "checks"])
    return target[0] == "simplednn" and LEVEL.get(target[1], -1) < LEVEL[source[1]]


def knows_the_compiler(source, target):
    return target[0] in ("numba", "llvmlite", "ctypes") and source[1:3] != ("simplemath", "kernels")


@pytest.mark.parametrize("is_wrong", [points_up, knows_the_compiler])
def test_no_import_breaks_the_layout(is_wrong):
    assert is_wrong(("simplednn", "layers", "dense"), ["simplednn", "nlp"] if is_wrong is points_up else ["numba"])
    assert [f"{'.'.join(source)}: {'.'.join(target)}" for source, target in imports() if is_wrong(source, target)] == []


def test_only_the_required_libraries_are_imported():
    script = """
        import sys, numpy, numba, tqdm, safetensors.numpy
        before = set(sys.modules)
        import simplednn, simplednn.nlp, simplednn.autodiff, simplednn.simplemath.ops
        print(*{name.partition(".")[0] for name in sys.modules.keys() - before})
    """
    required = {"simplednn", "numpy", "numba", "llvmlite", "tqdm", "safetensors"}
    assert set(run_python(script).split()) - sys.stdlib_module_names - required == set()
