"""What newcomers hand to a trainer: each form is either understood or answered with its remedy."""

from functools import cache

import numpy as np
import pytest

import simplednn
from simplednn import Trainer
from simplednn.layers import CRF, LSTM, BatchNorm, Dense, Embedding, Sequential
from simplednn.losses import MSE, CRFLoss, MultiTaskLoss, NegativeLogLikelihood, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, Adam, Averaging, CosineDecay, NonFiniteError, Schedule, WarmUp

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
