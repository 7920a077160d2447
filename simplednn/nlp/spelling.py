"""What a network reads of a word's spelling. Saved models depend on these strings."""

import functools
import itertools
from collections.abc import Iterator
from operator import itemgetter

_ENDS = 10  # Of a long word, so many characters are read at each end.
_LENGTHS = (1, 2, 3, 4)
_CUTS = [("<", itemgetter(slice(n))) for n in _LENGTHS] + [(">", itemgetter(slice(-n, None))) for n in _LENGTHS]


def shortened(words: list[str]) -> list[str]:
    """The words, long ones without their middle."""
    return [word if len(word) <= 2 * _ENDS else word[:_ENDS] + word[-_ENDS:] for word in words]


class _CharacterKinds(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __missing__(self, code: int) -> str:
        c = chr(code)
        return self.setdefault(code, "X" if c.isupper() else "d" if c.isdigit() else "x" if c.isalpha() else c)


_CHARACTER_KINDS = _CharacterKinds()


@functools.lru_cache(maxsize=4096)
def _shape(kinds: str) -> str:
    return "".join([kind for kind, _ in itertools.groupby(kinds)])


def affixes(words: list[str]) -> list[tuple[str, Iterator[str]]]:
    """For each kind of affix, its mark and that affix of each word: the shape, and the first and the last characters.

    >>> [mark + next(kind) for mark, kind in affixes(["Covid-19"])]
    ['=Xx-d', '<c', '<co', '<cov', '<covi', '>9', '>19', '>-19', '>d-19']
    """
    lower = list(map(str.lower, words))
    shapes = map(_shape, map(str.translate, words, itertools.repeat(_CHARACTER_KINDS)))
    return [("=", shapes), *[(mark, map(cut, lower)) for mark, cut in _CUTS]]
