"""Holds the tables of docs/ops.md to the catalogue. Run as a module, it rewrites them."""

import re

from simplednn.simplemath.ops.catalogue import CATALOGUE, REQUIRED
from simplednn.simplemath.ops.conditions import TESTS
from tests.support import ROOT

PAGE = ROOT / "docs" / "ops.md"
SHARED = ["axis=None, keepdims=False, dtype=None", "pred, target, axis=-1, weights=None, mask=None, reduction='mean'"]


def table(header, rows):
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def op_row(op):
    arguments = ", ".join(name if value is REQUIRED else f"{name}={value!r}" for name, value in op.parameters.items())
    arguments = re.sub("|".join(SHARED), "…", arguments)
    theirs = ", ".join(f"`{name}`" for name in op.nd4j.split())
    return f"`{op.name}({arguments})`", theirs, op.kind.name, op.__doc__, "zero" * (not any(op.gradients))


def condition_row(name, test):
    arguments = {"": "", "|x − v|": "v, eps"}.get(test.subject, "v")
    theirs = "AbsoluteEquals" if test.mode is None else re.sub("_(.)", lambda found: found[1].upper(), name)
    mode = "" if test.mode is None else str(test.mode)
    return f"`{name}({arguments})`", f"`{theirs}`", mode, f"{test.subject} {test.words}".strip()


def current(text):
    tables = {
        "ops": table(["Op", "ND4J", "Kind", "Result", "Gradient"], map(op_row, CATALOGUE.values())),
        "conditions": table(
            ["Condition", "ND4J", "Mode", "True where"], map(condition_row, TESTS, TESTS.values(), strict=True)
        ),
    }
    text, count = re.subn(r"(?s)(<!-- (\w+) -->\n).*?(<!-- end)", lambda m: f"{m[1]}{tables[m[2]]}\n{m[3]}", text)
    assert count == len(tables)
    return text


def test_the_tables_are_current():
    text = PAGE.read_text("utf-8")
    assert text == current(text), "run: python -m tests.ops.test_tables"


if __name__ == "__main__":
    PAGE.write_text(current(PAGE.read_text("utf-8")), "utf-8")
