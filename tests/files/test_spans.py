from collections import Counter, defaultdict

import pytest

from simplednn.nlp import find_spans, read_conll, span_f1, span_report


def percentages(score):
    return [round(100 * value, 2) for value in (score.precision, score.recall, score.f1)]


def test_the_conll2000_baseline_has_its_published_score(shared):
    seen = defaultdict(Counter)
    for parts, chunks in zip(*read_conll(shared / "data/conll2000/train.txt.gz", word=1), strict=True):
        for part, chunk in zip(parts, chunks, strict=True):
            seen[part][chunk] += 1
    best = {part: counts.most_common(1)[0][0] for part, counts in seen.items()}
    sentences, gold = read_conll(shared / "data/conll2000/test.txt.gz", word=1)
    overall = span_report(gold, [[best[part] for part in parts] for parts in sentences]).overall
    assert (percentages(overall), overall.gold) == ([72.58, 82.14, 77.07], 23852)


def test_a_wnut17_entry_has_its_published_score(shared):
    _, gold = read_conll(shared / "data/wnut17/emerging.test.annotated.gz")
    _, predicted = read_conll(shared / "data/wnut17/spinningbytes.txt.gz")
    report = span_report(gold, predicted)
    assert (percentages(report.overall), report.overall.gold, len(report.by_type)) == ([47.09, 35.96, 40.78], 1079, 6)


def test_lenient_is_the_default():
    gold, predicted = [["B-X", "I-X"]], [["I-X", "I-X"]]
    assert (span_f1(gold, predicted), span_f1(gold, predicted, strict=True)) == (1, 0)


@pytest.mark.parametrize(
    ("tags", "lenient", "strict"),
    [
        ("B-A I-A B-A O", [("A", 0, 2), ("A", 2, 3)], [("A", 0, 2), ("A", 2, 3)]),
        ("B-A I-B I-B", [("A", 0, 1), ("B", 1, 3)], [("A", 0, 1)]),
        ("S-A B-A I-A E-A", [("A", 0, 1), ("A", 1, 4)], [("A", 0, 1), ("A", 1, 4)]),
        ("B-A S-A E-A I-A E-A", [("A", 0, 1), ("A", 1, 2), ("A", 2, 3), ("A", 3, 5)], [("A", 1, 2)]),
        ("U-a-b B-c L-c", [("a-b", 0, 1), ("c", 1, 3)], [("a-b", 0, 1), ("c", 1, 3)]),
        ("B I O B", [("", 0, 2), ("", 3, 4)], [("", 0, 2), ("", 3, 4)]),
        ("", [], []),
    ],
)
def test_spans(tags, lenient, strict):
    assert (find_spans(tags.split()), find_spans(tags.split(), strict=True)) == (lenient, strict)


def test_strict_bioes_needs_the_end_even_where_the_prediction_has_none():
    gold, predicted = [["B-X", "E-X"]], [["B-X", "I-X"]]
    assert (span_f1(gold, predicted), span_f1(gold, predicted, strict=True)) == (1, 0)


def test_the_report_has_each_type_and_spans_end_with_their_sentence():
    report = span_report([["B-A"], ["I-A", "B-B"]], [["B-A"], ["B-C", "B-B"]])
    assert report.by_type == {"A": (2, 1, 1), "B": (1, 1, 1), "C": (0, 1, 0)}
    assert str(report).splitlines()[-1].split() == ["overall", "0.6667", "0.6667", "0.6667", "3"]
    assert span_f1([["O"]], [["O"]]) == span_f1([], []) == 0


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        ([["O"]], [], "1 gold sentences but 0"),
        ([["O"], ["O", "O"]], [["O"], ["O"]], "sentence 1 has 2 gold tags but 1"),
        ([["INTJ"]], [["INTJ"]], "expected span tags.*'INTJ'"),
        ([[1]], [[1]], "expected span tags"),
        (["O", "O"], ["O", "O"], "a list of tags for each sentence"),
    ],
)
def test_errors(gold, predicted, message):
    with pytest.raises(ValueError, match=message):
        span_f1(gold, predicted)


def test_a_report_spells_out_control_characters():
    assert r"\x1b[31m" in str(span_report([["B-\x1b[31m"]], [["O"]]))
