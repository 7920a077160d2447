"""A saved `Tagger` or `TextClassifier` as a spaCy component: `nlp.add_pipe("simplednn", config={"path": ...})`.

spaCy finds the component by an entry point, so an installed simplednn need not be imported for it.
"""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from ..extras import needs
from ..nlp import Tagger, TextClassifier
from ..nlp.spans import find_spans
from ..serialization import load, save

with needs("spacy"):
    from spacy.language import Language
    from spacy.parts_of_speech import IDS as UNIVERSAL_TAGS
    from spacy.tokens import Doc, Span
    from spacy.util import minibatch

_FILE = "model.safetensors"
_TOKEN_ATTRIBUTES = ("tag", "pos")


class Component:
    """Annotates documents with a model's predictions.

    Args:
        name: the component's in its pipeline, and the key in `doc.spans`.
        path: the model's file. A pipeline that is saved holds its own copy, and no longer needs this one.
        sets: for a tagger "tag", "pos", "ents" or "spans"; by default "ents" if its tags are spans and otherwise "tag".
            For a classifier, "cats".

    Attributes:
        model: assign a `Tagger` or `TextClassifier` to use one that is in memory.
    """

    def __init__(self, name: str, path: str | None, sets: str | None) -> None:
        self.name, self.sets = name, sets
        self.model: Any = None  # spaCy looks at it as it builds a pipeline, so reading it must not raise.
        self._problem: Exception = ValueError('the simplednn component has no model: give it config={"path": ...}')
        try:
            if path is not None:
                self.model = load(path)
        except (OSError, ValueError) as error:  # `spacy.load` comes here too, before it hands over the saved copy.
            self._problem = error

    def _target(self) -> str:
        """What is to be set, once it is seen that the model can do so."""
        model = self.model
        if model is None:
            raise self._problem
        if isinstance(model, TextClassifier):
            choices = ["cats"]
        elif isinstance(model, Tagger):
            labels = set(map(str, model.labels_))
            choices = ["ents", "spans"] * model.spans_ + ["tag"] + ["pos"] * (labels <= UNIVERSAL_TAGS.keys())
        else:
            raise ValueError(f"the simplednn component needs a Tagger or a TextClassifier, got {type(model).__name__}")
        if self.sets not in (None, *choices):
            raise ValueError(f"with its labels, this {type(model).__name__} can set {choices}, not {self.sets!r}")
        return self.sets or choices[0]

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        target = self._target()
        for batch in minibatch(docs, batch_size):
            if target == "cats":
                self._classify(batch)
            else:
                self._tag(batch, target)
            yield from batch

    def _classify(self, docs: list[Doc]) -> None:
        labels = list(map(str, self.model.labels_))
        for doc, row in zip(docs, self.model.predict_proba([doc.text for doc in docs]).tolist(), strict=True):
            doc.cats.update(zip(labels, row, strict=True))

    def _tag(self, docs: list[Doc], target: str) -> None:
        by_doc = [_sentences(doc) for doc in docs]
        predicted = iter(self.model.predict([[token.text for token in tokens] for doc in by_doc for tokens in doc]))
        for doc, sentences in zip(docs, by_doc, strict=True):
            tagged = [(tokens, next(predicted)) for tokens in sentences]
            if target in _TOKEN_ATTRIBUTES:
                _set_tags(doc, tagged, target)
            elif target == "spans":
                doc.spans[self.name] = _spans(doc, tagged)
            else:  # As with spaCy's own recogniser, entities that are there already stay.
                free = [span for span in _spans(doc, tagged) if all(t.ent_iob_ not in ("B", "I") for t in span)]
                blocked = [doc[t.i : t.i + 1] for t in doc if t.ent_iob_ == "B" and not t.ent_type]
                doc.set_ents([*doc.ents, *free], blocked=blocked, default="outside")

    def to_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> None:
        self._target()
        Path(path).mkdir(exist_ok=True)
        save(self.model, Path(path, _FILE))

    def from_disk(self, path: str | Path, exclude: Iterable[str] = ()) -> Self:
        self.model = load(Path(path, _FILE))
        return self

    def to_bytes(self, exclude: Iterable[str] = ()) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.to_disk(folder)
            return Path(folder, _FILE).read_bytes()

    def from_bytes(self, content: bytes, exclude: Iterable[str] = ()) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, _FILE).write_bytes(content)
            return self.from_disk(folder)


@Language.factory("simplednn", default_config={"path": None, "sets": None})
def make_component(nlp: Language, name: str, path: str | None, sets: str | None) -> Component:
    return Component(name, path, sets)


def _sentences(doc: Doc) -> list[list[Any]]:
    """The tokens of each sentence, or of the document if it has no sentences yet. Corpora hold no white space."""
    sentences = doc.sents if doc.has_annotation("SENT_START") else [doc]
    return [[token for token in sentence if not token.is_space] for sentence in sentences]


def _set_tags(doc: Doc, tagged: list[tuple[list[Any], list[Any]]], attribute: str) -> None:
    tags = {token.i: str(tag) for tokens, found in tagged for token, tag in zip(tokens, found, strict=True)}
    for token in doc:
        setattr(token, f"{attribute}_", tags.get(token.i, "SPACE" if attribute == "pos" else "_SP"))


def _spans(doc: Doc, tagged: list[tuple[list[Any], list[Any]]]) -> list[Span]:
    return [
        Span(doc, tokens[start].i, tokens[stop - 1].i + 1, label or "SPAN")
        for tokens, tags in tagged
        for label, start, stop in find_spans(tags)
    ]
