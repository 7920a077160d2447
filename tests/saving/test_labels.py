"""Labels of any usual kind go through `fit`, a file and `score`."""

from collections import defaultdict
from datetime import datetime
from enum import Enum, IntEnum, StrEnum

import numpy as np
import pytest

from simplednn import load, save
from simplednn.nlp import Tagger, TextClassifier
from tests.nlp.test_tagger import SENTENCES, SMALL, SPANS

pd = pytest.importorskip("pandas")
NeuralClassifier = pytest.importorskip("simplednn.sklearn", exc_type=ImportError).NeuralClassifier

Mood, Stars = StrEnum("Mood", ["BAD", "GOOD"]), IntEnum("Stars", ["ONE", "TWO"])
Mixed = Enum("Mixed", {"BAD": "bad", "GOOD": "good"}, type=str)
DAYS = np.array(["2020-01-01", "2021-01-01"], "datetime64[D]")
NANOSECONDS = DAYS.astype("datetime64[ns]")
LABELS = {
    "StrEnum": list(Mood),
    "IntEnum": list(Stars),
    "str and Enum": list(Mixed),
    "enums in an array": np.array(list(Mood), object),
    "enums in a series": pd.Series(list(Mixed)),
    "StringDType": np.array(["bad", "good"], "T"),
    "days": DAYS,
    "days in a list": list(DAYS),
    "odd nanoseconds": NANOSECONDS + np.timedelta64(1, "ns"),
    "times in a series": pd.Series(NANOSECONDS),
    "spans": DAYS - DAYS[0],
    "spans in a series": pd.Series(DAYS - DAYS[0]),
    "huge integers": np.array([1, 2**63 + 1], np.uint64),
}
EACH_KIND = pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)


@pytest.fixture
def reloaded(tmp_path):
    def through_a_file(model):
        save(model, tmp_path / "model")
        return load(tmp_path / "model")

    return through_a_file


@EACH_KIND
@pytest.mark.parametrize(("kind", "x"), [(TextClassifier, ["bad", "good"]), (NeuralClassifier, np.eye(2))])
def test_a_classifier_keeps_its_labels_and_their_weights(kind, x, y, reloaded):
    model = kind(class_weight=defaultdict(int, {y[0]: 2}), random_state=0).fit(x, y)
    loaded = reloaded(model)
    assert list(loaded.predict(x)) == list(model.predict(x)) == list(y)
    assert loaded.classes_.dtype == model.classes_.dtype
    np.testing.assert_array_equal(loaded.fit(x, y).predict_proba(x), model.predict_proba(x))


@EACH_KIND
def test_a_tagger_keeps_its_tags(y, reloaded):
    loaded = reloaded(Tagger(**SMALL, crf=True, random_state=0).fit([["bad", "good"]], [y]))
    assert loaded.predict([["bad", "good"]]) == [list(y)]
    assert loaded.score([["bad", "good"]], [y]) == 1


def test_span_tags_may_be_enums(reloaded):
    tag = StrEnum("Tag", {"B": "B-PER", "I": "I-PER", "O": "O"})
    loaded = reloaded(Tagger(**SMALL, random_state=0).fit(SENTENCES, [list(map(tag, tags)) for tags in SPANS]))
    assert loaded.spans_ and loaded.predict(SENTENCES) == SPANS


def test_the_same_times_in_another_form_are_the_same_labels():
    texts, x = ["bad", "good"], np.eye(2)
    times = [datetime(2020, 1, 1), datetime(2021, 1, 1)]
    assert TextClassifier().fit(texts, NANOSECONDS).score(texts, times) == 1
    assert TextClassifier().fit(texts, list(NANOSECONDS)).predict(texts) == times
    assert Tagger(**SMALL, random_state=0).fit([texts], [list(NANOSECONDS)]).predict([texts]) == [times]
    classifier = NeuralClassifier(random_state=0).fit(x, NANOSECONDS).partial_fit(x, DAYS.astype("datetime64[s]"))
    assert classifier.score(x, NANOSECONDS) == 1


def test_a_missing_time_is_no_class():
    with pytest.raises(ValueError, match="a label is missing"):
        NeuralClassifier().fit(np.eye(3), np.append(DAYS, np.datetime64("NaT", "D")))


def test_days_are_not_scored_against_their_midnights():
    with pytest.raises(ValueError, match=r"but training has datetime\.date\("):
        TextClassifier().fit(["bad", "good"], DAYS).score(["bad", "good"], pd.Series(DAYS))
