import signal

import numpy as np
import pytest

import simplednn
from simplednn import Trainer, load, save
from simplednn.gradcheck import check_loss
from simplednn.layers import GRU, Dense, Dropout, Embedding, Sequential
from simplednn.losses import MSE, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, Adam, NonFiniteError
from tests.support import assert_same, run_python, weights

X = np.random.default_rng(0).normal(size=(60, 4))
Y = (X[:, 0] > 0).astype(int) + (X[:, 1] > 0)
IDS, TAGS = [[1, 2, 3], [4], [2, 2], []], [[0, 1, 2], [1], [2, 0], []]


def classifier(dropout=0.2, rate=0.02, **options):
    simplednn.seed(0)
    model = Sequential(Dense(4, 16, "tanh"), Dropout(dropout), Dense(16, 3))
    return Trainer(model, SoftmaxCrossEntropy(**options), Adam(rate))


def tagger(optimizer=SGD, **options):
    simplednn.seed(0)
    return Trainer(Sequential(Embedding(9, 4), GRU(4, 5), Dense(5, 3)), SoftmaxCrossEntropy(**options), optimizer(0.1))


def test_fit_learns_quietly_and_reports(capsys):
    history = classifier().fit(X, Y, epochs=40, batch_size=8, validation=(X, Y), metrics="accuracy")
    assert list(history) == ["loss", "val_loss", "val_accuracy"] and len(history["loss"]) == 40
    assert history["val_accuracy"][-1] > 0.9
    assert capsys.readouterr() == ("", "")
    classifier().fit(X, Y, progress=True)
    assert "2/2" in capsys.readouterr().err


@pytest.mark.parametrize("options", [{}, {"validation": 0.3, "patience": 50}])
def test_a_run_resumed_in_a_new_process_equals_a_straight_one(options, tmp_path):
    straight, broken = classifier(rate=0.3), classifier(rate=0.3)
    straight.fit(X, Y, epochs=12, **options)
    broken.fit(X, Y, epochs=8, **options)
    assert not options or broken.stopping.waited  # So the model holds the best weights, and not the latest.
    save(broken, tmp_path / "trainer")
    script = f"""
        import sys, simplednn
        from tests.test_trainer import X, Y
        trainer = simplednn.load(sys.argv[1])
        trainer.fit(X, Y, epochs=4, **{options})
        simplednn.save(trainer, sys.argv[1])
    """
    run_python(script, tmp_path / "trainer")
    resumed = load(tmp_path / "trainer")
    assert resumed.history == straight.history
    assert_same(weights(resumed.model), weights(straight.model), 0)


def test_an_interrupt_finishes_its_step_and_fit_goes_on_from_there(monkeypatch):
    straight, broken = classifier(), classifier()
    straight.fit(X, Y, epochs=2, batch_size=8)
    settings = Adam.settings
    monkeypatch.setattr(
        Adam, "settings", lambda *a: (a[2] == 11 and signal.raise_signal(signal.SIGINT)) or settings(*a)
    )
    with pytest.raises(KeyboardInterrupt):
        broken.fit(X, Y, epochs=2, batch_size=8)
    assert (broken.epochs, broken.steps) == (1, 11)
    broken.fit(X, Y, batch_size=8)
    assert_same(weights(broken.model), weights(straight.model), 0)


@pytest.mark.parametrize(
    ("options", "epochs", "best"),
    [({"minimize": "m", "patience": 5}, 4, 1), ({"minimize": "m", "patience": 1}, 3, 1), ({"maximize": "m"}, 4, 0)],
)
def test_the_best_epoch_is_restored(options, epochs, best):
    trainer, scores, seen = classifier(), iter([0.9, 0.5, 0.6, 0.7]), []
    callbacks = [lambda trainer, _: seen.append(weights(trainer.model))]
    trainer.fit(X, Y, epochs=4, validation=0.2, metrics={"m": lambda *_: next(scores)}, callbacks=callbacks, **options)
    assert len(seen) == epochs
    assert_same(weights(trainer.model), seen[best], 0)


def test_a_callback_can_stop_training():
    assert len(classifier().fit(X, Y, epochs=5, callbacks=[lambda trainer, _: trainer.stop()])["loss"]) == 1


def test_a_stream_equals_the_same_batches_in_memory():
    def stream():
        return ((X[i : i + 16], Y[i : i + 16]) for i in range(0, 60, 16))

    expected = classifier().fit(X, Y, epochs=2, batch_size=16, shuffle=False, validation=(X, Y))
    for source in stream, list(stream()):
        assert_same(list(classifier().fit(source, epochs=2, validation=source).values()), list(expected.values()))
    with pytest.raises(ValueError, match="a generator lasts for one epoch"):
        classifier().fit(stream(), epochs=2)


def test_weights_and_parts_equal_repeated_examples():
    repeated, weighted, in_parts = tagger(), tagger(), tagger()
    x, y = [IDS[0], IDS[0], IDS[2]], [TAGS[0], TAGS[0], TAGS[2]]
    loss = repeated.step(x, y)
    assert weighted.step(IDS, TAGS, [2, 0, 1, 5]) == pytest.approx(loss)
    assert in_parts.step_on([(x[:2], y[:2]), (x[2:], y[2:])]) == pytest.approx(loss)
    assert_same([weights(weighted.model), weights(in_parts.model)], [weights(repeated.model)] * 2)


def test_ignored_labels_count_nowhere():
    trainer = tagger(Adam, ignore_label=-1)
    assert trainer.evaluate([[1, 2, 3]], [[0, 1, -1]], metrics="accuracy") == trainer.evaluate(
        [[1, 2]], [[0, 1]], metrics="accuracy"
    )
    trainer.step(IDS, TAGS)
    before = weights(trainer.model)
    assert trainer.step([[1, 2]], [[-1, -1]]) == 0
    assert_same(weights(trainer.model), before, 0)


def test_updates_are_lazy_even_if_the_gradient_was_read():
    table, optimizer = Embedding(9, 2), Adam(0.1, weight_decay=0.1)
    for ids in [1, 2], [4, 4, 7]:
        before = table.weight.value.copy()
        table.backward(table.forward(ids)[1], np.ones((len(ids), 2)))
        assert table.weight.grad[:, 0].tolist() == np.bincount(ids, minlength=9).tolist()
        optimizer.step(table.parameters())
        assert np.flatnonzero((table.weight.value != before).any(axis=1)).tolist() == sorted(set(ids))


def test_frozen_layers_stay():
    trainer = tagger()
    layers = trainer.model.layers
    layers[0].freeze(), layers[2].freeze()
    before = list(map(weights, layers))
    trainer.fit(IDS, TAGS)
    assert [np.array_equal(weights(layer), old) for layer, old in zip(layers, before, strict=True)] == [
        True,
        False,
        True,
    ]


def test_truncated_steps_carry_the_state():
    trainer = tagger()
    trainer.optimizer.learning_rate = 0
    first, state = trainer.step_from([[1, 2]], [[0, 1]], None)
    second, state = trainer.step_from([[3, 4]], [[2, 1]], state)
    assert (first + second) / 2 == pytest.approx(trainer.step([[1, 2, 3, 4]], [[0, 1, 2, 1]]))
    assert_same(state, trainer.model.advance([[1, 2, 3, 4]])[1])


@pytest.mark.parametrize(
    ("make", "x", "y", "message"),
    [
        (classifier, X, [*Y[:-1], 3], "SoftmaxCrossEntropy: expected labels from 0 to 2, got 3"),
        (classifier, X, [*Y[:-1], -1], "got -1"),
        (classifier, X, [*Y[:-1], 1.5], "whole numbers"),
        (classifier, X, Y[1:], "60 examples in the inputs but 59"),
        (classifier, X, np.eye(3)[Y], "argmax"),
        (classifier, [*X[:-1], [0, np.nan, 0, 0]], Y, r"Dense\(4, 16, activation='tanh'\).*nan in row 59"),
        (tagger, [[1], [1, 2, 3], [1, 2]], [[0], [0, 1], [0, 1, 2]], "sequence 1 has 3 items"),
        (tagger, [[1], [9]], [[0], [0]], "ids from 0 to 8, got 9"),
    ],
)
def test_bad_data_is_refused_before_any_weight_changes(make, x, y, message):
    trainer = make()
    before = weights(trainer.model)
    with pytest.raises(ValueError, match=message):
        trainer.fit(x, y, batch_size=1, shuffle=False)
    with pytest.raises(ValueError, match=f"step 1: .*{message}"):
        trainer.step(x, y)
    assert_same(weights(trainer.model), before, 0)


def test_an_overflow_leaves_weights_and_state_as_they_were():
    trainer, twin = (Trainer(classifier().model, MSE(), Adam()) for _ in range(2))
    twin.seed, y = trainer.seed, np.ones((60, 3))
    trainer.step(X, y), twin.step(X, y)
    trainer.model.layers[0].activation = twin.model.layers[0].activation = simplednn.activations.get("relu")
    with pytest.raises(NonFiniteError, match="step 2: the gradient of 0.weight"):
        trainer.step(X * 1e15, y)
    trainer.step(X, y), twin.step(X, y)
    assert_same(weights(trainer.model), weights(twin.model), 0)


def test_losses_refuse_what_would_be_silently_wrong():
    with pytest.raises(ValueError, match="ends in softmax"):
        Trainer(Sequential(Dense(2, 3, "softmax")), SoftmaxCrossEntropy(), SGD())
    with pytest.raises(ValueError, match="at least 2 classes"):
        SoftmaxCrossEntropy()([[1.0]], [0])
    with pytest.raises(ValueError, match="class_weight"):
        SoftmaxCrossEntropy({5: 2.0})([[1.0, 2.0]], [0])
    with pytest.raises(ValueError, match="like the outputs"):
        MSE()(np.ones((2, 3)), np.ones((3, 2)))
    assert MSE()([[1], [2], [3]], [1, 2, 3]).total == 0


def test_loss_gradients(rng):
    outputs = [rng.normal(size=(len(tags), 3)) for tags in TAGS]
    assert check_loss(SoftmaxCrossEntropy([1, 2, 3], ignore_label=1, label_smoothing=0.1), outputs, TAGS)
    assert check_loss(MSE(), outputs, [y**2 for y in outputs])
    assert SoftmaxCrossEntropy()([[1000, -1000, -np.inf]], [1]).gradient.tolist() == [[1, -1, 0]]


def test_metrics_count_a_weight_of_two_as_two_examples_and_one_of_zero_as_none(rng):
    metrics = {"accuracy": "accuracy", "rows": lambda targets, _: len(targets)}
    counts, trainer = rng.integers(3, size=len(X)), classifier()
    weighted = trainer.evaluate(X, Y, counts, metrics=metrics)
    listed = trainer.evaluate(X.repeat(counts, 0), Y.repeat(counts), metrics=metrics)
    assert weighted == pytest.approx(listed | {"rows": np.count_nonzero(counts)})
    weighted = tagger(ignore_label=1).evaluate(IDS, TAGS, [2, 1, 0, 1], metrics="accuracy")
    assert weighted == pytest.approx(tagger(ignore_label=1).evaluate(IDS[:1] * 2, TAGS[:1] * 2, metrics="accuracy"))


@pytest.mark.parametrize("frozen", [False, True])
def test_the_best_epoch_is_restored_whatever_a_callback_freezes(frozen):
    trainer = classifier()
    first, held = trainer.model.layers[0].freeze(frozen), (X, (Y + 1) % 3)  # The first epoch will be the best.
    history = trainer.fit(
        X, Y, epochs=6, validation=held, patience=9, callbacks=lambda t, _: t.epochs == 4 and first.freeze(not frozen)
    )
    assert np.argmin(history["val_loss"]) < 3 and trainer.evaluate(*held)["loss"] == min(history["val_loss"])


def test_the_checkpoint_on_which_patience_ran_out_trains_no_further(tmp_path):
    trainer, options = classifier(), {"epochs": 30, "validation": (X, (Y + 1) % 3), "patience": 2}
    trainer.fit(X, Y, callbacks=lambda trainer, _: save(trainer, tmp_path / "trainer"), **options)
    (resumed := load(tmp_path / "trainer")).fit(X, Y, **options)
    assert resumed.epochs == trainer.epochs < 30 and np.array_equal(weights(resumed.model), weights(trainer.model))


def test_a_metric_gets_the_weights_of_sequences_in_the_form_in_which_they_were_given():
    def noted(targets, predictions, sample_weight=None):
        seen.append([np.asarray(part).tolist() for part in (*targets, *sample_weight)])
        return 0

    seen, trainer = [], tagger()
    trainer.evaluate(IDS[:3], TAGS[:3], [2, 0, 1], metrics=noted)
    by_item = trainer.evaluate(IDS[:2], TAGS[:2], [[2, 0, 1], [3]], metrics=[noted, "accuracy"])
    assert seen == [[[0, 1, 2], [2, 0], 2, 1], [[0, 2], [1], [2, 1], [3]]]
    right = np.concatenate(trainer.model(IDS[:2])).argmax(axis=1) == [0, 1, 2, 1]
    assert by_item["accuracy"] == pytest.approx(right @ [2, 0, 1, 3] / 6)


def test_a_further_fit_with_less_patience_trains_an_epoch():
    trainer, held = classifier(), (X, (Y + 1) % 3)
    trainer.fit(X, Y, epochs=6, validation=held, patience=9)
    assert len(trainer.fit(X, Y, epochs=5, validation=held, patience=2)["loss"]) == 1
