"""Numbers from the lines of text files. `text` is UTF-8 bytes and ends in a line end, at which every scan stops."""

import numpy as np

from .jit import kernel

_TAB, _NEWLINE, _SPACE, _HASH, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _COLON, _E, _SMALL_E = b"\t\n #+-.09:Ee"
_Q, _I, _D = b"qid"
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])
_FULL = 10**17  # A further digit could overflow, and is beyond float64's precision.
FLOAT32_LIMIT = 2.0**128 - 2.0**103  # What is below this rounds to a finite float32.
FINE, BAD_LABEL, BAD_PAIR, BAD_INDEX, BAD_ORDER = range(5)


@kernel()
def _byte(text: np.ndarray, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


@kernel()
def _skip_blanks(text: np.ndarray, at: int) -> int:
    while _byte(text, at) == _SPACE or _byte(text, at) == _TAB:
        at += 1
    return at


@kernel()
def _ends_field(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _NEWLINE) | (byte == _TAB)


@kernel()
def _whole_number(text: np.ndarray, at: int) -> tuple[int, int]:
    """The value of the digits from `at` on, or at least 10**17 if there are more, and where they end."""
    value = 0
    while _ZERO <= _byte(text, at) <= _NINE:
        value = min(value, _FULL) * 10 + (_byte(text, at) - _ZERO)
        at += 1
    return value, at


@kernel()
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The decimal number at `at`, or NaN if there is none, and where it ends.

    The value is digits * 10 ** exponent: exact as `float` is for up to 15 digits and small exponents, and within
    float64's last two bits otherwise.
    """
    negative = _byte(text, at) == _MINUS
    at += int(negative | (_byte(text, at) == _PLUS))
    digits, exponent, start = 0, 0, at
    while _ZERO <= _byte(text, at) <= _NINE:
        if digits < _FULL:
            digits = digits * 10 + (_byte(text, at) - _ZERO)
        else:
            exponent += 1
        at += 1
    if _byte(text, at) == _POINT:
        at, start = at + 1, start + 1
        while _ZERO <= _byte(text, at) <= _NINE:
            if digits < _FULL:
                digits, exponent = digits * 10 + (_byte(text, at) - _ZERO), exponent - 1
            at += 1
    if at == start:
        return np.nan, at
    if _byte(text, at) == _SMALL_E or _byte(text, at) == _E:
        sign = _byte(text, at + 1)
        start = at + 1 + int((sign == _MINUS) | (sign == _PLUS))
        power, at = _whole_number(text, start)
        if at == start:
            return np.nan, at
        exponent += -power if sign == _MINUS else power
    if exponent > 308:
        return np.inf if digits else 0.0, at
    value = float(digits) / _POWERS[min(-exponent, 308)] if exponent < 0 else float(digits) * _POWERS[exponent]
    if exponent < -308:
        value /= _POWERS[min(-exponent - 308, 308)]
    return value * (1.0 - 2.0 * negative), at


@kernel()
def vector_lines(text: np.ndarray, at: int, words: np.ndarray, vectors: np.ndarray, row: int) -> tuple[int, int]:
    """Fill `vectors` from `row` on with lines `word number number ...`, and `words` with each word's start and stop.

    Stops at the first line that is anything else but blank, or for which there is no room. Returns where that line
    starts, and the number of the next row.
    """
    while at < len(text):
        end = _skip_blanks(text, at)
        if _byte(text, end) != _NEWLINE:
            if row == len(vectors) or end > at:
                break
            while not _ends_field(_byte(text, end)):
                end += 1
            words[row, 0], words[row, 1] = at, end
            if _skip_blanks(text, end) != end + 1:
                break
            for column in range(vectors.shape[1]):
                value, end = _number(text, _skip_blanks(text, end))
                if not (abs(value) < FLOAT32_LIMIT and _ends_field(_byte(text, end))):
                    return at, row
                vectors[row, column] = value
            end = _skip_blanks(text, end)
            if _byte(text, end) != _NEWLINE:
                break
            row += 1
        at = end + 1
    return at, row


@kernel()
def _starts_query(text: np.ndarray, at: int) -> bool:
    return _byte(text, at) == _Q and _byte(text, at + 1) == _I and _byte(text, at + 2) == _D


@kernel()
def libsvm_lines(
    text: np.ndarray,
    first: int,
    width: int,
    limit: float,
    labels: np.ndarray,
    ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
) -> tuple[int, int, int]:
    """Read lines `label index:value ...`, with indices from `first` and values below `limit`.

    `labels` and `ends` (of each row's entries) need room for every line, `columns` and `values` for every colon.
    Returns the fault, if any, where its field starts, and the number of rows.
    """
    at = row = entry = 0
    while at < len(text):
        at = _skip_blanks(text, at)
        labelled, previous = False, -1
        while _byte(text, at) != _NEWLINE and _byte(text, at) != _HASH:
            if not labelled:
                labels[row], end = _number(text, at)
                if not abs(labels[row]) < np.inf:
                    return BAD_LABEL, at, row
            elif previous < 0 and _starts_query(text, at) and _byte(text, at + 3) == _COLON:
                _, end = _whole_number(text, at + 4)
            else:
                index, end = _whole_number(text, at)
                if end == at or _byte(text, end) != _COLON:
                    return BAD_PAIR, at, row
                value, end = _number(text, end + 1)
                if not abs(value) < limit:
                    return BAD_PAIR, at, row
                if not 0 <= index - first < width:
                    return BAD_INDEX, at, row
                if index <= previous:
                    return BAD_ORDER, at, row
                columns[entry], values[entry], previous = index - first, value, index
                entry += 1
            if not (_ends_field(_byte(text, end)) or _byte(text, end) == _HASH):
                return BAD_PAIR if labelled else BAD_LABEL, at, row
            at, labelled = _skip_blanks(text, end), True
        if labelled:
            ends[row] = entry
            row += 1
        while _byte(text, at) != _NEWLINE:
            at += 1
        at += 1
    return FINE, at, row
