"""From text and corpus files to taggers and classifiers."""

from .files import read_conll, read_conllu
from .hashing import hash_features, hash_ids
from .spans import find_spans, span_f1, span_report
from .vocabulary import Vocabulary

__all__ = [
    "Vocabulary",
    "find_spans",
    "hash_features",
    "hash_ids",
    "read_conll",
    "read_conllu",
    "span_f1",
    "span_report",
]
