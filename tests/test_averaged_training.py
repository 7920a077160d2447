"""Weight averaging together with validation, early stopping and the estimators."""

import numpy as np
import pytest

import simplednn
from simplednn import Trainer, load, save
from simplednn.layers import BatchNorm, Dense, Embedding, MeanPool, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.optimizers import Adam, Averaging
from tests.support import assert_same, weights

IDS = np.random.default_rng(0).integers(0, 40, (60, 3))
LABELS = np.random.default_rng(1).integers(0, 2, 60)  # Noise, so that the validation loss soon rises.
TRAIN, HELD = (IDS[:40], LABELS[:40]), (IDS[40:], LABELS[40:])


def new_trainer():
    simplednn.seed(0)
    model = Sequential(Embedding(40, 4), MeanPool(), Dense(4, 2))
    return Trainer(model, SoftmaxCrossEntropy(), Adam(0.1, averaging=Averaging(0.9)))


def test_validation_scores_the_means_and_leaves_training_alone():
    trainer, unwatched = new_trainer(), new_trainer()
    history = trainer.fit(*TRAIN, epochs=3, batch_size=4, validation=HELD)
    unwatched.fit(*TRAIN, epochs=3, batch_size=4)
    assert_same(weights(trainer.model), weights(unwatched.model), 0)
    assert trainer.evaluate(*HELD)["loss"] != history["val_loss"][-1]
    with trainer.optimizer.averaged():
        assert trainer.evaluate(*HELD)["loss"] == history["val_loss"][-1]


def test_early_stopping_ends_with_the_means_of_the_best_epoch():
    trainer = new_trainer()
    losses = trainer.fit(*TRAIN, epochs=30, batch_size=4, validation=HELD, patience=3)["val_loss"]
    with trainer.optimizer.averaged():
        assert trainer.evaluate(*HELD)["loss"] == min(losses) < losses[-1]


def test_a_search_for_the_best_means_resumes_bit_for_bit(tmp_path):
    straight, first = new_trainer(), new_trainer()
    options = {"batch_size": 4, "validation": HELD, "minimize": "loss"}
    straight.fit(*TRAIN, epochs=8, **options)
    first.fit(*TRAIN, epochs=5, **options)
    assert first.stopping.waited
    save(first, tmp_path / "trainer")
    resumed = load(tmp_path / "trainer")
    resumed.fit(*TRAIN, epochs=3, **options)
    assert resumed.history == straight.history
    with resumed.optimizer.averaged(), straight.optimizer.averaged():
        assert_same(weights(resumed.model), weights(straight.model), 0)


def test_an_interrupt_in_validation_leaves_the_trained_weights():
    def interrupt(targets, predictions):
        raise KeyboardInterrupt

    trainer, undisturbed = new_trainer(), new_trainer()
    with pytest.raises(KeyboardInterrupt):
        trainer.fit(*TRAIN, batch_size=4, validation=HELD, metrics=interrupt)
    undisturbed.fit(*TRAIN, batch_size=4)
    assert_same(weights(trainer.model), weights(undisturbed.model), 0)


def test_an_estimator_predicts_with_the_means_of_its_solver(tmp_path):
    pytest.importorskip("sklearn")
    from simplednn.sklearn import NeuralClassifier

    solver = Adam(0.1, averaging=Averaging(0.9))
    classifier = NeuralClassifier(4, solver=solver, max_iter=3, warm_start=True, random_state=0)
    for _ in range(2):
        trainer = classifier.fit(*TRAIN).trainer_
        assert not np.array_equal(classifier.coefs_[0], trainer.model.layers[0].weight.value)
        with trainer.optimizer.averaged():
            assert_same(weights(classifier.model_), weights(trainer.model), 0)
    save(classifier, tmp_path / "classifier")
    assert_same(load(tmp_path / "classifier").predict_proba(IDS), classifier.predict_proba(IDS), 0)


@pytest.mark.parametrize("library", ["simplednn", "joblib"])
def test_running_statistics_are_averaged_with_the_weights_and_saved(library, tmp_path):
    files = pytest.importorskip(library)
    model = Sequential(Embedding(40, 4), MeanPool(), norm := BatchNorm(4), Dense(4, 2))
    trainer, seen = Trainer(model, SoftmaxCrossEntropy(), Adam(0.1, averaging=Averaging(decay=1))), []
    for step in range(6):
        if step == 3:
            (save if files is simplednn else files.dump)(trainer, tmp_path / "trainer")
            trainer = files.load(tmp_path / "trainer")
            norm = trainer.model.layers[2]
        trainer.step(*TRAIN)
        seen.append(np.array([norm.running_mean, norm.running_variance]))
    with trainer.optimizer.averaged():
        assert_same(np.array([norm.running_mean, norm.running_variance]), np.mean(seen, axis=0), 1e-6)
    assert_same(np.array([norm.running_mean, norm.running_variance]), seen[-1], 0)


def test_early_stopping_ends_with_the_mean_statistics_of_the_best_epoch():
    model = Sequential(Embedding(40, 4), MeanPool(), BatchNorm(4), Dense(4, 2))
    trainer = Trainer(model, SoftmaxCrossEntropy(), Adam(0.1, averaging=Averaging(0.9)))
    losses = trainer.fit(*TRAIN, epochs=30, batch_size=4, validation=HELD, patience=3)["val_loss"]
    with trainer.optimizer.averaged():
        assert trainer.evaluate(*HELD)["loss"] == min(losses) < losses[-1]
