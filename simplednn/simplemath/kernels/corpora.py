"""Words and tags from the lines of CoNLL files, which are given as for scanning.py.

They are copied to `found[0]` and `found[1]`, each after a line end if it starts a sentence and otherwise after a tab.
`used` says how much of each is filled. A reader stops at the first fault, and returns it and where its line starts.
"""

import numpy as np

from .jit import kernel
from .scanning import HASH, MINUS, NEWLINE, POINT, SPACE, TAB, ZERO, byte, skip_blanks, whole_number

FINE, BAD_COUNT, BAD_ID, NO_WORD, NO_TAG, EMPTY_FIELD = range(6)
_DOCUMENT = np.frombuffer(b"-DOCSTART-", np.uint8)


@kernel()
def _split(text: np.ndarray, at: int, tabbed: bool, bounds: np.ndarray) -> tuple[int, int]:
    """Note the start and stop of as many fields as there is room for, without the spaces around their text.

    Returns the number of fields, not counting blank ones at the end, and where the next line starts.
    """
    seen = count = 0
    highest = NEWLINE if tabbed else SPACE
    while True:
        start = at = at if tabbed else skip_blanks(text, at)
        while not (TAB <= byte(text, at) <= NEWLINE or byte(text, at) == highest):
            at += 1
        first, stop = start, at
        while first < stop and byte(text, first) == SPACE:
            first += 1
        while first < stop and byte(text, stop - 1) == SPACE:
            stop -= 1
        if seen < len(bounds):
            bounds[seen, 0], bounds[seen, 1] = first if first < stop else start, stop
        seen += 1
        count = seen if first < stop else count
        if byte(text, at) == NEWLINE:
            return count, at + 1
        at += 1


@kernel()
def _copy(text: np.ndarray, start: int, stop: int, opens: bool, found: np.ndarray, used: np.ndarray, row: int) -> None:
    found[row, used[row]] = NEWLINE if opens else TAB
    for i in range(stop - start):
        found[row, used[row] + 1 + i] = byte(text, start + i)
    used[row] += 1 + stop - start


@kernel()
def conllu_lines(
    text: np.ndarray, tag: int, expected: int, bounds: np.ndarray, found: np.ndarray, used: np.ndarray
) -> tuple[int, int, int]:
    """The third result is, like `expected`, the number of the next word. `bounds` has a row for each column."""
    after = 0
    while after < len(text):
        at = skip_blanks(text, after)
        count, after = _split(text, at, True, bounds)
        if not count:
            expected = 1
        if not count or byte(text, at) == HASH:
            continue
        if count != len(bounds):
            return BAD_COUNT, at, expected
        number, end = whole_number(text, at)
        if end == bounds[0, 1] and number == expected and byte(text, at) != ZERO:
            for column in range(count):
                if bounds[column, 0] == bounds[column, 1]:
                    return EMPTY_FIELD, at, expected
            _copy(text, bounds[1, 0], bounds[1, 1], number == 1, found, used, 0)
            _copy(text, bounds[tag, 0], bounds[tag, 1], number == 1, found, used, 1)
            expected += 1
        else:  # A multiword token such as 3-4, or an empty node such as 3.1.
            joined = end > at and (byte(text, end) == MINUS or byte(text, end) == POINT)
            if not (joined and end + 1 < whole_number(text, end + 1)[1] == bounds[0, 1]):
                return BAD_ID, at, expected
    return FINE, after, expected


@kernel()
def _starts_document(text: np.ndarray, at: int) -> bool:
    same = 0
    while same < len(_DOCUMENT) and byte(text, at + same) == _DOCUMENT[same]:
        same += 1
    return same == len(_DOCUMENT)


@kernel()
def column_lines(
    text: np.ndarray,
    word: int,
    tag: int,
    tabbed: bool,
    opens: bool,
    bounds: np.ndarray,
    found: np.ndarray,
    used: np.ndarray,
) -> tuple[int, int, bool]:
    """The third result says, like `opens`, whether the next word starts a sentence."""
    after = 0
    while after < len(text):
        at = after
        count, after = _split(text, at, tabbed, bounds)
        if not count or _starts_document(text, at):
            opens = True
            continue
        if count != len(bounds):
            return BAD_COUNT, at, opens
        if bounds[word, 0] == bounds[word, 1]:
            return NO_WORD, at, opens
        if bounds[tag, 0] == bounds[tag, 1] or byte(text, bounds[tag, 0]) == SPACE:
            return NO_TAG, at, opens
        _copy(text, bounds[word, 0], bounds[word, 1], opens, found, used, 0)
        _copy(text, bounds[tag, 0], bounds[tag, 1], opens, found, used, 1)
        opens = False
    return FINE, after, opens
