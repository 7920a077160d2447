"""From text and corpus files to taggers and classifiers."""

from .classifier import TextClassifier
from .files import (
    load_vectors,
    read_conll,
    read_conllu,
    read_csv,
    read_fasttext,
    read_libsvm,
    store_vectors,
    write_conllu,
    write_vectors,
)
from .hashing import hash_features, hash_ids
from .spans import find_spans, span_f1, span_report
from .tagger import Tagger
from .vocabulary import Vocabulary
from .word_vectors import Coverage, WordVectors

__all__ = [
    "Coverage",
    "Tagger",
    "TextClassifier",
    "Vocabulary",
    "WordVectors",
    "find_spans",
    "hash_features",
    "hash_ids",
    "load_vectors",
    "read_conll",
    "read_conllu",
    "read_csv",
    "read_fasttext",
    "read_libsvm",
    "span_f1",
    "span_report",
    "store_vectors",
    "write_conllu",
    "write_vectors",
]
