"""From text and corpus files to taggers and classifiers."""

from .files import read_conllu

__all__ = ["read_conllu"]
