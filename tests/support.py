"""Helpers that several test files share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

from simplednn.simplemath import Ragged, SparseNDArray

ROOT = Path(__file__).parent.parent


def flat(batch):
    """All the numbers of a batch in any form, as one vector."""
    if isinstance(batch, list | tuple):
        return np.concatenate([np.zeros(0), *map(flat, batch)])
    if isinstance(batch, Ragged):
        return flat(batch.rows)
    return np.zeros(0) if batch is None else np.ravel(batch.to_dense() if isinstance(batch, SparseNDArray) else batch)


def assert_same(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(flat(actual), flat(expected), rtol=tolerance, atol=tolerance, equal_nan=False)


def weights(model):
    """A copy of all parameters, as one vector."""
    return flat([parameter.value for parameter in model.parameters().values()])


def randomized(layer, seed=0):
    """With every parameter random, since zero biases and unit gains hide mistakes."""
    rng = np.random.default_rng(seed)
    for parameter in layer.parameters().values():
        parameter.value = rng.normal(0, 0.5, parameter.shape)
    return layer


def sequences(rng, width, lengths=(2, 5, 1, 3)):
    return [rng.normal(size=(length, width)) for length in lengths]


def run_python(code, *arguments, **environment):
    """What a script prints in a new process. It must succeed without a warning."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    result = subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, timeout=600)
    assert (result.returncode, result.stderr) == (0, ""), f"{result.stdout[-500:]}\n{result.stderr[-3000:]}"
    return result.stdout.strip()
