import functools

import numpy as np
import pytest

import simplednn
from simplednn.layers import CRF, GRU
from simplednn.nlp import Tagger, WordVectors, span_f1
from simplednn.nlp.words import WordReader

SMALL = {"depth": 1, "word_size": 8, "character_size": 8, "hidden_size": 16, "epochs": 30, "learning_rate": 0.02}
SENTENCES = [s.split() for s in ["Ada Lovelace met Bob", "Bob left", "we met Ada Lovelace", "we left"]] * 3
SPANS = [s.split() for s in ["B-PER I-PER O B-PER", "B-PER O", "O O B-PER I-PER", "O O"]] * 3
PARTS = [s.split() for s in ["N N V N", "N V", "P V N N", "P V"]] * 3


@pytest.fixture(scope="module", params=[SPANS, PARTS], ids=["spans", "parts"])
def fitted(request):
    return Tagger(**SMALL, random_state=0).fit(SENTENCES, request.param), request.param


def test_it_learns_and_has_a_crf_where_the_tags_are_spans(fitted):
    tagger, tags = fitted
    assert tagger.predict(SENTENCES) == tags
    assert tagger.score(SENTENCES, tags) == 1
    assert isinstance(tagger.model_.layers[-1], CRF) == tagger.spans_ == (tags is SPANS)


def test_the_score_is_span_f1_or_accuracy(fitted):
    tagger, tags = fitted
    wrong = [[tags[0][0], tags[0][2], *tags[0][2:]]]
    assert tagger.score(SENTENCES[:1], wrong) == (span_f1(wrong, tags[:1]) if tagger.spans_ else 0.75) < 1


def test_probabilities_have_the_columns_of_classes(fitted):
    tagger, tags = fitted
    for rows, expected in zip(tagger.predict_proba(SENTENCES), tags, strict=True):
        np.testing.assert_allclose(rows.sum(axis=1), 1, atol=1e-5)
        assert tagger.classes_[rows.argmax(axis=1)].tolist() == expected


def test_a_sentence_is_tagged_alike_beside_any_others(fitted):
    tagger, _ = fitted
    odd = [["Bob", "left"], [], ["", " ", "東京", "\ud800", "x" * 5000], ["unheard"] * 9000, ["Bob", "left"]]
    together = tagger.predict_proba(odd)
    assert [len(rows) for rows in together] == [len(tags) for tags in tagger.predict(odd)] == [2, 0, 5, 9000, 2]
    for i in 0, 2, 4:
        np.testing.assert_allclose(tagger.predict_proba([odd[i]])[0], together[i], atol=1e-5)
    assert tagger.predict([]) == tagger.predict_proba([]) == []
    assert tagger.predict([[], []]) == [[], []]


def test_composed_and_decomposed_accents_are_one_word(fitted):
    np.testing.assert_array_equal(*(fitted[0].predict_proba([[word]]) for word in ("caf\u00e9", "cafe\u0301")))


def test_tuples_arrays_and_generators_serve_as_lists(fitted):
    tagger, tags = fitted
    assert tagger.predict(map(tuple, SENTENCES)) == tagger.predict([np.array(s) for s in SENTENCES]) == tags


@pytest.mark.parametrize(
    ("tags", "constraints"),
    [
        (["B-X", "I-X", "O"], "BIO"),
        (["B-X", "E-X", "S-X"], "BIOES"),
        (["I-X", "B-X", "O"], None),  # IOB1, where a span starts with I.
        (["B-X", "L-X", "U-X"], "BIOES"),
        (["B_X", "I_X", "O"], "BIO"),
        (["B-X", "I-X", "E-X"], None),  # A sentence of one token would have no path.
    ],
)
def test_the_crf_has_the_constraints_that_the_training_tags_obey(tags, constraints):
    tagger = Tagger(**SMALL).fit([["a", "b", "c"]] * 4, [tags] * 4)
    assert tagger.model_.layers[-1].constraints == constraints
    assert tagger.predict([["a", "b", "c"]]) == [tags]


def test_no_malformed_span_is_predicted():
    tagger = Tagger(**SMALL | {"epochs": 1}).fit(SENTENCES, SPANS)
    tagger.model_.layers[-2].bias.value[tagger.labels_.index("I-PER")] = 50
    assert tagger.predict([["we", "left", "we"]]) == [["B-PER", "I-PER", "I-PER"]]


def test_tags_come_back_as_given():
    tags = [[{"N": -1, "V": 7, "P": 3}[tag] for tag in sentence] for sentence in PARTS]
    assert Tagger(**SMALL, crf=True).fit(SENTENCES, tags).predict(SENTENCES) == tags


@pytest.mark.parametrize("cell", ["gru", GRU, "RAN"])
def test_any_cell_at_any_depth(cell, tmp_path):
    tagger = Tagger(**SMALL | {"depth": 2}, cell=cell).fit(SENTENCES, PARTS)
    names = [type(module).__name__.lower() for module in tagger.model_.modules().values()]
    assert names.count(getattr(cell, "__name__", cell).lower()) == 4
    tagger.save(tmp_path / "tagger")
    assert simplednn.load(tmp_path / "tagger").predict(SENTENCES) == PARTS


def test_pretrained_vectors_tell_of_words_that_training_never_saw(rng, tmp_path):
    words, kinds = [f"w{number}" for number in rng.permutation(300)], rng.integers(2, size=300)
    vectors = WordVectors(words, 100 * (np.eye(2)[kinds] + 0.1 * rng.normal(size=(300, 2))))
    x, y = [[word] for word in words], kinds[:, None].tolist()
    Tagger(**SMALL | {"epochs": 5}, vectors=vectors).fit(x[:200], y[:200]).save(tmp_path / "tagger")
    assert Tagger.load(tmp_path / "tagger").score([[word.upper()] for word in words[200:]], y[200:]) > 0.9
    assert Tagger(**SMALL | {"epochs": 5}).fit(x[:200], y[:200]).score(x[200:], y[200:]) < 0.7


def test_the_gradient_of_a_repeated_word_matches_finite_differences(rng):
    reader = WordReader(SENTENCES, WordVectors(["we", "bob"], rng.normal(size=(2, 3))))
    layer, x = reader.layer(2, 2)[0].astype(np.float64), reader([["we", "met", "we"], [], ["Bob", "met"]])
    layer.encoder.layers[0].layers[0].layers[0].alpha = 0.0
    y, cache = layer.forward(x)
    dy = rng.normal(size=y.values.shape)
    layer.backward(cache, y.with_rows(dy))
    for name, parameter in layer.parameters().items():
        direction, sides = 1e-6 * rng.normal(size=parameter.shape), []
        for step in direction, -2 * direction:
            parameter.value += step
            sides.append((layer(x).values * dy).sum())
        parameter.value += direction
        assert (parameter.grad * direction).sum() == pytest.approx((sides[0] - sides[1]) / 2, rel=1e-5), name


@pytest.mark.parametrize(
    ("settings", "x", "y", "message"),
    [
        ({}, [["a"] * 3, ["b"] * 2], [["X"] * 2, ["Y"] * 3], "sequence 0 has 3 items in the sentences but 2"),
        ({}, SENTENCES, PARTS[1:], "12 examples in the sentences but 11"),
        ({}, ["a b"], [["X", "Y"]], "list of tokens for each sentence, got the string 'a b'"),
        ({}, [["a", "b"]], ["XY"], "list of tags for each sentence"),
        ({}, [["a", 4]], [["X", "Y"]], "strings, got 4 in sentence 0"),
        ({}, [["a", "b"]], [["X", None]], "a tag is missing"),
        ({}, [["a", "b"]], [["X", "X"]], "two different labels"),
        ({}, [], [], "two different labels"),
        ({"cell": "lsmt"}, SENTENCES, PARTS, "cell must be .*'lstm'"),
        ({"vectors": "glove.txt"}, SENTENCES, PARTS, "load_vectors"),
        ({"vectors": WordVectors(["z"], [[1]])}, SENTENCES, PARTS, "none of the corpus's words"),
        ({"epochs": 0}, SENTENCES, PARTS, "epochs"),
        ({"word_size": 0}, SENTENCES, PARTS, "word_size"),
        ({"hidden_size": 0}, SENTENCES, PARTS, "hidden_size"),
        ({"crf": "no"}, SENTENCES, PARTS, "crf must be"),
    ],
)
def test_bad_input_is_named(settings, x, y, message):
    with pytest.raises(ValueError, match=message):
        Tagger(**settings).fit(x, y)


@pytest.mark.parametrize(("tags", "spans"), [("EIE", False), ("SML", False), ("BME", True), ("IOI", True)])
def test_bare_letters_are_spans_only_if_they_can_hardly_be_anything_else(tags, spans):
    assert Tagger(**SMALL | {"epochs": 1}).fit([["a", "b", "c"]], [list(tags)]).spans_ is spans


def test_a_stray_among_span_tags_is_named():
    tagger, x = Tagger(**SMALL | {"epochs": 1}), [["a", "b", "c"]]
    with pytest.warns(UserWarning, match=r"because of \['o'\]"):
        tagger.fit(x, [["B-X", "I-X", "o"]])
    with pytest.raises(ValueError, match=r"validation data: .*\['o'\]"):
        tagger.fit(x, [["B-X", "I-X", "O"]], validation=(x, [["B-X", "I-X", "o"]]))


def test_a_word_gets_its_vector_in_any_unicode_form():
    words = ["the", "\u095b\u0930\u093e", "cafe\u0301"]  # NFC changes the last two.
    tagger = Tagger(**SMALL | {"epochs": 1, "vectors": WordVectors(words, np.eye(3))}).fit([words], [["D", "A", "N"]])
    assert tagger.reader_.vectors is tagger.vectors  # The table is not copied.
    assert np.array_equal(tagger.reader_([words]).rows.words[-1] > 0, np.eye(3))


def test_a_cell_and_a_generator_of_any_kind_do_not_keep_a_tagger_from_being_saved(tmp_path):
    settings = {"cell": functools.partial(GRU, reset_before=True), "random_state": np.random.default_rng(0)}
    (tagger := Tagger(**SMALL | settings).fit(SENTENCES, SPANS)).save(tmp_path / "tagger")
    assert Tagger.load(tmp_path / "tagger").predict(SENTENCES) == tagger.predict(SENTENCES)
