"""A label for each text."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from .. import activations
from ..initializers import Constant
from ..layers import AttentionPool, Bidirectional, Conv1D, Dense, Dropout, Layer, MaxPool, Sequential
from ..layers.inference import joined
from ..losses import MCXENT, Loss, SoftmaxCrossEntropy
from ..losses.class_weights import class_weights
from ..models.cells import cell_class
from ..optimizers import SGD, Adam, CosineDecay
from ..parameter import Parameter
from ..serialization.objects import plain
from ..simplemath import SparseNDArray, checks, random
from ..training import Trainer
from .bag import Bag, index
from .estimator import Estimator
from .inputs import as_list, parts, read_labels, require_same_kind, runs
from .tokens import tokenize
from .word_scores import heat_maps
from .words import WordReader

ENCODERS = ("bag", "recurrent", "convolutional", "attention")
_CHARACTERS_AT_ONCE = 40_000
_CHARACTERS_PER_PART = 400_000
_PARTS_KEPT = 16  # A bag's rows for further parts are made anew in each epoch.
_MOST_FEATURES, _MOST_WEIGHTS = 2**21, 2**25
_SMOOTHING = 0.1


class TextClassifier(Estimator):
    """Learns a label for each text, from raw strings.

    Args:
        encoder: what makes one vector of a text. "bag" is a sparse row of its words, pairs of words and pieces of
            words, which a linear model scores. The others read words as a `Tagger` does, and then: "recurrent" takes
            the maximum over a bidirectional recurrent layer, "attention" a learned weighted mean over it, and
            "convolutional" the maximum over windows of three words.
        cell, word_size, character_size, hidden_size, vectors, dropout: as for `Tagger`. A bag has none of them.
        class_weight: how much each label's texts count: a dict in which the default is 1, or "balanced".
        epochs, learning_rate: by default they follow from the encoder and the size of the corpus.
        random_state, progress: as for `Tagger`.

    Attributes:
        model_, reader_: the network, and what makes its input: `model_(reader_([tokenize(text)]))` are the scores.
        history_: each epoch's "loss", and its "val_score" if there were validation data.

    >>> TextClassifier().fit(["good film", "bad film"], [1, -1]).predict(["so bad"])
    [-1]
    """

    label_dtype_: str | None

    def __init__(
        self,
        encoder: str = "bag",
        *,
        cell: Any = "lstm",
        word_size: int = 64,
        character_size: int = 32,
        hidden_size: int = 100,
        vectors: Any = None,
        dropout: float = 0.5,
        class_weight: Mapping[Any, float] | str | None = None,
        epochs: int | None = None,
        batch_size: int = 32,
        learning_rate: float | None = None,
        random_state: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.encoder, self.cell, self.vectors, self.class_weight = encoder, cell, vectors, class_weight
        self.word_size, self.character_size, self.hidden_size = word_size, character_size, hidden_size
        self.dropout, self.epochs, self.batch_size, self.learning_rate = dropout, epochs, batch_size, learning_rate
        self.random_state, self.progress = random_state, progress

    def fit(
        self, texts: Iterable[str], labels: Iterable[Any], *, validation: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn anew from texts and their labels, which may be strings, numbers or other values.

        Args:
            validation: (texts, labels), or the share to hold out. The epoch with the best `score` on it is kept.
            sample_weight: how much each text counts.
        """
        dtype = np.asarray(labels).dtype if hasattr(labels, "dtype") else None
        name = None if dtype is None else "T" if dtype.kind == "T" else dtype.str
        return self._fit(texts, labels, sample_weight, validation, label_dtype_=name)

    def predict(self, texts: Iterable[str]) -> Any:
        """The label of each text: in an array if `fit` was given its labels in an array or a series, else in a list."""
        self._require_fitted()
        best = (scores.argmax(axis=1) for scores in self._scores(texts))
        if self.label_dtype_:
            return joined(map(self.classes_.astype(self.label_dtype_).take, best))
        return [self.labels_[i] for part in best for i in part.tolist()]

    def predict_proba(self, texts: Iterable[str]) -> np.ndarray:
        """An array (texts, labels) with the columns of `classes_`."""
        return joined(activations.get("softmax")(scores.astype(np.float64)) for scores in self._scores(texts))

    def score(self, texts: Iterable[str], labels: Iterable[Any], sample_weight: Any = None) -> float:
        """The share of the texts whose label is right."""
        texts, labels = self._read(texts, labels)
        predicted = plain(as_list(self.predict(texts), "labels"))
        require_same_kind("", self.labels_, labels)
        right = [a == b for a, b in zip(predicted, labels, strict=True)]
        return float(np.average(right, weights=self._read_weights(sample_weight, len(right)))) if right else 0.0

    def explain(self, texts: str | Iterable[str], label: Any = None, *, method: str = "auto") -> Any:
        """A `HeatMap` of how much each word speaks for a label, by default the predicted one; for a list, a list.

        A map's scores and its `bias` add up to the label's raw score less the mean of the other labels' scores.
        `method` is as for `simplednn.relevance.explain`. A bag is linear, so it has one exact answer.

        >>> TextClassifier().fit(["good film", "bad film"], [1, -1]).explain("so bad").top(1)[0][0]
        'bad'
        """
        self._require_fitted()
        label = plain(label)
        if label is not None and label not in self.labels_:
            raise ValueError(f"expected one of the labels {self.labels_}, got {label!r}")
        target, maps = None if label is None else self.labels_.index(label), []
        for part in parts(_read_texts([texts] if isinstance(texts, str) else texts), _CHARACTERS_AT_ONCE):
            maps += heat_maps(self.model_, self.reader_, _tokens(part), self.labels_, target, method)
        return maps[0] if isinstance(texts, str) else maps

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"class_weight": plain(self.class_weight)}

    def _scores(self, texts: Iterable[str]) -> Iterator[np.ndarray]:
        self._require_fitted()
        yield np.zeros((0, len(self.labels_)), np.float32)  # So that no texts give an empty result.
        for first, run in runs(texts, "texts"):
            for part in parts(_read_texts(run, first), _CHARACTERS_AT_ONCE):
                yield self.model_(self.reader_(_tokens(part)))

    def _read(self, x: Any, y: Any) -> tuple[list[Any], list[Any]]:
        texts, labels = _read_texts(x), as_list(y, "labels")
        if len(texts) != len(labels):
            raise ValueError(f"got {len(texts)} texts but {len(labels)} labels")
        return texts, read_labels(labels, "label")

    def _learn(self, x: list[Any], y: list[Any], weights: np.ndarray | None, held: Any) -> None:
        if self.encoder not in ENCODERS:
            raise ValueError(f"encoder must be one of {ENCODERS}, got {self.encoder!r}")
        checks.fraction("dropout", self.dropout)
        targets = self._number_labels(y)
        if not any(map(tokenize, x)):
            raise ValueError("the texts have no words to learn from")
        weights = np.ones(len(x)) if weights is None else weights
        setting = {} if self.class_weight is None else plain(self.class_weight)
        odds = class_weights(setting, self.labels_, targets, weights)
        checks.positive("class_weight", odds.min())
        if self.encoder == "bag":
            self._learn_bag(x, targets, weights, odds, held)
        else:
            self._learn_network(x, targets, weights * odds[targets], held)

    def _strata(self, y: list[Any]) -> np.ndarray:
        numbers = dict(zip(y, itertools.count()))
        return np.fromiter(map(numbers.__getitem__, y), np.int64, len(y))

    def _learn_bag(
        self, texts: list[str], targets: np.ndarray, weights: np.ndarray, odds: np.ndarray, held: Any
    ) -> None:
        if self.vectors is not None:
            raise ValueError(f"a bag takes no pretrained vectors: choose an encoder from {ENCODERS[1:]}")
        rng, classes = random.generator(), len(self.labels_)
        order = rng.permutation(len(texts))
        corpus = list(parts([texts[i] for i in order], _CHARACTERS_PER_PART))
        members = np.split(order, np.cumsum(list(map(len, corpus)))[:-1])
        kept = self._gather_bag(corpus, [targets[chosen] for chosen in members])
        batch_size, epochs = checks.size("batch_size", self.batch_size), self._setting("epochs", 10)
        weighted = bool((weights != 1).any())
        self.model_ = Sequential(Dense(len(self.reader_.keys), classes, bias=False, initializer=Constant(0)))
        trained, loss, encode = _bag_objective(self.model_.layers[0], odds)

        def epoch() -> Iterator[tuple[SparseNDArray, np.ndarray, np.ndarray | None]]:
            for i in rng.permutation(len(corpus)):
                rows, chosen = kept[i] if i < len(kept) else self.reader_(_tokens(corpus[i])), members[i]
                for batch in np.array_split(rng.permutation(len(rows)), math.ceil(len(rows) / batch_size)):
                    yield rows.take(batch), encode(targets[chosen[batch]]), weights[chosen[batch]] if weighted else None

        steps = epochs * sum(math.ceil(len(part) / batch_size) for part in corpus)
        rate = self._setting("learning_rate", 2.0) * min(batch_size, len(texts))  # The loss is the batch's mean.
        optimizer = SGD(rate, schedule=CosineDecay(steps=steps))
        self._train(Trainer(trained, loss, optimizer), held, epoch, epochs=epochs)

    def _gather_bag(self, corpus: list[list[str]], targets: list[np.ndarray]) -> list[SparseNDArray]:
        """Set `reader_` from the parts of a corpus, and return the rows of those parts that are kept in memory."""
        kept, classes = [index(_tokens(part)) for part in corpus[:_PARTS_KEPT]], len(self.labels_)

        def indexes() -> Iterator[Any]:
            return itertools.chain(kept, (index(_tokens(part)) for part in corpus[_PARTS_KEPT:]))

        bag = self.reader_ = Bag(indexes(), min(_MOST_FEATURES, _MOST_WEIGHTS // classes))
        counts, rows = np.zeros((len(bag.keys), classes), np.float32), []
        for i, present in enumerate(map(bag.present, indexes())):
            present.add_product(targets[i][:, None] == np.arange(classes), counts, transposed=True)
            if i < _PARTS_KEPT:
                rows.append(present)
        bag.weigh(counts)
        return list(map(bag.scaled, rows))

    def _learn_network(self, texts: list[str], targets: np.ndarray, weights: np.ndarray, held: Any) -> None:
        tokens = _tokens(texts)
        self.reader_ = WordReader(tokens, self.vectors)
        self.model_ = Sequential(*self._layers())
        batch_size, epochs = (
            checks.size("batch_size", self.batch_size),
            self._setting("epochs", max(3, round(150 / len(texts) ** 0.3))),
        )
        schedule = CosineDecay(steps=epochs * math.ceil(len(texts) / batch_size))
        optimizer = Adam(self._setting("learning_rate", 5e-3), beta2=0.99, schedule=schedule)
        trainer = Trainer(self.model_, SoftmaxCrossEntropy(), optimizer)
        self._train(
            trainer, held, self.reader_(tokens), targets, sample_weight=weights, epochs=epochs, batch_size=batch_size
        )

    def _layers(self) -> Iterator[Layer]:
        words, width = self.reader_.layer(self.word_size, self.character_size)
        hidden = checks.size("hidden_size", self.hidden_size)
        yield from (words, Dropout(self.dropout))
        if self.encoder == "convolutional":
            yield Conv1D(width, 2 * hidden, 3, activation="relu")
        else:
            yield Bidirectional(cell_class(self.cell)(width, hidden))
        yield AttentionPool(2 * hidden, hidden) if self.encoder == "attention" else MaxPool()
        yield from (Dropout(self.dropout), Dense(2 * hidden, len(self.labels_)))


def _bag_objective(dense: Any, odds: np.ndarray) -> tuple[Layer, Loss, Callable[[np.ndarray], np.ndarray]]:
    """The layer to train, its loss, and what makes targets of labels, so that a class's odds grow by its weight.

    A bag can fit every text, however little that counts, so weighing the texts would change next to nothing. Instead,
    training takes log weight off each score (Menon et al. 2021), and smooths the targets in proportion to 1 / weight.
    """
    if (odds == odds[0]).all():
        return dense, SoftmaxCrossEntropy(label_smoothing=_SMOOTHING), np.asarray
    handicapped, floor = copy.copy(dense), _SMOOTHING / odds / (1 / odds).sum()
    handicapped.bias = Parameter(-np.log(odds), dense.dtype)
    handicapped.bias.frozen = True
    return handicapped, MCXENT(from_logits=True), lambda y: floor + (1 - _SMOOTHING) * (y[:, None] == range(len(odds)))


def _tokens(texts: list[str]) -> list[list[str]]:
    return list(map(tokenize, texts))


def _read_texts(texts: Any, first: int = 0) -> list[str]:
    texts = as_list(texts, "texts")
    for i, text in enumerate(texts, first):
        if not isinstance(text, str):
            raise ValueError(f"expected each text to be a string, got {text!r:.60} as text {i}")
    return texts
