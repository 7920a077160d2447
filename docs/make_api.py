"""Writes docs/api.md from the docstrings: python docs/make_api.py. It needs the extras that `.[all]` installs."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from simplednn.saveable import declared_arguments

PAGE = Path(__file__).with_name("api.md")
MODULES = [
    "simplednn",
    *("simplednn.layers", "simplednn.activations", "simplednn.initializers", "simplednn.losses"),
    *("simplednn.optimizers", "simplednn.training", "simplednn.gradcheck", "simplednn.models"),
    *("simplednn.relevance", "simplednn.plots", "simplednn.nlp", "simplednn.simplemath", "simplednn.autodiff"),
    *("simplednn.sklearn", "simplednn.interop", "simplednn.interop.dask"),
]
HEAD = """# API reference

Generated from the docstrings by `python docs/make_api.py`. A method is listed under the first class that has it. The
functions of `simplednn.simplemath.ops` have [their own table](ops.md).
"""


def _default(value: Any) -> str:
    if isinstance(value, np.dtype):
        return value.name
    return value.__name__ if inspect.isclass(value) or inspect.isfunction(value) else repr(value).replace("'", '"')


def call(name: str, function: Any) -> str:
    """The signature without its annotations."""
    parts, starred = [], False
    for argument in declared_arguments(function).values():
        stars = {argument.VAR_POSITIONAL: "*", argument.VAR_KEYWORD: "**"}.get(argument.kind, "")
        if argument.kind is argument.KEYWORD_ONLY and not starred:
            parts.append("*")
        starred |= bool(stars) or argument.kind is argument.KEYWORD_ONLY
        default = "" if argument.default is argument.empty else f"={_default(argument.default)}"
        parts += [stars + argument.name + default] * (argument.name not in ("self", "cls"))
    return f"{name}({', '.join(parts)})"


def markdown(docstring: str | None) -> str:
    """Sections such as Args become lists; equations and examples become blocks."""
    blocks = []
    for block in re.split(r"\n\s*\n", inspect.cleandoc(docstring or "")):
        title, _, rest = block.partition("\n")
        if re.fullmatch(r"\w+:", title):
            items = [" ".join(item.split()).partition(": ") for item in re.split(r"\n(?=    \S)", rest)]
            blocks += [title, "\n".join(f"- `{name}`: {text}" if text else f"- {name}" for name, _, text in items)]
        else:
            blocks.append(f"```pycon\n{block}\n```" if block.startswith(">>>") else block)
    return "\n\n".join(blocks)


def members(kind: type, seen: set[Any]) -> Iterator[str]:
    """The documented methods and properties of our own classes that are not yet listed."""
    names = set()
    for base in kind.__mro__:
        for name, member in vars(base).items() if base.__module__.startswith("simplednn") else ():
            function = getattr(member, "__func__", member)
            public = not name.startswith("_") or name == "__call__"
            if public and name not in names and (inspect.isfunction(function) or isinstance(member, property)):
                names.add(name)
                key = name, function.__doc__
                if function.__doc__ and key not in seen:
                    seen.add(key)
                    title = name if isinstance(member, property) else call(name, function)
                    yield f"#### `{title}`\n\n{markdown(function.__doc__)}"


def sections() -> Iterator[str]:
    seen: set[Any] = set()
    yield HEAD + "\n" + " · ".join(f"[{name}](#{name.replace('.', '')})" for name in MODULES)
    for module in map(importlib.import_module, MODULES):
        yield f"## {module.__name__}\n\n{markdown(module.__doc__)}"
        named = [(name, getattr(module, name)) for name in module.__all__]
        roots = [value for _, value in named if inspect.isclass(value)]
        named.sort(key=lambda pair: -sum(root is not pair[1] and pair[1] in root.__mro__ for root in roots))
        for name, value in named:
            if not inspect.ismodule(value) and id(value) not in seen:
                seen.add(id(value))
                defined = inspect.isfunction(value) or (inspect.isclass(value) and not issubclass(value, Exception))
                signature = f"```py\n{call(name, value)}\n```\n\n" if defined else ""
                yield f"### {name}\n\n{signature}{markdown(value.__doc__)}".strip()
                if inspect.isclass(value):
                    yield from members(value, seen)


def page() -> str:
    return "\n\n".join(sections()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
