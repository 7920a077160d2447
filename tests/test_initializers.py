import functools

import numpy as np
import pytest

import simplednn
from simplednn.initializers import Constant, Glorot, He, Normal, Orthogonal, Uniform
from simplednn.layers import LSTM, Dense, Embedding
from tests.support import assert_same, weights


@pytest.mark.parametrize(
    ("initializer", "mean", "std", "bound"),
    [
        (Glorot(2), 0, 2 * (2 / 500) ** 0.5, 2 * (6 / 500) ** 0.5),
        (He(), 0, (2 / 400) ** 0.5, np.inf),
        (Orthogonal(3), 0, 3 / 20, np.inf),
        (Uniform(1, 3), 2, 3**-0.5, 1),
        (Normal(0.5), 0, 0.5, np.inf),
        (Constant(0.25), 0.25, 0, 0),
    ],
    ids=repr,
)
def test_distribution_and_seed(initializer, mean, std, bound):
    w = Dense(400, 100, initializer=initializer).weight.value
    assert w.dtype == np.float32
    assert abs(w.mean() - mean) <= 0.02 * std and w.std() == pytest.approx(std, rel=0.02)
    assert np.abs(w - mean).max() <= bound * (1 + 1e-6)
    for kind in LSTM, Embedding:
        made = []
        for _ in range(2):
            simplednn.seed(1)
            made.append(weights(kind(3, 4, initializer=initializer)))
        assert_same(*made, 0)


@pytest.mark.parametrize("shape", [(5, 5), (7, 3), (3, 7), (2, 3, 4), (6,)])
def test_orthogonal(shape, rng):
    w = Orthogonal(2)(shape, rng)
    assert w.shape == shape
    assert_same(
        np.linalg.svd(w.reshape(-1, shape[-1]), compute_uv=False) - 2, 0 * np.ones(min(w.size // shape[-1], shape[-1]))
    )


def test_orthogonal_favours_no_sign(rng):
    assert abs(np.mean([Orthogonal()((3, 3), rng)[0, 0] for _ in range(200)])) < 0.15


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="high - low"):
        Uniform(1, 0)
    with pytest.raises(ValueError, match="std"):
        Normal(-1)


def test_twins_draw_from_the_same_initializer():
    layer = Dense(
        2, 2, initializer=functools.partial(lambda own, shape, _: own.random(shape), np.random.default_rng(0))
    )
    assert (layer.twin().weight.value != layer.twin().weight.value).all()


def test_a_twin_is_drawn_anew_also_from_a_copy_and_keeps_its_null_vector():
    table = Embedding(3, 4, null_id=0).astype(np.float64)
    twin = table.twin().weight.value
    assert not twin[0].any() and (twin != table.weight.value)[1:].all()
