"""A tag for each token of a sentence."""

import itertools
import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ..activations import get as get_activation
from ..layers import CRF, Bidirectional, Dense, Dropout, Layer, Sequential
from ..layers.crf import moves_along
from ..layers.tags import allowed_moves, is_span_tag, split_tag
from ..losses import CRFLoss, SoftmaxCrossEntropy
from ..models.cells import cell_class
from ..optimizers import Adam, CosineDecay
from ..simplemath import Ragged, checks
from ..simplemath.ragged import require_same_lengths
from ..training import Trainer
from . import strings
from .estimator import Estimator
from .inputs import as_list, parts, read_labels, require_same_kind, runs
from .spans import span_f1
from .words import WordReader

type Sentences = Iterable[Sequence[str]]
_TOKENS_AT_ONCE = 32_768  # Their different words are spelled once. The network cuts them into smaller parts.


class Tagger(Estimator):
    """Learns a tag for each token: parts of speech, chunks, named entities.

    A token's vector joins that of its lower-case word with what its characters and affixes say. Bidirectional
    recurrent layers read these, and a dense layer scores the tags. Where the tags are spans, a CRF picks the best path.

    Args:
        cell: a recurrent layer's class or name, such as `GRU` or "gru".
        word_size, character_size, hidden_size: the width of a word's vector, and of each direction of the layers that
            read the characters and the sentence.
        depth: the number of layers that read the sentence.
        crf: by default there is one if the tags are spans, like "O", "B-PER" and "I-PER".
        vectors: pretrained ones, from `load_vectors`. They are an extra input, and are saved whole and unchanged.
        dropout: before and after each layer that reads the sentence.
        epochs: by default fewer for more sentences: 28 for 1,000, 14 for 10,000 and 7 for 100,000.
        learning_rate: Adam's, which falls to 0 over the run.
        random_state: a seed for this model alone; by default `simplednn.seed` decides.
        progress: whether to show a bar; by default only in a terminal or a notebook.

    Attributes:
        model_, reader_: the network, and what makes its input: `model_(reader_(sentences))` are the scores.
        spans_: whether the tags are spans.
        history_: each epoch's "loss", and its "val_score" if there were validation data.
    """

    def __init__(
        self,
        *,
        cell: Any = "lstm",
        word_size: int = 64,
        character_size: int = 32,
        hidden_size: int = 80,
        depth: int = 2,
        crf: bool | None = None,
        vectors: Any = None,
        dropout: float = 0.33,
        epochs: int | None = None,
        batch_size: int = 32,
        learning_rate: float = 5e-3,
        random_state: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.cell, self.depth, self.crf, self.vectors = cell, depth, crf, vectors
        self.word_size, self.character_size, self.hidden_size = word_size, character_size, hidden_size
        self.dropout, self.epochs, self.batch_size, self.learning_rate = dropout, epochs, batch_size, learning_rate
        self.random_state, self.progress = random_state, progress

    def fit(
        self, sentences: Sentences, tags: Iterable[Sequence[Any]], *, validation: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn anew from lists of tokens and lists of their tags.

        Args:
            validation: (sentences, tags), or the share to hold out. The epoch with the best `score` on it is kept.
            sample_weight: how much each sentence counts.
        """
        return self._fit(sentences, tags, sample_weight, validation)

    def predict(self, sentences: Sentences) -> list[list[Any]]:
        """The tags of each sentence."""
        predicted = []
        for scores in self._scores(sentences):
            best = self.model_.decode(scores).values if self._crf else scores.values.argmax(axis=1)
            tags = list(map(self.labels_.__getitem__, best.tolist()))
            predicted += [tags[start:stop] for start, stop in itertools.pairwise(scores.offsets.tolist())]
        return predicted

    def predict_proba(self, sentences: Sentences) -> list[np.ndarray]:
        """For each sentence, an array (tokens, tags) with the columns of `classes_`. A CRF gives its marginals."""
        found: list[np.ndarray] = []
        for scores in self._scores(sentences):
            crf, softmax = self._crf, get_activation("softmax")
            found += (crf.marginals(scores) if crf else scores.with_rows(softmax(scores.values))).tolist()
        return found

    def score(self, sentences: Sentences, tags: Iterable[Sequence[Any]]) -> float:
        """Span F1 if the tags are spans, and otherwise the share of the tokens whose tag is right."""
        sentences, tags = self._read(sentences, tags)
        predicted = self.predict(sentences)
        require_same_kind("", [self.labels_], tags)
        if self.spans_:
            return span_f1(tags, predicted)
        right = [a == b for a, b in zip(itertools.chain(*tags), itertools.chain(*predicted), strict=True)]
        return float(sum(right) / max(len(right), 1))

    @property
    def _crf(self) -> CRF | None:
        last = self.model_.layers[-1]
        return last if isinstance(last, CRF) else None

    def _scores(self, sentences: Sentences) -> Iterator[Ragged]:
        self._require_fitted()
        for first, run in runs(sentences, "lists of tokens"):
            for part in parts(_read_sentences(run, first), _TOKENS_AT_ONCE):
                yield self.model_(self.reader_(part))

    def _read(self, x: Any, y: Any) -> tuple[list[Any], list[Any]]:
        sentences, tags = _read_sentences(x), _lists(y, "tags")
        (_, offsets), (all_tags, tag_offsets) = strings.flatten(sentences), strings.flatten(tags)
        a, b = (Ragged.unchecked(range(ends[-1]), ends) for ends in (offsets, tag_offsets))
        require_same_lengths(a, b, "the sentences", "the tags")
        all_tags = read_labels(all_tags, "tag")
        return sentences, [all_tags[start:stop] for start, stop in itertools.pairwise(tag_offsets.tolist())]

    def _learn(self, x: list[Any], y: list[Any], weights: np.ndarray | None, held: Any) -> None:
        if self.crf not in (None, True, False):
            raise ValueError(f"crf must be True, False or None, got {self.crf!r}")
        tags, offsets = strings.flatten(y)
        paths = Ragged.unchecked(self._number_labels(tags), offsets)
        self.spans_ = _are_spans(self.labels_)
        if self.spans_ and held and (strays := _strays(itertools.chain(*held[1]))):
            raise ValueError(f"validation data: expected span tags, as in training, got {strays!r:.80}")
        self.reader_ = WordReader(x, self.vectors)
        self.model_ = Sequential(*self._layers(paths))

        batch_size = checks.size("batch_size", self.batch_size)
        epochs = self._setting("epochs", max(4, round(220 / len(x) ** 0.3)))
        loss = CRFLoss(self._crf) if self._crf else SoftmaxCrossEntropy()
        schedule = CosineDecay(steps=epochs * math.ceil(len(x) / batch_size))
        optimizer = Adam(self.learning_rate, beta2=0.99, weight_decay=0.05, schedule=schedule)
        trainer = Trainer(self.model_, loss, optimizer)
        self._train(trainer, held, self.reader_(x), paths, sample_weight=weights, epochs=epochs, batch_size=batch_size)

    def _layers(self, paths: Ragged) -> Iterator[Layer]:
        words, width = self.reader_.layer(self.word_size, self.character_size)
        yield words
        for _ in range(checks.size("depth", self.depth)):
            yield Dropout(self.dropout)
            yield Bidirectional(cell_class(self.cell)(width, self.hidden_size))
            width = 2 * self.hidden_size
        yield Dropout(self.dropout)
        yield Dense(width, len(self.labels_))
        if self.spans_ if self.crf is None else self.crf:
            yield CRF(self.labels_, _scheme(self.labels_, paths) if self.spans_ else None)


def _lists(lists: Any, what: str) -> list[list[Any]]:
    lists = as_list(lists, f"lists of {what}")
    if wrong := [item for item in lists if isinstance(item, str)]:
        raise ValueError(f"expected a list of {what} for each sentence, got the string {wrong[0]!r:.60}")
    return [item if type(item) is list else as_list(item, f"{what} for each sentence") for item in lists]


def _read_sentences(sentences: Any, first: int = 0) -> list[list[str]]:
    sentences = _lists(sentences, "tokens")
    if not all(issubclass(kind, str) for kind in set(map(type, itertools.chain.from_iterable(sentences)))):
        i, token = next((i, t) for i, tokens in enumerate(sentences, first) for t in tokens if not isinstance(t, str))
        raise ValueError(f"expected tokens to be strings, got {token!r:.60} in sentence {i}")
    return sentences


def _strays(tags: Iterable[Any]) -> list[Any]:
    """The tags that cannot be part of a span."""
    return [tag for tag in dict.fromkeys(tags) if not is_span_tag(tag)]


def _are_spans(tags: list[Any]) -> bool:
    """Bare letters, such as S, M and L, count only beside a B, or as I and O."""
    split = [split_tag(tag) for tag in tags if is_span_tag(tag)]
    if strays := _strays(tags):
        if {"B", "I"} <= {role for role, kind in split if kind}:
            warnings.warn(f"the tags are not learnt or scored as spans, because of {strays!r:.80}", stacklevel=5)
        return False
    marked = any(kind for _, kind in split) or "B" in tags or {"I", "O"} <= set(tags)
    return marked and len({role for role, _ in split}) > 1


def _scheme(tags: list[str], paths: Ragged) -> str | None:
    """The constraints, if any, that all training paths obey and that leave a path through a sentence of any length."""
    _, before, after = moves_along(paths, len(tags))
    for scheme in "BIOES", "BIO":
        try:
            allowed = allowed_moves(tags, scheme)
        except ValueError:
            continue
        if allowed[before, after].all() and (allowed[-1] & allowed.diagonal() & allowed[:, -1])[:-1].any():
            return scheme
    return None
