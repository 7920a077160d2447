import numpy as np
import pytest

from simplednn import Trainer, load, save
from simplednn.gradcheck import check_loss
from simplednn.layers import CRF, Dense, Embedding, MeanPool, Sequential
from simplednn.losses import MSE, CRFLoss, MultiTaskLoss, SoftmaxCrossEntropy
from simplednn.models import MultiTask, task_metric
from simplednn.optimizers import SGD, Adam
from tests.support import assert_same, randomized, sequences, weights


def two_tasks():
    model = randomized(MultiTask(Dense(3, 8, "tanh"), Dense(8, 2), Dense(8, 1)))
    return model, MultiTaskLoss(SoftmaxCrossEntropy(), MSE(), weights=[1, 0.25])


def test_the_loss_weighs_the_labels_that_exist(rng):
    (_, loss), outputs = two_tasks(), (sequences(rng, 2, [2, 1, 3]), rng.normal(size=(3, 1)))
    targets = [[0, 1], None, [1, 1, 0]], [None, 2.0, None]
    tags, number = SoftmaxCrossEntropy()(outputs[0][::2], targets[0][::2]), MSE()(outputs[1][1:2], [2.0])
    value = loss(outputs, targets)
    assert value[:2] == pytest.approx((tags.total + 0.25 * number.total, 5 + 0.25))
    assert not value.gradient[0][1].any() and not value.gradient[1][::2].any()
    assert loss(outputs, targets, [0, 2, 0])[:2] == pytest.approx((0.5 * number.total, 0.5))
    assert check_loss(loss, outputs, targets)


def test_a_step_without_one_tasks_labels_is_a_step_on_the_other(rng):
    (model, loss), (alone, _), x = two_tasks(), two_tasks(), rng.normal(size=(4, 3))
    Trainer(model, loss, SGD(0.1)).step(x, ([0, None, 1, 1], None))
    Trainer(alone.task(0), SoftmaxCrossEntropy(), SGD(0.1)).step(x[[0, 2, 3]], [0, 1, 1])
    assert_same(weights(model), weights(alone), 1e-6)


def test_tags_and_a_class_from_examples_that_each_have_one_of_them(rng, tmp_path):
    x = [rng.integers(6, size=rng.integers(1, 6)).tolist() for _ in range(400)]
    tags = [[word % 3 for word in words] if i % 2 else None for i, words in enumerate(x)]
    classes = [None if i % 2 else int(np.mean(words) > 2.6) for i, words in enumerate(x)]
    crf = CRF(3)
    model = MultiTask(Embedding(6, 8), Sequential(Dense(8, 3), crf), Sequential(MeanPool(), Dense(8, 2)))
    loss = MultiTaskLoss(CRFLoss(crf), SoftmaxCrossEntropy())
    trainer, metrics = Trainer(model, loss, Adam(0.05)), [task_metric(loss, 0), task_metric(loss, 1)]
    history = trainer.fit(x, (tags, classes), epochs=8, validation=0.25, metrics=metrics)
    assert history["val_accuracy_0"][-1] == 1 and history["val_accuracy_1"][-1] > 0.9
    save(trainer, tmp_path / "trainer")
    assert load(tmp_path / "trainer").model.predict([[5, 4, 3]])[0][0].tolist() == [2, 1, 0]


def test_a_head_that_ends_in_softmax_is_refused():
    model = MultiTask(Dense(3, 8), Dense(8, 1, "sigmoid"), Dense(8, 2, "softmax"))
    with pytest.raises(ValueError, match="SoftmaxCrossEntropy takes raw scores, but the model ends in softmax"):
        Trainer(model, MultiTaskLoss(MSE(), SoftmaxCrossEntropy()), Adam())


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([[0, 1], [1.0, 2.0]], "the targets to be a tuple of 2, got list"),
        (([0, 1], [1.0]), r"as many targets \(or None\) for every task, got \[2, 1\]"),
        (([0, 2], None), "task 0, SoftmaxCrossEntropy"),
        ((None, [np.nan, 1.0]), "task 1, MSE.*finite"),
    ],
)
def test_bad_targets_are_named(targets, message):
    with pytest.raises(ValueError, match=message):
        Trainer(*two_tasks(), Adam()).fit(np.ones((2, 3)), targets)


def test_plain_accuracy_points_to_task_metric():
    with pytest.raises(ValueError, match="task_metric"):
        Trainer(*two_tasks(), Adam()).evaluate(np.ones((2, 3)), ([0, None], [1.0, 2.0]), metrics="accuracy")
