"""`TextClassifier.explain`."""

import numpy as np
import pytest

from examples import explain_text
from simplednn.nlp import TextClassifier
from simplednn.nlp.estimator import NotFittedError

KEYWORDS = {"sport": ["goalkeeper", "referee"], "money": ["dividend", "Bank"], "food": ["saucepan", "noodles"]}
SMALL = {"word_size": 16, "character_size": 8, "hidden_size": 16, "epochs": 8, "learning_rate": 0.01}


def planted(count, rng):
    """Texts of made-up words, of which one says the label. Returns the texts, the labels and those words' places."""
    filler = ["".join(np.random.default_rng(i).choice(list("aeioukmnprst"), 2 + i % 7)) for i in range(200)]
    texts, labels, places = [], rng.choice(list(KEYWORDS), count).tolist(), []
    for label in labels:
        words = rng.choice(filler, rng.integers(5, 15)).tolist()
        places.append(rng.integers(len(words)))
        words[places[-1]] = rng.choice(KEYWORDS[label])
        texts.append(" ".join(words))
    return texts, labels, np.array(places)


@pytest.fixture(scope="module", params=["bag", "recurrent", "convolutional", "attention", "recurrent cfn"])
def classifier(request):
    encoder, _, cell = request.param.partition(" ")
    options = {} if encoder == "bag" else SMALL | {"cell": cell or "lstm"}
    return TextClassifier(encoder, random_state=0, **options).fit(*planted(600, np.random.default_rng(1))[:2])


def test_a_planted_keyword_comes_first(classifier, rng):
    texts, labels, places = planted(300, rng)
    maps, right = classifier.explain(texts), np.array(classifier.predict(texts)) == labels
    assert [heat.label for heat in maps] == classifier.predict(texts)
    assert right.mean() > 0.95
    assert (np.array([heat.scores.argmax() for heat in maps]) == places)[right].mean() >= 0.95


def test_the_words_and_the_bias_add_up_to_the_score(classifier, rng):
    texts = [*planted(20, rng)[0], "referee referee, 42 Unheard-of!", "referee", ""]
    logs = np.log(classifier.predict_proba(texts))[:, classifier.labels_.index("food")]
    contrast = 1.5 * (logs - np.log(classifier.predict_proba(texts)).mean(axis=1))
    maps = classifier.explain(texts, "food")
    np.testing.assert_allclose([heat.scores.sum() + heat.bias for heat in maps], contrast, atol=1e-4)
    assert max(abs(heat.bias) for heat in maps[:20]) < 0.2 * np.abs(contrast[:20]).mean()
    assert maps[-3].words == ["referee", "referee", ",", "42", "Unheard", "-", "of", "!"]
    assert maps[-2].label == "food" and maps[-2].scores[0] < 0 and not len(maps[-1])
    np.testing.assert_allclose(classifier.explain(texts[3], "food").scores, maps[3].scores, atol=0.02)
    assert classifier.explain([]) == [] and not len(classifier.explain(""))


def test_a_bag_leaves_only_its_constant_feature_to_the_bias_and_scores_unknown_words_by_their_pieces(rng):
    bag = TextClassifier(random_state=0).fit(*planted(300, rng)[:2])
    heat = bag.explain("xyzzy goalkeepers Plugh", "sport")
    assert heat.top(1)[0][0] == "goalkeepers" and heat.scores[0] == 0
    assert bag.reader_.keys[0] == 0  # The edge of a text, which every text has.
    value = bag.reader_([heat.words])[0, 0]
    assert heat.bias == pytest.approx(value * bag.model_.layers[0].weight.value[0] @ [-0.5, -0.5, 1], abs=1e-5)


def test_errors(classifier):
    with pytest.raises(NotFittedError):
        TextClassifier().explain("a")
    for arguments, message in (("a", "art"), "one of the labels"), (([None],), "to be a string"):
        with pytest.raises(ValueError, match=message):
            classifier.explain(*arguments)
    with pytest.raises(ValueError, match="method must be"):
        classifier.explain("a", method="lime")


def test_deleting_the_best_words_of_real_reviews_changes_predictions(shared):
    files = [str(shared / f"data/sst2/stsa.binary.{split}.gz") for split in ("train", "dev")]
    changed = explain_text.main([*files, "--encoders", "bag"])["bag"]
    assert changed["relevance"] > 3 * changed["random"] > 0
