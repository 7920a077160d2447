"""Corpora with one token per line."""

import re

from .lines import Path, file_error, numbered_lines

Sentences = list[list[str]]
COLUMNS = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")
_NO_WORD = re.compile(r"\d+[-.]\d+")  # The id of a multiword token or of an empty node.


def read_conllu(path: Path, tag: str = "upos", *, encoding: str = "utf-8") -> tuple[Sentences, Sentences]:
    """The words of each sentence of a CoNLL-U file (plain or .gz), and their tags.

    Args:
        tag: the column to take the tags from: "upos", "xpos", "lemma", "feats", "head", "deprel", ...
    """
    if tag not in COLUMNS:
        raise ValueError(f"tag must be one of {', '.join(COLUMNS)}, got {tag!r}")
    column, expected = COLUMNS.index(tag), 1
    tokens: Sentences = []
    tags: Sentences = []
    for number, line in numbered_lines(path, encoding):
        line = line.strip(" \t")
        if not line:
            expected = 1
        if not line or line.startswith("#"):
            continue
        fields = line.split("\t")
        if len(fields) != len(COLUMNS):
            raise file_error(path, number, f"expected {len(COLUMNS)} fields separated by tabs, got {len(fields)}")
        if fields[0] != str(expected):
            if _NO_WORD.fullmatch(fields[0]):
                continue
            raise file_error(path, number, f"expected word number {expected}, got {fields[0]!r}")
        if expected == 1:
            tokens.append([])
            tags.append([])
        tokens[-1].append(fields[1])
        tags[-1].append(fields[column])
        expected += 1
    return tokens, tags
