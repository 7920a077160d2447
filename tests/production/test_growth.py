"""Memory and work at larger sizes. Times are in benchmarks/suites/growth.py."""

import gc
import mmap
import sys
import tracemalloc

import numpy as np
import pytest

from simplednn import Trainer
from simplednn.layers import (
    CRF,
    GRU,
    LSTM,
    AttentionPool,
    BatchNorm,
    Bidirectional,
    Conv1D,
    Dense,
    Dropout,
    Embedding,
    Layer,
    MaxPool,
    Positions,
    Recurrent,
    Sequential,
    TransformerBlock,
    inference,
)
from simplednn.losses import MSE, CRFLoss, SoftmaxCrossEntropy
from simplednn.nlp import Tagger, TextClassifier
from simplednn.optimizers import Adam
from simplednn.simplemath import Ragged, SparseNDArray
from simplednn.simplemath.kernels.timeline import Timeline
from tests.layer_cases.core import Elman
from tests.support import assert_same, randomized, run_python
from tests.test_layers import every_case
from tests.test_optimizers import every_optimizer, with_everything

MB = 1 << 20


def beyond_result(call, *arguments):
    """The most bytes that a call holds at any time, less those that it leaves in its result.

    While `resize` moves a block, numpy reports it at both addresses. A test of resident memory covers that call.
    """
    peaks = []

    def around_resize(frame, event, function):
        if event == "c_call" and function.__name__ == "resize":
            peaks.append(tracemalloc.get_traced_memory()[1])
        elif event == "c_return" and function.__name__ == "resize":
            tracemalloc.reset_peak()

    tracemalloc.start()
    sys.setprofile(around_resize)
    try:
        result = call(*arguments)
        left, peak = tracemalloc.get_traced_memory()
    finally:
        sys.setprofile(None)
        tracemalloc.stop()
    del result
    return max([peak, *peaks]) - left


def tagger(words=100, classes=5):
    return Sequential(Embedding(words, 16), Dropout(0.1), Bidirectional(LSTM(16, 16)), Dense(32, classes))


def sentences(lengths, limit=5):
    return Ragged.from_lengths(np.arange(np.sum(lengths)) % limit, lengths)


def step_memory(model, x, y, loss=None):
    trainer = Trainer(model, loss or SoftmaxCrossEntropy(), Adam())
    trainer.step(x, y)
    return beyond_result(trainer.step, x, y)


# Ten times the size


def memory_at(batch=32, length=20, words=10_000, classes=20):
    lengths = [length] * batch
    return step_memory(tagger(words, classes), sentences(lengths, words), sentences(lengths, classes))


@pytest.mark.parametrize(
    ("size", "most"),
    [({"batch": 320}, 10), ({"length": 200}, 10), ({"words": 100_000}, 1), ({"classes": 200}, 10)],
    ids=str,
)
def test_a_steps_memory_grows_no_faster_than_its_work(size, most):
    assert memory_at(**size) < 1.05 * most * memory_at()


def test_a_crfs_memory_follows_its_tags_and_not_their_pairs():
    def memory(k):
        crf, x = CRF(k), sentences([20] * 32)
        return step_memory(Sequential(Embedding(5, k), crf), x, x, CRFLoss(crf))

    assert memory(100) < 11 * memory(10)


def test_an_epoch_holds_a_few_numbers_for_each_example_and_no_copy_of_it():
    trainer, x = Trainer(Dense(100, 2), SoftmaxCrossEntropy(), Adam()), np.ones((40_000, 100), np.float32)
    trainer.fit(x[:2000], np.zeros(2000, int))
    assert beyond_result(trainer.fit, x, np.zeros(len(x), int)) < x.nbytes / 20


@every_optimizer
@pytest.mark.parametrize("sparse", [False, True])
def test_a_step_reads_only_its_own_rows_of_a_million(kind, sparse):
    memories = []
    for rows in 1000, 1_000_000:
        table = Dense(rows, 2) if sparse else Embedding(rows, 2)
        x = SparseNDArray((3, rows), [0, 1, 2], [4, 7, 9], [1, 1, 1]) if sparse else [4, 7, 9]
        trainer = Trainer(Sequential(table, Dense(2, 2)), SoftmaxCrossEntropy(), with_everything(kind))
        trainer.step(x, [0, 1, 0]), trainer.step(x, [0, 1, 0])
        others = [a[10:] for a in (table.weight.value, table.weight._grad, *trainer.optimizer.state[table.weight])]
        for array in others:
            array[...] = np.nan  # Any sum over them would show, and so would clearing them.
        memories.append(beyond_result(trainer.step, x, [0, 1, 0]))
        assert np.isfinite(table.weight.value[:10]).all() and np.isnan(others).all()
    assert memories[1] < 2 * memories[0]


# One long sequence among short ones

ENCODERS = {
    "recurrent": lambda: [Bidirectional(GRU(8, 4)), MaxPool()],
    "a user's cell": lambda: [Recurrent(Elman(8, 8, compiled=False)), MaxPool()],
    "convolution": lambda: [Conv1D(8, 8), AttentionPool(8, 8)],
    "transformer": lambda: [Positions(), TransformerBlock(8, 2, 8), MaxPool()],
}


@pytest.mark.parametrize("layers", ENCODERS.values(), ids=ENCODERS)
def test_one_long_sequence_among_short_ones_costs_only_its_own_memory(layers):
    def memory(lengths):
        return step_memory(Sequential(Embedding(5, 8), *layers()), sentences(lengths), [0] * len(lengths))

    assert memory([3] * 500 + [500] + [3] * 500) < 1.1 * (memory([3] * 1000) + memory([500]))


def test_a_time_loop_visits_each_token_once():
    timeline = Timeline.of(sentences([3] * 50_000 + [100, 0]).offsets)
    steps = timeline.steps()
    assert list(map(len, steps)) == [50_001] * 3 + [1] * 97
    assert np.array_equal(np.sort(np.concatenate(steps)), np.arange(150_100))


# Prediction in parts


@pytest.fixture
def tiny_parts(monkeypatch):
    def shrink():
        monkeypatch.setattr(inference, "_PART", 2)
        monkeypatch.setattr(inference, "_MOST_AT_ONCE", 3)

    return shrink


def outline(y):
    if isinstance(y, list | tuple):
        return type(y), list(map(outline, y))
    return (y.offsets.tolist(), outline(y.values)) if type(y) is Ragged else (type(y), y.shape, y.dtype)


@every_case
def test_parts_give_the_result_of_the_whole(case, rng, tiny_parts):
    layer, x = randomized(case.build()), case.inputs(rng, [2, 5, 0, 0, 1, 3, 0])
    calls = [(call, given) for call in (layer, Layer.predict.__get__(layer)) for given in (x, layer.read(x))]
    whole = [call(given) for call, given in calls]
    tiny_parts()
    in_parts = [call(given) for call, given in calls]
    assert outline(in_parts) == outline(whole)
    assert_same(in_parts, whole)


def test_parts_keep_the_form_of_arrays_and_the_row_numbers_of_errors(rng, tiny_parts):
    layer, x = GRU(3, 2), rng.normal(size=(7, 2, 3))
    sparse, whole = SparseNDArray.from_dense(x[:, 0]), layer(x)
    tiny_parts()
    assert layer(x).shape == whole.shape
    assert_same([layer(x), Dropout()(sparse)], [whole, sparse])
    x[6, 1, 0] = np.nan
    with pytest.raises(ValueError, match="nan in row 13"):
        layer(x)


def test_a_layer_that_mixes_examples_sees_them_all(rng, tiny_parts):
    class Centred(Layer):
        def forward(self, x):
            return x - x.mean(axis=0), None

    x, norm = rng.normal(size=(9, 2)), Sequential(BatchNorm(2, running=False))
    whole = norm(x)
    tiny_parts()
    assert_same([norm(x), norm.predict(x), Sequential(Centred())(x)], [whole, whole, x - x.mean(axis=0)])
    many = np.sort(rng.normal(size=(9000, 2)), axis=0)
    assert Trainer(norm, MSE(), Adam()).evaluate(many, norm(many))["loss"] == 0


FORMS = {
    "lists": lambda count: [[1, 2, 3]] * count,
    "an array": lambda count: np.ones((count, 3), np.int32),
    "a Ragged": lambda count: sentences([3] * count),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("count", [80_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_prediction_needs_bounded_memory_beyond_its_result(form, count):
    model = tagger()
    model(form(9))
    for call in model, model.predict:
        assert beyond_result(call, form(count)) < 12 * MB


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's /proc")
def test_a_growing_result_is_never_resident_twice():
    script = r"""
        import re, numpy as np
        from simplednn.layers.inference import joined
        status = lambda name: 1024 * int(re.search(name + r":\s*(\d+)", open("/proc/self/status").read())[1])
        before = status("VmRSS")
        result = joined(np.ones((1024, 128)) for _ in range(200))
        print(status("VmHWM") - before - result.nbytes)
    """
    assert int(run_python(script)) < 12 * MB


def test_a_few_long_documents_are_predicted_in_parts_too():
    model, x = tagger(), sentences([2000] * 200)
    model(x[:1])
    assert beyond_result(model, x) < 12 * MB


@pytest.mark.parametrize("count", [20_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_a_text_model_reads_a_stream_in_bounded_memory(count):
    x = [["a", "cat"], ["the", "dog"]]
    tagging = Tagger(hidden_size=4, word_size=4, character_size=4, epochs=1).fit(x, [["D", "N"]] * 2)
    classifying = TextClassifier().fit(["a cat", "the dog"], [0, 1])
    for model, example in (tagging, lambda i: ["a", f"{i % 99:0100}"]), (classifying, lambda i: f"{i % 9:>200}"):
        few, many = (beyond_result(model.predict, map(example, range(n))) for n in (8000, count))
        assert many < few + MB


# Long runs


def print_memory_over(steps):
    """Resident bytes and Python's blocks, after a tenth of the steps and at the end. Batches keep changing shape."""
    crf, rng = CRF(5), np.random.default_rng(0)
    trainer = Trainer(Sequential(tagger(), BatchNorm(5), crf), CRFLoss(crf), with_everything(Adam))
    for count in steps // 10, steps - steps // 10:
        for _ in range(count):
            x = sentences(rng.integers(1, 12, rng.integers(1, 9)))
            trainer.step(x, x)
            trainer.model(x)
        gc.collect()
        with open("/proc/self/statm") as pages:
            print(int(pages.read().split()[1]) * mmap.PAGESIZE, sys.getallocatedblocks())


@pytest.mark.skipif(sys.platform != "linux", reason="it reads its memory from /proc")
@pytest.mark.parametrize("steps", [2000, pytest.param(100_000, marks=pytest.mark.long)])
def test_memory_is_flat_over_many_steps(steps):
    script = f"from tests.production.test_growth import *; print_memory_over({steps})"
    early, late = np.array(run_python(script).split(), int).reshape(2, 2)
    assert (late - early < [2 * MB, 1500]).all(), (early, late)
