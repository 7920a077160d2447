"""When the pool's threads are used, and that nothing depends on it."""

import numpy as np
import pytest

import simplednn
from simplednn.layers import GRU, LSTM, Bidirectional, Sequential
from simplednn.simplemath.kernels.governor import SETTLED_WORK, TRIAL_WORK, Governor


def shared_part(seconds_shared, seconds_alone, governor, now):
    """Of the jobs in two rounds of trials, each job taking the given time."""
    choices = []
    for _ in range(int(2 * SETTLED_WORK / 1e7)):
        choices.append(governor.shares(1e7))
        now[0] += seconds_shared if choices[-1] else seconds_alone
    return np.mean(choices[len(choices) // 2 :])


def test_the_governor_follows_whichever_is_faster_now():
    now = [0.0]
    governor = Governor(lambda: now[0])
    assert shared_part(1, 2, governor, now) > 0.95
    assert shared_part(2, 1, governor, now) < 0.1
    assert governor.shares(2 * TRIAL_WORK)
    assert shared_part(1, 1, governor, now) > 0.95


def test_one_lucky_trial_does_not_idle_the_threads():
    now, choices = [0.0], []
    governor = Governor(lambda: now[0])
    for _ in range(int(SETTLED_WORK / 1e7)):
        choices.append(governor.shares(1e7))
        lucky = not choices[-1] and choices.count(False) < TRIAL_WORK / 1e7
        now[0] += 0.1 if lucky else 1 if choices[-1] else 2
    assert np.mean(choices) > 0.95


@pytest.fixture
def threads():
    before = simplednn.get_num_threads()
    yield simplednn.set_num_threads
    simplednn.set_num_threads(before)


@pytest.mark.parametrize("lengths", [[30], [9, 0, 30, 4, 4, 17]])
@pytest.mark.parametrize("tied", [False, True])
def test_two_directions_give_the_same_bits_side_by_side(rng, threads, lengths, tied):
    lstm = LSTM(20, 90)
    layer = Bidirectional(lstm, reverse=lstm if tied else GRU(20, 90))
    x, dy = ([rng.normal(size=(n, width)) for n in lengths] for width in (20, 180))
    results = []
    for count in 1, 2, 5:
        threads(count)
        layer.zero_grad()
        y, cache = layer.forward(x)
        arrays = [*y, *layer.backward(cache, dy), *[p.grad for p in layer.parameters().values()]]
        results.append(b"".join(array.tobytes() for array in arrays))
    assert results[0] == results[1] == results[2]


def test_a_time_loop_run_in_reverse_equals_one_on_reversed_sequences(rng):
    direct = Bidirectional(LSTM(3, 4, dtype=np.float64))
    wrapped = Bidirectional(Sequential(direct.layer), reverse=Sequential(direct.reverse))
    x, dy = ([rng.normal(size=(n, width)) for n in (5, 0, 2)] for width in (3, 8))
    results = []
    for layer in direct, wrapped:
        y, cache = layer.forward(x)
        results.append(np.hstack([np.vstack(y), np.vstack(layer.backward(cache, dy))]))
    np.testing.assert_allclose(*results, rtol=1e-12)
