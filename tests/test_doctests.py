import doctest
import importlib

import pytest

from tests.support import ROOT

WITH_EXAMPLES = [path for path in sorted((ROOT / "simplednn").rglob("*.py")) if ">>>" in path.read_text("utf-8")]
MODULES = [".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in WITH_EXAMPLES]


@pytest.mark.parametrize("name", MODULES)
def test_examples_in_docstrings(name):
    result = doctest.testmod(importlib.import_module(name))
    assert result.attempted and not result.failed
