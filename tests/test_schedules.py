import json

import pytest

from simplednn import Parameter, Trainer, load, save
from simplednn.layers import Dense
from simplednn.losses import MSE
from simplednn.optimizers import SGD, Adam, CosineDecay, ExponentialDecay, HyperbolicDecay, Schedule, WarmUp
from tests.support import assert_same


def rates(schedule, epochs, steps_per_epoch=1):
    """As seen in how far the weight moves, without a trainer."""
    optimizer, parameter, seen = SGD(1.0, schedule=schedule), Parameter([0.0]), []
    for _ in range(epochs):
        for _ in range(steps_per_epoch):
            parameter.value, parameter.grad = [0.0], [-1.0]
            optimizer.step([parameter])
            seen.append(parameter.value[0])
        optimizer.end_epoch()
    return seen


def test_simplednn_vectors(shared):
    for case in json.loads((shared / "vectors/schedules.json").read_text())["cases"]:
        options = case["options"]
        if case["kind"] == "exponential_decay":
            schedule = ExponentialDecay(options["final_rate"], epochs=options["total_epochs"])
        else:
            schedule = HyperbolicDecay(options["decay"], options["final_rate"])
        # We keep no previous rate. One that is not on the curve can only be where a curve starts.
        optimizer = SGD(
            options["initial_rate"] if case["closed_form_agrees"] else case["previous_rate"], schedule=schedule
        )
        optimizer.epochs = case["epoch"] - 1
        assert optimizer.current_rate == pytest.approx(case["expected_rate"], abs=case["tolerance"]), case["name"]


@pytest.mark.parametrize(
    ("schedule", "make_peer"),
    [
        (CosineDecay(0.1, epochs=8), lambda m, o: m.CosineAnnealingLR(o, 8, 0.1)),
        (ExponentialDecay(0.5**7, steps=8), lambda m, o: m.ExponentialLR(o, 0.5)),
        (WarmUp(steps=4), lambda m, o: m.LinearLR(o, 1 / 4, total_iters=3)),
    ],
)
def test_matches_torch(schedule, make_peer, torch):
    optimizer = torch.optim.SGD([torch.zeros(1, requires_grad=True)], 1.0)
    peer = make_peer(torch.optim.lr_scheduler, optimizer)
    for rate in rates(schedule, 8):
        assert rate == pytest.approx(peer.get_last_lr()[0])
        optimizer.step(), peer.step()


class Halving(Schedule):
    def rate(self, initial, t):
        return initial / 2 ** (t - 1)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (ExponentialDecay(0.25, epochs=2), [1, 1, 0.25, 0.25, 0.25, 0.25]),
        (CosineDecay(steps=2), [1, 0.5, 0, 0, 0, 0]),
        (HyperbolicDecay(1, 0.22, per="step"), [1, 1 / 3, 1 / 4, 0.22, 0.22, 0.22]),
        (WarmUp(steps=2, then=CosineDecay(steps=2)), [0.5, 1, 1, 0.5, 0, 0]),
        (WarmUp(steps=4, then=Halving()), [1 / 4, 2 / 4, 3 / 8, 1 / 2, 1 / 4, 1 / 4]),
        (WarmUp(epochs=1, then=Halving()), [1, 1, 1, 1, 0.5, 0.5]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_by_epoch_and_by_step(schedule, expected):
    assert_same(rates(schedule, 3, steps_per_epoch=2), expected)


def test_fit_advances_the_epoch_and_a_file_keeps_it(tmp_path):
    trainer, seen = Trainer(Dense(1, 1), MSE(), Adam(1.0, schedule=Halving())), []
    for _ in range(2):
        trainer.fit(
            [[1.0]] * 4,
            [1.0] * 4,
            epochs=2,
            batch_size=2,
            callbacks=[lambda t, _: seen.append(t.optimizer.current_rate)],
        )
        save(trainer, tmp_path / "trainer")
        trainer = load(tmp_path / "trainer", classes=[Halving])
    assert seen == [1 / 2, 1 / 4, 1 / 8, 1 / 16]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: CosineDecay(), "either epochs or steps"),
        (lambda: WarmUp(epochs=1, steps=1), "either epochs or steps"),
        (lambda: ExponentialDecay(0, epochs=5), "final_rate"),
        (lambda: ExponentialDecay(0.1, epochs=1), "at least 2"),
        (lambda: HyperbolicDecay(1, per="batch"), "per must be"),
        (lambda: SGD(0.1, schedule=WarmUp(steps=5, then=CosineDecay(0.2, steps=5))), "above the learning rate"),
    ],
)
def test_bad_settings_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
