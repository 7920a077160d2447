"""Losses, optimizers, states, the trainer and the text models on arguments of any dtype, layout and shape."""

import copy
import pickle

import numpy as np
import pytest

from simplednn import Parameter, Trainer
from simplednn.layers import CRF, GRU, LSTM, Dense, Embedding, Sequential
from simplednn.losses import MSE, CRFLoss, MultiTaskLoss, PointerLoss, Quantization, SoftmaxCrossEntropy
from simplednn.nlp import Tagger, TextClassifier
from simplednn.optimizers import SGD, Adam, Averaging
from simplednn.simplemath import Ragged, batches
from tests.production.forms import FORMS, NO_NUMBERS, each_array, held_as, outcome
from tests.production.test_layer_inputs import any_batch
from tests.support import assert_same, flat, randomized, weights
from tests.test_losses import CASES, LABELS, REAL, SCORES
from tests.test_optimizers import every_optimizer


def in_sequences(rows):
    return Ragged.from_lengths(rows, [3, 4])


LOSSES = [
    *[(case.loss, case.outputs, case.targets) for case in CASES],
    (CRFLoss(randomized(CRF(3))), in_sequences(SCORES), in_sequences(LABELS)),
    (PointerLoss(), in_sequences(SCORES[:, :1]), LABELS[:2]),
    (MultiTaskLoss(MSE(), SoftmaxCrossEntropy()), (SCORES, SCORES), (REAL, LABELS)),
]
every_loss = pytest.mark.parametrize(("loss", "outputs", "targets"), LOSSES, ids=[repr(row[0]) for row in LOSSES])


@every_loss
def test_a_loss_on_any_dtype_and_layout_gives_the_result_of_a_plain_copy(loss, outputs, targets):
    arguments = outputs, targets, 1.0 + np.arange(batches.count(outputs))
    for form in FORMS:
        odd, plain = (outcome(loss, *given) for given in held_as(arguments, form))
        np.testing.assert_allclose(flat(odd), flat(plain), 1e-4, 1e-4, err_msg=form)
    for spoil in NO_NUMBERS.values():
        for place in (0, 2) if type(loss) is Quantization else range(3):  # Which reads no targets.
            with pytest.raises(ValueError, match="numbers|masked array|None|ids|labels"):
                loss(*[each_array(given, spoil) if i == place else given for i, given in enumerate(arguments)])


@every_loss
def test_a_loss_on_any_shapes_is_refused_or_has_the_outputs_gradient(loss, outputs, targets, rng):
    for _ in range(150):
        arguments = [any_batch(rng) if rng.random() < 0.5 else given for given in (outputs, targets, None)]
        if value := outcome(loss, *arguments):
            assert flat(value.gradient).size == flat(arguments[0]).size


def tagger(optimizer=None):
    model = randomized(Sequential(Embedding(3, 4), LSTM(4, 3), GRU(3, 3)))
    return Trainer(model, SoftmaxCrossEntropy(), optimizer or SGD(0.1))


@pytest.mark.parametrize("form", FORMS)
def test_a_trainer_takes_examples_and_states_of_any_dtype_and_layout(form, rng):
    state = tuple(rng.normal(size=(3, 2, 3)).astype(np.float32))
    results = []
    for x, y, weight, given in held_as((in_sequences(LABELS), in_sequences(LABELS[::-1]), np.ones(2), state), form):
        trainer = tagger()
        history = trainer.fit(x, y, sample_weight=weight, validation=(x, y), metrics="accuracy", shuffle=False)
        outputs, final, cache = trainer.model.forward_from(x, given)
        d_state = trainer.model.backward_from(cache, outputs, given)[1]
        results.append([*history.values(), final, d_state, trainer.step_from(x, y, given), weights(trainer.model)])
    assert_same(*results)


def test_a_trainer_refuses_any_other_shapes_before_a_weight_changes(rng):
    trainer, refused = tagger(), 0
    for _ in range(400):
        x, y, weight, state = [
            any_batch(rng) if rng.random() < 0.4 else good for good in ([[1, 2]], [[0, 1]], None, None)
        ]
        for call in trainer.step, trainer.evaluate, lambda x, y, w: trainer.fit(x, y, sample_weight=w, batch_size=1):
            before = weights(trainer.model)
            if outcome(call, x, y, weight) is None:
                refused += 1
                assert_same(weights(trainer.model), before, 0)
        outcome(trainer.step_from, x, y, state)
    assert 0 < refused < 1200 and np.isfinite(weights(trainer.model)).all()


@pytest.mark.parametrize(
    "change",
    [
        *[lambda state, spoil=spoil: each_array(state, spoil) for spoil in NO_NUMBERS.values()],
        *[lambda state: state[:2], lambda state: state * 2, lambda state: state[0], lambda state: 1.0],
        lambda state: each_array(state, lambda array: array[:1]),
        lambda state: each_array(state, lambda array: array * np.nan),
    ],
)
def test_a_wrong_state_is_refused_in_both_passes(change):
    model, x = tagger().model, [[1, 2], [0]]
    y, state, cache = model.forward_from(x)
    for call in lambda state: model.advance(x, state), lambda state: model.backward_from(cache, y, state):
        with pytest.raises(ValueError, match="state|masked array"):
            call(change(state))
    assert not flat([parameter.grad for parameter in model.parameters().values()]).any()


@every_optimizer
def test_an_optimizer_takes_values_gradients_and_states_of_any_dtype_and_layout(kind, rng):
    arrays = rng.uniform(1, 2, (2, 17)), rng.uniform(1, 2, (2, 17)), np.array([1, 1])
    for form in FORMS:
        results = []
        for value, gradient, ids in held_as(arrays, form):
            whole, table, optimizer = Parameter(value, np.float32), Parameter(value, np.float32), kind(0.1)
            whole.grad = gradient
            table.add_to_rows(ids, gradient)
            optimizer.state = {parameter: [gradient] * kind.n_states for parameter in (whole, table)}
            optimizer.step([whole, table])
            results.append([whole.value, table.value])
        assert_same(*results)


@every_optimizer
@pytest.mark.parametrize("shape", [(), (0,), (0, 3), (3, 0), (257,), (2, 1, 3)], ids=str)
def test_an_optimizer_moves_a_parameter_of_any_shape(kind, shape):
    parameter, single = Parameter(np.ones(shape)), Parameter([1.0])
    optimizer = kind(0.1, max_norm=99, averaging=Averaging())
    for _ in range(3):
        parameter.grad, single.grad = np.ones(shape), [1.0]
        optimizer.step([parameter, single])
    with optimizer.averaged():
        assert_same(parameter.value, np.full(shape, single.value[0]))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda optimizer, table: optimizer.state.update({table: [np.ones(2)] * 2}), "a state of 2 arrays"),
        (lambda optimizer, table: optimizer.state.update({table: [table.value]}), "a state of 2 arrays"),
        (lambda optimizer, table: setattr(optimizer, "learning_rate", np.nan), "to be finite"),
        (lambda optimizer, table: setattr(table.value, "shape", (1, -1)), "another shape"),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_update_that_cannot_be_made_changes_nothing(edit, message):
    trainer = tagger(Adam())
    trainer.step([[1, 2]], [[0, 1]])
    model, before = trainer.model, weights(trainer.model)
    model.backward(model.forward([[1, 2]])[1], [np.ones((2, 3))])
    edit(trainer.optimizer, model.layers[0].weight)
    with pytest.raises(ValueError, match=message):
        trainer.optimizer.step(model.parameters())
    assert_same(weights(model), before, 0)


def test_one_array_of_a_state_cannot_be_replaced_unnoticed():
    trainer = tagger(Adam())
    trainer.step([[1, 2]], [[0, 1]])
    with pytest.raises(TypeError, match="item assignment"):
        next(iter(trainer.optimizer.state.values()))[0] = 0


@pytest.mark.parametrize(
    ("ids", "shape"), [([3], (1, 2)), ([-1], (1, 2)), ([[0]], (1, 2)), ([0, 1], (1, 2)), ([0], (1, 9))]
)
def test_rows_outside_a_parameter_are_refused(ids, shape):
    with pytest.raises(ValueError, match="expected"):
        Parameter(np.zeros((3, 2))).add_to_rows(np.array(ids), np.ones(shape))


def test_a_parameter_is_not_replaced_by_a_bare_array():
    with pytest.raises(TypeError, match=r"use \.value ="):
        Dense(2, 2).weight = np.ones((2, 2))


@pytest.mark.parametrize(
    "edit", [lambda model: model.layers.reverse(), lambda model: setattr(model.layers[0], "weight", Parameter([[1]]))]
)
def test_a_model_that_was_edited_after_forward_refuses_the_cache(edit):
    model = tagger().model
    y, cache = model.forward([[1, 2]])
    edit(model)
    with pytest.raises(ValueError, match="replaced between forward and backward"):
        model.backward(cache, y)


def test_training_goes_on_with_a_parameter_that_replaced_another():
    trainer = Trainer(Sequential(Dense(3, 3), Dense(3, 3)), MSE(), Adam())
    trainer.step(SCORES, REAL)
    trainer.model.layers[1].weight = Parameter(np.eye(3), np.float32)
    afresh = pickle.loads(pickle.dumps(trainer))
    assert trainer.step(SCORES, REAL) == afresh.step(SCORES, REAL)
    assert_same(weights(trainer.model), weights(afresh.model), 0)


WORDS = ["", " ", "\0", "a\0", "\udc80", "\U0010ffff", "İ", "e\u0301", "\u0301", "x" * 3000, "good", "bad"]
SIZES = {"word_size": 3, "character_size": 2, "hidden_size": 3, "epochs": 1}


@pytest.mark.parametrize(
    "model",
    [
        Tagger(**SIZES),
        Tagger(crf=True, **SIZES),
        *[TextClassifier(e, **SIZES) for e in ("bag", "convolutional", "attention")],
    ],
    ids=repr,
)
def test_a_text_model_takes_any_string_and_refuses_all_else(model, rng):
    x = [[WORDS[i] for i in rng.integers(len(WORDS), size=n % 5)] for n in range(20)]
    y = [[i % 2 for i in range(len(words))] for words in x]
    if type(model) is TextClassifier:
        x, y = list(map(" ".join, x)), [i % 2 for i in range(len(x))]
    model = copy.copy(model).fit(x, y)
    assert_same(model.predict_proba(x), [model.predict_proba([one]) for one in x])
    for _ in range(100):
        other = any_batch(rng)
        assert not flat(outcome(model.predict, other)).size or "ab" in repr(other)
        outcome(copy.copy(model).fit, *[(other, y), (x, other)][rng.integers(2)])


@pytest.mark.parametrize("name", ["NeuralClassifier", "NeuralRegressor"])
def test_a_scikit_learn_estimator_takes_any_dtype_and_layout(name):
    kind = getattr(pytest.importorskip("simplednn.sklearn"), name)
    for form in FORMS:
        tables = held_as(SCORES.astype(np.float32), form)
        assert_same(*[kind(max_iter=2, random_state=0).fit(x, LABELS).predict(x) for x in tables], 1e-3)
