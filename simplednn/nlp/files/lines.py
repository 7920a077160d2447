"""Reading and writing files, plain or gzipped, in bounded memory and with errors that say where."""

import codecs
import contextlib
import gzip
import io
import itertools
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...serialization.atomic import write_atomically

type Path = str | os.PathLike[str]
LONGEST_LINE = 2**24  # In characters.
BLOCK = 2**18  # How much is read at a time.
_LATER_MARK = re.compile("^\ufeff(?![\t ])".encode(), re.MULTILINE)  # Alone, it is a token.

# Marks bytes that do not decode with a character that no text holds, so that their line can be found.
codecs.register_error("simplednn.mark", lambda error: ("\udcff", error.end))


def file_error(path: Path, number: int, cause: str, unit: str = "line") -> ValueError:
    return ValueError(f"{os.fspath(path)}, {unit} {number}: {cause}")


def error_at(path: Path, number: int, block: bytes, at: int, cause: str) -> ValueError:
    """For a place in a block of lines, the first of which has this number."""
    return file_error(path, number + block.count(b"\n", 0, at), cause)


def undecodable(encoding: str) -> str:
    return f'this is not {encoding} text; pass the file\'s encoding, such as encoding="cp1252" or encoding="utf-16"'


def has_suffix(path: Path, *suffixes: str) -> bool:
    return os.fspath(path).lower().endswith(suffixes)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed if its name ends in .gz."""
    try:
        raw: Any = gzip.open(path) if has_suffix(path, ".gz") else io.FileIO(path)  # noqa: SIM115
        with io.BufferedReader(raw, BLOCK) as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{os.fspath(path)}: the gzip data are cut off or damaged ({error})") from None


def blocks(file: io.BufferedReader, path: Path, encoding: str) -> Iterator[tuple[int, bytes]]:
    """Runs of whole lines as UTF-8, with the number of the first. Each line ends in \\n; a byte-order mark is gone."""
    number = 1
    with io.TextIOWrapper(file, encoding, "simplednn.mark") as reader:
        while True:
            try:
                text = reader.read(BLOCK)
                room = LONGEST_LINE - len(text.rpartition("\n")[2])
                rest = reader.readline(room + 1)
            except UnicodeError:  # Some codecs ignore the handler, as UTF-16 does if it finds no byte-order mark.
                raise file_error(path, number, undecodable(encoding)) from None
            if not text:
                return
            if number == 1 and "\0" in text[:2]:
                raise file_error(path, number, undecodable(encoding))
            text, cause = text.removeprefix("\ufeff") if number == 1 else text, ""
            if len(rest.removesuffix("\n")) > room:
                text, cause = text[: text.rfind("\n") + 1], f"the line is longer than {LONGEST_LINE:,} characters"
            else:
                text += rest if (rest or text).endswith("\n") else rest + "\n"
            try:
                block = text.encode()
            except UnicodeEncodeError as error:
                block, cause = text[: text.rfind("\n", 0, error.start) + 1].encode(), undecodable(encoding)
            yield number, block  # The lines before a fault come first: they may be all that is wanted.
            number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))  # `count` is 10 times slower.
            if cause:
                raise file_error(path, number, cause)


def numbered_blocks(path: Path, encoding: str) -> Iterator[tuple[int, bytes]]:
    """The `blocks` of a file, without the byte-order marks of others that were joined on to it."""
    with opened(path) as file:
        for number, block in blocks(file, path, encoding):
            yield number, _LATER_MARK.sub(b"", block) if b"\xbf" in block and codecs.BOM_UTF8 in block else block


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line's number and its text, without the line end."""
    runs = (block.decode().split("\n")[:-1] for _, block in numbered_blocks(path, encoding))
    return enumerate(itertools.chain.from_iterable(runs), 1)


def write(path: Path, pieces: Iterable[bytes]) -> None:
    """Write a file, gzipped if its name ends in .gz. If that fails, a file already there stays whole."""
    write_atomically(path, _gzipped(pieces) if has_suffix(path, ".gz") else pieces)


def _gzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=16 + zlib.MAX_WBITS)
    yield from map(compressor.compress, pieces)
    yield compressor.flush()
