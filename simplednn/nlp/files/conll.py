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


def read_conll(path: Path, word: int = 0, tag: int = -1, *, encoding: str = "utf-8") -> tuple[Sentences, Sentences]:
    """The words of each sentence of a file with a token on each line and blank lines between sentences, and their tags.

    Columns are separated by tabs if the first token's are, and otherwise by spaces. There are no comments, so `#` is
    a word. `-DOCSTART-` lines only separate sentences.

    Args:
        word, tag: their columns, counted from 0, or from the right if negative.
    """
    tokens: Sentences = []
    tags: Sentences = []
    width, tabbed, in_sentence = 0, False, False
    for number, line in numbered_lines(path, encoding):
        line = line.rstrip(" \t")
        if not line or line.startswith("-DOCSTART-"):
            in_sentence = False
            continue
        tabbed = tabbed if width else "\t" in line.lstrip(" \t")
        fields = line.split("\t") if tabbed else list(filter(None, line.replace("\t", " ").split(" ")))
        if not width:
            width = len(fields)
            if not (-width <= word < width and -width <= tag < width) or word % width == tag % width:
                cause = f"expected words in column {word} and tags in column {tag}, but the line has {width} column(s)"
                raise file_error(path, number, cause)
        if len(fields) != width:
            cause = f"expected {width} fields separated by {'tabs' if tabbed else 'spaces'}, as for the first token"
            raise file_error(path, number, f"{cause}, got {len(fields)}: {line!r:.80}")
        form, label = fields[word].strip(" ") or fields[word], fields[tag].strip(" ")
        if not form or not label:
            raise file_error(path, number, f"the {'tag' if form else 'word'} is missing")
        if not in_sentence:
            tokens.append([])
            tags.append([])
            in_sentence = True
        tokens[-1].append(form)
        tags[-1].append(label)
    return tokens, tags
