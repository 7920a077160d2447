"""Remembers what is derived from a model's structure, for as long as no model has been edited.

Walking a model for its parameters costs as much as a small training step, and the structure rarely changes.
"""

import functools
from collections.abc import Callable
from typing import Any

_edition = object()


def note_edit() -> None:
    """Called whenever an attribute of a module is set or a parameter is made. Changing weights is no edit."""
    global _edition
    _edition = object()


def until_edited[T](compute: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keep the result of `compute(module)` in the module. It must not depend on what is inside lists or dicts."""

    @functools.wraps(compute, updated=())
    def remembered(module: Any) -> T:
        try:
            edition, result = module._memory[compute]
            if edition is _edition:
                return result
        except KeyError:
            pass
        except AttributeError:
            object.__setattr__(module, "_memory", {})
        edition, result = _edition, compute(module)
        module._memory[compute] = edition, result
        return result

    return remembered
