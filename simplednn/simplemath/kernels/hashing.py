"""Hashes of words, n-grams and numbers. Saved models depend on the values, so they must never change.

A string's hash is 64-bit FNV-1a over its code points, then mixed so that every bit depends on all the others.
"""

import numpy as np

from .jit import kernel

_WORD, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_PIECE = np.uint64(0x9E3779B97F4A7C15)  # Another start, so that the piece "her" of "where" is not the word "her".
_MIX, _HALF = np.uint64(0xD6E8FEB86659FD93), np.uint64(32)
_EDGE = np.uint64(0x110000)  # Stands before and after a word, and is no character.


@kernel()
def _mixed(value: np.uint64) -> np.uint64:
    value = (value ^ value >> _HALF) * _MIX
    return (value ^ value >> _HALF) * _MIX


@kernel()
def _bucket(value: np.uint64, n_buckets: int) -> np.uint64:
    return (_mixed(value) >> _HALF) * np.uint64(n_buckets) >> _HALF


@kernel()
def hash_ngrams(
    codes: np.ndarray,
    word_offsets: np.ndarray,
    row_offsets: np.ndarray,
    most_words: int,
    fewest_characters: int,
    most_characters: int,
    n_buckets: int,
    hashes: np.ndarray,
    ids: np.ndarray,
    id_offsets: np.ndarray,
) -> None:
    """For each word in turn, the buckets of the word n-grams that end with it and of its character n-grams.

    `hashes` is room for one uint64 a word. `ids` needs room for all n-grams, and `id_offsets` gets each row's end.
    """
    count = 0
    for row in range(len(row_offsets) - 1):
        for word in range(row_offsets[row], row_offsets[row + 1]):
            start, stop = word_offsets[word], word_offsets[word + 1]
            value = _WORD
            for i in range(start, stop):
                value = (value ^ np.uint64(codes[i])) * _PRIME
            hashes[word] = value

            value = np.uint64(0)
            for back in range(min(most_words, word - row_offsets[row] + 1)):
                value = _mixed(value) ^ hashes[word - back]
                ids[count] = _bucket(value, n_buckets)
                count += 1

            for first in range(start - 1, stop + 1 if most_characters else start - 1):
                value = _PIECE
                for i in range(first, min(first + most_characters, stop + 1)):
                    value = (value ^ (np.uint64(codes[i]) if start <= i < stop else _EDGE)) * _PRIME
                    if i - first + 1 >= fewest_characters:
                        ids[count] = _bucket(value, n_buckets)
                        count += 1
        id_offsets[row + 1] = count


@kernel()
def split_mix(seeds: np.ndarray, fractions: np.ndarray) -> None:
    """For each uint64 seed, the first output of SplitMix64 as a number in [0, 1)."""
    u64 = np.uint64
    for i in range(len(seeds)):
        z = seeds[i] + u64(0x9E3779B97F4A7C15)
        z = (z ^ z >> u64(30)) * u64(0xBF58476D1CE4E5B9)
        z = (z ^ z >> u64(27)) * u64(0x94D049BB133111EB)
        fractions[i] = np.int64((z ^ z >> u64(31)) >> u64(11)) * 2.0**-53
