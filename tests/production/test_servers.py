"""One model in threads, forked children and spawned workers, and on CPUs that are few or busy."""

import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import simplednn
from simplednn.layers import GRU, LSTM, Bidirectional, Dense, Embedding, Sequential
from simplednn.simplemath.kernels import pool
from tests.support import run_python

SERVER = """
    import multiprocessing, threading
    from concurrent.futures import ThreadPoolExecutor
    from tests.production.test_servers import *
    simplednn.seed(0)
    simplednn.set_num_threads(3)
    model = tagger()
    def answer(n):
        return predict(model, n)
"""


def tagger():
    return Sequential(Embedding(9, 40), Bidirectional(LSTM(40, 40)), GRU(80, 50), Dense(50, 9, "relu"), Dense(9, 3))


def predict(model, n):
    return np.concatenate(model([[1, 2, n % 9] * 5, [4], [5, 6] * n] * (1 + n % 5))).tobytes()


def test_eight_threads_on_one_model():
    model = tagger()
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda n: predict(model, n % 40), range(800)))
    assert answers == [predict(model, n) for n in range(40)] * 20


@pytest.mark.long
def test_eight_threads_from_a_cold_start(tmp_path):
    script = "    print(list(ThreadPoolExecutor(8).map(answer, range(40))) == list(map(answer, range(40))))"
    assert run_python(SERVER + script, NUMBA_CACHE_DIR=tmp_path, NUMBA_THREADING_LAYER="workqueue") == "True"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
def test_forking_while_another_thread_predicts():
    script = """
    serial, stop = list(map(answer, range(9))), threading.Event()
    def serve():
        while not stop.is_set():
            assert answer(8) == serial[8]
    (other := threading.Thread(target=serve)).start()
    for _ in range(10):
        with multiprocessing.get_context("fork").Pool(2) as children:
            print(children.map_async(answer, range(9)).get(120) == serial)
    stop.set(), other.join()
    """
    assert run_python(SERVER + script, PYTHONWARNINGS="ignore::DeprecationWarning").split() == ["True"] * 10


def test_a_model_pickles_to_spawned_workers():
    model = tagger()
    serial = [predict(model, n) for n in range(4)]
    with multiprocessing.get_context("spawn").Pool(2) as workers:
        assert workers.starmap_async(predict, [(model, n) for n in range(4)]).get(300) == serial


@pytest.mark.parametrize(
    ("files", "share", "expected"),
    [
        ({}, "", 8),
        ({}, "2", 2),
        ({"cpu.max": "max 100000"}, "", 8),
        ({"cpu.max": "100000 100000"}, "16", 1),
        ({"cpu.max": "50000 100000"}, "", 1),
        ({"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, "", 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, "", 8),
    ],
)
def test_threads_on_a_host_of_64_cores(tmp_path, monkeypatch, files, share, expected):
    """A container's quota, and the share that a process pool sets."""
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(pool, "_CONTROL_GROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", share)
    assert pool._default_threads() == expected


def test_one_thread_starts_no_workers():
    before, model = simplednn.get_num_threads(), tagger()
    try:
        for count in 3, 1:
            simplednn.set_num_threads(count)
            predict(model, 39)
            assert [thread.name for thread in threading.enumerate()].count("simplednn") == count - 1
    finally:
        simplednn.set_num_threads(before)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system cannot pin a process")
def test_more_threads_than_cores_give_the_serial_answers():
    script = """
    shared = list(map(answer, range(40)))
    simplednn.set_num_threads(1)
    print(list(map(answer, range(40))) == shared)
    """
    pin = "    import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
    assert run_python(pin + SERVER + script) == "True"
