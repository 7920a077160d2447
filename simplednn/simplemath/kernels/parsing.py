"""Numbers from the lines of text files, which are given as for scanning.py."""

import numpy as np

from .jit import kernel
from .scanning import FULL, HASH, MINUS, NEWLINE, NINE, POINT, ZERO, byte, ends_field, skip_blanks, whole_number

_PLUS, _COLON, _E, _SMALL_E, _Q, _I, _D = b"+:Eeqid"
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])
FLOAT32_LIMIT = 2.0**128 - 2.0**103  # What is below this rounds to a finite float32.
FINE, BAD_LABEL, BAD_PAIR, BAD_INDEX, BAD_ORDER = range(5)


@kernel()
def _number(text: np.ndarray, at: int) -> tuple[float, int]:
    """The decimal number at `at`, or NaN if there is none, and where it ends.

    The value is digits * 10 ** exponent: exact as `float` is for up to 15 digits and small exponents, and within
    float64's last two bits otherwise.
    """
    negative = byte(text, at) == MINUS
    at += int(negative | (byte(text, at) == _PLUS))
    digits, exponent, start = 0, 0, at
    while ZERO <= byte(text, at) <= NINE:
        if digits < FULL:
            digits = digits * 10 + (byte(text, at) - ZERO)
        else:
            exponent += 1
        at += 1
    if byte(text, at) == POINT:
        at, start = at + 1, start + 1
        while ZERO <= byte(text, at) <= NINE:
            if digits < FULL:
                digits, exponent = digits * 10 + (byte(text, at) - ZERO), exponent - 1
            at += 1
    if at == start:
        return np.nan, at
    if byte(text, at) == _SMALL_E or byte(text, at) == _E:
        sign = byte(text, at + 1)
        start = at + 1 + int((sign == MINUS) | (sign == _PLUS))
        power, at = whole_number(text, start)
        if at == start:
            return np.nan, at
        exponent += -power if sign == MINUS else power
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
        end = skip_blanks(text, at)
        if byte(text, end) != NEWLINE:
            if row == len(vectors) or end > at:
                break
            while not ends_field(byte(text, end)):
                end += 1
            words[row, 0], words[row, 1] = at, end
            if skip_blanks(text, end) != end + 1:
                break
            for column in range(vectors.shape[1]):
                value, end = _number(text, skip_blanks(text, end))
                if not (abs(value) < FLOAT32_LIMIT and ends_field(byte(text, end))):
                    return at, row
                vectors[row, column] = value
            end = skip_blanks(text, end)
            if byte(text, end) != NEWLINE:
                break
            row += 1
        at = end + 1
    return at, row


@kernel()
def _starts_query(text: np.ndarray, at: int) -> bool:
    return byte(text, at) == _Q and byte(text, at + 1) == _I and byte(text, at + 2) == _D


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
        at = skip_blanks(text, at)
        labelled, previous = False, -1
        while byte(text, at) != NEWLINE and byte(text, at) != HASH:
            if not labelled:
                labels[row], end = _number(text, at)
                if not abs(labels[row]) < np.inf:
                    return BAD_LABEL, at, row
            elif previous < 0 and _starts_query(text, at) and byte(text, at + 3) == _COLON:
                _, end = whole_number(text, at + 4)
            else:
                index, end = whole_number(text, at)
                if end == at or byte(text, end) != _COLON:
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
            if not (ends_field(byte(text, end)) or byte(text, end) == HASH):
                return BAD_PAIR if labelled else BAD_LABEL, at, row
            at, labelled = skip_blanks(text, end), True
        if labelled:
            ends[row] = entry
            row += 1
        while byte(text, at) != NEWLINE:
            at += 1
        at += 1
    return FINE, at, row
