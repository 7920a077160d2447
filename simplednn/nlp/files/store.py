"""Our own file of word vectors, whose table is mapped into memory and not read.

In order, little-endian: 64 bytes that name the format; the table, as float32; each word's length in characters, as
uint32; the words in UTF-8; and four uint64: the number of words, the size, the words' bytes, and a CRC-32 of the
lengths and words. The counts come last so that the file can be written in one pass.
"""

import itertools
import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator

import numpy as np

from .. import strings
from ..word_vectors import WordVectors
from .lines import Path
from .word2vec import Run

SIGNATURE = b"\x89simplednn vectors"
_HEADER, _FOOTER = (SIGNATURE + b" 1\n").ljust(64, b"\0"), struct.Struct("<4Q")


def pieces(runs: Iterable[Run]) -> Iterator[bytes]:
    yield _HEADER
    words: list[str] = []
    for run_words, vectors in runs:
        words += run_words
        yield vectors.astype("<f4", copy=False).tobytes()
    utf8, lengths = strings.pack(words)
    index = lengths.astype("<u4").tobytes() + utf8.tobytes()
    yield index + _FOOTER.pack(len(words), vectors.shape[1], len(utf8), zlib.crc32(index))


def mapped(path: Path) -> WordVectors:
    with open(path, "rb") as file:
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    damaged = ValueError(f"{os.fspath(path)}: the vector store is cut off, damaged, compressed or of a newer format")
    if memory[: len(_HEADER)] != _HEADER:
        raise damaged
    count, size, n_bytes, checksum = _FOOTER.unpack(memory[-_FOOTER.size :])
    table_end = len(_HEADER) + 4 * count * size
    if not 0 < size < 2**32 or table_end + 4 * count + n_bytes + _FOOTER.size != len(memory):
        raise damaged
    index = memory[table_end : -_FOOTER.size]
    if zlib.crc32(index) != checksum:
        raise damaged
    words = strings.unpack(np.frombuffer(index, np.uint8)[4 * count :], np.frombuffer(index, "<u4", count))
    rows = dict(zip(words, itertools.count()))
    if len(rows) != count:
        raise damaged
    return WordVectors.unchecked(rows, np.frombuffer(memory, "<f4", count * size, len(_HEADER)).reshape(count, size))
