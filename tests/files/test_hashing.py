import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simplednn.nlp import hash_features, hash_ids
from tests.support import run_python


def features(words, most_words, shortest, longest):
    """What the kernel hashes, in its order."""
    for i, word in enumerate(words):
        yield from (("words", *words[i - back : i + 1]) for back in range(min(most_words, i + 1)))
        marked = [None, *word, None]
        for start in range(len(marked)):
            for stop in range(start + shortest, min(start + longest, len(marked)) + 1):
                yield "piece", *marked[start:stop]


@given(
    st.lists(st.lists(st.text("ab<й😀\0\ud800", max_size=5), max_size=5), max_size=4),
    st.integers(0, 4),
    st.integers(1, 4),
    st.integers(0, 5),
)
def test_ids_are_equal_exactly_where_features_are(rows, most_words, shortest, more):
    options = {"word_ngrams": most_words, "char_ngrams": (shortest, shortest + more)}
    ids = hash_ids(rows, 2**32, **options)
    expected = [list(features(row, most_words, shortest, shortest + more)) for row in rows]
    assert ids.lengths.tolist() == list(map(len, expected))
    flat = [feature for row in expected for feature in row]
    assert len(set(zip(flat, ids.values.tolist(), strict=True))) == len(set(flat)) == len(set(ids.values.tolist()))
    matrix = hash_features(rows, 7, **options)
    assert [np.flatnonzero(row).tolist() for row in matrix.to_dense()] == [
        sorted(set(row.tolist())) for row in hash_ids(rows, 7, **options)
    ]


def test_similar_strings_collide_no_more_than_random_ones():
    ids = hash_ids([[f"word={i}" for i in range(50_000)]], 50_000).values
    assert len(np.unique(ids)) / 50_000 == pytest.approx(1 - np.exp(-1), abs=0.01)


def test_ids_are_the_same_in_every_process_and_release():
    script = """
        from simplednn.nlp import Vocabulary, hash_ids
        print(Vocabulary([list("qwertyt")]).words)
        print(hash_ids([["a", "й😀"]], word_ngrams=2, char_ngrams=(3, 3)).values.tolist())
    """
    expected = "['t', 'q', 'w', 'e', 'r', 'y']\n[351778, 655120, 197261, 106300, 1029140, 343494]"
    assert run_python(script, PYTHONHASHSEED=1).strip() == expected
    assert run_python(script, PYTHONHASHSEED=2, NUMBA_DISABLE_JIT=1).strip() == expected


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["a cat"], {}, "list of tokens"),
        ([[3]], {}, "strings, got 3"),
        ([], {"n_buckets": 0}, "n_buckets"),
        ([], {"n_buckets": 2**40}, "at most"),
        ([], {"char_ngrams": 3}, "shortest, longest"),
        ([], {"char_ngrams": (3, 2)}, "longest"),
    ],
)
def test_errors(rows, options, message):
    with pytest.raises(ValueError, match=message):
        hash_features(rows, **options)
