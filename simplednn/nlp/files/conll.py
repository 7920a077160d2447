"""Corpora with one token per line."""

import codecs
import itertools
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any

import numpy as np

from ...simplemath.kernels import corpora
from .lines import Path, error_at, numbered_blocks, write

type Sentences = list[list[str]]
COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_TOKEN_LINE = re.compile(rb"^(?!-DOCSTART-)[ \t]*+[^\n]", re.MULTILINE)
_FIELD = re.compile(r"[^\t\n\r ]([^\t\n\r]*[^\t\n\r ])?")


def _column(tag: str) -> int:
    if tag not in COLUMNS[1:]:
        raise ValueError(f"tag must be one of {', '.join(COLUMNS[1:])}, got {tag!r}")
    return COLUMNS.index(tag)


class _Tagged:
    """The words and tags that a kernel finds, block after block."""

    def __init__(self) -> None:
        self.words: Sentences = []
        self.tags: Sentences = []

    def scan(self, kernel: Callable[..., Any], block: bytes, width: int, *settings: Any) -> Any:
        found, used = np.empty((2, len(block)), np.uint8), np.zeros(2, np.int64)
        result = kernel(np.frombuffer(block, np.uint8), *settings, np.empty((width, 2), np.int64), found, used)
        for sentences, row, size in zip((self.words, self.tags), found, used, strict=True):
            continued, *new = row[:size].tobytes().decode().split("\n")
            if continued:
                sentences[-1] += continued[1:].split("\t")
            sentences += [sentence.split("\t") for sentence in new]
        return result


def _line_at(block: bytes, at: int) -> str:
    return block[at : block.index(b"\n", at)].decode().rstrip(" \t")


def read_conllu(path: Path, tag: str = "upos", *, encoding: str = "utf-8") -> tuple[Sentences, Sentences]:
    """The words of each sentence of a CoNLL-U file (plain or .gz), and their tags.

    Args:
        tag: the column to take the tags from: "upos", "xpos", "lemma", "feats", "head", "deprel", ...
    """
    tagged = _Tagged()
    for _ in _conllu_blocks(path, encoding, _column(tag), tagged):
        pass
    return tagged.words, tagged.tags


def _conllu_blocks(path: Path, encoding: str, column: int, tagged: _Tagged) -> Iterator[bytes]:
    """Each block of lines, once it has been checked and its words are in `tagged`."""
    expected = 1
    for number, block in numbered_blocks(path, encoding):
        fault, at, expected = tagged.scan(corpora.conllu_lines, block, len(COLUMNS), column, expected)
        if fault:
            raise error_at(path, number, block, at, _cause(fault, _line_at(block, at), expected))
        yield block


def _cause(fault: int, line: str, expected: int) -> str:
    if fault == corpora.BAD_COUNT:
        return f"expected {len(COLUMNS)} fields separated by tabs, got {line.count('\t') + 1}"
    fields = line.split("\t")
    if fault == corpora.EMPTY_FIELD:
        return f"the {COLUMNS[fields.index('')]} field is empty; write _ for no value"
    return f"expected word number {expected}, got {fields[0].rstrip(' ')!r:.40}"


def write_conllu(
    path: Path, tags: Iterable[Sequence[Any]], *, source: Path, tag: str = "upos", encoding: str = "utf-8"
) -> None:
    """Write a copy of the CoNLL-U file `source` with other tags, and all else as it is. `path` may be `source`.

    Args:
        tags: for each sentence, a tag for each of the words that `read_conllu` gives.
        tag: the column to put them in.
        encoding: of both files.
    """
    lines = _retagged(source, encoding, _column(tag), list(tags))
    write(path, codecs.iterencode((line + "\n" for line in lines), encoding))


def _retagged(source: Path, encoding: str, column: int, tags: list[Sequence[Any]]) -> Iterator[str]:
    """The source is read once, as it may be a pipe. So only at its end is it known whether the tags fit."""
    tagged, content, new = _Tagged(), "", iter(_as_fields(tags))
    for block in _conllu_blocks(source, encoding, column, tagged):
        for line in block.decode().split("\n")[:-1]:
            content = line.strip(" \t")
            fields = [field.strip(" ") or field for field in content.split("\t")]
            if fields[0].isdecimal():
                fields[column] = next(new, "_")
                yield "\t".join(fields)
            else:
                yield line if content.startswith("#") else content
    if content:
        yield ""
    if len(tags) != len(tagged.words):
        raise ValueError(f"got tags for {len(tags)} sentences, but {source} has {len(tagged.words)}")
    for i, (given, words) in enumerate(zip(tags, tagged.words, strict=True)):
        if len(given) != len(words):
            raise ValueError(f"got {len(given)} tags for sentence {i}, which has {len(words)} words in {source}")


def _as_fields(tags: list[Sequence[Any]]) -> list[str]:
    for i, given in enumerate(tags):
        if isinstance(given, str | Mapping | Set):
            kind = "string" if isinstance(given, str) else type(given).__name__
            raise ValueError(f"expected a list of tags for each sentence, got the {kind} {given!r:.40}")
        for one in given:
            if one is None or not _FIELD.fullmatch(str(one)):
                raise ValueError(f"sentence {i} has the tag {one!r}, which fits no field")
    return list(map(str, itertools.chain.from_iterable(tags)))


def read_conll(path: Path, word: int = 0, tag: int = -1, *, encoding: str = "utf-8") -> tuple[Sentences, Sentences]:
    """The words of each sentence of a file with a token on each line and blank lines between sentences, and their tags.

    Columns are separated by tabs if the first token's are, and otherwise by spaces. There are no comments, so `#` is
    a word. `-DOCSTART-` lines only separate sentences.

    Args:
        word, tag: their columns, counted from 0, or from the right if negative.
    """
    if word == 0 and str(path).lower().removesuffix(".gz").endswith(".conllu"):
        raise ValueError(f"{path}: the first column of a CoNLL-U file holds numbers, not words; use read_conllu")
    word, tag = operator.index(word), operator.index(tag)
    tagged, width, tabbed, opens = _Tagged(), 0, False, True
    for number, block in numbered_blocks(path, encoding):
        if not width:
            if not (first := _TOKEN_LINE.search(block)):
                continue
            line = _line_at(block, first.start())
            width = _count_fields(line, tabbed := "\t" in line.lstrip(" \t"))
            if not (-width <= word < width and -width <= tag < width) or word % width == tag % width:
                cause = f"expected words in column {word} and tags in column {tag}, but the line has {width} column(s)"
                raise error_at(path, number, block, first.start(), cause)
        fault, at, opens = tagged.scan(corpora.column_lines, block, width, word % width, tag % width, tabbed, opens)
        if fault:
            cause = f"the {'word' if fault == corpora.NO_WORD else 'tag'} is missing"
            if fault == corpora.BAD_COUNT:
                line = _line_at(block, at)
                cause = f"expected {width} fields separated by {'tabs' if tabbed else 'spaces'}, as for the first token"
                cause += f", got {_count_fields(line, tabbed)}: {line!r:.80}"
            raise error_at(path, number, block, at, cause)
    return tagged.words, tagged.tags


def _count_fields(line: str, tabbed: bool) -> int:
    return line.count("\t") + 1 if tabbed else sum(1 for _ in re.finditer("[^ \t]+", line))
