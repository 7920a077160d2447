"""What newcomers hand to a trainer: each form is either understood or answered with its remedy."""

from functools import cache

import numpy as np
import pytest

import simplednn
from simplednn import Trainer
from simplednn.layers import CRF, LSTM, Activate, BatchNorm, Bidirectional, Dense, Dropout, Embedding, Sequential
from simplednn.losses import MSE, CRFLoss, MultiTaskLoss, NegativeLogLikelihood, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, Adam, Averaging, CosineDecay, NonFiniteError, Schedule, WarmUp
from tests.support import assert_same, weights

X = np.random.default_rng(0).normal(size=(12, 4))
Y = (X[:, 0] > 0).astype(int)
WINDOWS = X.reshape(4, 3, 4)


def fit(x=X, y=Y, loss=SoftmaxCrossEntropy, **options):
    simplednn.seed(0)
    return Trainer(Dense(4, 2), loss(), Adam()).fit(x, y, **options)


def forecast(y, outputs, loss=MSE):
    return Trainer(Sequential(LSTM(4, 4), Dense(4, outputs)), loss(), Adam()).fit(WINDOWS, y)


def test_a_column_of_labels_is_read_as_labels():
    assert fit(y=Y[:, None], metrics="accuracy") == fit(metrics="accuracy")


def test_validation_may_be_a_list_of_arrays_and_a_callback_stand_alone():
    seen = []
    assert fit(validation=[X, Y], callbacks=lambda trainer, scores: seen.append(scores)) == fit(validation=(X, Y))
    assert len(seen) == 1 and fit(validation=[(X, Y)]) == fit(validation=(X, Y))


def test_fitting_on_after_a_schedule_has_run_out_is_pointed_out(recwarn):
    trainer = Trainer(Dense(4, 2), SoftmaxCrossEntropy(), Adam(schedule=CosineDecay(epochs=2)))
    trainer.fit(X, Y)
    trainer.fit(X, Y)
    assert not recwarn
    with pytest.warns(UserWarning, match="learning rate to 0 after 2 epochs"):
        trainer.fit(X, Y)


def test_a_crf_whose_transitions_would_not_be_trained_is_refused():
    model = Sequential(Embedding(5, 3), CRF(3))
    for loss in CRFLoss(CRF(3)), MultiTaskLoss(CRFLoss(CRF(3)), MSE()):
        with pytest.raises(ValueError, match="CRF given to CRFLoss is not in the model"):
            Trainer(model, loss, Adam())
    with pytest.raises(ValueError, match="would not train the transitions"):
        Trainer(model, SoftmaxCrossEntropy(), Adam())
    model.layers[1].freeze()
    history = Trainer(model, SoftmaxCrossEntropy(), Adam(0.1)).fit([[1, 2]], [[2, 0]], epochs=9, metrics="accuracy")
    assert history["accuracy"][-1] == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: forecast(X[:4, 0], 1), "LastPool"),
        (lambda: forecast(X[:4, :1], 1), "LastPool"),
        (lambda: forecast(X[:4, :3], 3), "LastPool"),
        (lambda: forecast([0, 1, 1, 0], 2, SoftmaxCrossEntropy), "LastPool"),
        (lambda: fit(y=np.where(Y, "a", "b")), "np.unique"),
        (lambda: fit(y=np.where(Y, "a", "b").astype(object)), "np.unique"),
        (lambda: fit(loss=NegativeLogLikelihood), "use SoftmaxCrossEntropy"),
        (lambda: fit(x=tuple(X)), "put examples in a list"),
        (lambda: fit(y=tuple(Y)), "put examples in a list"),
        (lambda: fit(x=(row for row in X)), r"generator; put it through list"),
        (lambda: fit(y=map(int, Y)), r"map; put it through list"),
        (lambda: fit(x=X[:, 0]), r"x\[:, None\]"),
        (lambda: fit(x=np.where(X > 0, X, None)), "such as None"),
        (lambda: fit(validation=(X,)), r"expected \(x, y\)"),
        (lambda: SoftmaxCrossEntropy(class_weight="balanced"), "np.bincount"),
        (lambda: Adam("1e-3"), "learning_rate must be a finite number"),
        (lambda: Adam(Dense(4, 2).parameters()), "learning_rate must be a finite number"),
    ],
)
def test_a_mistake_is_answered_with_its_remedy(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()


@pytest.mark.parametrize("stream", [False, True])
def test_an_epoch_that_failed_is_not_resumed_on_other_data(stream):
    trainer, y = Trainer(Dense(X.shape[1], 1), MSE(), Adam()), X[:, :1]
    with pytest.raises(ValueError):
        trainer.fit([(X, y), (X, y), (X * np.nan, y)]) if stream else trainer.fit(X, y, metrics="accuracy")
    before = trainer.steps
    history = trainer.fit([(X, y + 100)] * 2) if stream else trainer.fit(X, y + 100)
    assert trainer.steps == 2 * before > 0 and history["loss"][0] > 9000


def test_a_search_that_diverges_ends_on_its_best_epoch():
    trainer, y = Trainer(Dense(X.shape[1], 1), MSE(), SGD(3, schedule=WarmUp(epochs=20))), X[:, :1]
    with pytest.raises(NonFiniteError):
        trainer.fit(X, y, epochs=99, batch_size=4, validation=(X, y), patience=99)
    assert trainer.evaluate(X, y)["loss"] == min(trainer.history["val_loss"])


def test_an_optimizer_that_has_trained_another_model_is_refused():
    averaging = Averaging()
    for make in cache(Adam), lambda: SGD(averaging=averaging):
        (trainer := Trainer(Dense(X.shape[1], 1), MSE(), make())).fit(X, X[:, 0], epochs=2)
        Trainer(trainer.model, MSE(), make())
        with pytest.raises(ValueError, match="steps of another model"):
            Trainer(trainer.model.twin(), MSE(), make())


def test_a_schedule_may_not_go_below_zero_or_count_in_an_unknown_unit():
    class Linear(Schedule):
        def rate(self, initial, t):
            return initial * (1 - t / 2)

    with pytest.raises(ValueError, match="a schedule must stop at 0"):
        Trainer(Dense(X.shape[1], 1), MSE(), SGD(schedule=Linear())).fit(X, X[:, 0], epochs=3)
    Linear.per = "steps"
    with pytest.raises(ValueError, match="per must be"):
        SGD(schedule=Linear())


def test_callbacks_and_validation_lists_are_checked_before_training():
    with pytest.raises(TypeError, match="each callback"):
        fit(callbacks=["checkpoint"])
    with pytest.raises(ValueError, match="validation data: .* as a tuple"):
        fit(validation=[X.tolist(), Y.tolist()])


def test_a_value_that_would_ruin_running_statistics_is_refused():
    model, x = Sequential(BatchNorm(2), Dense(2, 1)), np.float32([[0, 1e21], [1, 1]])
    with pytest.raises(ValueError, match="variance of feature 1 is too large"):
        Trainer(model, MSE(), SGD()).step(x, [0, 1])
    assert np.isfinite(model(x)).all()


@pytest.mark.parametrize("unit", [1e-42, 1e-25, 1e25])
@pytest.mark.parametrize("in_parts", [False, True])
def test_the_scale_of_sample_weights_does_not_matter(unit, in_parts):
    results, shares = [], np.arange(1.0, 13)
    for given in shares, shares * unit:
        simplednn.seed(0)
        trainer = Trainer(Dense(4, 2), SoftmaxCrossEntropy(), SGD(1, clip_norm=0.1))
        parts = [(X[:2], Y[:2], 0 * given[:2]), (X[:5], Y[:5], given[:5]), (X[5:], Y[5:], given[5:])]
        loss = trainer.step_on(parts) if in_parts else trainer.fit(X, Y, batch_size=5, sample_weight=given)["loss"][0]
        results.append([loss, weights(trainer.model)])
    assert_same(*results)


def test_a_scale_beyond_float32_changes_nothing():
    model = Dense(4, 2)
    model.weight.grad += 1e-40
    with pytest.raises(NonFiniteError, match="the scale"):
        Adam().step(model.parameters(), scale=1e40)
    assert np.isfinite(weights(model)).all()


def test_early_stopping_starts_anew_when_a_callback_moves_the_layers():
    def insert(trainer, scores):
        if trainer.epochs == 2:
            trainer.model.layers.insert(0, Dropout(0.0))

    trainer, held = Trainer(Sequential(*[Dense(4, 4) for _ in range(3)]), MSE(), SGD(0.01)), (X, -X - 5)
    losses = trainer.fit(X, X + 5, epochs=5, validation=held, patience=9, callbacks=insert)["val_loss"]
    assert trainer.evaluate(*held)["loss"] == min(losses[2:]) < losses[-1]


def test_backward_refuses_a_cache_from_before_an_update():
    model, other = Dense(4, 4), Dense(4, 4)
    y, cache = model.forward(X)
    other.backward(other.forward(X)[1], y)
    SGD(0.1).step(other.parameters())
    model.backward(cache, y)
    model.zero_grad()
    model.backward(cache, y)
    SGD(0.1).step(model.parameters())
    with pytest.raises(ValueError, match="changed the weights since forward"):
        model.backward(cache, y)


def test_a_twin_keeps_frozen_weights():
    both = Bidirectional(Sequential(Dense(4, 4).freeze(), LSTM(4, 2)))
    same = [np.array_equal(weights(a), weights(b)) for a, b in zip(both.layer.layers, both.reverse.layers, strict=True)]
    assert same == [True, False]


@pytest.mark.parametrize("label", ["O", [0, 1], 0.5])
def test_a_label_to_ignore_is_one_class_number(label):
    with pytest.raises(ValueError, match="ignore_label must be one class number"):
        SoftmaxCrossEntropy(ignore_label=label)


def test_a_softmax_is_seen_behind_an_identity():
    with pytest.raises(ValueError, match="softmax"):
        Trainer(Sequential(Dense(4, 2, "softmax"), Activate(None)), SoftmaxCrossEntropy(), Adam())


@pytest.mark.parametrize(("first", "second"), [(1e-20, 1), (1e-30, 1e-29), (1, 1e20), (1e20, 1)])
def test_parts_whose_weights_lie_far_apart_equal_their_whole(first, second):
    results, shares = [], np.repeat([first, second], 6)
    for parts in [(X, Y, shares)], [(X[:6], Y[:6], shares[:6]), (X[6:], Y[6:], shares[6:])]:
        simplednn.seed(0)
        trainer = Trainer(Dense(4, 2), SoftmaxCrossEntropy(), SGD(1))
        results.append([trainer.step_on(parts), weights(trainer.model)])
    assert_same(*results)


def test_early_stopping_keeps_its_best_epoch_when_a_callback_copies_the_model():
    def replace(trainer, scores):
        trainer.model = trainer.model.astype(np.float32)

    trainer, held = Trainer(Dense(4, 4), MSE(), SGD(0.01)), (X, -X - 5)
    losses = trainer.fit(X, X + 5, epochs=4, validation=held, patience=9, callbacks=replace)["val_loss"]
    assert trainer.evaluate(*held)["loss"] == min(losses) < losses[-1]


def test_a_crf_before_other_layers_is_refused():
    with pytest.raises(ValueError, match="must be the last"):
        Trainer(Sequential(Dense(4, 3), crf := CRF(3), Dropout(0.1)), CRFLoss(crf), Adam())
    with pytest.raises(ValueError, match="must be the last"):
        Trainer(Sequential(Sequential(Dense(4, 3), crf), Dense(3, 3)), CRFLoss(crf), Adam())
    assert (
        Trainer(Sequential(Dense(4, 3), crf.freeze(), Dense(3, 1)), MSE(), Adam()).step(WINDOWS, WINDOWS[..., :1]) > 0
    )
