"""Runs the ```python blocks of the README and of every page under docs/, and follows their relative links."""

import re
import runpy
import sys
from urllib.parse import unquote, urlsplit

import pytest

import simplednn

from .support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
OPTIONAL = {
    *("dask", "distributed", "huggingface_hub", "matplotlib", "onnx", "onnxruntime", "pandas"),
    *("scipy", "sklearn", "spacy", "tokenizers", "torch", "transformers"),
}
FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|\b(?:src|href)=\"([^\"]+)\"")


def name(page):
    return page.relative_to(ROOT).as_posix()


def script(page):
    """The page's Python, with each line where it stands in the page, so that tracebacks give the page's numbers."""
    text, code = page.read_text("utf-8"), ""
    for block in FENCE.finditer(text):
        if block[2] == "python":
            code += "\n" * (text.count("\n", 0, block.start(3)) - code.count("\n"))
            code += re.sub(f"(?m)^{block[1]}", "", block[3])
    return code


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ +(.*?) *$", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    broken = []
    for link in map("".join, LINK.findall(re.sub(r"`[^`]*`", "", prose(page)))):
        address = urlsplit(link)
        target = page.parent / unquote(address.path) if address.path else page
        if address.scheme or address.netloc:
            continue
        if not target.exists() or (
            address.fragment and target.suffix == ".md" and unquote(address.fragment) not in anchors(target)
        ):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", [page for page in PAGES if script(page)], ids=name)
def test_the_code_runs(page, tmp_path, monkeypatch):
    program, threads = tmp_path / f"page_{page.stem}.py", simplednn.get_num_threads()
    program.write_text(script(page), "utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    try:
        runpy.run_path(str(program), run_name="__main__")
    except ModuleNotFoundError as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"the page needs {error.name}, which is not installed")
    finally:
        simplednn.set_num_threads(threads)
        if "matplotlib.pyplot" in sys.modules:
            sys.modules["matplotlib.pyplot"].close("all")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_relative_links_resolve(page):
    assert broken_links(page) == []


def test_the_api_reference_is_current():
    pytest.importorskip("sklearn"), pytest.importorskip("matplotlib"), pytest.importorskip("distributed")
    maker = runpy.run_path(str(ROOT / "docs" / "make_api.py"))
    assert maker["PAGE"].read_text("utf-8") == maker["page"](), "run: python docs/make_api.py"


def test_the_checks_see_what_they_should(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` one\n```python\na = f[0](gone)\n```\n```py\nb\n```\n- item\n  ```python\n  c = 3\n  ```\n"
        '[ok](page.md#a-good-one) [no](#bad) ![no](gone.png) <img src="lost.png"> [far](https://example.org) `f[0](x)`'
    )
    assert script(page) == "\n\na = f[0](gone)" + "\n" * 7 + "c = 3\n"
    assert broken_links(page) == ["#bad", "gone.png", "lost.png"]
