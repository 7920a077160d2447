"""The built-in function through which formulas run counts references by hand, on every way out."""

import sys
import weakref

import numpy as np
import pytest

from simplednn.simplemath import compiled
from simplednn.simplemath.kernels.pool import pool

LABEL = ("a setting",)


@compiled(rows=2)
def twice(x, y, weight, label):
    return (x + y) @ weight, x, label


@pytest.fixture
def arguments():
    return np.ones((70, 90)), np.ones((70, 90)), np.ones((90, 80)), LABEL


def references(arguments):
    return [sys.getrefcount(value) for value in (*arguments, arguments[0].dtype, None, *twice._plans.values())]


def test_a_call_keeps_nothing_and_gives_up_nothing(arguments):
    twice(*arguments)
    before = references(arguments)
    for _ in range(100):
        output = weakref.ref(twice(*arguments)[0])
    assert references(arguments) == before and output() is None


def test_neither_does_one_that_is_refused(arguments):
    def refuse():
        with pytest.raises(ValueError, match="do not fit together"):
            twice(arguments[0], arguments[1][1:], *arguments[2:])

    refuse()
    before = references(arguments)[:4]
    for _ in range(100):
        refuse()
    assert references(arguments)[:4] == before


def test_ctrl_c_while_asking_for_threads_comes_through(arguments, monkeypatch):
    def interrupt(work):
        raise KeyboardInterrupt

    twice(*arguments)
    before = references(arguments)[:4]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pool, "threads", 2)
        patch.setattr(pool.governor, "shares", interrupt)
        twice(*arguments)
    assert references(arguments)[:4] == before and (twice(*arguments)[0] == 180).all()


def test_an_output_that_no_memory_can_hold_is_a_memory_error(arguments):
    many = np.broadcast_to(arguments[0][0], (2**46, 90))
    with pytest.raises(MemoryError):
        twice(many, many, *arguments[2:])
