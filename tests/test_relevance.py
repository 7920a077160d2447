"""Layer-wise relevance propagation and integrated gradients."""

import json

import numpy as np
import pytest

from examples import sum_sign
from simplednn import Trainer, layers, models
from simplednn.layers import GRU, LSTM, RAN, Bidirectional, DeltaRNN, Dense, Embedding, Parallel, Sequential, SimpleRNN
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam
from simplednn.relevance import NoRuleError, OwnTermsRule, Rule, SimpleDNNRule, explain, integrated_gradients, propagate
from simplednn.relevance.recurrent import through_time
from simplednn.simplemath import Ragged, SparseNDArray

from .layer_cases import ids, nested, rows, several, vectors
from .support import assert_same, flat, randomized, sequences, weights

LENGTHS = (2, 5, 1, 3)


def kotlin_layer(name, given):
    """A layer with the weights of one of SimpleDNN's test cases, whose matrices are (out, in)."""
    p, options = {key: np.array(value).T for key, value in given.items()}, {"dtype": np.float64}
    if name == "feedforward":
        layer, values = Dense(*p["W"].shape, "softmax", **options), {"weight": p["W"], "bias": p["b"]}
    elif name == "simple_rnn":
        layer = SimpleRNN(4, 5, **options)
        values = {"input.weight": p["W"], "input.bias": p["b"], "recurrent_weight": p["U"]}
    elif name == "ran":
        W, b, U = (np.hstack([p[f"{kind}_{gate}"] for gate in "ifg" if f"{kind}_{gate}" in p]) for kind in "WbU")
        layer, values = RAN(4, 5, **options), {"input.weight": W, "input.bias": b, "recurrent_weight": U}
    else:
        layer = DeltaRNN(4, 5, outer_activation="tanh", **options)
        values = p | {"input.weight": p["W"], "recurrent_weight": p["U"]}
        values |= {"candidate_bias": p["b_g"], "gate_bias": p["b_p"]}
    for path, parameter in layer.parameters().items():
        parameter.value = values[path]
    return layer


@pytest.mark.parametrize("name, count", [("feedforward", 1), ("simple_rnn", 2), ("ran", 2), ("deltarnn", 2)])
def test_simplednn_vectors(shared, name, count):
    cases = json.loads((shared / f"vectors/layers/{name}.json").read_text())["cases"]
    cases = [case for case in cases if "relevance" in case]
    assert len(cases) == count
    for case in cases:
        layer, expected, tolerance = kotlin_layer(name, case["params"]), case["relevance"], case["tolerance"]
        x, seed = np.array([case["input"]]), np.array([expected["output"]])
        if "previous_state" in case:
            state = [[value] for value in case["previous_state"].values()]
            found, (of_state,) = through_time(layer, Ragged(x, [0, 1]), seed, SimpleDNNRule(), state)
            assert np.abs(of_state - list(expected["previous_state"].values())).max() <= tolerance
        else:
            found = propagate(layer, x[None], seed[None], SimpleDNNRule())
        answers = [expected[key] for key in ("input", "input_alternative") if key in expected]
        assert min(np.abs(flat(found) - answer).max() for answer in answers) <= tolerance


def words(*above):
    return Sequential(Embedding(9, 3), *above)


WITH_RULES = {
    "mlp": (lambda: Sequential(Dense(3, 6, "relu"), layers.Dropout(), Dense(6, 2), layers.Activate("tanh")), rows(3)),
    **{cell.__name__: (lambda cell=cell: cell(3, 4), vectors(3)) for cell in (SimpleRNN, RAN, DeltaRNN, LSTM, GRU)},
    "GRU, reset before": (lambda: GRU(3, 4, reset_before=True, recurrent_dropout=0.5), vectors(3)),
    "tagger": (lambda: words(Bidirectional(LSTM(3, 4)), Dense(8, 3), layers.CRF(3)), ids(9)),
    "final states": (lambda: words(Bidirectional(GRU(3, 4), layers.Sum(), output="final")), ids(9)),
    **{
        pool.__name__: (lambda pool=pool: words(pool(), Dense(3, 2)), ids(9))
        for pool in (layers.SumPool, layers.MeanPool, layers.MaxPool, layers.LastPool)
    },
    "attention": (lambda: words(layers.AttentionPool(3, 2)), ids(9)),
    "outside keys": (lambda: layers.AttentionPool(3, 2, outside_keys=True), several(vectors(3), vectors(2))),
    "convolution": (lambda: layers.Conv1D(3, 4, 3, "relu", dilation=2), vectors(3)),
    "shortened": (lambda: Bidirectional(layers.Conv1D(3, 2, 2, padding="valid")), vectors(3)),
    "residual": (lambda: layers.Residual(Dense(3, 3, "tanh")), vectors(3)),
    "one input twice": (lambda: Sequential(Parallel(Dense(3, 2), Dense(3, 2)), layers.Average()), rows(3)),
    "difference": (layers.Difference, several(rows(3), rows(3))),
    "concat dense": (lambda: layers.ConcatDense((3, 2), 4), several(rows(3), rows(2))),
    "words and characters": (
        lambda: Sequential(
            Parallel(Dense(2, 2), words(Bidirectional(LSTM(3, 4), output="final"))), layers.Concat(), Dense(10, 2)
        ),
        several(vectors(2), nested(ids(9))),
    ),
}
WITHOUT_RULES = {
    "transformer": (
        lambda: words(layers.MultiHeadAttention(3, 1, dropout=0.5), layers.LayerNorm(3), layers.MeanPool()),
        ids(9),
    ),
    "batch norm": (lambda: Sequential(layers.BatchNorm(3), layers.Highway(3)), rows(3)),
    "TPR": (lambda: layers.TPR(3, n_symbols=4, n_roles=3, quantization=1.0), vectors(3)),
}


def totals(batch):
    """The sum over each example."""
    if isinstance(batch, tuple):
        return sum(map(totals, batch))
    return np.array([flat(example).sum() for example in batch])


def random_like(y, rng):
    return rng.normal(size=y.shape) if isinstance(y, np.ndarray) else [random_like(part, rng) for part in y]


def example(batch, i):
    return tuple(example(member, i) for member in batch) if isinstance(batch, tuple) else batch[i : i + 1]


@pytest.mark.parametrize("rule", [Rule(), SimpleDNNRule()], ids=repr)
@pytest.mark.parametrize("name", WITH_RULES)
def test_relevance_is_conserved_and_independent_of_the_batch(name, rule, rng):
    build, inputs = WITH_RULES[name]
    model, x = randomized(build()).astype(np.float64), inputs(rng, LENGTHS)
    seed = random_like(model(x), rng)
    found = propagate(model, x, seed, rule)
    assert flat(found).shape == flat(x).shape
    assert_same(totals(found), totals(seed), 1e-8)
    assert_same(propagate(model, example(x, 3), example(seed, 3), rule), example(found, 3), 1e-7)


@pytest.mark.parametrize("name", ["mlp", "SimpleRNN", "SumPool", "MeanPool", "MaxPool", "convolution", "residual"])
def test_without_biases_a_relu_network_has_gradient_times_input_as_relevance(name, rng):
    build, inputs = WITH_RULES[name]
    model, x = randomized(build()).astype(np.float64), inputs(rng, LENGTHS)
    for module in model, *model.modules().values():
        if getattr(module, "bias", None):
            module.bias.value[:] = 0
        if getattr(module, "activation", None) and module.activation.name == "tanh":
            module.activation = layers.Activate("relu").activation
    found = explain(model, x, 1, rule=Rule(1e-10))
    assert np.abs(flat(found)).max() > 0.1
    assert_same(found, explain(model, x, 1, method="gradients"), 1e-6)  # The gradient is constant along the line.


@pytest.mark.parametrize("cell", [LSTM, GRU, RAN, DeltaRNN])
@pytest.mark.parametrize("output", ["sequence", "final"])
def test_with_fixed_gates_a_cell_is_linear_and_has_gradient_times_input_as_relevance(cell, output, rng):
    model = Bidirectional(cell(3, 4, "relu"), output=output).astype(np.float64)
    for direction in model.layer, model.reverse:
        gates = {LSTM: [0, 1, 3], GRU: [0, 1], RAN: [0, 1], DeltaRNN: []}[cell]
        for column in [4 * gate + unit for gate in gates for unit in range(4)]:
            direction.input.weight.value[:, column] = direction.recurrent_weight.value[:, column] = 0
            direction.input.bias.value[column] = rng.normal()
        if cell is DeltaRNN:
            direction.alpha.value[:], direction.gate_bias.value[:] = 0, 40
    x = sequences(rng, 3)
    assert_same(explain(model, x, 1, rule=Rule(1e-10)), explain(model, x, 1, method="gradients"), 1e-6)


def test_the_default_rule_does_not_divide_by_zero():
    terms = np.array([[-1.25, 0, 1]]), np.array([[1.0, 0, -1]])  # The first sum is −ε, and its last term is positive.
    assert_same(sum(Rule(0.25).split(np.ones((1, 3)), *terms)), np.ones(3))
    with pytest.raises(ZeroDivisionError, match="no such case"):
        SimpleDNNRule(0.25).split(np.ones((1, 3)), *terms)
    for cell in SimpleRNN, RAN, DeltaRNN, LSTM, GRU:
        assert_same(totals(propagate(cell(2, 3), np.zeros((1, 4, 2)), np.ones((1, 4, 3)))), [12])


def test_an_input_of_zero_gets_nothing_and_later_steps_neither(rng):
    model, x = randomized(Sequential(LSTM(3, 4), Dense(4, 2))), rng.normal(size=(1, 5, 3))
    x[0, :, 1] = 0
    found = explain(model, x, [[-1, -1, 1, -1, -1]], rule=Rule())[0]
    assert np.abs(found[:, 1]).max() < 1e-50 and not found[3:].any() and found[:3, 0].all()
    assert_same(found.sum(), model(x)[0, 2] @ [-1, 1])


@pytest.mark.parametrize("name", WITH_RULES | WITHOUT_RULES)
def test_integrated_gradients_add_up_to_the_rise_from_the_baseline(name, rng):
    build, inputs = (WITH_RULES | WITHOUT_RULES)[name]
    model, x = randomized(build()), inputs(rng, LENGTHS)
    before, direction = weights(model), random_like(model(x), rng)
    found = integrated_gradients(model, x, direction, tolerance=0.003)
    assert (weights(model) == before).all() and not any(p.pending() for p in model.parameters().values())

    def height(x):
        return np.array([flat(y) @ flat(d) for y, d in zip(model(x), direction, strict=True)])

    def zeros(x):
        return x * 0 if isinstance(x, np.ndarray) else type(x)(map(zeros, x)) if isinstance(x, list | tuple) else x

    top = height(x)
    for module in model.modules().values():
        if isinstance(module, Embedding):
            module.weight.value[:] = 0
    assert flat(found).shape == flat(x).shape
    assert_same(totals(found), top - height(zeros(x)), 0.005)


def test_integrated_gradients_of_a_product_from_a_baseline():
    x, baseline = ([[3.0]], [[5.0]]), ([[1.0]], [[1.0]])
    assert_same(
        integrated_gradients(layers.Product(), x, [[1]], baseline), [2 * 3, 4 * 2]
    )  # The rise × the other's mean.


def test_integrated_gradients_find_a_sharp_rise_and_warn_of_a_jump():
    steep = Dense(1, 1, "tanh", dtype=np.float64)
    steep.weight.value, steep.bias.value = [[1e4]], [-3e3]
    assert_same(integrated_gradients(steep, [[1.0]], [[1.0]]), [2], 0.01)

    class Round(layers.Layer):
        def forward(self, x):
            return x.round(), None

        def backward(self, cache, dy):
            return 0 * dy

    with pytest.warns(UserWarning, match="may be off by"):
        integrated_gradients(Round(), [[1.0]], [[1.0]])


def test_architectures(rng):
    x = [[1, 2, 3], [4]]
    bert = Sequential(randomized(models.Bert(9, 4, 1, 2, max_length=5)), layers.MeanPool(), Dense(4, 1))
    found, top = explain(bert, x), bert(x)
    next(module for module in bert.modules().values() if isinstance(module, Embedding)).weight.value[:] = 0
    assert_same(totals(found), top - bert(x), 0.01)  # The positions are still there.

    han, documents = randomized(models.HAN(2, 1, 3)), nested(vectors(2))(rng, LENGTHS)
    assert_same(totals(explain(han, documents, rule=Rule())), han(documents))
    of_items, of_places = explain(models.PointerNetwork(2, 3), (rng.normal(size=(1, 3, 2)), [[2, 0]]))
    assert of_items.shape == (1, 3, 2) and of_items.all() and of_places is None


def test_equal_ids_in_two_inputs_are_told_apart():
    model = randomized(Sequential(Parallel(Embedding(4, 2), Embedding(4, 2)), layers.Sum(), layers.SumPool()))
    x = [[1, 2, 3]], [[1, 2, 3]]
    assert_same(explain(model, x, method="gradients"), explain(model, x, rule=Rule(1e-9)))


@pytest.mark.parametrize("method", ["relevance", "gradients"])
def test_sparse_large_and_empty_batches(method, rng):
    model, x = randomized(Sequential(Dense(6, 4, "tanh"), Dense(4, 3))), rng.normal(size=(600, 6))
    x[:, 1:] *= rng.random((600, 5)) < 0.3
    found = explain(model, SparseNDArray.from_dense(x), method=method)
    assert isinstance(found, SparseNDArray) and found.dtype == np.float64
    assert_same(found, explain(model, x, method=method), 1e-3)
    assert explain(model, x[:0], method=method).shape == (0, 6)
    reader = words(Bidirectional(LSTM(3, 4)), layers.MeanPool())
    assert [len(scores) for scores in explain(reader, [[], [1, 2], []], method=method)] == [0, 2, 0]
    assert len(explain(reader, [], method=method)) == 0


def test_what_is_explained(rng):
    model, x = randomized(Dense(4, 3, "softmax")), rng.normal(size=(5, 4))
    scores = x @ model.weight.value + model.bias.value
    assert_same(totals(explain(model, x, rule=Rule())), 1.5 * (scores.max(axis=1) - scores.mean(axis=1)))
    assert_same(totals(explain(model, x, np.array(2), rule=Rule(), contrast=False)), scores[:, 2])
    assert_same(explain(Parallel(Dense(4, 2), model), x, (-1, None)), explain(model, x))
    assert model.activation.name == "softmax"


def test_a_large_bias_does_not_overturn_the_signs():
    model = Dense(3, 1)
    model.weight.value, model.bias.value = [[1], [1], [1]], [-10]
    assert_same(explain(model, [[1, 2, 0], [0, 0, 0]]), [[1, 2, 0], [0, 0, 0]], 0.01)


def test_by_default_a_network_of_rectifiers_gets_its_gradient_times_its_input(rng):
    model, x = randomized(Sequential(Dense(4, 6, "relu"), Dense(6, 1))), rng.normal(size=(20, 4))
    y, cache = model.forward(x)
    assert_same(explain(model, x), model.backward(cache, np.ones_like(y)) * x, 1e-3)
    assert_same(explain(model, x), explain(model, x, rule=OwnTermsRule()), 0)


@pytest.mark.parametrize(
    "build",
    [
        lambda last: Sequential(Dense(3, 2, last), layers.LastPool(), layers.Activate(None)),
        lambda last: Sequential(Parallel(Dense(3, 2), Dense(3, 2)), layers.Biaffine((2, 2), 2, last)),
        lambda last: layers.Bidirectional(LSTM(3, 2), layers.ConcatDense((2, 2), 2, last)),
    ],
)
def test_raw_scores_are_explained_wherever_the_softmax_is(build, rng):
    squashed, raw, x = randomized(build("softmax")), build(None), rng.normal(size=(2, 4, 3))
    for name, parameter in raw.parameters().items():
        parameter.value = squashed.parameters()[name].value
    assert_same(explain(squashed, x, 1), explain(raw, x, 1))


def test_positions_are_not_taken_for_ids_that_equal_them():
    bert = Sequential(randomized(models.Bert(9, 4, 1, 2, max_length=5)), layers.MeanPool(), Dense(4, 1))
    assert_same(explain(bert, [[0, 1, 2]])[0], explain(bert, [[0, 1, 2], [5]])[0], 0.02)
    assert explain(bert, ([[1, 2, 3]], [[0, 0, 1]]))[1][0].all()


def test_a_users_table_of_positions_is_explained_like_any_other():
    class Placed(layers.Layer):
        def __init__(self):
            self.positions = Embedding(7, 1)

        def forward(self, ids):
            return self.positions.forward(ids)

        def backward(self, cache, dy):
            self.positions.backward(cache, dy)

    model = Placed()
    assert_same(explain(model, [[5, 4, 6]]), model([[5, 4, 6]]))


def test_the_method_follows_from_the_model(rng):
    class Doubled(Dense):
        def forward(self, x):
            return super().forward(2 * x)

    x = rng.normal(size=(5, 3))
    for first, method in (Dense(3, 3, "gelu"), "relevance"), (Dense(3, 3, "sigmoid"), "gradients"):
        model = randomized(Sequential(first, Dense(3, 2)))
        assert (explain(model, x) == explain(model, x, method=method)).all()
    assert (explain(model := layers.Highway(3), x) == explain(model, x, method="gradients")).all()
    for layer in layers.LayerNorm(3), Doubled(3, 2):
        with pytest.raises(NoRuleError, match=type(layer).__name__):
            explain(Sequential(layer), x, method="relevance")


class Noisy(layers.Layer):
    def forward(self, x):
        return x + layers.current_pass().training, None


class Shifted(layers.Layer):
    reads_ids = True

    def forward(self, x):
        return x + 1, None


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: explain(Dense(2, 3), [[1, 2]], 3), "target"),
        (lambda: explain(Dense(2, 3), [[1, 2]], "cat"), "target"),
        (lambda: explain(Dense(2, 3), [[1, 2]], [0, 1]), "1 examples in the output but 2 in the target"),
        (lambda: explain(Dense(2, 3), [[1, 2]], method="shap"), "method must be one of"),
        (lambda: explain(Dense(2, 3), [[1, np.nan]]), "finite"),
        (lambda: propagate(Dense(2, 3), [[1, 2]], [[1, 2]]), "expected a relevance with the output's rows"),
        (lambda: propagate(Dense(2, 1), [[1, 2]], [[np.inf]]), "the relevance to be finite"),
        (lambda: integrated_gradients(Dense(2, 1), [[1, 2]], [[1]], np.ones((2, 2))), "2 in the baseline"),
        (lambda: explain(Noisy(), [[1.0]]), "acts differently in training"),
        (lambda: explain(Sequential(Shifted(), Embedding(3, 2)), [[1]]), "must reach an Embedding"),
    ],
)
def test_errors(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("cell", [SimpleRNN, RAN, DeltaRNN, LSTM, GRU])
def test_a_planted_keyword_comes_first(cell, rng):
    labels, texts = rng.integers(3, size=1200), [rng.integers(3, 60, size=rng.integers(5, 15)) for _ in range(1200)]
    places = np.array([rng.integers(len(text)) for text in texts])
    for text, place, label in zip(texts, places, labels, strict=True):
        text[place] = label
    model = Sequential(Embedding(60, 16), Bidirectional(cell(16, 16), output="final"), Dense(32, 3))
    Trainer(model, SoftmaxCrossEntropy(), Adam(0.01)).fit(texts[200:], labels[200:], epochs=5)
    right = model(texts[:200]).argmax(axis=1) == labels[:200]
    assert right.mean() > 0.9
    for method in "relevance", "gradients":
        first = np.array([scores.argmax() for scores in explain(model, texts[:200], method=method)])
        assert (first == places[:200])[right].mean() >= 0.95


def test_the_sum_sign_example():
    accuracy, agreement = sum_sign.main()
    assert accuracy > 0.98 and agreement > 0.9


def test_a_softmax_before_a_final_dropout_is_left_out_too(rng):
    model, x = Dense(3, 2, "softmax"), rng.normal(size=(2, 3))
    assert_same(explain(Sequential(model, layers.Dropout(0.5)), x), explain(model, x))


def test_the_default_target_after_a_crf_is_its_best_path():
    model, x = Sequential(Dense(3, 3), layers.CRF(["O", "B-X", "I-X"], "BIO")), [[[0.0, 1, 3]]]
    model.layers[0].weight.value = np.eye(3)
    assert_same(explain(model, x), explain(model, x, target=1))
