"""The library's own random generator. numpy's global one is neither used nor disturbed."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np

_generator: np.random.Generator | None = None
_local: ContextVar[np.random.Generator | None] = ContextVar("simplednn.generator", default=None)


def seed(value: int | None) -> None:
    """Make the initial weights, dropout and shuffling of everything built from now on repeatable."""
    global _generator
    _generator = np.random.default_rng(value)


@contextlib.contextmanager
def seeded(value: int | None) -> Iterator[None]:
    """Like `seed`, for a `with` block and its thread alone. With None, the block draws as it would anyway."""
    token = _local.set(_local.get() if value is None else np.random.default_rng(value))
    try:
        yield
    finally:
        _local.reset(token)


def generator() -> np.random.Generator:
    if (local := _local.get()) is not None:
        return local
    if _generator is None:
        seed(None)
    assert _generator is not None
    return _generator


def draw_seed() -> int:
    return int(generator().integers(2**63))
