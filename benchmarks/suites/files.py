"""Reading and writing files."""

import csv
import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from hashlib import sha256
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np
import pandas
import safetensors.torch
import torch
from sklearn.datasets import load_svmlight_file

import simplednn
from simplednn import nlp
from simplednn.layers import LSTM, Bidirectional, Dense, Embedding, Sequential

from ..harness import OURS, Row, Side

_FOLDER = tempfile.TemporaryDirectory()
FOLDER = Path(_FOLDER.name)
GENSIM = os.environ.get("GENSIM_PYTHON")  # gensim has no build for our Python, so it runs in another.
SERVE = """
import json, sys
from hashlib import sha256
from gensim.models import KeyedVectors
load = lambda: KeyedVectors.load_word2vec_format(sys.argv[1], binary=True)
loaded = load()
for expression in sys.stdin:
    print(json.dumps(eval(expression)), flush=True)
"""


def sides(*named: tuple[str, Callable[[], Any]], summary: Callable[[Any], Any] = np.asarray) -> Iterator[Side]:
    return (Side(name, run, summary(run()), threads=1) for name, run in named)


def words(count: int) -> list[str]:
    return [f"w{number}" + "é" * int(number % 50 == 0) for number in np.random.default_rng(0).zipf(1.3, count) % 50_000]


def characters(columns: Any) -> list[int]:
    return [sum(map(len, column)) for column in columns]


@functools.cache
def vector_file(name: str, count: int) -> str:
    table = np.random.default_rng(0).normal(0, 0.5, (count, 100))
    nlp.write_vectors(FOLDER / name, nlp.WordVectors([f"w{i}" for i in range(count)], table), decimals=5)
    return str(FOLDER / name)


def gensim_process(path: str) -> Callable[[str], Any]:
    """A function that evaluates an expression where gensim has loaded the file."""
    process = subprocess.Popen([GENSIM, "-c", SERVE, path], stdin=PIPE, stdout=PIPE, text=True, bufsize=1)

    def evaluate(expression: str) -> Any:
        process.stdin.write(expression + "\n")
        return json.loads(process.stdout.readline())

    return evaluate


def binary_vectors() -> Iterator[Side]:
    """The two tables are compared by the bytes of a hash."""
    path = vector_file("vectors.bin", 100_000)
    yield from sides((OURS, lambda: nlp.load_vectors(path).vectors), summary=lambda table: [*sha256(table).digest()])
    gensim = gensim_process(path)
    digest = gensim("[*sha256(loaded.vectors).digest()]")
    yield Side("gensim", functools.partial(gensim, "len(load())"), digest, threads=1)


def neighbours() -> Iterator[Side]:
    path = vector_file("vectors.bin", 100_000)
    for name, find in [
        (OURS, functools.partial(nlp.load_vectors(path).nearest, "w7")),
        ("gensim", functools.partial(gensim_process(path), "loaded.most_similar('w7')")),
    ]:
        yield Side(name, find, [cosine for _, cosine in find()])


def conll(conllu: bool) -> Iterator[Side]:
    path, rest = FOLDER / "corpus", "\t_\tNOUN\tNN\tNumber=Sing\t0\troot\t0:root\t_" if conllu else "\tNN\tB-NP"
    lines = [f"{i % 16 + 1}\t" * conllu + word + rest + "\n" * (i % 16 == 15) for i, word in enumerate(words(200_000))]
    path.write_text("\n".join(lines), "utf-8")
    read, columns = (nlp.read_conllu, [1, 3]) if conllu else (nlp.read_conll, [0, 2])

    def with_pandas() -> list[list[list[str]]]:
        options = {"quoting": csv.QUOTE_NONE, "na_filter": False, "skip_blank_lines": False, "dtype": object}
        frame = pandas.read_table(path, header=None, usecols=columns, **options)
        ends = [*np.flatnonzero(frame[columns[0]] == "").tolist(), len(frame)]
        spans = [slice(before + 1, end) for before, end in zip([-1, *ends], ends, strict=False)]
        return [[*map(frame[column].tolist().__getitem__, spans)] for column in columns]

    yield from sides((OURS, lambda: read(path)), ("pandas", with_pandas), summary=characters)


def table() -> Iterator[Side]:
    path, tokens = FOLDER / "table.csv", words(1_000_000)
    texts = [", " * (i % 60 == 0) + " ".join(tokens[i : i + 20]) for i in range(0, len(tokens), 20)]
    pandas.DataFrame({"text": texts, "label": tokens[: len(texts)]}).to_csv(path)

    def with_pandas() -> list[list[str]]:
        frame = pandas.read_csv(path, usecols=["text", "label"], na_filter=False, dtype=object)
        return [frame["text"].tolist(), frame["label"].tolist()]

    yield from sides((OURS, lambda: nlp.read_csv(path)), ("pandas", with_pandas), summary=characters)


def libsvm() -> Iterator[Side]:
    path, rng = FOLDER / "rows.svm", np.random.default_rng(0)
    columns, values = rng.integers(1, 1000, (20_000, 50)).cumsum(axis=1), rng.random((20_000, 50))
    rows = [map("{}:{:.6f}".format, *row, strict=True) for row in zip(columns.tolist(), values.tolist(), strict=True)]
    path.write_text("".join(f"1 {' '.join(row)}\n" for row in rows))
    yield from sides(
        (OURS, lambda: nlp.read_libsvm(path)[0].data),
        ("scikit-learn", lambda: load_svmlight_file(path, dtype=np.float32)[0].data),
    )


def model_file(loading: bool) -> Iterator[Side]:
    """The peers handle only the weights, with no checksum, and do not wait for the disk."""
    model = Sequential(Embedding(20_000, 100), Bidirectional(LSTM(100, 100)), Dense(200, 17))
    weights = {name: torch.tensor(parameter.value) for name, parameter in model.parameters().items()}

    def copied(path: Path) -> dict[str, torch.Tensor]:  # It maps the file, and would read nothing until later.
        return {name: weight.clone() for name, weight in safetensors.torch.load_file(path).items()}

    for name, thing, save, load in [
        (OURS, model, simplednn.save, simplednn.load),
        ("PyTorch", weights, torch.save, torch.load),
        ("safetensors", weights, safetensors.torch.save_file, copied),
    ]:
        write, read = functools.partial(save, thing, FOLDER / name), functools.partial(load, FOLDER / name)
        write()
        result = read().layers[0].weight.value if name == OURS else read()["0.weight"]
        yield Side(name, read if loading else write, result, threads=1)


def rows() -> Iterator[Row]:
    if GENSIM:
        yield Row("Load 100,000 × 100 binary vectors", binary_vectors, rounds=3)
        yield Row("Ten nearest of 100,000 vectors", neighbours, rounds=3)
    yield Row("Read CoNLL-U, 200,000 words", lambda: conll(True), rounds=3)
    yield Row("Read CoNLL columns, 200,000 words", lambda: conll(False), rounds=3)
    yield Row("Read CSV, 50,000 texts", table, rounds=3)
    yield Row("Read LIBSVM, a million values", libsvm, rounds=3)
    yield Row("Save a 9 MB tagger (we alone checksum it and wait for the disk)", lambda: model_file(False), rounds=3)
    yield Row("Load a 9 MB tagger (we alone verify it and build the model)", lambda: model_file(True), rounds=3)


MEASURE = """
import json, re, sys, time
def status(name):
    return 1024 * int(re.search(name + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
{}
load(sys.argv[1])
before, began = status("VmRSS"), time.perf_counter()
table = load(sys.argv[2]).vectors
print(json.dumps([time.perf_counter() - began, (status("VmHWM") - before) / table.nbytes, table.sum(dtype=float)]))
"""
LOADERS = [
    (sys.executable, "from simplednn.nlp import load_vectors as load"),
    (GENSIM, "from gensim.models import KeyedVectors; load = KeyedVectors.load_word2vec_format"),
]


def report() -> str:
    """Each in a process of its own, after loading a tiny file. Peak memory is read from Linux's /proc."""
    if not GENSIM:
        return "For the rows on word vectors, set GENSIM_PYTHON to a Python that has gensim."
    paths = vector_file("tiny.txt", 2), vector_file("vectors.txt", 400_000)
    commands = [[python, "-c", MEASURE.format(loader), *paths] for python, loader in LOADERS]
    ours, theirs = (json.loads(subprocess.check_output(command)) for command in commands)
    assert ours[2] == theirs[2], "the tables differ"
    return (
        "| Load 400,000 × 100 text vectors | simplednn | gensim | Must |\n|---|---|---|---|\n"
        f"| Time | {ours[0]:.2f} s | {theirs[0]:.1f} s | 2 times as fast; it is {theirs[0] / ours[0]:.1f} |\n"
        f"| Peak memory added, over the table's | {ours[1]:.2f} | {theirs[1]:.2f} | under 1.5 |"
    )
