"""The library's own random generator. numpy's global one is neither used nor disturbed."""

import numpy as np

_generator: "np.random.Generator | None" = None


def seed(value: int | None) -> None:
    """Make the initial weights, dropout and shuffling of everything built from now on repeatable."""
    global _generator
    _generator = np.random.default_rng(value)


def generator() -> "np.random.Generator":
    if _generator is None:
        seed(None)
    assert _generator is not None
    return _generator


def draw_seed() -> int:
    return int(generator().integers(2**63))
