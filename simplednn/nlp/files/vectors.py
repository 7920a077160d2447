"""Loading and writing word vectors, in any of the formats."""

import os
from collections.abc import Container, Iterable, Iterator
from os.path import realpath

import numpy as np

from ...serialization.atomic import write_atomically
from ...simplemath import checks
from ..word_vectors import WordVectors
from . import store, word2vec
from .lines import BLOCK, Path, has_suffix, opened, write
from .word2vec import Run


def load_vectors(
    path: Path,
    *,
    limit: int | None = None,
    vocabulary: Iterable[str] | None = None,
    binary: bool | None = None,
    encoding: str = "utf-8",
) -> WordVectors:
    """Read word2vec text or binary, GloVe or fastText .vec (plain or .gz), or open what `store_vectors` wrote.

    If a word is repeated, its first vector counts.

    Args:
        limit: read only this many vectors from the top, where the most frequent words usually are.
        vocabulary: keep only these words: a `Vocabulary`, a set or a list.
        binary: whether it is word2vec's binary format, should the file's content not tell.
    """
    if limit is None and vocabulary is None and _is_store(path):
        return store.mapped(path)
    rows: dict[str, int] = {}
    table = bytearray()  # Grows in place, where joining the runs would need the memory twice.
    for _, vectors in _new_words(_read(path, limit, binary, encoding), _as_set(vocabulary), rows):
        table += vectors.data
    return WordVectors.unchecked(rows, np.frombuffer(table, np.float32).reshape(-1, vectors.shape[1]))


def write_vectors(path: Path, vectors: WordVectors, *, binary: bool | None = None, decimals: int | None = None) -> None:
    """Write a word2vec file in UTF-8, gzipped if its name ends in .gz. If that fails, a file already there stays whole.

    Args:
        binary: by default, whether the name ends in .bin or .bin.gz.
        decimals: round the numbers of a text file; by default they read back exactly.
    """
    if not isinstance(vectors, WordVectors):
        raise ValueError(f"expected a path and then WordVectors, got a {type(vectors).__name__}")
    if has_suffix(path, ".bin", ".bin.gz") if binary is None else binary:
        write(path, word2vec.binary_pieces(len(vectors), vectors.size, _runs(vectors, np.inf)))
    else:
        decimals = None if decimals is None else checks.size("decimals", decimals, 0)
        write(path, word2vec.text_pieces(len(vectors), vectors.size, _runs(vectors, np.inf), decimals))


def store_vectors(
    path: Path,
    *,
    source: Path | WordVectors | list[Path | WordVectors],
    limit: int | None = None,
    vocabulary: Iterable[str] | None = None,
    binary: bool | None = None,
    encoding: str = "utf-8",
) -> WordVectors:
    """Write vectors to a store, and open it. Neither needs memory for the table, only for the words.

    Args:
        source: a file that `load_vectors` reads with the other arguments, `WordVectors`, or a list of them. The first
            that has a word gives its vector, so `source=[path, more]` adds the missing words to a store.
            `limit` and `vocabulary` then choose among those alone.
    """
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise ValueError("expected at least one source")
    if has_suffix(path, ".gz"):
        raise ValueError(f"a store cannot be compressed, so its name cannot end in .gz: {os.fspath(path)}")
    wanted, rows = _as_set(vocabulary), dict[str, int]()

    def runs() -> Iterator[Run]:
        for each in sources:
            whole = len(sources) > 1 and not isinstance(each, WordVectors) and realpath(each) == realpath(path)
            yield from _new_words(
                _read(each, None if whole else limit, binary, encoding), None if whole else wanted, rows
            )

    write_atomically(path, store.pieces(_of_one_size(runs())))
    return store.mapped(path)


def _is_store(path: Path) -> bool:
    if not os.path.isfile(path):  # Looking into a pipe would use up its start.
        return False
    with open(path, "rb") as file:
        return file.read(len(store.SIGNATURE)) == store.SIGNATURE


def _as_set(vocabulary: Iterable[str] | None) -> set[str] | None:
    if isinstance(vocabulary, str | os.PathLike):
        raise ValueError(f"expected the vocabulary to be a collection of words, got {vocabulary!r:.60}")
    return None if vocabulary is None else set(vocabulary)


def _read(source: Path | WordVectors, limit: int | None, binary: bool | None, encoding: str) -> Iterator[Run]:
    most = np.inf if limit is None else checks.size("limit", limit)
    if isinstance(source, WordVectors):
        yield from _runs(source, most)
    elif _is_store(source):
        yield from _runs(store.mapped(source), most)
    else:
        with opened(source) as file:
            binary = word2vec.is_binary(file.peek(BLOCK), source) if binary is None else binary
            yield from (word2vec.read_binary if binary else word2vec.read_text)(file, source, encoding, most)


def _runs(vectors: WordVectors, limit: float) -> Iterator[Run]:
    yield [], vectors.vectors[:0]
    for run in vectors.runs():
        if run.start < limit:
            run = slice(run.start, min(run.stop, limit))
            yield vectors.words[run], vectors.vectors[run]


def _of_one_size(runs: Iterable[Run]) -> Iterator[Run]:
    size = 0
    for words, vectors in runs:
        if vectors.shape[1] != (size := size or vectors.shape[1]):
            raise ValueError(f"expected sources with vectors of one size, got {size} and {vectors.shape[1]}")
        yield words, vectors


def _new_words(runs: Iterable[Run], wanted: Container[str] | None, rows: dict[str, int]) -> Iterator[Run]:
    """The runs without unwanted and repeated words. `rows` gets the number of each word that is kept."""
    for words, vectors in runs:
        kept = []
        for i, word in enumerate(words):
            if word not in rows and (wanted is None or word in wanted):
                rows[word] = len(rows)
                kept.append(i)
        yield (words, vectors) if len(kept) == len(words) else ([words[i] for i in kept], vectors[kept])
