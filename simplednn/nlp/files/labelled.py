"""Texts with a label each: tables, and lines as fastText has them."""

import contextlib
import csv
import itertools
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .lines import LONGEST_LINE, Path, file_error, numbered_lines

type Lines = Iterable[tuple[int, str]]
_DELIMITERS = "\t,;|"
_MOST_TITLE_LINES, _MOST_COLUMNS = 100, 2**16
_QUOTED = re.compile(r' *"[^"]*+(?:""[^"]*+)*+" *')


def read_csv(
    path: Path,
    text: str | int = "text",
    label: str | int = "label",
    *,
    delimiter: str | None = None,
    encoding: str = "utf-8",
) -> tuple[list[str], list[str]]:
    """The texts and labels in two columns of a CSV or TSV file (plain or .gz).

    Args:
        text, label: the columns' names, in any letter case. The header is the first line that has both; a title may
            stand above it. For a file with no header, give their numbers instead, counted from 0.
        delimiter: by default whichever of tab, comma, semicolon and | the header has; with no header, tab or comma.
    """
    if isinstance(text, str) != isinstance(label, str) or text == label:
        raise ValueError(f"expected the names of two columns, or two numbers, got {text!r} and {label!r}")
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"expected the delimiter to be one character, such as ';', got {delimiter!r}")
    if csv.field_size_limit() < LONGEST_LINE:  # Python's own limit is less than a long document.
        csv.field_size_limit(LONGEST_LINE)
    (lines,) = itertools.tee(
        itertools.dropwhile(lambda line: not line[1].strip(" \t"), numbered_lines(path, encoding)), 1
    )
    if isinstance(text, str) and isinstance(label, str):
        delimiter, header, columns = _find_header(path, lines, (text, label), delimiter or _DELIMITERS)
    else:
        first = next(lines, (1, ""))
        delimiter, header, columns = delimiter or ("\t" if "\t" in first[1] else ","), [], [int(text), int(label)]
        lines = itertools.chain([first], lines)
    rows = _tab_rows(path, list(lines)) if delimiter == "\t" else _quoted_rows(path, lines, delimiter)
    return _two_columns(path, rows, header, *columns)


def _find_header(
    path: Path, lines: Iterator[tuple[int, str]], names: tuple[str, str], delimiters: str
) -> tuple[str, list[str], list[int]]:
    """Reads up to the header: its delimiter, its cells, and the numbers of the named columns. `lines` is a tee."""
    first = None
    for number, line in itertools.islice(lines, _MOST_TITLE_LINES + 1):
        first = first or (number, line[:200])
        for delimiter in delimiters:
            if not 0 < line.count(delimiter) < _MOST_COLUMNS:
                continue
            for cells, further in _readings(line, itertools.tee(lines, 1)[0], delimiter):
                found = [_columns_called(name, cells) for name in names]
                if all(found) and found[0] != found[1]:
                    for name, columns in zip(names, found, strict=True):
                        if len(columns) > 1:
                            raise file_error(path, number, f"{len(columns)} columns are called {name!r}")
                    list(itertools.islice(lines, further))
                    return delimiter, cells, [columns[0] for columns in found]
    if not first:
        raise ValueError(f"{os.fspath(path)} is empty")
    cause = f"found no header with the columns {names[0]!r} and {names[1]!r} in {first[1]!r} or below it"
    raise file_error(path, first[0], f"{cause}; pass their names as text= and label=, or numbers if it has no header")


def _readings(line: str, ahead: Lines, delimiter: str) -> list[tuple[list[str], int]]:
    """The cells of a row that starts with this line, and how many more lines it takes. The likelier comes first."""
    found = [(next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)), 0)]
    texts = itertools.chain([line], (text for _, text in itertools.islice(ahead, _MOST_TITLE_LINES)))
    reader = csv.reader(
        (text.rstrip(" ") + "\n" for text in texts), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    with contextlib.suppress(csv.Error):  # A quoted cell may hold line ends, but in a TSV file, hardly tabs too.
        cells = next(reader)
        found.insert(delimiter == "\t" and "\t" in "".join(cells), (cells, reader.line_num - 1))
    return [([cell.strip() for cell in cells], further) for cells, further in found]


def _columns_called(name: str, cells: list[str]) -> list[int]:
    exact = [i for i, cell in enumerate(cells) if cell == name]
    return exact or [i for i, cell in enumerate(cells) if cell.casefold().split() == name.casefold().split()]


def _quoted_rows(path: Path, lines: Lines, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The cells of each row, with the number of its first line."""
    numbers: list[int] = []  # Of the row that is being read.

    def fed() -> Iterator[str]:
        for number, line in lines:
            numbers.append(number)
            if len(line) >= _MOST_COLUMNS and line.count(delimiter) >= _MOST_COLUMNS and '"' not in line:
                raise file_error(path, number, f"the row has more than {_MOST_COLUMNS:,} columns")
            if line[-1:] in blanks and (trimmed := line.rstrip(blanks)).endswith('"'):
                line = trimmed if _ends_a_row('"' * (len(numbers) > 1) + trimmed, delimiter) else line
            yield line + "\n"

    blanks = " \t".replace(delimiter, "")
    try:
        for cells in csv.reader(fed(), delimiter=delimiter, skipinitialspace=True, strict=True):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        cause = f'a quoted cell does not end properly ({error}); a " inside one is written ""'
        raise file_error(path, numbers[0], cause) from None


def _ends_a_row(line: str, delimiter: str) -> bool:
    """Whether it leaves no quoted cell open, to which trailing spaces would belong."""
    reader = csv.reader([line, ""], delimiter=delimiter, skipinitialspace=True)
    next(reader)
    return reader.line_num == 1


def _tab_rows(path: Path, lines: list[tuple[int, str]]) -> Iterable[tuple[int, list[str]]]:
    """Spreadsheets quote cells in TSV as they do in CSV, but corpora do not: there a quote mark is just text."""
    rows = [(number, line.split("\t", _MOST_COLUMNS)) for number, line in lines if line.strip(" \t")]
    with_quotes = [cell for _, cells in rows for cell in cells if '"' in cell]
    if all(map(_QUOTED.fullmatch, with_quotes)):
        return _quoted_rows(path, lines, "\t") if with_quotes else rows
    uneven = len({len(cells) for _, cells in rows}) > 1  # Either cells hold line ends or tabs, or the file is broken,
    if uneven and len({text.count("\t") for _, line in lines if (text := line.rstrip(" \t"))}) > 1:  # or tabs trail.
        try:
            quoted = list(_quoted_rows(path, lines, "\t"))
        except ValueError:
            return rows
        if len({len(cells) for _, cells in quoted if any(map(str.strip, cells))}) == 1:
            return quoted
    return rows


def _two_columns(
    path: Path, rows: Iterable[tuple[int, list[str]]], header: list[str], text: int, label: int
) -> tuple[list[str], list[str]]:
    texts, labels, width = [], [], 0
    named = max((i + 1 for i, name in enumerate(header) if name), default=0)
    for number, cells in rows:
        usual = len(cells) == width > 0 and cells[label].strip(" \t") and not width > named > 0
        if not usual:
            cells = [cell.strip(" \t") for cell in cells]
            if not any(cells):
                continue
            if cause := _fault(cells, named, width := width or len(cells), text, label):
                raise file_error(path, number, cause)
        texts.append(cells[text].strip(" \t"))
        labels.append(cells[label].strip(" \t"))
        if header and labels[-1] == header[label] and texts[-1] == header[text]:
            raise file_error(path, number, "the header is repeated here")
    return texts, labels


def _fault(cells: list[str], named: int, width: int, text: int, label: int) -> str:
    """What is wrong with a row, given how many cells the header names (if any) and how many the first row has."""
    if named and (len(cells) < named or any(cells[named:])):
        advice = "; a cell that holds the delimiter needs quotes" if len(cells) > named else ""
        return f"expected {named} cells, as in the header, got {len(cells)}{advice}"
    if len(cells) != width:
        return f"expected {width} cells, as in the first row, got {len(cells)}"
    if not (-width <= text < width and -width <= label < width) or text % width == label % width:
        return f"expected the columns {text} and {label}, but the row has {width} cell(s)"
    return "" if cells[label] else "the label is missing"


def read_fasttext(
    path: Path, prefix: str = "__label__", *, multilabel: bool = False, encoding: str = "utf-8"
) -> tuple[list[str], list[Any]]:
    """The texts and labels of a file (plain or .gz) of lines such as `__label__spam Buy now`.

    Args:
        prefix: what marks a word as a label, anywhere in the line. With "", the first word is the label.
        multilabel: allow several labels on a line, and give a list of them for each text.
    """
    marked = re.compile(rf"{re.escape(prefix)}(?<![^ \t]{re.escape(prefix)})([^ \t\xa0]*)\xa0?[ \t]*")
    texts, labels = [], []
    for number, line in numbered_lines(path, encoding):
        if line := line.strip(" \t"):
            parts = marked.split(line, maxsplit=0 if prefix else 1)
            found = parts[1::2]
            if not found or not all(found):
                raise file_error(path, number, f"expected a label such as {prefix}spam, got {line!r:.60}")
            if len(found) > 1 and not multilabel:
                raise file_error(path, number, f"the line has {len(found)} labels; pass multilabel=True to get lists")
            texts.append("".join(parts[::2]).rstrip(" \t"))
            labels.append(found if multilabel else found[0])
    return texts, labels
