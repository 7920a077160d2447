"""Whatever a file holds, a reader gives a result or a ValueError that names it, in bounded memory."""

import gzip
import random
import struct
import tracemalloc

import numpy as np
import pytest

from simplednn.nlp import WordVectors, load_vectors, read_csv, read_libsvm, store_vectors
from simplednn.nlp.files.lines import LONGEST_LINE
from simplednn.nlp.files.store import SIGNATURE
from tests.files.samples import SAMPLES
from tests.support import run_python

PIECES = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#,-.0:;e_\x80\xff'),
    b"9" * 25,
    b"1e999",
    b"nan",
    b"qid:",
    b"\xef\xbb\xbf",
]


def mutated(content, chance):
    for _ in range(chance.randint(1, 4)):
        at, other = chance.randint(0, len(content)), chance.randint(0, len(content))
        piece = chance.choice([b"", chance.choice(PIECES), chance.choice(PIECES), content[other : other + 12]])
        content = content[:at] + piece + content[at + chance.choice([0, 0, 1, 1, 5, 1000]) :]
    return content


def fuzz(folder, rounds):
    store_vectors(folder / "store", source=WordVectors(["a", "é"], np.eye(2)))
    samples = [(read, text.encode()) for read, text in SAMPLES.values()]
    samples.append((lambda path: read_csv(path, 0, 1), SAMPLES["tsv"][1].encode()))
    samples.append((load_vectors, b"2 2\na " + struct.pack("<2f", 1, 2) + b"\nb " + struct.pack("<2f", 3, 4)))
    samples.append((load_vectors, (folder / "store").read_bytes()))
    chance, refused = random.Random(0), 0
    for read, clean in samples * rounds:
        zipped = chance.random() < 0.1
        path = folder / ("fuzzed.gz" if zipped else "fuzzed")
        path.write_bytes(content := mutated(gzip.compress(clean, mtime=0) if zipped else clean, chance))
        try:
            got = read(path)
        except ValueError as error:
            assert str(error).startswith(str(path)), content
            refused += 1
        else:
            first, second = (got, got.vectors) if isinstance(got, WordVectors) else got
            assert len(first) == len(second), content
            parsed = isinstance(second, np.ndarray) and not clean.startswith(SIGNATURE)  # A store is only mapped.
            assert not parsed or np.isfinite(second).all(), content
    assert 0 < refused < len(samples) * rounds


@pytest.mark.parametrize("rounds", [200, pytest.param(20_000, marks=pytest.mark.long)])
def test_mutated_files(tmp_path, rounds):
    fuzz(tmp_path, rounds)


def test_the_parsing_kernels_stay_inside_their_arrays(tmp_path):
    """As plain Python, where every index is checked."""
    code = "import pathlib, sys; from tests.files.test_hostile_files import fuzz; fuzz(pathlib.Path(sys.argv[1]), 200)"
    run_python(code, tmp_path, NUMBA_DISABLE_JIT=1)


def refusal(read, path, message):
    """The most memory that was in use before the error."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", ["conllu", "conll", "csv", "fasttext", "libsvm", "glove"])
def test_an_endless_line_is_refused_without_being_read(file, name):
    bomb = file(gzip.compress(b"1" * 2**20) * 4096, "four_gigabytes.gz")
    assert refusal(SAMPLES[name][0], bomb, "line 1: the line is longer than 16,777,216") < 4 * LONGEST_LINE


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (load_vectors, b"1000000000000 2\na 1 2\n", "promises 1,000,000,000,000"),
        (load_vectors, b"1000000000000 1\na \0\0\x80?", "promises 1,000,000,000,000"),
        (load_vectors, b"1 1000000000000\na 1 2\n", "vectors of 1 to 65,536 numbers"),
        (load_vectors, b"1 100000000000000000000\na \0\0", "vectors of 1 to 65,536 numbers"),
        (read_libsvm, b"1 99999999999999999999999:1\n", "expected indices from 1 to"),
        (read_csv, b"text,label\n" + b"," * 100_000, "more than 65,536 columns"),
    ],
    ids=range(6),
)
def test_declared_sizes_allocate_nothing(file, read, content, message):
    read(file(SAMPLES["csv" if read is read_csv else "libsvm" if read is read_libsvm else "glove"][1]))  # Compiles.
    assert refusal(read, file(content), message) < 2_000_000


@pytest.mark.parametrize(
    ("start", "piece", "message"),
    [
        (b"1 1\n", b"\0", "vector 1: the word is longer"),
        (b'text,label\n"', b"a" * 1023 + b"\n", "line 2: a quoted cell"),
    ],
    ids=["binary word", "quoted cell"],
)
def test_an_endless_field_is_refused(file, start, piece, message):
    bomb = file(gzip.compress(start) + gzip.compress(piece * (2**20 // len(piece))) * 4096, "four_gigabytes.bin.gz")
    assert refusal(read_csv if b"text" in start else load_vectors, bomb, message) < 10 * LONGEST_LINE
