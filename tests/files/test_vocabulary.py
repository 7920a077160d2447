import pickle

import numpy as np
import pytest

from simplednn import load, save
from simplednn.nlp import Vocabulary

TEXT = [["to", "be", "or"], [], ["not", "to", "be", "to"]]


def test_ids_go_by_frequency_after_null_and_unknown():
    vocabulary = Vocabulary(iter(TEXT))
    assert (vocabulary.words, vocabulary.counts.tolist()) == (["to", "be", "or", "not"], [0, 0, 3, 2, 1, 1])
    assert [ids.tolist() for ids in vocabulary.encode([["be", None, "?"], [], ("to",)])] == [[3, 0, 1], [], [2]]
    assert (len(vocabulary), vocabulary["?"], "?" in vocabulary, "or" in vocabulary) == (6, 1, False, True)
    assert vocabulary.decode([0, 1, 5]) == [None, None, "not"]
    assert Vocabulary(TEXT, min_count=2).words == Vocabulary(TEXT, max_words=2).words == ["to", "be"]


def test_growth_keeps_every_id():
    vocabulary = Vocabulary(TEXT, min_count=2)
    assert vocabulary.counts.tolist() == [0, 0, 3, 2]
    vocabulary.update([["new"] * 9 + ["be", "rare"]], min_count=2)
    assert (vocabulary.add("last"), vocabulary.add("to")) == (5, 2)
    assert (vocabulary.words, vocabulary.counts.tolist()) == (["to", "be", "new", "last"], [0, 0, 4, 3, 9, 1])


def test_characters_in_any_script():
    vocabulary = Vocabulary.from_characters(["aab", "й"])
    assert [ids.tolist() for ids in vocabulary.encode_characters(["bй", "", "😀c"])] == [[3, 4], [], [1, 1]]
    vocabulary.add("😀")
    assert vocabulary.encode_characters(["😀"]).values.tolist() == [5]


def test_word_dropout(rng):
    vocabulary = Vocabulary(TEXT)
    ids = vocabulary.encode([["to", "or", None]] * 5000)
    for options, expected in ({"rate": 0.2}, [0.2] * 3), ({"alpha": 1}, [0.25, 0.5, 0]), ({}, [0] * 3):
        dropped = vocabulary.dropout(ids, rng=rng, **options).values
        assert ((dropped == ids.values) | (dropped == 1)).all()
        np.testing.assert_allclose((dropped == 1).reshape(-1, 3).mean(0), expected, atol=0.02)


def test_saving_keeps_any_word_and_is_compact(tmp_path):
    odd = ["", "\n", "\0", "a b", "😀", "\ud83d", "\ude00", "<unk>"]
    vocabulary = Vocabulary([odd, [f"w{i:05}" for i in range(10_000)], ["😀"] * 70])
    save(vocabulary, tmp_path / "v")
    for copy in load(tmp_path / "v"), pickle.loads(pickle.dumps(vocabulary)):
        assert (copy.words, copy.counts.tolist()) == (vocabulary.words, vocabulary.counts.tolist())
        assert copy.ids(odd).tolist() == vocabulary.ids(odd).tolist()
    assert (tmp_path / "v").stat().st_size < 8.2 * 10_000
    save(Vocabulary(), tmp_path / "v")
    assert len(load(tmp_path / "v")) == 2


@pytest.mark.parametrize(("sentences", "message"), [(["a cat"], "list of tokens"), ([["a", 4]], "strings, got 4")])
def test_what_is_no_list_of_tokens_is_refused(sentences, message):
    vocabulary = Vocabulary()
    for method in vocabulary.update, vocabulary.encode:
        with pytest.raises(ValueError, match=message):
            method(sentences)
    assert len(vocabulary) == 2


def test_sentences_given_for_one_sentence_are_refused():
    with pytest.raises(ValueError, match=r"expected strings, got \['a'\]"):
        Vocabulary().ids([["a"]])
