"""Reading a text file, plain or gzipped, line by line."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator

Path = str | os.PathLike[str]
_UNDECODED = re.compile("[\udc80-\udcff]")  # Where surrogateescape met a byte that it could not decode.


def file_error(path: Path, line: int, cause: str) -> ValueError:
    return ValueError(f"{os.fspath(path)}, line {line}: {cause}")


def numbered_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """Each line's number and its text, without the line end or a byte-order mark."""
    opener, number = gzip.open if os.fspath(path).lower().endswith(".gz") else open, 0
    try:
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if not line.isascii():
                    if _UNDECODED.search(line):
                        raise UnicodeError
                    line = line.removeprefix("\ufeff") if number == 1 else line
                yield number, line.removesuffix("\n")
    except UnicodeError:
        advice = 'pass the file\'s encoding, such as encoding="cp1252" or encoding="utf-16"'
        raise file_error(path, max(number, 1), f"this is not {encoding} text; {advice}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise file_error(path, number + 1, f"the gzip data are cut off or damaged ({error})") from None
