import numpy as np
import pytest

from simplednn.nlp import TextClassifier, WordVectors, classifier
from simplednn.nlp.tokens import tokenize

TEXTS = ["A good film.", "a bad film", "Good fun!", "dull and bad", "Is it on?", "Is Bob in it?"] * 4
LABELS = ["pos", "neg", "pos", "neg", "ask", "ask"] * 4


@pytest.fixture(scope="module", params=classifier.ENCODERS)
def fitted(request):
    return TextClassifier(request.param, random_state=0).fit(TEXTS, LABELS)


def test_each_encoder_learns_and_saves(fitted, tmp_path):
    assert fitted.predict(TEXTS) == LABELS
    assert fitted.score(TEXTS[:2], ["pos", "never seen"]) == 0.5
    probabilities = fitted.predict_proba(TEXTS)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert fitted.classes_[probabilities.argmax(axis=1)].tolist() == LABELS
    fitted.save(tmp_path / "classifier")
    np.testing.assert_array_equal(TextClassifier.load(tmp_path / "classifier").predict_proba(TEXTS), probabilities)


def test_a_text_is_scored_alike_beside_any_others(fitted):
    odd = ["good", "", " \n", "東京 \ud800 🙂", "bad fun " * 6000, "Is it"]
    alone = np.concatenate([fitted.predict_proba([text]) for text in odd])
    np.testing.assert_allclose(fitted.predict_proba(odd), alone, atol=1e-5, equal_nan=False)
    assert fitted.predict([]) == []
    assert fitted.predict_proba([]).shape == (0, 3)


@pytest.mark.parametrize("labels", [["cat", "dog"], [-1, 7], [True, False], [0.5, 2.0], ["1", 1], [(1, 2), (3, 4)]])
def test_labels_come_back_as_given(labels, tmp_path):
    TextClassifier().fit(["good", "bad"], labels).save(tmp_path / "classifier")
    predicted = TextClassifier.load(tmp_path / "classifier").predict(["good", "bad"])
    assert predicted == labels
    assert list(map(type, predicted)) == list(map(type, labels))


@pytest.mark.parametrize("dtype", [str, object, np.int8])
def test_labels_in_an_array_come_back_in_one(dtype):
    labels = np.array([3, 1]).astype(dtype)
    predicted = TextClassifier().fit(np.array(["good", "bad"]), labels).predict(["good", "bad"])
    np.testing.assert_array_equal(predicted, labels, strict=True)


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "share"),
    [(None, None, 0.25), ("balanced", None, 0.5), ({"b": 9}, None, 0.75), (None, [1, 1, 1, 9] * 50, 0.75)],
)
def test_weights_shift_the_odds(class_weight, sample_weight, share):
    model = TextClassifier(class_weight=class_weight).fit(["x"] * 200, list("aaab") * 50, sample_weight=sample_weight)
    assert model.predict_proba(["x"])[0, 1] == pytest.approx(share, abs=0.07)


def test_a_data_frame_gives_columns_and_its_gaps_are_errors():
    frame = pytest.importorskip("pandas").DataFrame({"text": TEXTS, "label": LABELS})[::-1].convert_dtypes()
    assert TextClassifier().fit(frame.text, frame.label.astype("category")).predict(TEXTS).tolist() == LABELS
    with pytest.raises(ValueError, match="a label is missing"):
        TextClassifier().fit(frame.text, frame.label.shift())
    with pytest.raises(ValueError, match="list of texts, got DataFrame"):
        TextClassifier().fit(frame, frame.label)


def test_a_bag_knows_word_order_and_pieces_of_words():
    model = TextClassifier().fit(["dog bites man", "man bites dog", "wonderful", "horrible"] * 5, [0, 1, 2, 3] * 5)
    assert model.predict(["dog bites man", "man bites dog", "wonderfully", "horribly"]) == [0, 1, 2, 3]


def test_a_bag_learns_from_more_than_it_keeps_in_memory(monkeypatch):
    for name, value in ("_CHARACTERS_PER_PART", 50), ("_PARTS_KEPT", 2), ("_MOST_FEATURES", 60):
        monkeypatch.setattr(classifier, name, value)
    model = TextClassifier().fit(TEXTS, LABELS)
    assert len(model.reader_.keys) == 60
    assert model.predict(TEXTS) == LABELS


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("नमस्ते दुनिया।", ["नमस्ते", "दुनिया", "।"]),
        ("می\u200cروم به", ["می\u200cروم", "به"]),
        ("\ufeffI♥東京", ["I", "♥", "東", "京"]),
        ("ที่นี่", ["ที่", "นี่"]),
        ("\U0001e900\U0001e944\U0001e923", ["\U0001e900\U0001e944\U0001e923"]),
        ("a\u00a0b\r\n", ["a", "b"]),
    ],
)
def test_tokens_in_any_script(text, tokens):
    assert tokenize(text) == tokens


def test_ascii_is_cut_alike_with_or_without_other_characters():
    text = "".join(f"a{chr(code) * 2}" for code in range(128))
    assert [*tokenize(text), "é"] == tokenize(text + " é")


@pytest.mark.parametrize(
    ("settings", "x", "y", "message"),
    [
        ({}, "ab", [0, 1], "got the string 'ab'"),
        ({}, ["a", float("nan")], [0, 1], "got nan as text 1"),
        ({}, [["a"], ["b"]], [0, 1], "each text to be a string"),
        ({}, ["a", "b"], [0], "2 texts but 1 labels"),
        ({}, ["a", "b"], [0, float("nan")], "a label is missing"),
        ({}, ["a", "b"], [[0], [1]], "each label to be one value"),
        ({}, ["a", "b"], [1, 1], "two different labels"),
        ({}, ["", " "], [0, 1], "no words"),
        ({"encoder": "cnn"}, TEXTS, LABELS, "encoder must be one of"),
        ({"class_weight": {"Pos": 2}}, TEXTS, LABELS, "'Pos'., but the classes are"),
        ({"vectors": WordVectors(["a"], [[1]])}, TEXTS, LABELS, "a bag takes no pretrained vectors"),
        ({"batch_size": 0}, TEXTS, LABELS, "batch_size"),
        ({"learning_rate": -1}, TEXTS, LABELS, "learning_rate.* -1"),
    ],
)
def test_bad_input_is_named(settings, x, y, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier(**settings).fit(x, y)


def test_labels_of_another_type_and_a_wrong_dropout_are_refused():
    texts = ["good film", "bad film"]
    with pytest.raises(ValueError, match="got the label '[12]', but training has [12]"):
        TextClassifier().fit(texts, [1, 2]).score(texts, ["1", "2"])
    with pytest.raises(ValueError, match="dropout must be"):
        TextClassifier(dropout=5).fit(texts, [1, 2])


def test_a_class_weight_shifts_the_odds_of_texts_that_a_bag_has_not_seen():
    texts, labels = [f"word{i}" for i in range(100)], ["a"] * 90 + ["b"] * 10
    plain, heavy = (TextClassifier(class_weight=w).fit(texts, labels) for w in (None, {"b": 100}))
    assert plain.predict(["unheard of"]) == ["a"] and heavy.predict(["unheard of"]) == ["b"]


@pytest.mark.parametrize("seed", range(5))
def test_holding_out_never_takes_a_labels_only_text(seed):
    model = TextClassifier(epochs=1, random_state=seed).fit(list("abcdefghi"), list("ppppnnnnm"), validation=0.8)
    assert model.labels_ == ["m", "n", "p"]


@pytest.mark.parametrize("dtype", ["T", "datetime64[ns]"])
def test_labels_keep_any_dtype(dtype):
    labels = np.array(["2020-01-01", "2021-01-01"], dtype)
    model = TextClassifier().fit(["good", "bad"], labels)
    assert np.array_equal(model.predict(["good", "bad"]), labels) and model.score(["good", "bad"], labels) == 1


@pytest.mark.parametrize(("weights", "message"), [([1, -2], "not negative"), ([0, 0], "all zero"), ([1], "1 examples")])
def test_score_checks_its_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        TextClassifier().fit(["good", "bad"], [1, 0]).score(["good", "bad"], [1, 0], weights)
