"""Readers and writers of corpus and vector files."""

from .conll import read_conll, read_conllu, write_conllu
from .labelled import read_csv, read_fasttext
from .libsvm import read_libsvm
from .vectors import load_vectors, store_vectors, write_vectors

__all__ = [
    "load_vectors",
    "read_conll",
    "read_conllu",
    "read_csv",
    "read_fasttext",
    "read_libsvm",
    "store_vectors",
    "write_conllu",
    "write_vectors",
]
