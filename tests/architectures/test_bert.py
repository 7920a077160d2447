"""Bert's own input checks and training. tests/architectures/test_pretrained.py compares it with transformers."""

import numpy as np
import pytest

from simplednn import Trainer, load, save
from simplednn.layers import Dense, MeanPool, Sequential
from simplednn.losses import SoftmaxCrossEntropy
from simplednn.models import Bert, MaskedBert, mask_words
from simplednn.optimizers import Adam
from tests.support import assert_same, randomized, weights


def small():
    return randomized(Bert(9, 4, 2, 2, max_length=5))


def test_masking_has_berts_proportions(rng):
    texts = [[0, *rng.integers(3, 1000, size=length), 1] for length in rng.integers(40, size=5000)]
    (changed, places), targets = mask_words(texts, 1000, mask_id=2, special_ids=[0, 1])
    for text, after, at, words in zip(texts[:300], changed, places, targets, strict=False):
        assert np.take(text, at).tolist() == words.tolist()
        assert np.delete(after, at).tolist() == np.delete(text, at).tolist()
    shown = np.concatenate([after[at] for after, at in zip(changed, places, strict=True)])
    assert targets.rows.min() > 2 and shown.min() == 2
    assert len(shown) / (len(changed.rows) - 2 * len(texts)) == pytest.approx(0.15, abs=0.005)
    assert [np.mean(shown == 2), np.mean(shown == targets.rows)] == pytest.approx([0.8, 0.1], abs=0.015)


def test_each_call_masks_anew_unless_seeded():
    first, second, *seeded = (mask_words([list(range(99))], 100, 99, seed=s)[1].rows for s in (None, None, 1, 1))
    assert first.tolist() != second.tolist() and seeded[0].tolist() == seeded[1].tolist()


def test_scores_at_places_are_those_of_every_token():
    model, texts = MaskedBert(small()), [[1, 5, 7, 2], [3, 4]]
    assert_same(model((texts, [[3, 0], []])), model(texts)[0][[3, 0]])


def test_tied_vectors_stay_tied_in_a_file(tmp_path):
    save(MaskedBert(small()), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.head.layers[-1].table is model.bert.embedding.words.weight


def test_training_only_the_last_block():
    bert = small().freeze()
    bert.blocks[-1].unfreeze()
    before = [weights(layer) for layer in bert.layers]
    Trainer(Sequential(bert, MeanPool(), Dense(4, 2)), SoftmaxCrossEntropy(), Adam()).step([[1, 2], [3]], [0, 1])
    assert [(weights(layer) != old).any() for layer, old in zip(bert.layers, before, strict=True)] == [0, 0, 1]


@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([[1], [1] * 6], "sequence 1 has 6 tokens, but there are only 5 positions"),
        ([1, 2], r"for one, use \[ids\]"),
        ([[9]], "ids"),
        (["a text"], "ids"),
        (([[1, 2]], [[0, 2]]), "segments"),
        (([[1, 2]], [[0]]), "2 items in the ids but 1 in the segments"),
    ],
)
def test_bad_input_is_named(x, message):
    with pytest.raises(ValueError, match=message):
        small()(x)


@pytest.mark.parametrize(("places", "cause"), [([[False, False, True]], "a mask"), ([[0, 0, 1]], "like segments")])
def test_masks_and_segments_are_not_taken_for_places(places, cause):
    with pytest.raises(ValueError, match=cause):
        MaskedBert(Bert(30, 8, 1, 2))(([[5, 6, 0]], places))
