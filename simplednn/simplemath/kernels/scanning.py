"""Steps through lines of text. `text` is UTF-8 bytes and ends in a line end, at which every scan stops."""

import numpy as np

from .jit import kernel

TAB, NEWLINE, SPACE, HASH, MINUS, POINT, ZERO, NINE = b"\t\n #-.09"
FULL = 10**17  # A further digit could overflow, and is beyond float64's precision.


@kernel()
def byte(text: np.ndarray, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


@kernel()
def skip_blanks(text: np.ndarray, at: int) -> int:
    while byte(text, at) == SPACE or byte(text, at) == TAB:
        at += 1
    return at


@kernel()
def ends_field(found: int) -> bool:
    return (found == SPACE) | (found == NEWLINE) | (found == TAB)


@kernel()
def whole_number(text: np.ndarray, at: int) -> tuple[int, int]:
    """The value of the digits from `at` on, or at least 10**17 if there are more, and where they end."""
    value = 0
    while ZERO <= byte(text, at) <= NINE:
        value = min(value, FULL) * 10 + (byte(text, at) - ZERO)
        at += 1
    return value, at
