import itertools

import numpy as np
import pytest

from simplednn import Trainer, load, save
from simplednn.gradcheck import check_loss
from simplednn.layers import CRF, Dense, Embedding, Sequential
from simplednn.losses import CRFLoss
from simplednn.optimizers import Adam
from tests.support import assert_same, randomized, sequences

BIO = ["O", "B-PER", "I-PER"]
BIOES = ["O", "B-X", "I-X", "E-X", "S-X", "B-Y", "E-Y"]


def every_path(crf, scores):
    """All paths and their log-probabilities, by the definition."""
    k, moves = crf.input_size, crf.moves()
    paths = np.array(list(itertools.product(range(k), repeat=len(scores))))
    totals = [scores[range(len(path)), path].sum() + moves[[k, *path], [*path, k]].sum() for path in paths]
    return paths, totals - np.logaddexp.reduce(totals)


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("arguments", [(3,), (BIO, "BIO"), (BIOES[:5], "BIOES")], ids=str)
def test_loss_path_and_marginals_match_enumeration(arguments, scale, rng):
    crf = randomized(CRF(*arguments, dtype=np.float64))
    crf.transitions.value *= scale
    x = [scale * rows for rows in sequences(rng, crf.input_size, [3, 1, 4, 2])]
    for scores, best, marginals in zip(x, crf.predict(x), crf.marginals(x), strict=True):
        paths, log_p = every_path(crf, scores)
        assert best.tolist() == paths[log_p.argmax()].tolist()
        assert_same(marginals, np.tensordot(np.exp(log_p), np.eye(crf.input_size)[paths], 1), 1e-9)
        for i in np.flatnonzero(log_p > -np.inf)[::7]:
            assert CRFLoss(crf)([scores], [paths[i]]).total == pytest.approx(-log_p[i], abs=1e-9)


@pytest.mark.parametrize("scale", [1, 500])
def test_gradients_match_finite_differences(scale, rng):
    crf, tags = randomized(CRF(BIO, "BIO", dtype=np.float64)), [[1, 2, 0], [], [0], [0, 1, 1, 2]]
    loss, x = CRFLoss(crf), [scale * rows for rows in sequences(rng, 3, map(len, tags))]
    loss(x, tags)
    claimed = crf.transitions.grad.copy()
    for place in np.ndindex(claimed.shape):
        totals = []
        for step in 1e-5, -2e-5, 1e-5:
            crf.transitions.value[place] += step
            totals.append(loss(x, tags).total)
        assert claimed[place] == pytest.approx((totals[0] - totals[1]) / 2e-5, abs=1e-6)
    assert check_loss(loss, x, tags, tolerance=1e-5)


def test_five_thousand_tokens_stay_finite(rng):
    crf, x = randomized(CRF(3)), [rng.normal(0, 30, (5000, 3)).astype(np.float32)]
    value = CRFLoss(crf)(x, [rng.integers(3, size=5000)])
    assert 0 < value.total < np.inf
    assert np.isfinite(value.gradient[0]).all()
    assert_same(crf.marginals(x)[0].sum(axis=1), np.ones(5000))
    assert CRFLoss(crf)(x, crf.predict(x)).total >= 0


def test_empty_sequences_have_empty_paths_and_no_loss(rng):
    crf = randomized(CRF(3))
    for lengths in [3, 0, 2], [0, 0], []:
        x = sequences(rng, 3, lengths)
        assert list(map(len, crf.predict(x))) == lengths
        assert [rows.shape for rows in crf.marginals(x)] == [(length, 3) for length in lengths]
    assert CRFLoss(crf)([[], []], [[], []])[:2] == (0, 0)


def test_nested_sequences_are_chains_at_the_innermost_level(rng):
    crf, x, tags = randomized(CRF(3)), sequences(rng, 3, [2, 1, 2]), [[0, 1], [2], [1, 1]]
    assert_same(crf.predict([x[:2], x[2:]]), crf.predict(x))
    nested = CRFLoss(crf)([x[:2], x[2:]], [tags[:2], tags[2:]], [2, 3])
    assert nested.total == pytest.approx(CRFLoss(crf)(x, tags, [2, 2, 3]).total)


def test_forbidden_paths_are_never_decoded_and_are_refused_as_gold():
    crf = CRF(BIO, "BIO")
    assert [path.tolist() for path in crf.predict([[[1, 0, 50]], [[50, 0, 0], [1, 0, 9]]])] == [[0], [0, 0]]
    assert crf.marginals([[[1, 0, 5000]]])[0][0, 2] == 0
    with pytest.raises(ValueError, match="sequence 1 has I-PER after the start"):
        CRFLoss(crf)(np.zeros((2, 2, 3)), [[1, 2], [2, 2]])
    with pytest.raises(ValueError, match="sequence 0 has I-PER after O"):
        CRFLoss(crf)(np.zeros((1, 2, 3)), [[0, 2]])


def test_bioes_allows_exactly_the_well_formed_paths():
    paths, log_p = every_path(CRF(BIOES, "BIOES"), np.zeros((3, 7)))
    allowed = {" ".join(BIOES[tag] for tag in path) for path in paths[log_p > -np.inf]}
    singles, pairs = ["O", "S-X"], ["B-X E-X", "B-Y E-Y"]
    shapes = [[singles] * 3, [singles, pairs], [pairs, singles], [["B-X I-X E-X"]]]
    assert allowed == {" ".join(parts) for shape in shapes for parts in itertools.product(*shape)}


def test_a_score_of_minus_infinity_rules_a_tag_out():
    assert CRF(2).marginals([[[0, -np.inf], [0, 0]]])[0].tolist() == [[1, 0], [0.5, 0.5]]
    for method in CRF(BIO, "BIO").predict, CRF(BIO, "BIO").marginals:
        with pytest.raises(ValueError, match="no allowed path"):
            method([[[-np.inf, -np.inf, 0], [0, 0, 0]]])


def test_a_weight_of_two_is_the_example_twice_and_zero_drops_it(rng):
    crf, x, tags = randomized(CRF(3)), sequences(rng, 3, [2, 3, 1]), [[0, 1], [2, 2, 0], [1]]
    results = []
    for arguments in (x, tags, [2, 0, 1]), ([x[0], x[0], x[2]], [tags[0], tags[0], tags[2]]):
        crf.zero_grad()
        results.append([*CRFLoss(crf)(*arguments)[:2], crf.transitions.grad.copy()])
    assert_same(*results)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CRF(3, "BIO"), "names of the tags"),
        (lambda: CRF(BIO, "IOB"), '"BIO", "BIOES" or None'),
        (lambda: CRF(BIOES, "BIO"), "got 'E-X'"),
        (lambda: CRF(3).predict([np.zeros((2, 4))]), "expected 3 features"),
        (lambda: CRFLoss(CRF(3))(np.zeros((1, 2, 4)), [[0, 1]]), "3 scores per item"),
        (lambda: CRFLoss(CRF(3))(np.zeros((2, 3)), [0, 1]), "sequences of scores"),
        (lambda: CRFLoss(CRF(3))(np.zeros((1, 2, 3)), [[0, 3]]), "from 0 to 2, got 3"),
        (lambda: CRFLoss(CRF(3))(np.zeros((1, 2, 3)), [[0]]), "sequence 0 has 2 items"),
        (lambda: CRFLoss(CRF(3))(np.zeros((1, 2, 3)), [[0, 1]], [[1, 2]]), "one sample_weight per example"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_model_learns_what_only_transitions_can_tell(tmp_path):
    crf = CRF(2)
    model = Sequential(Embedding(1, 2), Dense(2, 2), crf)
    x, tags = [[0] * n for n in range(1, 7)], [[t % 2 for t in range(n)] for n in range(1, 7)]
    trainer = Trainer(model, CRFLoss(crf), Adam(0.1))
    trainer.fit(x, tags, epochs=30)
    assert trainer.evaluate(x, tags, metrics="accuracy")["accuracy"] == 1
    assert not crf.transitions.grad.any()  # Evaluation leaves gradients alone.
    save(trainer, tmp_path / "trainer")
    restored = load(tmp_path / "trainer")
    assert restored.loss.crf is restored.model.layers[-1]
    assert [path.tolist() for path in restored.model.predict(x)] == tags
