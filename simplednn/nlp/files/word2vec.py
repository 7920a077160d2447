"""The text and binary formats of word2vec. GloVe's is the text format without its header, and fastText's is the same.

A reader gives runs of words with their vectors. Its first run is empty, and tells the size. It allocates for what it
has read, never for what a header promises.
"""

import io
import itertools
import os
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ...simplemath.kernels import parsing
from .lines import BLOCK, LONGEST_LINE, Path, blocks, file_error, has_suffix, undecodable

type Run = tuple[Sequence[str], np.ndarray]
LARGEST_SIZE = 2**16
_HEADER = re.compile(rb"[ \t]*+([0-9]{1,30})[ \t]++([0-9]{1,30})[ \t\r]*+\n")
_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_BLANKS, _FIELD = re.compile(r"[ \t]+"), re.compile(r"[^ \t]+")
_FILLED_LINE = re.compile(rb"^[ \t]*+[^ \t\n].*\n", re.MULTILINE)
_FASTTEXT_MODEL = b"\xba\x16\x4f\x2f"


def _checked_size(path: Path, number: int, size: int) -> int:
    if not 0 < size <= LARGEST_SIZE:
        raise file_error(path, number, f"expected vectors of 1 to {LARGEST_SIZE:,} numbers, got {size:,}")
    return size


def is_binary(start: bytes, path: Path) -> bool:
    """Whether a file that starts with these bytes has a header that is followed by something other than text."""
    if start.startswith(_FASTTEXT_MODEL):
        raise ValueError(f"{os.fspath(path)} is a whole fastText model; load the .vec file that comes with it")
    if not (header := _HEADER.match(start)):
        return False
    size, rest = int(header[2]), start[header.end() :].lstrip(b"\r\n")
    fields = rest.partition(b"\n")[0].split()
    if len(fields) >= size and all(_NUMBER.fullmatch(field.decode("latin-1")) for field in fields[-size:]):
        return False
    vector = rest.partition(b" ")[2][: 4 * size]
    return has_suffix(path, ".bin", ".bin.gz") or bool(re.search(rb"[\0-\x08]|^[^\n]*[\x80-\xff]", vector))


# Text


def read_text(file: io.BufferedReader, path: Path, encoding: str, limit: float) -> Iterator[Run]:
    runs = blocks(file, path, encoding)
    for number, block in runs:  # noqa: B007
        if first := _FILLED_LINE.search(block):
            break
    else:
        raise ValueError(f"{os.fspath(path)} is empty")
    number += block.count(b"\n", 0, first.start())
    if header := _HEADER.fullmatch(first[0]):
        promised, size = int(header[1]), _checked_size(path, number, int(header[2]))
        number, block = number + 1, block[first.end() :]
    else:
        promised, size = -1, _size_of(path, number, first[0].decode())
        block = block[first.start() :]
    yield [], np.zeros((0, size), np.float32)

    left, count = min(limit, promised if header else np.inf), 0
    for number, block in itertools.chain([(number, block)], runs):  # noqa: B020
        room = int(min(left - count, len(block) // (2 * size) + 1))  # A number takes at least two bytes.
        words, vectors, at = _parse_block(path, number, block, room, size)
        yield words, vectors
        count += len(words)
        if count == limit:
            return
        if at < len(block):
            cause = f"the header promises {promised:,} vectors, but there are more"
            raise file_error(path, number + block.count(b"\n", 0, at), cause)
    if count < promised:
        cause = f"the file ends after {count:,} vectors, but its header promises {promised:,}"
        raise file_error(path, number + block.count(b"\n") - 1, cause)


def _size_of(path: Path, number: int, line: str) -> int:
    """The size of the vector on the first line of a file with no header."""
    fields = _BLANKS.split(line.rstrip(" \t\n"), LARGEST_SIZE + 1)[1:]
    size = sum(1 for _ in itertools.takewhile(_NUMBER.fullmatch, reversed(fields)))
    if not size or any(_NUMBER.fullmatch(field) and not field.isdigit() for field in fields[:-size]):
        raise file_error(path, number, f"expected `count size`, or a word and its numbers, got {line[:-1]!r:.80}")
    return _checked_size(path, number, size)


def _parse_block(path: Path, number: int, block: bytes, room: int, size: int) -> tuple[list[str], np.ndarray, int]:
    """Up to `room` words and vectors, and where the rest starts. The kernel leaves unusual lines to `_parse_line`."""
    text, spans = np.frombuffer(block, np.uint8), np.empty((room, 2), np.int64)
    words: list[str] = []
    vectors, at = np.empty((room, size), np.float32), 0
    while True:
        with np.errstate(over="ignore"):
            at, row = parsing.vector_lines(text, at, spans, vectors, len(words))
        words += [block[start:stop].decode() for start, stop in spans[len(words) : row].tolist()]
        if at == len(block) or row == room:
            return words, vectors[:row], at
        end = block.index(b"\n", at)
        try:
            word, vectors[row] = _parse_line(block[at:end].decode(), size)
        except ValueError as error:
            raise file_error(path, number + block.count(b"\n", 0, at), str(error)) from None
        words.append(word)
        at = end + 1


def _parse_line(line: str, size: int) -> tuple[str, list[float]]:
    """The vector is the last fields, and the word is all that precedes them, so it may hold spaces or be one."""
    fields = [*itertools.islice(_FIELD.finditer(line[::-1]), size)]
    numbers, start = [field[0][::-1] for field in reversed(fields)], len(line) - fields[-1].end()
    if len(fields) < size or not start:
        raise ValueError(f"expected a word and {size} numbers, got only {len(fields)} field(s): {line!r:.60}")
    for field in numbers:
        if not _NUMBER.fullmatch(field) or not abs(float(field)) < parsing.FLOAT32_LIMIT:
            raise ValueError(f"expected a word and {size} finite numbers, got {field!r:.40} in place of one")
    word, tabbed = line[: start - 1], line[start - 1] == "\t"
    bare = word.strip(" \t")
    last = bare.rpartition(" ")[2]
    if "\t" in bare or (not tabbed and last != bare and _NUMBER.fullmatch(last) and not last.isdigit()):
        raise ValueError(f"expected {size} numbers, got more; if the word is {bare!r:.60}, put a tab after it")
    return word if tabbed else bare or word, list(map(float, numbers))


def text_pieces(count: int, size: int, runs: Iterable[Run], decimals: int | None) -> Iterator[bytes]:
    yield b"%d %d\n" % (count, size)
    numbers = " ".join(["%.9g" if decimals is None else f"%.{decimals}f"] * size)  # Nine digits tell float32s apart.
    for words, vectors in runs:
        for word, vector in zip(words, vectors.tolist(), strict=True):
            if "\n" in word or "\r" in word or "\t" in word.strip(" \t"):
                raise ValueError(f"the text format cannot hold the word {word!r}; store_vectors takes any word")
            separator = "\t" if word.strip(" \t") not in (word, "") or " " in word.strip(" ") else " "
            yield f"{word}{separator}{numbers % tuple(vector)}\n".encode()


# Binary: after the header, each word, a space, its little-endian float32s, and perhaps a line end.


def read_binary(file: io.BufferedReader, path: Path, encoding: str, limit: float) -> Iterator[Run]:
    if not (header := _HEADER.fullmatch(file.readline(100))):
        raise file_error(path, 1, "expected the header of a binary word2vec file, `count size`")
    promised, size = int(header[1]), _checked_size(path, 1, int(header[2]))
    yield [], np.zeros((0, size), np.float32)

    data, count, wanted, width = b"", 0, min(promised, limit), 4 * size
    while count < wanted:
        if len(data) > LONGEST_LINE:
            raise file_error(path, count + 1, f"the word is longer than {LONGEST_LINE:,} bytes", "vector")
        if not (more := file.read(max(BLOCK, len(data) // 4))):
            cause = f"the file ends after {count:,} vectors, but its header promises {promised:,}"
            raise file_error(path, count + 1, cause, "vector")
        data, at, words, rows = data + more, 0, [], []
        while count < wanted and 0 < (start := data.find(b" ", at) + 1) <= len(data) - width:
            count += 1
            try:
                words.append(data[at : start - 1].removeprefix(b"\n").decode(encoding))
            except UnicodeError:
                raise file_error(path, count, undecodable(encoding), "vector") from None
            rows.append(data[start : (at := start + width)])
        vectors, data = np.frombuffer(b"".join(rows), "<f4").reshape(-1, size), data[at:]
        if not np.isfinite(vectors).all():
            row = int(np.isfinite(vectors).all(axis=1).argmin())
            cause = f"the vector of {words[row]!r} is not finite"
            raise file_error(path, count - len(words) + row + 1, cause, "vector")
        yield words, vectors
    if count < limit and (data + file.read(BLOCK)).strip():
        raise file_error(path, count + 1, f"the header promises {promised:,} vectors, but there are more", "vector")


def binary_pieces(count: int, size: int, runs: Iterable[Run]) -> Iterator[bytes]:
    yield b"%d %d\n" % (count, size)
    for words, vectors in runs:
        for word, vector in zip(words, vectors.astype("<f4"), strict=True):
            if " " in word or "\n" in word:
                raise ValueError(f"the binary format cannot hold the word {word!r}; store_vectors takes any word")
            yield b"%b %b\n" % (word.encode(), vector.tobytes())
