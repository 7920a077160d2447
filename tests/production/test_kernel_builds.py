"""The kernels' tests again: compiled for other CPUs, with bounds checks, and with arrays against protected pages."""

import os
import signal
import subprocess
import sys

import llvmlite.binding as llvm
import pytest

from tests.support import ROOT, run_python

KERNEL_TESTS = [
    *("tests/simplemath", "tests/test_layers.py", "tests/test_crf.py", "tests/test_activations.py"),
    *("tests/test_losses.py", "tests/test_optimizers.py", "tests/ops/test_fused.py"),
    *("tests/architectures/test_attention.py", "tests/files/test_hashing.py", "tests/files/test_vectors.py"),
    *("tests/recurrent/test_lookups.py", "tests/files/test_corpora.py"),
    *(f"tests/production/test_{kind}_inputs.py" for kind in ("layer", "array", "training")),
]
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
GENERIC = {"NUMBA_CPU_NAME": "generic"}
has_avx2 = pytest.mark.skipif(not llvm.get_host_cpu_features().get("avx2"), reason="this CPU cannot run AVX2 code")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="the protected pages are set up for Linux")


def fenced(statement, side):
    code = f"""
import numpy as np, tests.production.fence
from simplednn.simplemath import compiled
x = np.ones((3, 5), np.float32)
double = compiled(1)(lambda x: x + x)
def shifted(by):
    return np.lib.stride_tricks.as_strided(x.ravel()[max(by, 0) :], (3, 5), (20 if by >= 0 else -20, 4))
{statement}"""
    return subprocess.run([sys.executable, "-c", code], env=os.environ | {"FENCE": side}, cwd=ROOT).returncode


@pytest.mark.long
@on_linux
@pytest.mark.parametrize(("side", "by"), [("end", 1), ("start", -1)])
def test_the_fence_catches_a_read_outside_an_array(side, by):
    assert fenced("assert double(shifted(0)).sum() == 30", side) == 0
    assert fenced(f"double(shifted({by}))", side) == -signal.SIGSEGV


@pytest.mark.long
@pytest.mark.parametrize(
    ("vector_bytes", "build"),
    [
        pytest.param(None, {"FENCE": "end", "NUMBA_BOUNDSCHECK": "1"}, marks=on_linux, id="host-ends"),
        pytest.param(None, {"FENCE": "start", "NUMBA_BOUNDSCHECK": "1"}, marks=on_linux, id="host-starts"),
        pytest.param(32, {"FENCE": "end"} | AVX2, marks=[on_linux, has_avx2], id="avx2"),
        pytest.param(16, {"FENCE": "end"} | GENERIC, marks=on_linux, id="generic"),
    ],
)
def test_the_kernel_tests_pass(vector_bytes, build):
    if vector_bytes:
        assert run_python("from simplednn.simplemath.kernels import host; print(host.VECTOR_BYTES)", **build) == str(
            vector_bytes
        )
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "tests.production.fence", *KERNEL_TESTS]
    command += ["-m", "not long or generated"] if "NUMBA_BOUNDSCHECK" in build else []
    result = subprocess.run(command, env=os.environ | build, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
