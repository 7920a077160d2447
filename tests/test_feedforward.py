"""What the table of layers cannot check about the feed-forward layers, pools and merges: edge cases and bad input."""

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.gradcheck import check_layer
from simplednn.layers import (
    FOFE,
    GRU,
    Activate,
    Affine,
    Average,
    BatchNorm,
    Biaffine,
    Bidirectional,
    Concat,
    ConcatDense,
    Conv1D,
    Cosine,
    Dense,
    Difference,
    Distance,
    Embedding,
    Highway,
    LastPool,
    LayerNorm,
    MaxPool,
    MeanPool,
    Product,
    Recirculation,
    Residual,
    Sequential,
    SquaredDistance,
    Sum,
    SumPool,
)
from simplednn.losses import MSE, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, Adam
from simplednn.simplemath import Ragged, SparseNDArray
from tests.support import assert_same, flat, randomized, run_python, sequences, weights


def both_passes(layer, x, dy=None):
    y, cache = layer.forward(x)
    return y, layer.backward(cache, np.ones_like(y) if dy is None else dy)


@pytest.mark.parametrize(("pool", "expected"), [(MaxPool, -1), (MeanPool, -2), (LastPool, -1), (SumPool, -4)])
def test_a_pool_sees_only_its_own_sequence(pool, expected):
    assert pool()([[[-3], [-1]], [], [[5]] * 4])[:2].tolist() == [[expected], [0]]


def test_a_tie_for_the_maximum_passes_the_gradient_once():
    assert flat(both_passes(MaxPool(), [[[2.0], [2.0], [1.0]]], [[3.0]])[1]).tolist() == [3, 0, 0]


@pytest.mark.parametrize("step", range(3))
def test_nan_survives_max_pooling(step):
    table = Embedding(3, 1)
    table.weight.value[step] = np.nan
    assert np.isnan(Sequential(table, MaxPool())([[0, 1, 2]])).all()


def test_a_row_of_zeros_is_a_step():
    assert MeanPool()([[[3.0], [0.0], [0.0]]]).tolist() == [[1]]
    assert LastPool()([[[3.0], [0.0]]]).tolist() == [[0]]


def test_pooling_removes_the_innermost_level():
    documents = [[[[1.0], [3.0]], [[8.0]]], [[[4.0]]]]
    assert [part.tolist() for part in MeanPool()(documents)] == [[[2], [8]], [[4]]]
    assert Sequential(MeanPool(), SumPool())(documents).tolist() == [[10], [4]]


def test_final_states_have_each_seen_the_whole_sequence(rng):
    layer, x = randomized(Bidirectional(GRU(3, 2), Difference(), output="final")), sequences(rng, 3)
    assert_same(layer(x), [layer.layer([s])[0][-1] - layer.reverse([s[::-1]])[0][-1] for s in x])


def test_directions_are_merged_step_by_step(rng):
    layer, x = randomized(Bidirectional(GRU(3, 2), Affine((2, 2), 4, "tanh"))), sequences(rng, 3)
    assert_same(layer(x), [layer.merge((layer.layer([s])[0], layer.reverse([s[::-1]])[0][::-1])) for s in x])


def test_a_valid_convolution_empties_a_short_sequence(rng):
    assert [len(y) for y in Conv1D(3, 2, 3, padding="valid")(sequences(rng, 3, (2, 5, 3)))] == [0, 3, 1]


def test_fofe_continues_from_its_state(rng):
    layer, x = FOFE(3, 0.6), rng.normal(size=(2, 6, 3))
    first, state = layer.advance(x[:, :2])
    assert_same(np.hstack([first, layer.advance(x[:, 2:], state)[0]]), layer(x))


def test_batch_norm_counts_only_real_steps():
    layer = BatchNorm(1, momentum=1)
    layer.forward([[[1.0], [3.0]], [[5.0]]])
    assert (layer.running_mean.tolist(), layer.running_variance.tolist()) == ([3], [4])


def test_batch_norm_keeps_a_small_variance_beside_a_large_mean(rng):
    x = (10_000 + rng.normal(size=(500, 3))).astype(np.float32)
    assert_same(BatchNorm(3).forward(x)[0].std(axis=0), np.ones(3), 1e-3)


def test_only_a_sound_training_step_moves_running_statistics(rng):
    norm, x = BatchNorm(3), rng.normal(5, 1, (8, 3))
    trainer = Trainer(Sequential(norm, Dense(3, 2)), SoftmaxCrossEntropy(), SGD(0.1))
    trainer.model(x), trainer.model.predict(x), trainer.evaluate(x, [0] * 8)
    with pytest.raises(ValueError, match="got 2"):
        trainer.step(x, [2] * 8)
    trainer.step(x[:1], [0])  # One row has no variance.
    norm.freeze()
    trainer.step(x, [0] * 8)
    assert flat([norm.running_mean, norm.running_variance]).tolist() == [0, 0, 0, 1, 1, 1]
    norm.unfreeze()
    trainer.step(x, [0] * 8)
    assert_same(norm.running_mean, 0.1 * x.mean(axis=0))


def test_batch_norm_has_true_gradients_on_its_running_statistics(rng):
    assert check_layer(randomized(BatchNorm(3)), rng.normal(size=(1, 3)))


def test_per_call_batch_norm_uses_the_rows_at_hand(rng):
    layer, x = randomized(BatchNorm(3, running=False)), rng.normal(size=(6, 3))
    assert_same(layer(x), layer.forward(x)[0], 0)
    assert_same(layer(x[:1]), layer.bias.value)


def test_a_constant_row_normalises_to_the_bias():
    layer = randomized(LayerNorm(4))
    y, dx = both_passes(layer, np.full((1, 4), 7.0))
    assert_same(y, layer.bias.value)
    assert np.isfinite(dx).all()


def test_merges_at_their_awkward_points():
    zero, one = np.zeros((1, 2)), np.ones((1, 2))
    assert not flat(both_passes(Cosine(), (zero, one))).any()
    assert flat(both_passes(Distance(), (one, one))).tolist() == [1, 0, 0, 0, 0]
    assert flat(both_passes(Product(), (zero, 2 * one, 3 * one))[1]).tolist() == [6, 6, 0, 0, 0, 0]


@pytest.mark.parametrize("merge", [Sum, Concat, Cosine])
def test_mixed_precisions_merge_in_the_higher(merge):
    assert merge()((np.ones((1, 2), np.float32), np.ones((1, 2)))).dtype == np.float64


def test_recirculation_follows_its_rule(rng):
    layer, x = randomized(Recirculation(5, 3, "tanh", retention=0.6, dtype=np.float64)), rng.normal(size=(4, 5))
    w, b = layer.weight.value, layer.bias.value
    z = np.tanh(x @ w + b)
    x_again = 0.6 * x + 0.4 * z @ w.T
    z_again = 0.6 * z + 0.4 * np.tanh(x_again @ w + b)
    change = sum(np.outer(x_again[i], z_again[i] - z[i]) + np.outer(x_again[i] - x[i], z[i]) for i in range(4))
    y, dx = both_passes(layer, x)
    assert dx is None
    assert_same([y, layer.weight.grad, layer.bias.grad], [x_again, change, (z_again - z).sum(axis=0)], 1e-12)


def test_recirculation_learns_to_reconstruct():
    x = np.eye(4)
    losses = Trainer(Recirculation(4, 4), MSE(), Adam(0.02)).fit(x, x, epochs=500)["loss"]
    assert losses[-1] < losses[0] / 20


@pytest.mark.parametrize(
    "build", [lambda: Highway(4), lambda: LayerNorm(4), lambda: SquaredDistance(4), Cosine, Average]
)
def test_any_layout_of_the_same_numbers_gives_the_same(build, rng):
    layer, x = randomized(build()), rng.integers(-3, 4, (6, 4))
    forms = [
        x.astype(np.float32),
        x,
        x.tolist(),
        np.asfortranarray(x, float),
        x.repeat(2, 1).astype(np.float32)[:, ::2],
    ]
    results = [both_passes(layer, form if layer.parameters() else (form, form[::-1])) for form in forms]
    for result in results[1:]:
        assert_same(result, results[0])


@pytest.mark.long
def test_results_are_the_same_without_the_compiler():
    code = """
        import numpy as np, simplednn
        from simplednn.layers import *
        simplednn.seed(0)
        pools = [Sequential(Conv1D(3, 4, 2, "gelu"), BatchNorm(4), pool()) for pool in (MeanPool, MaxPool)]
        model = Sequential(Parallel(*pools), Biaffine((4, 4), 3), Highway(3), LayerNorm(3)).astype(np.float64)
        x = [np.random.default_rng(n).normal(size=(n, 3)) for n in (2, 0, 5)]
        y, cache = model.forward((x, x))
        print(*np.concatenate([y, *model.backward(cache, y * y)[0]]).ravel())
    """
    plain, compiled = (np.array(run_python(code, NUMBA_DISABLE_JIT=flag).split(), float) for flag in (1, 0))
    assert_same(plain, compiled, 1e-8)


ROWS, STEPS = np.ones((2, 3)), [np.ones((2, 3)), np.ones((1, 3))]
SPARSE = SparseNDArray.from_dense(ROWS)


@pytest.mark.parametrize(
    ("layer", "x", "message"),
    [
        *[
            (layer, STEPS, "expected 4 features per item, got 3")
            for layer in (Highway(4), LayerNorm(4), BatchNorm(4), SquaredDistance(4), Conv1D(4, 2), FOFE(4, 0.5))
        ],
        (Recirculation(4, 2), ROWS, "expected 4 features per item, got 3"),
        (Biaffine((3, 4), 2), (ROWS, ROWS), "expected 4 features per item, got 3"),
        (ConcatDense((3, 4), 2), (ROWS, ROWS), "expected 4 features per item, got 3"),
        (Affine((3, 3, 3), 2), (ROWS, ROWS), "expected a tuple of 3 inputs"),
        (Cosine(), (ROWS, ROWS, ROWS), "expected a tuple of 2 inputs"),
        (Sum(), [ROWS, ROWS], "expected a tuple of inputs"),
        (Sum(), (), "expected a tuple of several inputs"),
        (Concat(), (ROWS, (ROWS, ROWS)), "tuples within a tuple"),
        (Sum(), (ROWS, ROWS[:, :1]), r"one width, got the widths \[3, 1\]"),
        (Product(), (ROWS, ROWS[:1]), "same number of examples"),
        (Concat(), (STEPS, STEPS[::-1]), "sequence 0 has 2 items in the first input but 1 in another"),
        (Concat(), (STEPS, ROWS), "sequences in the first input but single rows in another"),
        (Concat(), (ROWS, SPARSE), "expected dense rows"),
        (Highway(3), SPARSE, "expected dense rows"),
        (Activate("relu"), (ROWS, ROWS), "expected one input"),
        (Distance(), (ROWS, ROWS * np.nan), "finite, got nan in row 0"),
        (LayerNorm(3), np.ones(3), r"x\[None\]"),
        *[(layer, ROWS, "expected a batch of sequences") for layer in (MeanPool(), Conv1D(3, 2), FOFE(3, 0.5))],
        (Residual(Dense(3, 1)), ROWS, r"keep the input's shape \(2, 3\)"),
        (Residual(Dense(3, 3)), SPARSE, "expected one dense input"),
        (Residual(MeanPool()), [ROWS[:1], ROWS[:1]], "sequences in the input"),
        (Bidirectional(Sequential(GRU(3, 2), MeanPool())), STEPS, "pool after it"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_bad_input_names_the_layer_and_the_cause(layer, x, message):
    before = weights(layer)
    for call in layer, layer.forward:
        with pytest.raises(ValueError, match=message) as error:
            call(x)
        assert type(layer).__name__ in str(error.value)
    assert_same(weights(layer), before, 0)


def test_a_merge_keeps_checking_after_good_input():
    merge, ragged = Sum(), Ragged.from_list(STEPS)
    merge((ROWS, ROWS)), merge((ragged, ragged))
    for bad in (ROWS, ROWS[:1]), (ragged, ragged[::-1]), (ragged, ragged.rows), (ROWS, ROWS[:, :1]):
        with pytest.raises(ValueError, match="Sum"):
            merge(bad)


@pytest.mark.parametrize("place", [0, 70_000, -1])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_one_bad_number_in_a_large_input_is_found(place, value):
    x = np.ones((1001, 151), np.float32)
    x.flat[place] = value
    for layout in x, x.T:
        with pytest.raises(ValueError, match=f"finite, got {value}"):
            Activate("relu")(layout)


def test_a_convolution_does_not_pretend_to_stream():
    with pytest.raises(ValueError, match="Conv1D.*needs whole sequences"):
        Conv1D(3, 2).advance(STEPS)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Highway(0), "size must be"),
        (lambda: LayerNorm(3, 0), "epsilon must be"),
        (lambda: BatchNorm(3, momentum=0), "momentum"),
        (lambda: SquaredDistance(3, 1.5), "rank must be"),
        (lambda: Recirculation(3, 2, retention=1), "retention must be"),
        (lambda: FOFE(3, 1.5), "alpha must be"),
        (lambda: Conv1D(3, 2, padding=1), "padding must be"),
        (lambda: Conv1D(3, 2, dilation=0), "dilation must be"),
        (lambda: Affine((3,), 2), "two or more inputs"),
        (lambda: Biaffine(3, 3), "the width of each of the 2 inputs"),
        (lambda: Residual(Embedding(3, 3)), "from vectors to vectors"),
        (lambda: Bidirectional(GRU(3, 2), "sum"), "expects layers"),
    ],
)
def test_bad_settings(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()
