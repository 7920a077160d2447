"""Compiling, caching and threads, seen from new processes."""

import shutil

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


def test_threads_and_forked_children_give_the_serial_answers():
    script = """
    import multiprocessing, concurrent.futures
    def predict(n):
        return np.concatenate(model(x * n)).tobytes()
    serial = [predict(n) for n in range(1, 17)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(pool.map(predict, range(1, 17)) == serial)
    print(list(concurrent.futures.ThreadPoolExecutor(8).map(predict, range(1, 17))) == serial)
    """
    assert run_python(TRAIN + script).split()[3:] == ["True", "True"]
