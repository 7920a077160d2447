"""Corpora with one token per line."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .lines import Path, file_error, numbered_lines, write

type Sentences = list[list[str]]
COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NO_WORD = re.compile(r"[0-9]+[-.][0-9]+")  # The id of a multiword token or of an empty node.
_FIELD = re.compile(r"[^\t\n\r ]([^\t\n\r]*[^\t\n\r ])?")


def _column(tag: str) -> int:
    if tag not in COLUMNS[1:]:
        raise ValueError(f"tag must be one of {', '.join(COLUMNS[1:])}, got {tag!r}")
    return COLUMNS.index(tag)


def _conllu_lines(path: Path, encoding: str) -> Iterator[tuple[str, list[str] | None]]:
    """Each line, with its fields if it is a word."""
    expected = 1
    for number, line in numbered_lines(path, encoding):
        content = line.strip(" \t")
        if not content:
            expected = 1
        if not content or content[0] == "#":
            yield line if content else "", None
            continue
        fields = content.split("\t", len(COLUMNS))
        if len(fields) != len(COLUMNS):
            count = content.count("\t") + 1
            raise file_error(path, number, f"expected {len(COLUMNS)} fields separated by tabs, got {count}")
        if " " in content:
            fields = [field.strip(" ") or field for field in fields]
        if fields[0] == str(expected):
            if "\t\t" in content:
                raise file_error(path, number, f"the {COLUMNS[fields.index('')]} field is empty; write _ for no value")
            expected += 1
            yield line, fields
        elif _NO_WORD.fullmatch(fields[0]):
            yield content, None
        else:
            raise file_error(path, number, f"expected word number {expected}, got {fields[0]!r:.40}")


def read_conllu(path: Path, tag: str = "upos", *, encoding: str = "utf-8") -> tuple[Sentences, Sentences]:
    """The words of each sentence of a CoNLL-U file (plain or .gz), and their tags.

    Args:
        tag: the column to take the tags from: "upos", "xpos", "lemma", "feats", "head", "deprel", ...
    """
    column = _column(tag)
    tokens: Sentences = []
    tags: Sentences = []
    for _, fields in _conllu_lines(path, encoding):
        if fields:
            if fields[0] == "1":
                tokens.append([])
                tags.append([])
            tokens[-1].append(fields[1])
            tags[-1].append(fields[column])
    return tokens, tags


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
    lengths: list[int] = []
    line = ""
    for line, fields in _conllu_lines(source, encoding):
        if fields:
            if fields[0] == "1":
                lengths.append(0)
            sentence, word = len(lengths) - 1, lengths[-1]
            if sentence < len(tags) and word < len(tags[sentence]):  # Otherwise count on, for the error below.
                fields[column] = str(tags[sentence][word])
                if tags[sentence][word] is None or not _FIELD.fullmatch(fields[column]):
                    raise ValueError(f"sentence {sentence} has the tag {tags[sentence][word]!r}, which fits no field")
            lengths[-1] += 1
        yield "\t".join(fields) if fields else line
    if line:
        yield ""
    if len(tags) != len(lengths):
        raise ValueError(f"got tags for {len(tags)} sentences, but {source} has {len(lengths)}")
    for i, (given, length) in enumerate(zip(tags, lengths, strict=True)):
        if isinstance(given, str):
            raise ValueError(f"expected a list of tags for each sentence, got the string {given!r:.40}")
        if len(given) != length:
            raise ValueError(f"got {len(given)} tags for sentence {i}, which has {length} words in {source}")


def read_conll(path: Path, word: int = 0, tag: int = -1, *, encoding: str = "utf-8") -> tuple[Sentences, Sentences]:
    """The words of each sentence of a file with a token on each line and blank lines between sentences, and their tags.

    Columns are separated by tabs if the first token's are, and otherwise by spaces. There are no comments, so `#` is
    a word. `-DOCSTART-` lines only separate sentences.

    Args:
        word, tag: their columns, counted from 0, or from the right if negative.
    """
    if word == 0 and str(path).lower().removesuffix(".gz").endswith(".conllu"):
        raise ValueError(f"{path}: the first column of a CoNLL-U file holds numbers, not words; use read_conllu")
    tokens: Sentences = []
    tags: Sentences = []
    width, tabbed, in_sentence = 0, False, False
    for number, line in numbered_lines(path, encoding):
        line = line.rstrip(" \t")
        if not line or (line[0] == "-" and line.startswith("-DOCSTART-")):
            in_sentence = False
            continue
        tabbed = tabbed if width else "\t" in line.lstrip(" \t")
        fields = line.split("\t") if tabbed else line.replace("\t", " ").split(" ")
        if not tabbed and "" in fields:
            fields = list(filter(None, fields))
        if not width:
            width = len(fields)
            if not (-width <= word < width and -width <= tag < width) or word % width == tag % width:
                cause = f"expected words in column {word} and tags in column {tag}, but the line has {width} column(s)"
                raise file_error(path, number, cause)
        if len(fields) != width:
            cause = f"expected {width} fields separated by {'tabs' if tabbed else 'spaces'}, as for the first token"
            raise file_error(path, number, f"{cause}, got {len(fields)}: {line!r:.80}")
        form, label = fields[word], fields[tag]
        if tabbed and " " in line:
            form, label = form.strip(" ") or form, label.strip(" ")
        if not form or not label:
            raise file_error(path, number, f"the {'tag' if form else 'word'} is missing")
        if not in_sentence:
            tokens.append([])
            tags.append([])
            in_sentence = True
        tokens[-1].append(form)
        tags[-1].append(label)
    return tokens, tags
