"""Cutting a text into tokens, in any script. Saved classifiers depend on where the cuts fall."""

import functools
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..simplemath import Ragged
from . import strings

# Scripts written without spaces: Thai and Lao, Myanmar, Khmer, Japanese kana, Chinese characters.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_ASCII = re.compile(r"\w+|\S")  # What the pattern below comes to in ASCII text.


@functools.cache
def _pattern() -> re.Pattern[str]:
    """Python's \\w leaves out accents and vowel signs, so it would cut up every word of Hindi."""
    near, far = (
        "".join([c for c in map(chr, codes) if unicodedata.category(c)[0] == "M"])
        for codes in (range(0x10000), range(0x10000, 0x20000))
    )
    letter = rf"[^\W{_UNSPACED}]"
    mark = rf"(?:[{near}\u200c\u200d]|(?![\0-\uffff])[{far}])"  # A set with high code points is slow to search.
    return re.compile(rf"{letter}+(?:{mark}+{letter}*)*|[^\s\ufeff\u200b]{mark}*")


def tokenize(text: str) -> list[str]:
    """Runs of letters and digits, and each other visible character. Without spaces in a script, a letter is a token.

    >>> tokenize("It's 5 km to 東京!")
    ['It', "'", 's', '5', 'km', 'to', '東', '京', '!']
    """
    return (_ASCII if text.isascii() else _pattern()).findall(text)


def distinct_words(sentences: Iterable[Sequence[str]]) -> tuple[list[str], Ragged]:
    """The different tokens in Unicode's composed form, and the sentences as places in that list."""
    tokens, offsets = strings.flatten(sentences)
    place: dict[str, int] = defaultdict(itertools.count().__next__)
    numbers = np.fromiter(map(place.__getitem__, tokens), np.int64, len(tokens))
    return [unicodedata.normalize("NFC", word) for word in place], Ragged.unchecked(numbers, offsets)
