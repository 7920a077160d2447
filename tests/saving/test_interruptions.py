"""Real signals, at random moments. Each test runs in a process of its own."""

import itertools
import os
import random
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import simplednn
from simplednn import Trainer, load, save
from simplednn.layers import GRU, BatchNorm, Dense, Dropout, Embedding, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam
from simplednn.passes import active
from tests.support import run_python, weights

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs POSIX signals")


def kill_while_saving(folder):
    """Prints how many kills left the first model, the second, and a half-written file beside it."""
    path, models, chance = Path(folder, "model"), [Dense(300, 1000), Dense(1000, 200)], random.Random(0)
    began = time.perf_counter()
    for model in models:
        save(model, path)
    period, found, unfinished = min(time.perf_counter() - began, 0.05), [0, 0], 0
    for _ in range(100):
        ready, started = os.pipe()
        if not (child := os.fork()):
            try:
                for model in itertools.cycle(models):
                    os.write(started, b".")
                    save(model, path)
            finally:
                os._exit(1)
        for _ in range(chance.randint(1, 2)):
            os.read(ready, 1)
        time.sleep(chance.uniform(0, period))
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        os.close(ready)
        os.close(started)
        left = weights(load(path))
        found[[np.array_equal(left, weights(model)) for model in models].index(True)] += 1
        for partial in path.parent.glob(".*.partial"):
            partial.unlink()
            unfinished += 1
    print(*found, unfinished)


def test_a_hundred_kills_each_leave_the_old_or_the_new_model(tmp_path):
    code = "import sys; from tests.saving.test_interruptions import kill_while_saving as run; run(sys.argv[1])"
    first, second, unfinished = map(
        int, run_python(code, tmp_path, PYTHONWARNINGS="ignore::DeprecationWarning").split()
    )
    assert first + second == 100 and first and second and unfinished


def interrupt_training(folder):
    """Prints how often it was interrupted on the way to the weights of an undisturbed run."""
    rng, epochs = np.random.default_rng(0), 60
    x = [rng.integers(9, size=4) for _ in range(40)]
    y = [ids % 3 for ids in x]

    def new():
        simplednn.seed(0)
        model = Sequential(Embedding(9, 4), GRU(4, 5), BatchNorm(5), Dropout(0.2), Dense(5, 3))
        return Trainer(model, SoftmaxCrossEntropy(), Adam(0.01))

    straight, trainer, interrupts = new(), new(), 0
    straight.fit(x, y, epochs=epochs, batch_size=4, validation=(x, y))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Even if the tests run in the background.
    signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGINT))
    sys.unraisablehook = lambda _: None  # Python drops an interrupt that lands in a destructor.
    while trainer.epochs < epochs:
        try:
            signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-4, 4e-3) * (1 + interrupts // 100))
            trainer.fit(x, y, epochs=epochs - trainer.epochs, batch_size=4, validation=(x, y))
            signal.setitimer(signal.ITIMER_REAL, 0)
        except KeyboardInterrupt:
            interrupts += 1
            scores = trainer.model(x)
            save(trainer, Path(folder, "trainer"))
            trainer = load(Path(folder, "trainer")) if interrupts % 2 else trainer
            assert np.array_equal(trainer.model(x), scores)
    assert np.array_equal(trainer.model(x), straight.model(x)) and trainer.history == straight.history
    print(interrupts)


def test_ctrl_c_leaves_a_usable_model_and_a_trainer_that_resumes_exactly(tmp_path):
    code = "import sys; from tests.saving.test_interruptions import interrupt_training as run; run(sys.argv[1])"
    assert int(run_python(code, tmp_path)) >= 5


def test_an_interrupt_at_any_call_or_return_leaves_no_pass_current():
    model = Embedding(3, 2)
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam())

    def work():
        model([[0, 1]]), model.forward([[0, 1]]), trainer.step([[0, 1]], [[0, 1]])

    def interrupt_at(event):
        events = itertools.count()

        def watch(*_):
            if next(events) == event:
                raise KeyboardInterrupt

        return watch

    work()
    for event in itertools.count():
        try:
            sys.setprofile(interrupt_at(event))
            work()
            sys.setprofile(None)
            break
        except KeyboardInterrupt:
            assert active.get() is None
    assert event > 200 and type(model([[0], [1, 2]])) is list
