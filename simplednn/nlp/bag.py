"""A text as a weighted set of its words, pairs of words and pieces of words."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..saveable import Saveable
from ..simplemath import SparseNDArray
from .hashing import hash_ids
from .tokens import distinct_words

Texts = Sequence[Sequence[str]]  # Lists of tokens.

# The kinds of features, and how much each counts.
WORD, PAIR, DISTANT_PAIR, SHAPE, PIECE = range(5)
_KIND_WEIGHTS = np.array([1.0, 0.7, 0.5, 0.7, 0.25])
_DISTANCES = {1: PAIR, 2: DISTANT_PAIR, 3: DISTANT_PAIR}
_PIECE_LENGTHS = (3, 5)
_HASH_BITS, _TEXT_BITS = 32, 24  # A key is a kind and a hash. With a text's number, it fits into one int64.
_EDGE = 0  # The hash of what stands before and after a text.


class Occurrences(NamedTuple):
    """Features of texts. Places count each text's tokens from 0; −1 and the text's length are its edges."""

    keys: np.ndarray
    texts: np.ndarray
    first: np.ndarray  # The places of the two tokens that make a feature, which are the same if it is only one.
    last: np.ndarray


def occurrences(texts: Texts) -> Iterable[Occurrences]:
    """All features of the texts, a kind at a time.

    They are the lower-case words; ordered pairs of words up to three apart, the text's edges included; the shapes of
    capitalised words and of numbers, alone and beside their neighbours; and pieces of three to five characters.
    """
    words, numbers = distinct_words(texts)
    lower = [[word.lower()] for word in words]
    text = np.arange(len(numbers)).repeat(numbers.lengths + 2)
    place = np.arange(len(text)) - (numbers.offsets[text] + 2 * text + 1)
    tokens = np.flatnonzero((place >= 0) & (place < numbers.lengths[text]))

    def found(kind: int, hashes: np.ndarray, first: np.ndarray, last: np.ndarray) -> Occurrences:
        return Occurrences(hashes | kind << _HASH_BITS, text[first], place[first], place[last])

    hashes = np.full(len(text), _EDGE)
    hashes[tokens] = hash_ids(lower, 2**_HASH_BITS).values[numbers.values]
    everywhere = np.arange(len(text))
    yield found(WORD, hashes, everywhere, everywhere)  # All texts share the edge, whose weights are thus the bias.
    for distance, kind in _DISTANCES.items():
        first = np.flatnonzero(text[:-distance] == text[distance:])
        yield found(kind, _pair(hashes[first], hashes[first + distance]), first, first + distance)

    shapes = np.zeros(len(text), np.int64)
    shapes[tokens] = np.fromiter(map(_shape, words), np.int64, len(words))[numbers.values]
    shapes[(place == 0) & (shapes == 1)] = 0  # A first word's capital says nothing.
    marked = np.flatnonzero(shapes)
    yield found(SHAPE, shapes[marked], marked, marked)
    first, either = np.union1d(marked - 1, marked), np.where(shapes, shapes, hashes)
    yield found(SHAPE, _pair(either[first], either[first + 1]), first, first + 1)

    pieces = hash_ids(lower, 2**_HASH_BITS, word_ngrams=0, char_ngrams=_PIECE_LENGTHS).take(numbers.values)
    owners = tokens.repeat(pieces.lengths)
    yield found(PIECE, pieces.values, owners, owners)


def _pair(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    mixed = ((a + 1) << _HASH_BITS | b).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(_HASH_BITS)).view(np.int64)


def _shape(word: str) -> int:
    return 3 if word.isdigit() else 2 if word.isupper() and len(word) > 1 else 1 if word[:1].isupper() else 0


class Index(NamedTuple):
    """Which texts have which features."""

    keys: np.ndarray  # The different ones, in order.
    counts: np.ndarray  # How many texts have each,
    texts: np.ndarray  # and the numbers of those texts, key after key.
    n_texts: int


def index(texts: Texts) -> Index:
    pairs = np.concatenate([part.keys << _TEXT_BITS | part.texts for part in occurrences(texts)])
    pairs.sort()
    pairs = pairs[_firsts(pairs)]
    keys = pairs >> _TEXT_BITS
    starts = _firsts(keys)
    counts, numbers = np.diff(starts, append=len(keys)), pairs & (1 << _TEXT_BITS) - 1
    return Index(keys[starts], counts.astype(np.int32), numbers.astype(np.int32), len(texts))


def _firsts(ordered: np.ndarray) -> np.ndarray:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


class Bag(Saveable):
    """Knows the features of a corpus, and turns lists of tokens into sparse rows of length 1.

    Attributes:
        keys: of the known features, in order. A feature's place here is its column.
        weights: the value of each column, before a row is scaled.
    """

    def __init__(self, parts: Iterable[Index], limit: int) -> None:
        """Gather features from a corpus, a part at a time. Beyond the limit, those in the fewest texts give way."""
        keys, counts = np.zeros((2, 0), np.int64)
        for part in parts:
            keys, counts = np.append(keys, part.keys), np.append(counts, part.counts)
            order = keys.argsort(kind="stable")
            starts = _firsts(keys[order])
            keys, counts = _most_frequent(keys[order[starts]], np.add.reduceat(counts[order], starts), 4 * limit)
        self.keys = _most_frequent(keys, counts, limit)[0]
        self.weights = np.ones(len(self.keys), np.float32)

    def present(self, part: Index) -> SparseNDArray:
        """A row for each text, with 1 for each known feature that it has."""
        keys, counts, rows, n_texts = part
        columns = self.columns(keys).repeat(counts)
        rows, columns = rows[columns >= 0], columns[columns >= 0]
        return SparseNDArray((len(self.keys), n_texts), columns, rows, np.ones(len(rows), np.float32)).T

    def columns(self, keys: np.ndarray) -> np.ndarray:
        """The column of each key, or −1 if it is unknown."""
        places = self.keys.searchsorted(keys)
        return np.where(self.keys.take(places, mode="clip") == keys, places, -1)

    def weigh(self, counts: np.ndarray) -> None:
        """Set the weights from `counts`, (features, classes): how many texts of each class have each feature.

        A feature counts more the rarer it is (idf), and the further it shifts the odds of some class from the prior
        (Wang and Manning 2012). Its weight is the geometric mean of the two, times that of its kind.
        """
        texts, prior = counts.sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
        idf = 1 + np.log((1 + texts.max()) / (1 + texts[:, 0]))
        smoothing = counts.shape[1]  # So many imagined texts, whose classes follow the prior.
        odds = (counts / prior + smoothing) / (np.maximum(texts - counts, 0) / (1 - prior) + smoothing)
        shift = np.abs(np.log(odds)).max(axis=1) + 0.05
        self.weights = (_KIND_WEIGHTS[self.keys >> _HASH_BITS] * np.sqrt(idf * shift)).astype(np.float32)

    def scaled(self, present: SparseNDArray) -> SparseNDArray:
        """Rows from `present` with the features' weights, each row scaled to length 1."""
        lengths = np.sqrt(present @ np.square(self.weights))
        return present.with_data(self.weights[present.columns] / lengths.repeat(np.diff(present.offsets)))

    def __call__(self, texts: Texts) -> SparseNDArray:
        return self.scaled(self.present(index(texts)))


def _most_frequent(keys: np.ndarray, counts: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    if len(keys) <= limit:
        return keys, counts
    kept = np.sort(np.argsort(-counts, kind="stable")[:limit])
    return keys[kept], counts[kept]
