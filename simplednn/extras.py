"""Importing the libraries that simplednn does not require."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around the imports of an optional library: if it is missing, the error says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error}. It comes with simplednn's extra '{extra}': in a clone of simplednn, "
            f'run pip install ".[{extra}]"',
            name=error.name,
        ) from error
