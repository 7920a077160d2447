"""Starting a new process."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator

from ..harness import OURS, Row, Side

SETUP = """
import numpy as np, simplednn
from simplednn.layers import *
def step(model, x, y):
    simplednn.Trainer(model, simplednn.losses.SoftmaxCrossEntropy(), simplednn.optimizers.Adam()).step(x, y)
"""
MLP = "Sequential(Dense(784, 100, 'relu'), Dense(100, 100, 'relu'), Dense(100, 10))"
TAGGER = "Sequential(Embedding(20_000, 100), Bidirectional(LSTM(100, 100)), Dense(200, 17))"
FIRST_RUNS = [
    ("MLP step", f"step({MLP}, np.ones((32, 784)), [1] * 32)", "5 s / 3 s"),
    ("tagger step", f"step({TAGGER}, [[1] * 16] * 32, [[1] * 16] * 32)", "12 s / 6 s"),
]


def python(code: str, **environment: str) -> int:
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True).returncode


def load_and_predict() -> Iterator[Side]:
    folder = tempfile.TemporaryDirectory()
    python(f"{SETUP}simplednn.save({TAGGER}, {os.path.join(folder.name, 'tagger')!r})")

    def ours() -> int:
        return python(f"import simplednn; simplednn.load({os.path.join(folder.name, 'tagger')!r})([[4, 9, 2] * 7])")

    yield Side(OURS, ours, ours(), threads=1)
    yield Side("PyTorch's import alone", lambda: python("import torch"), python("import torch"), threads=1)


def rows() -> Iterator[Row]:
    yield Row("Import, load a tagger and predict, cache warm", load_and_predict, 1.5, 3, rounds=3)


def first_run(code: str) -> float:
    with tempfile.TemporaryDirectory() as cache:
        began = time.perf_counter()
        python(SETUP + code, NUMBA_CACHE_DIR=cache)
        return time.perf_counter() - began


def report() -> str:
    lines = [
        f"| {name} | {min(first_run(code) for _ in range(3)):.1f} s | {limit} |" for name, code, limit in FIRST_RUNS
    ]
    return "\n".join(
        ["| First run ever: whole process, empty cache | simplednn | Must / aim |", "|---|---|---|", *lines]
    )
