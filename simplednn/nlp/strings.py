"""Many strings as a few arrays, which kernels can read and model files can hold."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from ..simplemath import offsets as _offsets


def flatten(sentences: Iterable[Sequence[str]]) -> tuple[list[str], np.ndarray]:
    """All tokens in one list, and the offsets of the sentences in it."""
    tokens: list[str] = []
    ends = [0]
    for sentence in sentences:
        if type(sentence) is not list and (isinstance(sentence, str | bytes) or not isinstance(sentence, Iterable)):
            raise ValueError(f"expected a list of tokens for each sentence, got {sentence!r:.60}")
        tokens.extend(sentence)
        ends.append(len(tokens))
    return tokens, _offsets.checked(ends, len(tokens))


def join(strings: Sequence[str]) -> tuple[str, np.ndarray]:
    """The strings end to end, and their offsets in characters."""
    try:
        text = "".join(strings)
    except TypeError:
        wrong = next(item for item in strings if not isinstance(item, str))
        raise ValueError(f"expected strings, got {wrong!r:.60}") from None
    return text, _offsets.from_lengths(np.fromiter(map(len, strings), np.int64, len(strings)))


def code_points(strings: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The number of each character of the strings, and the strings' offsets."""
    text, offsets = join(strings)
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4"), offsets


def pack(strings: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The strings' UTF-8 bytes, and their lengths in characters."""
    text, offsets = join(strings)
    return np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8), narrowed(np.diff(offsets))


def unpack(utf8: np.ndarray, lengths: np.ndarray) -> list[str]:
    text = utf8.tobytes().decode("utf-8", "surrogatepass")
    offsets = _offsets.checked(_offsets.from_lengths(lengths), len(text))
    return [text[start:stop] for start, stop in itertools.pairwise(offsets.tolist())]


def narrowed(counts: np.ndarray) -> np.ndarray:
    """Counts in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
