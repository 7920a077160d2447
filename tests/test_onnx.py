import numpy as np
import pytest

from simplednn import activations, layers, models
from simplednn.interop import to_onnx
from simplednn.layers import (
    CFN,
    CRF,
    GRU,
    LSTM,
    Activate,
    BatchNorm,
    Bidirectional,
    Concat,
    Dense,
    Dropout,
    Embedding,
    LastPool,
    MaxPool,
    MeanPool,
    Parallel,
    Sequential,
    SimpleRNN,
    Sum,
)
from simplednn.simplemath.batches import depth_of
from simplednn.simplemath.ragged import rows_of
from tests.layer_cases import all_cases
from tests.support import assert_same, randomized

pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")

from simplednn.interop.onnx.layers import LAYERS  # noqa: E402


def session(proto):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    content = proto if isinstance(proto, str) else proto.SerializeToString()
    return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])


def run(runtime, x, spare=1):
    """On a batch as simplednn takes it. The padding is poison on the way in, and must be zeros on the way out."""
    given = runtime.get_inputs()
    dtype, poison = (np.int64, 10**9) if given[0].type == "tensor(int64)" else (np.float32, np.nan)
    if len(given) == 1:
        return runtime.run(None, {"x": np.asarray(x, dtype)})[0]
    lengths = np.array([len(sequence) for sequence in x])
    padded = np.full((len(x), lengths.max() + spare, *np.shape(x[0])[1:]), poison, dtype)
    for row, sequence in zip(padded, x, strict=True):
        row[: len(sequence)] = sequence
    (y,) = runtime.run(None, {"x": padded, "lengths": lengths})
    if y.ndim == 2:
        return y
    assert not y[np.arange(y.shape[1]) >= lengths[:, None]].any()
    return [row[:length] for row, length in zip(y, lengths, strict=True)]


def parts_of(model):
    return [model, *model.modules().values()]


CELLS = {
    "rnn": lambda: SimpleRNN(5, 4),
    "relu rnn": lambda: SimpleRNN(5, 4, "relu"),
    "lstm": lambda: LSTM(5, 4),
    "softsign lstm": lambda: LSTM(5, 4, "softsign"),
    "gru": lambda: GRU(5, 4),
    "gru that resets before": lambda: GRU(5, 4, "sigmoid", reset_before=True),
}
SHAPES = {
    "tagger": lambda cell: [cell, Dropout(), Dense(4, 3, "softmax")],
    "stacked": lambda cell: [Bidirectional(cell), Bidirectional(GRU(8, 3), Sum())],
    "final": lambda cell: [Bidirectional(cell, output="final"), Dense(8, 2)],
    "pooled": lambda cell: [cell, Parallel(LastPool(), MaxPool(), MeanPool()), Concat()],
}


@pytest.mark.parametrize("cell", CELLS)
@pytest.mark.parametrize("shape", SHAPES)
def test_embedding_and_recurrent_models_on_any_batch(cell, shape, rng):
    model = randomized(Sequential(Embedding(9, 5), *SHAPES[shape](CELLS[cell]())))
    runtime = session(to_onnx(model))
    for lengths in [1], [2, 7, 0, 3], [0], [4] * 9:
        x = [rng.integers(9, size=length).tolist() for length in lengths]
        assert_same(run(runtime, x), model(x))
        assert_same(run(runtime, x, spare=0), model(x))


def exportable(case):
    """Those with one input of rows or of sequences, and one output."""
    layer = case.build()
    x = case.inputs(np.random.default_rng(0), [2, 1])
    refused = any(setting in repr(part) for part in parts_of(layer) for setting in ("'valid'", "running=False"))
    if refused or type(layer) is Parallel or set(map(type, parts_of(layer))) - LAYERS.keys():
        return False
    if type(x) not in (np.ndarray, list):
        return False
    batch = layer.read(x)
    return depth_of(batch) < 2 and type(rows_of(batch)) is np.ndarray


@pytest.mark.parametrize("case", [case for case in all_cases() if exportable(case)], ids=lambda case: case.name)
def test_the_table_of_layers(case, rng):
    model, x = randomized(case.build()), case.inputs(rng, [2, 5, 0, 3])
    assert_same(run(session(to_onnx(model, sequences=type(x) is list)), x), model(x), 1e-4)


MERGES = [layers.Affine((3, 3), 2, "tanh"), layers.ConcatDense((3, 3), 2, "elu"), layers.Difference()]


@pytest.mark.parametrize("merge", [*MERGES, layers.Average(), layers.Product(), Sum(), Concat()], ids=repr)
def test_merges_of_branches(merge, rng):
    model, x = randomized(Sequential(Parallel(Dense(4, 3), Dense(4, 3)), merge)), rng.normal(size=(5, 4))
    assert_same(run(session(to_onnx(model)), x), model(x))


WITH_OPTIONS = [activations.ELU(2), activations.CELU(0.5), activations.GELU(True), activations.HardSigmoid(0.2)]
WITH_OPTIONS += [activations.LeakyReLU(0.3), activations.SELU(2, 3), activations.Softplus(2, 3)]
WITH_OPTIONS += [activations.Softshrink(1.5), activations.Threshold(0.3, -2)]


@pytest.mark.parametrize("activation", [*sorted(activations.base._BY_NAME), *WITH_OPTIONS], ids=str)
def test_every_activation(activation, rng):
    model, x = Activate(activation), np.append(rng.normal(0, 4, (20, 3)), [[-200, 0, 200]], axis=0)
    assert_same(run(session(to_onnx(model)), x), model(x))


def test_a_file_with_running_statistics_in_float64(rng, tmp_path):
    model = randomized(Sequential(Dropout(), Dense(4, 6, dtype=float), BatchNorm(6, 0.1, dtype=float)))
    model.layers[2].running_mean[:], model.layers[2].running_variance[:] = rng.random((2, 6))
    to_onnx(model, tmp_path / "model.onnx")
    runtime, x = session(str(tmp_path / "model.onnx")), rng.normal(size=(7, 4))
    assert [value.shape for value in runtime.get_inputs() + runtime.get_outputs()] == [["batch", 4], ["batch", 6]]
    assert_same(run(runtime, x), model(x))


@pytest.mark.parametrize("wrong", [-1, 9])
def test_an_id_outside_the_table_is_an_error_there_too(wrong):
    with pytest.raises(Exception, match="out of data bounds"):
        run(session(to_onnx(Embedding(9, 2))), [0, wrong])


def test_estimators_take_their_scaling_along(rng):
    estimators = pytest.importorskip("simplednn.sklearn")
    x = rng.normal(size=(40, 3)) * [1, 100, 0.1] + 3
    for y in x.argmax(axis=1), x > 3:
        classifier = estimators.NeuralClassifier(max_iter=5, dropout=0.1).fit(x, y)
        assert_same(run(session(to_onnx(classifier)), x), classifier.predict_proba(x))
    regressor = estimators.NeuralRegressor(max_iter=5).fit(x, x[:, :2])
    assert_same(run(session(to_onnx(regressor)), x), regressor.predict(x), 1e-4)
    with pytest.raises(TypeError, match="fitted"):
        to_onnx(estimators.NeuralRegressor())


class Mine(Dense):
    pass


class Square(activations.Activation):
    pass


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Sequential(Embedding(3, 2), Bidirectional(CFN(2, 2))), r"CFN \(1\.layer\)"),
        (lambda: Sequential(LSTM(2, 2), CRF(2)), r"CRF \(1\)"),
        (lambda: Mine(2, 2), "Mine"),
        (lambda: Dense(2, 2, Square()), "Dense.*Square"),
        (lambda: LSTM(2, 2, "gelu"), "LSTM.*gelu"),
        (lambda: BatchNorm(2, running=False), "BatchNorm.*running statistics"),
        (lambda: layers.Conv1D(2, 2, padding="valid"), "Conv1D.*valid"),
        (lambda: Sequential(MaxPool(), GRU(2, 2)), "GRU.*nested"),
        (lambda: Parallel(Dense(2, 2), Dense(2, 2)), "Parallel"),
        (lambda: Sequential(Sum(), Dense(2, 2)), "Sum.*one input"),
        (lambda: Sequential(Dense(2, 3), Dense(4, 2)), "do not fit together"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_exported_is_refused_by_name(build, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        to_onnx(build(), tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_timestamps_go_in_and_come_out_in_float64(rng):
    regressor = pytest.importorskip("simplednn.sklearn").NeuralRegressor(max_iter=20)
    x = rng.normal(size=(50, 2)) * 60 + [1.7e9, 0]
    session = onnxruntime.InferenceSession(to_onnx(regressor.fit(x, x.sum(axis=1))).SerializeToString())
    np.testing.assert_allclose(session.run(None, {"x": x})[0][:, 0], regressor.predict(x), rtol=0, atol=1e-3)


def test_widths_that_would_broadcast_are_refused():
    with pytest.raises(ValueError, match=r"one width, got the widths \[1, 2\]"):
        to_onnx(layers.Residual(layers.Dense(2, 1)))


def test_a_deep_bidirectional_network(rng):
    model, x = randomized(models.DeepBiRNN(3)), [rng.normal(size=(n, 3)) for n in (4, 2)]
    assert_same(run(session(to_onnx(model)), x), model(x))
