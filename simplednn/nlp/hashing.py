"""Feature hashing: numbers for strings with no vocabulary, the same in every process and release."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..simplemath import Ragged, SparseBinaryNDArray, checks
from ..simplemath.kernels import hashing as kernels
from . import strings

_MOST_BUCKETS = 2**32


def hash_ids(
    rows: Iterable[Sequence[str]],
    n_buckets: int = 2**20,
    *,
    word_ngrams: int = 1,
    char_ngrams: tuple[int, int] | None = None,
) -> Ragged:
    """For each list of strings, the ids of its features, repeats included: the input of an `Embedding(n_buckets, ...)`.

    Args:
        word_ngrams: the features are all runs of 1 to this many strings; 0 for none.
        char_ngrams: (shortest, longest): also all pieces of these lengths of each string. As in fastText, a mark before
            and one after the string count as characters.

    >>> hash_ids([["a", "cat"], ["cat"]], 1000, word_ngrams=2).lengths
    array([3, 1])
    """
    if checks.size("n_buckets", n_buckets) > _MOST_BUCKETS:
        raise ValueError(f"expected at most 2**32 buckets, got {n_buckets}")
    most_words, (shortest, longest) = checks.size("word_ngrams", word_ngrams, 0), _piece_lengths(char_ngrams)
    words, row_offsets = strings.flatten(rows)
    codes, word_offsets = strings.code_points(words)
    count = _count_runs(np.diff(row_offsets), 1, most_words) + _count_runs(np.diff(word_offsets) + 2, shortest, longest)
    hashes, ids = np.empty(len(words), np.uint64), np.empty(count, np.int64)
    offsets = np.zeros(len(row_offsets), np.int64)
    with np.errstate(over="ignore"):  # Hashes wrap around, which numpy warns of when the kernel is not compiled.
        kernels.hash_ngrams(
            codes, word_offsets, row_offsets, most_words, shortest, longest, int(n_buckets), hashes, ids, offsets
        )
    return Ragged.unchecked(ids, checks.read_only(offsets))


def hash_features(
    rows: Iterable[Sequence[str]],
    n_buckets: int = 2**20,
    *,
    word_ngrams: int = 1,
    char_ngrams: tuple[int, int] | None = None,
) -> SparseBinaryNDArray:
    """A row of width `n_buckets` for each list of strings, with 1 at its `hash_ids`: the input of a `Dense`.

    >>> hash_features([["word=cat", "suffix=at"], []], 1000)
    SparseBinaryNDArray(shape=(2, 1000), nnz=2, dtype=float32)
    """
    ids = hash_ids(rows, n_buckets, word_ngrams=word_ngrams, char_ngrams=char_ngrams)
    places = (np.arange(len(ids)) << 32).repeat(ids.lengths) | ids.values
    places.sort()
    places = places[np.diff(places, prepend=-1) != 0]
    return SparseBinaryNDArray((len(ids), n_buckets), places >> 32, places & (_MOST_BUCKETS - 1))


def _piece_lengths(char_ngrams: tuple[int, int] | None) -> tuple[int, int]:
    if char_ngrams is None:
        return 1, 0
    if np.shape(char_ngrams) != (2,):
        raise ValueError(f"char_ngrams must be (shortest, longest), such as (3, 5), got {char_ngrams!r}")
    shortest = checks.size("the shortest of char_ngrams", char_ngrams[0])
    return shortest, checks.size("the longest of char_ngrams", char_ngrams[1], shortest)


def _count_runs(lengths: np.ndarray, shortest: int, longest: int) -> int:
    """How many runs of `shortest` to `longest` items there are in sequences of these lengths."""
    if longest < shortest:
        return 0
    if longest > 2**31:
        raise ValueError(f"expected n-grams of at most 2**31 items, got {longest}")
    sizes = np.maximum(np.minimum(lengths, longest) - shortest + 1, 0)  # Each size has one run fewer than the last.
    return int((sizes * (lengths - shortest + 1) - sizes * (sizes - 1) // 2).sum())
