"""What newcomers hand to a trainer: each form is either understood or answered with its remedy."""

import numpy as np
import pytest

import simplednn
from simplednn import Trainer
from simplednn.layers import CRF, LSTM, Dense, Embedding, Sequential
from simplednn.losses import MSE, CRFLoss, MultiTaskLoss, NegativeLogLikelihood, SoftmaxCrossEntropy
from simplednn.optimizers import Adam, CosineDecay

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
