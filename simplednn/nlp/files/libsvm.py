"""LIBSVM's (and SVMlight's) format for sparse rows."""

import numpy as np
from numpy.typing import DTypeLike

from ...simplemath import SparseNDArray, checks
from ...simplemath.kernels import parsing
from .lines import Path, blocks, error_at, opened

MOST_FEATURES = 2**40


def read_libsvm(
    path: Path,
    n_features: int | None = None,
    *,
    zero_based: bool = False,
    dtype: DTypeLike = np.float32,
    encoding: str = "utf-8",
) -> tuple[SparseNDArray, np.ndarray]:
    """The rows and labels of a file (plain or .gz) of lines such as `+1 3:0.5 10:2`.

    The labels are integers if all are whole numbers. `# comments` and `qid:` fields are passed over.

    Args:
        n_features: the width, by default the highest index. For a test file, pass the training data's.
        zero_based: the first feature is 0, as scikit-learn writes it, and not 1.
    """
    dtype, first = checks.float_dtype(dtype), 0 if zero_based else 1
    width = MOST_FEATURES if n_features is None else min(checks.size("n_features", n_features), MOST_FEATURES)
    limit = parsing.FLOAT32_LIMIT if dtype == checks.FLOAT32 else np.inf
    parts = [(np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, dtype))]
    with opened(path) as file, np.errstate(over="ignore"):
        for number, block in blocks(file, path, encoding):
            text = np.frombuffer(block, np.uint8)
            lines, pairs = np.count_nonzero(text == ord("\n")), np.count_nonzero(text == ord(":"))
            labels, ends = np.empty(lines), np.zeros(lines + 1, np.int64)
            columns, values = np.empty(pairs, np.int64), np.empty(pairs)
            fault, at, rows = parsing.libsvm_lines(text, first, width, limit, labels, ends[1:], columns, values)
            if fault:
                field = block[at : at + 60].split(b"\n")[0].split(b" ")[0].decode(errors="ignore")
                raise error_at(path, number, block, at, _cause(fault, field, first, width))
            used = slice(ends[rows])
            parts.append(
                (labels[:rows].copy(), np.diff(ends[: rows + 1]), columns[used].copy(), values[used].astype(dtype))
            )
    labels, lengths, columns, values = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    shape = len(labels), columns.max(initial=-1) + 1 if n_features is None else n_features
    whole = ((labels == np.floor(labels)) & (np.abs(labels) <= 2**53)).all()
    x = SparseNDArray(shape, np.arange(len(labels)).repeat(lengths), columns, values, dtype)
    return x, labels.astype(np.int64) if whole else labels


def _cause(fault: int, field: str, first: int, width: int) -> str:
    if fault == parsing.BAD_LABEL:
        return f"expected the line to start with one number, its label, got {field!r}"
    if fault == parsing.BAD_PAIR:
        return f"expected index:value with a finite value, such as 3:0.5, got {field!r}"
    if fault == parsing.BAD_ORDER:
        return f"expected the indices of a line to rise, got {field!r} after the same or a higher one"
    advice = "; pass zero_based=True if they start at 0" if field.startswith("0:") else ""
    return f"expected indices from {first} to {first + width - 1}, got {field!r}{advice}"
