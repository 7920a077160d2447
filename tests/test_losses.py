import json
from typing import Any, NamedTuple

import numpy as np
import pytest

from simplednn import Trainer, load, losses, save
from simplednn.gradcheck import check_loss
from simplednn.layers import Dense, Sequential
from simplednn.losses import MCXENT, MSE, BinaryCrossEntropy, MulticlassHinge, SoftmaxCrossEntropy
from simplednn.optimizers import SGD, Adam
from tests.support import assert_same, weights

_rng = np.random.default_rng(0)
SCORES, REAL = _rng.normal(size=(2, 7, 3))
POSITIVE, COUNTS = _rng.uniform(0.2, 3, (7, 3)), _rng.poisson(1.0, (7, 3))
PROBABILITIES, SOFT = _rng.dirichlet([4, 4, 4], (2, 7))
LABELS, BITS = np.array([0, 1, 2, 2, 1, 0, 1]), _rng.integers(0, 2, (7, 3))
W = [2.0, 1.0, 0.5]


class Case(NamedTuple):
    loss: Any
    outputs: Any
    targets: Any
    in_torch: Any  # (F, y, t) -> terms whose sum is the total.
    activation: Any = None  # What a model for it ends in.


def _rival(y, t):
    return y.scatter(1, t[:, None], -np.inf).amax(1) - y.gather(1, t[:, None])[:, 0]


EACH = {"reduction": "none"}
CASES = [
    Case(MSE(), SCORES, REAL, lambda F, y, t: 7 * F.mse_loss(y, t)),
    Case(MSE(output_weight=W), SCORES, REAL, lambda F, y, t: (y - t) ** 2 * y.new_tensor(W) / 3),
    Case(losses.L2(), SCORES, REAL, lambda F, y, t: F.mse_loss(y, t, **EACH)),
    Case(losses.MAE(), SCORES, REAL, lambda F, y, t: 7 * F.l1_loss(y, t)),
    Case(losses.L1(), SCORES, REAL, lambda F, y, t: F.l1_loss(y, t, **EACH)),
    Case(losses.MAPE(), SCORES, REAL, lambda F, y, t: 100 / 3 * ((y - t) / t).abs()),
    Case(losses.MSLE(), POSITIVE, SOFT, lambda F, y, t: 7 * F.mse_loss(y.log1p(), t.log1p()), "sigmoid"),
    Case(losses.Poisson(), POSITIVE, COUNTS, lambda F, y, t: F.poisson_nll_loss(y, t, False, eps=0, **EACH), "sigmoid"),
    Case(
        losses.AugmentedMSE(0.9, 15, 0.1),
        SCORES,
        REAL,
        lambda F, y, t: 0.05 * (y - t) ** 2 + 0.45 * (y * (1 - np.exp(-1.5))) ** 2,
    ),
    Case(losses.CosineProximity(), SCORES, REAL, lambda F, y, t: -F.cosine_similarity(y, t)),
    Case(losses.Quantization(), SOFT, LABELS, lambda F, y, t: ((y - y * y) ** 2).sum(1) + ((y * y).sum(1) - 1) ** 2),
    Case(losses.Hinge(), SCORES, 2 * BITS - 1, lambda F, y, t: F.relu(1 - t * y)),
    Case(losses.SquaredHinge(), SCORES, 2 * BITS - 1, lambda F, y, t: F.relu(1 - t * y) ** 2),
    Case(MulticlassHinge(0.5), SCORES, LABELS, lambda F, y, t: F.relu(0.5 + _rival(y, t))),
    Case(SoftmaxCrossEntropy(), SCORES, LABELS, lambda F, y, t: F.cross_entropy(y, t, **EACH)),
    Case(
        SoftmaxCrossEntropy(label_smoothing=0.1),
        SCORES,
        LABELS,
        lambda F, y, t: F.cross_entropy(y, t, label_smoothing=0.1, **EACH),
    ),
    Case(BinaryCrossEntropy(), SCORES, BITS, lambda F, y, t: 7 * F.binary_cross_entropy_with_logits(y, t.double())),
    Case(losses.BinaryXENT(), PROBABILITIES, SOFT, lambda F, y, t: F.binary_cross_entropy(y, t, **EACH), "sigmoid"),
    Case(losses.KLD(), PROBABILITIES, SOFT, lambda F, y, t: F.kl_div(y.log(), t, **EACH), "softmax"),
    Case(MCXENT(), PROBABILITIES, SOFT, lambda F, y, t: -t * y.log(), "softmax"),
    Case(MCXENT(True, output_weight=W), SCORES, SOFT, lambda F, y, t: F.cross_entropy(y, t, y.new_tensor(W), **EACH)),
    Case(
        losses.NegativeLogLikelihood(),
        PROBABILITIES,
        np.eye(3)[LABELS],
        lambda F, y, t: F.nll_loss(y.log(), t.argmax(1), **EACH),
        "softmax",
    ),
]
every_loss = pytest.mark.parametrize("case", CASES, ids=lambda case: repr(case.loss))


def trainer_for(case, optimizer):
    return Trainer(Sequential(Dense(3, 3, case.activation)), case.loss, optimizer)


@every_loss
def test_gradient_matches_finite_differences(case):
    assert check_loss(case.loss, np.split(case.outputs, [2, 2]), np.split(case.targets, [2, 2]))


@every_loss
def test_matches_torch_in_both_precisions(case, torch):
    y = torch.tensor(case.outputs, requires_grad=True)
    total = case.in_torch(torch.nn.functional, y, torch.tensor(case.targets)).sum()
    total.backward()
    for dtype, tolerance in (np.float64, 1e-12), (np.float32, 1e-5):
        value = case.loss(case.outputs.astype(dtype), case.targets)
        assert value.gradient.dtype == dtype
        assert_same([7 * value.mean, value.gradient], [total.item(), y.grad.numpy()], tolerance)


@every_loss
def test_trains_and_is_saved(case, tmp_path):
    trainer = trainer_for(case, Adam(0.02))
    history = trainer.fit(SCORES, case.targets, epochs=10)["loss"]
    assert history[-1] < history[0]
    save(trainer, tmp_path / "trainer")
    assert load(tmp_path / "trainer").evaluate(SCORES, case.targets) == trainer.evaluate(SCORES, case.targets)


@every_loss
def test_batches_and_weights_only_regroup_the_examples(case):
    whole = trainer_for(case, SGD(0.01))
    in_parts, weighted = (Trainer(whole.model.astype(np.float32), case.loss, SGD(0.01)) for _ in range(2))
    chosen = [0, 0, 2, 3, 4, 5, 6]
    x, y = SCORES[chosen], case.targets[chosen]
    parts = [(x[:1], y[:1]), (x[1:], y[1:])]
    assert whole.evaluate(parts) == pytest.approx(whole.evaluate(x, y), rel=1e-5)
    loss = whole.step(x, y)
    assert_same([in_parts.step_on(parts), weighted.step(SCORES, case.targets, [2, 0, 1, 1, 1, 1, 1])], [loss] * 2)
    assert_same([weights(in_parts.model), weights(weighted.model)], [weights(whole.model)] * 2)


@every_loss
def test_nothing_is_broadcast(case):
    for targets, sample_weight in (case.targets[:1], None), (SOFT.T, None), (case.targets, [1.0]):
        with pytest.raises(ValueError):
            case.loss(case.outputs, targets, sample_weight)


@every_loss
def test_nan_is_not_hidden(case):
    outputs = case.outputs.copy()
    outputs[0] = np.nan
    assert np.isnan(case.loss(outputs, case.targets).total)


def test_simplednn_vectors(shared):
    for case in json.loads((shared / "vectors/losses.json").read_text())["cases"]:
        gold, tolerance = np.atleast_2d(case["gold"]), case["tolerance"]
        if case["kind"] == "softmax_cross_entropy":  # We take scores and labels, not probabilities and one-hot rows.
            with np.errstate(divide="ignore"):
                scores = np.log([case["probabilities"]])
            if case.get("expected_error"):
                with pytest.raises(ValueError, match="one label per row"):
                    SoftmaxCrossEntropy()(scores, gold)
                continue
            for value in SoftmaxCrossEntropy()(scores, gold.argmax(1)), MCXENT(from_logits=True)(scores, gold):
                expected = [sum(case["expected_loss_per_output"]), case["expected_grad_logits"]]
                assert_same([value.total, value.gradient], expected, tolerance)
            continue
        output, options = np.atleast_2d(case["output"]), case["options"] or {"pi": 0}
        each = [losses.AugmentedMSE(**options, output_weight=one)(output, gold).total for one in np.eye(4)]
        ours = {
            "expected_loss_per_output": each,
            "expected_grad_output": losses.AugmentedMSE(**options)(output, gold).gradient,
            "expected_mean_over_steps_and_outputs": MSE()(output, gold).mean / 2,
        }
        for key in [key for key in case if key.startswith("expected")]:
            np.testing.assert_allclose(np.ravel(ours[key]), np.ravel(case[key]), 0, tolerance, err_msg=case["name"])
        if not case["options"]:
            assert_same(2 * MSE()(output, gold).gradient, ours["expected_grad_output"])


def test_nd4j_vectors(shared):
    classes = {name.lower(): getattr(losses, name) for name in losses.__all__}
    cases = [c for c in json.loads((shared / "vectors/ops.json").read_text()) if c["op"].startswith("loss_")]
    assert len({case["op"] for case in cases}) == 14
    for case in cases:
        options = case["options"]
        if "mask" not in options:
            weight = {"output_weight": options["weights"]} if "weights" in options else {}
            loss = classes[case["op"][5:].replace("_", "")](**weight)
            each = [loss([p], [t]).total for p, t in zip(*case["args"], strict=True)]
            assert_same(each if options.get("reduction") == "none" else np.mean(each), case["expected"], 1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extreme_scores(dtype):
    scores = np.array([[1000, -1000]], dtype)
    for value in SoftmaxCrossEntropy()(scores, [1]), MCXENT(from_logits=True)(scores, [[0, 1]]):
        assert (value.total, value.gradient.tolist()) == (2000, [[1, -1]])
    value = BinaryCrossEntropy()(scores, [[0, 1]])
    assert (value.total, value.gradient.tolist()) == (1000, [[0.5, -0.5]])
    assert BinaryCrossEntropy()(scores * np.inf, [[1, 0]]).total == 0
    assert SoftmaxCrossEntropy()(np.array([[10, 0, 0]], dtype), [0]).total == pytest.approx(9.08e-5, rel=2e-3)


def test_a_tie_has_one_rival():
    assert MulticlassHinge()([[0.0, 0.0, 0.0]], [1]).gradient.tolist() == [[1, -1, 0]]


@pytest.mark.parametrize(
    ("loss", "activation"),
    [(BinaryCrossEntropy(), "sigmoid"), (MCXENT(from_logits=True), "softmax"), (losses.Hinge(), "sigmoid")],
)
def test_outputs_are_not_squashed_twice(loss, activation):
    with pytest.raises(ValueError, match=f"ends in {activation}"):
        Trainer(Sequential(Dense(2, 3, activation)), loss, SGD())


@pytest.mark.parametrize(
    ("loss", "outputs", "targets", "message"),
    [
        (BinaryCrossEntropy(), [[0.0], [0.0]], [1, 2], "targets from 0 to 1, got 2"),
        (BinaryCrossEntropy(), [[0.0], [0.0]], [-1, 1], "targets from 0 to 1, got -1"),
        (BinaryCrossEntropy(), [[0.0, 0.0], [0.0, 0.0]], [0, 1], "like the outputs"),
        (losses.BinaryXENT(), [[1.5]], [1], "end the model in sigmoid"),
        (losses.NegativeLogLikelihood(), [[-0.7, -0.7]], [[1, 0]], "end the model in softmax"),
        (MCXENT(), [[1.0]], [1], "at least 2 classes"),
        (losses.Hinge(), [[0.0], [0.0]], [0, 1], "-1 or 1, got 0"),
        (MulticlassHinge(), [[0.0, 0.0, 0.0]], [3], "from 0 to 2, got 3"),
        (MulticlassHinge(), [[0.0, 0.0, 0.0]], [1.5], "whole numbers"),
        (MulticlassHinge(class_weight={7: 1}), [[0.0, 0.0]], [1], "class_weight"),
        (losses.Poisson(), [[-1.0]], [1], "rates of at least 0"),
        (losses.Poisson(), [[1.0]], [-1], "counts of at least 0"),
        (losses.MSLE(), [[1.0]], [-1], "targets above -1"),
        (MSE(output_weight=[1]), [[0.0, 0.0]], [[0, 0]], "output_weight for each of 2"),
    ],
)
def test_bad_input_is_refused(loss, outputs, targets, message):
    with pytest.raises(ValueError, match=message):
        loss(outputs, targets)


_X = np.random.default_rng(1).normal(size=(60, 2))


@pytest.mark.parametrize(
    ("loss", "y", "width", "activation"),
    [
        (BinaryCrossEntropy(), _X[:, 0] > 0, 1, None),
        (BinaryCrossEntropy(), _X > 0, 2, None),
        (losses.BinaryXENT(), _X > 0, 2, "sigmoid"),
        (losses.SquaredHinge(), np.sign(_X[:, 0]), 1, None),
        (MulticlassHinge(), _X.argmax(1), 2, None),
        (losses.KLD(), np.eye(2)[_X.argmax(1)], 2, "softmax"),
    ],
)
def test_accuracy_sees_decisions(loss, y, width, activation):
    trainer = Trainer(Dense(2, width, activation), loss, Adam(0.2))
    assert trainer.fit(_X, y, epochs=20, metrics="accuracy")["accuracy"][-1] > 0.9
