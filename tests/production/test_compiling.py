"""Compiling and caching, seen from new processes."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import ROOT, run_python

TRAIN = """
    import numpy as np, simplednn
    from simplednn.layers import *
    simplednn.seed(0)
    model = Sequential(Embedding(9, 40), Dropout(0.1), Bidirectional(LSTM(40, 40)), GRU(80, 5), Dense(5, 3))
    trainer = simplednn.Trainer(model, simplednn.losses.SoftmaxCrossEntropy(), simplednn.optimizers.Adam(0.01))
    x = [[1, 2, 3] * 5, [4], [5, 6] * 9]
    print(*[trainer.step(x, [[i % 3 for i in s] for s in x]) for _ in range(3)])
"""
FORBID_COMPILING = """
    import llvmlite.binding, numba.core.compiler
    numba.core.compiler.compile_extra = llvmlite.binding.TargetMachine.emit_object = None
"""


def losses(*arguments, **environment):
    return np.array(run_python(*arguments, **environment).split(), float)


@pytest.fixture(scope="module")
def expected():
    return losses(TRAIN)


def test_import_compiles_nothing(tmp_path):
    assert run_python(FORBID_COMPILING + "    import simplednn, simplednn.nlp", NUMBA_CACHE_DIR=tmp_path) == ""


def test_a_second_process_compiles_nothing_even_for_other_sizes(expected):
    assert losses(FORBID_COMPILING + TRAIN).tolist() == expected.tolist()
    assert len(losses(FORBID_COMPILING + TRAIN.replace("40", "33").replace("80", "66"))) == 3


def test_without_the_compiler(expected):
    np.testing.assert_allclose(losses(FORBID_COMPILING + TRAIN, NUMBA_DISABLE_JIT=1), expected, rtol=1e-5)


def test_with_nowhere_to_write(expected):
    refuse = "    import os; os.access = lambda *_, **__: False\n"  # Permissions would not stop root.
    assert losses(refuse + TRAIN).tolist() == expected.tolist()


def test_a_change_in_any_kernel_file_reaches_the_next_process(tmp_path):
    package = shutil.copytree(ROOT / "simplednn", tmp_path / "simplednn", ignore=shutil.ignore_patterns("__pycache__"))
    script = f"""
        import sys; sys.path.insert(0, {str(tmp_path)!r})
        import numpy as np, simplednn
        print(simplednn.simplemath.compiled(1)(lambda x: -x)(np.ones((1, 1))).item())
    """
    assert run_python(script) == "-1.0"
    functions = package / "simplemath/kernels/functions.py"
    functions.write_text(functions.read_text().replace("operator.neg", "lambda x: x * 7"))
    assert run_python(script) == "7.0"


SMALL = """
    import sys, numpy as np, simplednn
    simplednn.seed(0)
    print(simplednn.layers.Dense(70, 90, "tanh", dtype=sys.argv[1])(np.ones((99, 70))).sum().item())
"""


def test_a_damaged_cache_costs_only_time(tmp_path):
    """Empty, cut-off and altered files are compiled again and replaced."""
    clean = run_python(SMALL, "float32", NUMBA_CACHE_DIR=tmp_path)
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert len(files) > 10
    for number, path in enumerate(files):
        code = path.read_bytes()
        path.write_bytes([b"", code[: len(code) // 2], code[:-40] + bytes([code[-40] ^ 1]) + code[-39:]][number % 3])
    assert run_python(SMALL, "float32", NUMBA_CACHE_DIR=tmp_path) == clean
    assert run_python(FORBID_COMPILING + SMALL, "float32", NUMBA_CACHE_DIR=tmp_path) == clean


@pytest.mark.long
@pytest.mark.skipif(os.name != "posix", reason="it limits the size of files with setrlimit")
def test_a_full_disk_does_not_poison_the_cache(tmp_path):
    full = "    import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))\n"
    clean = run_python(SMALL, "float32")
    assert run_python(full + SMALL, "float32", NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1) == clean
    assert 700 in [path.stat().st_size for path in tmp_path.rglob("*")]
    assert run_python(SMALL, "float32", NUMBA_CACHE_DIR=tmp_path) == clean


@pytest.mark.long
def test_eight_cold_processes_of_two_precisions_and_two_cpus_share_a_cache(tmp_path):
    def run(job, code=SMALL, **environment):
        return run_python(code, job[0], **job[1], **environment)

    jobs = [(dtype, cpu) for dtype in ("float32", "float64") for cpu in ({}, {"NUMBA_CPU_NAME": "generic"})]
    with ThreadPoolExecutor(8) as processes:
        cold = list(processes.map(lambda job: run(job, NUMBA_CACHE_DIR=tmp_path), jobs * 2))
    assert cold == list(map(run, jobs)) * 2
    assert [run(job, FORBID_COMPILING + SMALL, NUMBA_CACHE_DIR=tmp_path) for job in jobs] == cold[:4]


def test_importing_and_training_leave_the_host_as_it_was():
    """Its environment, its thread settings and its floating-point mode."""
    before = """
    import os, numba, numpy as np
    def host():
        return dict(os.environ), numba.config.NUMBA_NUM_THREADS, np.geterr(), float(np.float32(1e-38) / np.float32(8))
    before = host()
    """
    assert run_python(before + TRAIN + "    print(host() == before, before[-1] > 0)").split()[3:] == ["True", "True"]
