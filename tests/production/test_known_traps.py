"""Mistakes that users of other libraries have reported, where the tests of a single part do not rule them out."""

import copy
import pickle

import numpy as np
import pytest

import simplednn
from simplednn import Trainer, activations, losses
from simplednn.layers import (
    GRU,
    LSTM,
    Activate,
    AttentionPool,
    BatchNorm,
    Bidirectional,
    Conv1D,
    Dense,
    Dropout,
    Embedding,
    LastPool,
    MaxPool,
    MeanPool,
    MultiHeadAttention,
    Parallel,
    Residual,
    Sequential,
)
from simplednn.losses import MSE, BinaryCrossEntropy, SoftmaxCrossEntropy
from simplednn.nlp import Tagger, TextClassifier
from simplednn.optimizers import SGD, Adam, NonFiniteError
from simplednn.simplemath import Ragged, ops
from simplednn.training import accuracy
from tests.production.test_compiling import FORBID_COMPILING
from tests.support import assert_same, flat, randomized, run_python, sequences, weights
from tests.test_layers import LENGTHS, every_case, gradients, random_like
from tests.test_losses import every_loss

READERS = {
    "two bidirectional layers": lambda: Sequential(Bidirectional(LSTM(3, 2)), Bidirectional(GRU(4, 2))),
    "convolution": lambda: Conv1D(3, 4, 5),
    "attention": lambda: MultiHeadAttention(3, 1),
}
every_reader = pytest.mark.parametrize("build", READERS.values(), ids=READERS)

# Sequences of different lengths


@every_reader
@pytest.mark.parametrize("filling", [1e6, np.nan])
def test_what_lies_beyond_a_sequence_in_memory_changes_nothing(build, filling, rng):
    layer, padded = randomized(build()), np.full((4, 3), filling, np.float32)
    padded[1:3] = rng.normal(size=(2, 3))
    results = []
    for rows in padded[1:3], padded[1:3].copy():
        y, cache = layer.forward(Ragged(rows, [0, 2]))
        results.append([y, layer.backward(cache, y), gradients(layer)])
    assert_same(*results, 0)


@every_reader
def test_a_short_sequence_has_the_same_gradient_beside_a_long_one(build, rng):
    layer, x = randomized(build()), sequences(rng, 3, [2, 7])
    y, cache = layer.forward(x)
    beside = y[0], layer.backward(cache, [y[0], 0 * y[1]])[0], gradients(layer)
    y, cache = layer.forward(x[:1])
    assert_same(beside, [y, layer.backward(cache, y), gradients(layer)])


def test_the_last_row_of_a_bidirectional_layer_is_not_mistaken_for_its_final_state(rng):
    both, x = randomized(Bidirectional(GRU(3, 2))), sequences(rng, 3, [3, 7])
    assert_same(
        Bidirectional(both.layer, reverse=both.reverse, output="final")(x)[0], [both(x)[0][2, :2], both(x)[0][0, 2:]]
    )
    for inner in both, Sequential(both, Dropout(0.1)):
        with pytest.raises(ValueError, match='output="final"'):
            Sequential(inner, LastPool())
    Sequential(both, GRU(4, 2), LastPool())


def test_attention_weights_cover_only_the_steps_that_exist():
    pool, x = randomized(AttentionPool(1, 3)), [[[-3.0], [-1.0]], [], [[5.0]] * 4]
    found = pool.attention_weights(x)
    assert [len(a) for a in found] == [2, 0, 4] and found[0].sum() == pytest.approx(1)
    assert_same(pool(x)[:2], [found[0] @ [-3, -1], 0])


def test_token_loss_and_accuracy_divide_by_the_tokens_that_exist():
    layer = Dense(1, 2)
    layer.weight.value = [[0, 1]]
    scores = Trainer(layer, SoftmaxCrossEntropy(), SGD()).evaluate(
        [[[1], [3]], [[5]]], [[1, 1], [0]], metrics="accuracy"
    )
    assert scores == pytest.approx({"loss": np.log1p(np.exp([-1, -3, 5])).sum() / 3, "accuracy": 2 / 3})


def test_with_every_label_ignored_the_loss_and_its_gradient_are_zero():
    value = SoftmaxCrossEntropy(ignore_label=-1)([[[1, 2], [3, 4]], [[5, 6]]], [[-1, -1], [-1]])
    assert (value.mean, flat(value.gradient).tolist()) == (0, [0] * 6)


@pytest.mark.parametrize("lengths", [[1], [1, 1], [4]], ids=str)
@every_reader
def test_one_sequence_or_one_step_keeps_its_axes(build, lengths):
    layer, x = build(), np.ones((len(lengths), lengths[0], 3))
    y, cache = layer.forward(x)
    assert y.ndim == 3 and y.shape[:2] == x.shape[:2] and layer.backward(cache, y).shape == x.shape
    assert [array.shape for array in LSTM(3, 1).advance(x)[1]] == [(len(x), 1)] * 2


def test_a_vector_of_zeros_is_a_step_of_a_recurrent_layer(rng):
    layer, x = randomized(LSTM(3, 2)), rng.normal(size=(1, 4, 3)) * [[1], [0], [1], [0]]
    assert_same(layer(x), layer(x + 1e-9))
    assert not np.allclose(layer(x)[0, 2], layer(x[:, [0, 2]])[0, 1])


@pytest.mark.parametrize("mask", [[1, 0, 1], [0, 1, 1]], ids=str)
def test_a_mask_is_honoured_exactly_or_refused(mask, rng):
    y, t = rng.normal(size=(2, 1, 3, 2))
    kept = np.flatnonzero(mask)
    assert MSE()(y, t, [mask]).mean == pytest.approx(MSE()(y[:, kept], t[:, kept]).mean)
    total = ops.loss_l2(y[0], t[0], mask=np.c_[mask], reduction="sum")
    assert total == pytest.approx(((y - t)[0, kept] ** 2).sum())
    with pytest.raises(ValueError, match="masked array"):
        GRU(2, 2)(np.ma.masked_array(y, np.broadcast_to(np.c_[mask] == 0, y.shape)))


def test_tags_of_other_lengths_are_refused_although_the_totals_agree():
    with pytest.raises(ValueError, match="0 has 3 items in the sentences but 2 in the tags"):
        Tagger().fit([["a", "b", "c"], ["d", "e"]], [["X", "Y"], ["X", "Y", "X"]])


# Losses and labels


@pytest.mark.parametrize(("loss", "name"), [(SoftmaxCrossEntropy(), "softmax"), (BinaryCrossEntropy(), "sigmoid")])
def test_squashing_twice_is_refused_wherever_the_activation_stands(loss, name):
    for last in [Activate(name)], [Sequential(Dense(3, 3, name))], [Dense(3, 3, name), Dropout(0.1)]:
        with pytest.raises(ValueError, match=f"ends in {name}"):
            Trainer(Sequential(Dense(3, 3), *last), loss, SGD())
    Trainer(Residual(Dense(3, 3, name)), loss, SGD())


def test_a_softmax_that_is_added_to_a_trainers_model_later_is_refused():
    trainer = Trainer(Sequential(Dense(3, 3)), SoftmaxCrossEntropy(), SGD())
    trainer.model.layers.append(Activate("softmax"))
    with pytest.raises(ValueError, match="ends in softmax"):
        trainer.fit([[10, 0, 0]], [0])


def test_predicted_probabilities_are_squashed_once():
    model = TextClassifier().fit(["good", "bad", "fine"], [0, 1, 2])
    scores = model.model_(model.reader_([["good"]])).astype(np.float64)
    assert_same(model.predict_proba(["good"]), np.exp(scores) / np.exp(scores).sum())


@every_loss
def test_one_output_is_never_broadcast_against_flat_targets_or_weights(case):
    y, t = np.c_[[0.2, 0.5, 0.7]], np.array([1.0, 1.0, 1.0])
    for arguments in (y, t), (y, t[:, None], t[:, None]):
        try:
            found = case.loss(*arguments)
        except ValueError:
            continue
        assert_same(found, case.loss(y, t[:, None]))


def test_a_metric_broadcasts_nothing():
    for targets, predictions in ([1, 2, 3], np.c_[[1, 2, 3]]), (np.ones((2, 3)), np.ones((3, 2))):
        with pytest.raises(ValueError, match="one shape"):
            accuracy(np.array(targets), predictions)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_probabilities_stay_between_zero_and_one(dtype, rng):
    x = np.vstack([rng.normal(size=(500, 2)) * 20, [[1000, -1000], [-1000, 1000]]]).astype(dtype)
    for name, lowest in ("sigmoid", 0), ("softmax", 0), ("tanh", -1):
        for y in Activate(name)(x), activations.get(name)(x), ops.invoke(name, x.repeat(3, 0)):
            assert (y.min(), y.max()) == (lowest, 1)


@pytest.mark.parametrize("loss", [losses.BinaryXENT(), BinaryCrossEntropy()], ids=repr)
@pytest.mark.parametrize("targets", [[1, 2], [-1, 1]], ids=str)
def test_a_binary_loss_refuses_other_codings(loss, targets):
    with pytest.raises(ValueError, match="from 0 to 1"):
        loss([[0.5], [0.5]], targets)


def test_the_batch_size_changes_neither_scores_nor_accumulated_gradients(rng):
    x, y = sequences(rng, 3, [1, 9] * 5), [rng.integers(3, size=n) for n in [1, 9] * 5]
    whole, in_parts = (Trainer(randomized(GRU(3, 3)), SoftmaxCrossEntropy(), SGD(1.0)) for _ in range(2))
    threes = [(x[i : i + 3], y[i : i + 3]) for i in range(0, 10, 3)]
    assert whole.evaluate(threes, metrics="accuracy") == pytest.approx(whole.evaluate(x, y, metrics="accuracy"))
    whole.step(x[:2], y[:2]), in_parts.step_on([(x[:1], y[:1]), (x[1:2], y[1:2])])
    assert_same(weights(whole.model), weights(in_parts.model))


# Gradients and updates


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x)), Sequential.twin])
def test_a_shared_weight_stays_shared_in_a_copy(duplicate):
    encoder, first, second = GRU(2, 2), Dense(2, 2), Dense(2, 2)
    second.weight = first.weight
    both, first, second = duplicate(Sequential(Parallel(encoder, encoder), first, second)).layers
    assert both.layers[0] is both.layers[1] is not encoder and first.weight is second.weight


@every_case
def test_other_calls_disturb_neither_a_result_nor_a_backward_pass(case, rng):
    layer, a, b = randomized(case.build()), case.inputs(rng, LENGTHS), case.inputs(rng, LENGTHS)
    results = []
    for others in [], [layer.forward, layer]:
        simplednn.seed(1)
        y, cache = layer.forward(a)
        for call in others:
            call(b)
        results.append([y, layer.backward(cache, random_like(y, np.random.default_rng(0))), gradients(layer)])
    assert_same(*results, 0)


@pytest.mark.parametrize("shape", [(4, 3), (512, 256)], ids=["small", "large"])
def test_a_buffer_that_is_refilled_before_backward_is_noticed(shape, rng):
    layer, buffer = Dense(shape[1], 2), np.zeros(shape, np.float32)
    buffer[:, 1:] = rng.normal(size=buffer[:, 1:].shape)  # The first column is the same in every batch.
    y, cache = layer.forward(buffer)
    buffer[:, 1:] = rng.normal(size=buffer[:, 1:].shape)
    with pytest.raises(ValueError, match="input was changed in place"):
        layer.backward(cache, y)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, lambda x: x[1:], lambda x: x[::-1, ::-1]])
def test_the_smallest_change_to_a_large_input_or_output_is_noticed(layout, dtype, rng):
    layer, x = Dense(67, 65, "tanh", dtype=dtype), layout(rng.normal(size=(101, 67)).astype(dtype))
    y, cache = layer.forward(x)
    for name, array in ("input", x), ("output", y):
        before = array.copy()
        changed = [-before, before[::-1], before[:, ::-1]]
        for place in 0, array.size - 1, *rng.integers(array.size, size=30):
            changed.append(before.copy())
            changed[-1].flat[place] = np.nextafter(before.flat[place], dtype(9))
        for array[...] in changed:
            with pytest.raises(ValueError, match=f"{name} was changed in place"):
                layer.backward(cache, np.ones_like(y))
        array[...] = before
    assert layer.backward(cache, np.ones_like(y)).shape == x.shape


def test_dropout_acts_in_every_training_step_anew_and_never_in_between():
    x, seen = np.ones((50, 40)), []

    class Watching(MSE):
        def measure(self, y, targets):
            seen.append(y != 0)
            return super().measure(y, targets)

    model = Sequential(Dense(40, 40), Dropout(0.5))
    Trainer(model, Watching(), SGD(0)).fit(x, x, epochs=2, batch_size=50, validation=(x, x))
    assert_same([mask.mean() for mask in seen], [0.5, 1, 0.5, 1], 0.04)
    assert not np.array_equal(seen[0], seen[2])
    assert_same(model(x), model.predict(x), 0)
    y, cache = model.layers[1].forward(x)
    assert_same([model.layers[1].backward(cache, x), np.unique(y)], [y, 0, 2], 0)


@pytest.mark.parametrize("middle", [Activate("relu"), Activate("softmax"), Activate("elu"), Activate("tanh")], ids=repr)
@pytest.mark.parametrize("pool", [MaxPool, MeanPool])
def test_a_nan_inside_the_model_stops_the_step_and_changes_nothing(middle, pool):
    model = Sequential(Embedding(3, 2), middle, pool(), BatchNorm(2), Dense(2, 2))
    model.layers[0].weight.value[2] = np.nan
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam())
    for _ in range(39):
        trainer.step([[0], [1]], [0, 1])
    before = pickle.dumps(trainer)
    with pytest.raises((NonFiniteError, ValueError), match="step 40: .*nan"):
        trainer.step([[0, 2], [1]], [0, 1])
    assert pickle.dumps(trainer) == before


def test_numpys_global_generator_is_neither_used_nor_disturbed():
    results = []
    for seed in 1, 2:
        np.random.seed(seed)
        simplednn.seed(0)
        model = Sequential(Embedding(5, 3), Dropout(0.5), LSTM(3, 2, recurrent_dropout=0.5))
        Trainer(model, SoftmaxCrossEntropy(), Adam()).fit([[1], [2], [3]], [[0], [1], [0]], validation=0.3)
        tagger = Tagger(epochs=1, hidden_size=2).fit([["a", "b"]] * 2, [["X", "Y"]] * 2)
        results.append([weights(model), weights(tagger.model_), ops.spice_gauss(np.ones(3))])
        assert np.random.random() == np.random.RandomState(seed).random()
    assert_same(*results, 0)


# Compiling

EVERYTHING = """
    import sys, numpy as np, simplednn
    from simplednn.layers import Dense
    from simplednn.nlp import Tagger, TextClassifier
    from simplednn.simplemath import SparseNDArray, ops
    n = int(sys.argv[1])
    x, tags = [["a", "Big", f"cat{i}"] for i in range(n)], [["O", "B-X", "I-X"]] * n
    for crf in True, False:
        Tagger(crf=crf, epochs=1).fit(x, tags).predict_proba(x)
    for encoder in "bag", "recurrent", "convolutional", "attention":
        TextClassifier(encoder, epochs=1).fit(map(" ".join, x), [i % 2 for i in range(n)]).predict(["a cat"] * n)
    sparse = SparseNDArray.from_dense(np.eye(n, 50))
    simplednn.Trainer(Dense(50, 1), simplednn.losses.MSE(), simplednn.optimizers.Adam()).fit(sparse, [1] * n)
    a = np.ones((n, 2048), np.float32)
    print((sparse + sparse).T.sum(), ops.softmax(a).sum(), ops.norm2(a), ops.count_matches(a, ops.abs_less_than(2)))
"""


@pytest.mark.long
def test_a_second_process_compiles_nothing_for_text_models_sparse_input_and_ops():
    first = run_python(EVERYTHING, 40)
    assert run_python(FORBID_COMPILING + EVERYTHING, 40) == first
    assert len(run_python(FORBID_COMPILING + EVERYTHING, 75).split()) == 4
