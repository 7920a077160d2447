"""The public corpora that docs/nlp.md lists, from the folder `data` in the one that SIMPLEDNN_SHARED names."""

import os
from pathlib import Path
from typing import Any

from simplednn.nlp import read_conll, read_conllu, read_fasttext

type Split = tuple[list[Any], list[Any]]
MISSING = "SIMPLEDNN_SHARED is not set to a folder with the corpora: see docs/nlp.md"


def available() -> bool:
    return bool(os.environ.get("SIMPLEDNN_SHARED"))


def _file(name: str) -> Path:
    return Path(os.environ["SIMPLEDNN_SHARED"], "data", name)


def ewt(split: str) -> Split:
    return read_conllu(_file(f"ud_english_ewt/en_ewt-ud-{split}.conllu.gz"))


def uyghur(split: str) -> Split:
    return read_conllu(_file(f"ud_uyghur_udt/ug_udt-ud-{split}.conllu.gz"))


def conll2000(split: str) -> Split:
    return read_conll(_file(f"conll2000/{split}.txt.gz"))


def trec(split: str) -> Split:
    name = {"train": "train_5500", "test": "TREC_10"}[split]
    texts, labels = read_fasttext(_file(f"trec/{name}.label"), prefix="", encoding="latin-1")
    return texts, [label.partition(":")[0] for label in labels]


def sst2(split: str) -> Split:
    return read_fasttext(_file(f"sst2/stsa.binary.{split}.gz"), prefix="")
