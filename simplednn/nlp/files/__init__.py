"""Readers and writers of corpus and vector files."""

from .conll import read_conll, read_conllu

__all__ = ["read_conll", "read_conllu"]
