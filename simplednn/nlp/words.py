"""From the tokens of sentences to a vector for each. All work is done once for each different word."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..initializers import Normal
from ..layers import LSTM, Bidirectional, Concat, Dense, Embedding, Layer, Parallel, Sequential, SumPool, current_pass
from ..layers.base import backpropagate
from ..saveable import Saveable
from ..simplemath import Ragged, batches, checks
from ..simplemath.kernels.rows import sum_by_row
from ..simplemath.ragged import take_rows
from ..simplemath.repeated import Repeated
from .spelling import affixes, shortened
from .tokens import distinct_words
from .vocabulary import Vocabulary
from .word_vectors import WordVectors

_CHARACTER_WIDTH, _AFFIX_WIDTH = 32, 64
_WORD_DROPOUT = 0.5


class Tokens:
    """The rows of a batch of sentences: token t is example `numbers[t]` of the batch `words`."""

    dtype = np.dtype(np.int64)

    def __init__(self, numbers: np.ndarray, words: Any) -> None:
        self.numbers, self.words, self.shape = numbers, words, numbers.shape

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, index: np.ndarray) -> Tokens:
        return Tokens(self.numbers[index], self.words)


class OncePerWord(Layer):
    """Runs an encoder on the different words of a batch of `Tokens`, and copies each word's row to its places.

    yₜ = encoder(the word at t)        the gradient of a word's row = Σ dyₜ over its places
    """

    takes, reads_ids = "rows", True

    def __init__(self, encoder: Layer) -> None:
        self.encoder = encoder

    def read(self, x: Any) -> Any:
        if type(x.rows if type(x) is Ragged else x) is not Tokens:
            raise ValueError(f"expected what the model's reader_ makes of lists of tokens, got {batches.describe(x)}")
        return x

    def forward(self, x: Tokens) -> tuple[np.ndarray, Any]:
        rows, which, cache = self._encode(x)
        return rows.take(which, 0), (cache, which, len(rows))

    def backward(self, cache: Any, dy: np.ndarray) -> None:
        inner, which, count = cache
        backpropagate(self.encoder, inner, sum_by_row(count, which, dy), need_dx=False)

    def _encode(self, x: Tokens) -> tuple[np.ndarray, np.ndarray, Any]:
        present, which = np.unique(x.numbers, return_inverse=True)
        rows, cache = self.encoder.forward(take_rows(x.words, present))
        return rows, which, cache

    def _repeated(self, x: Tokens) -> Repeated:
        return Repeated(*self._encode(x)[:2])


class WordDropout(Layer):
    """In training, makes a word unknown with the chance alpha / (alpha + its count), so that unknown is trained too."""

    takes, reads_ids = "rows", True

    def __init__(self, vocabulary: Vocabulary, alpha: float) -> None:
        self.vocabulary, self.alpha = vocabulary, alpha

    def forward(self, ids: np.ndarray) -> tuple[np.ndarray, None]:
        run = current_pass()
        return self.vocabulary.dropout(ids, alpha=self.alpha, rng=run.rng) if run.training else ids, None

    def backward(self, cache: None, dy: np.ndarray) -> None:
        return None


class WordReader(Saveable):
    """Knows the words, characters and affixes of a corpus. It makes a network's input, and the layer that reads it."""

    def __init__(self, sentences: Iterable[Sequence[str]], vectors: WordVectors | None = None) -> None:
        if not isinstance(vectors, WordVectors | None):
            raise ValueError(f"expected vectors to be what load_vectors returns, got {vectors!r:.60}")
        words, numbers = distinct_words(sentences)
        counts: Counter[str] = Counter()
        for word, count in zip(words, np.bincount(numbers.values).tolist(), strict=True):
            counts[word.lower()] += count
        self.words = Vocabulary.from_counts(counts)
        marked = [[mark + affix for affix in kind] for mark, kind in affixes(shortened(words))]
        self.affixes = Vocabulary(marked, min_count=2)
        self.characters = Vocabulary.from_characters(words, min_count=2)
        self.vectors, self.scale = vectors, 1.0
        if vectors is not None:
            found = self._pretrained(words)
            if not found.any():
                raise ValueError(f"the vectors have none of the corpus's words, such as {words[:3]}")
            self.scale = float(1 / np.sqrt(np.square(found[found.any(axis=1)], dtype=np.float64).mean()))

    def _pretrained(self, words: list[str]) -> np.ndarray:
        """The vector of each word, or else of its lower-case form, or else zeros."""
        assert self.vectors is not None
        get, rows = self.vectors._get_composed, np.zeros((len(words), self.vectors.size), np.float32)
        for i, word in enumerate(words):
            if (found := get(word)) is not None or (found := get(word.lower())) is not None:
                rows[i] = found
        return self.scale * rows

    def __call__(self, sentences: Iterable[Sequence[str]]) -> Ragged:
        words, numbers = distinct_words(sentences)
        short = shortened(words)
        kinds = np.array([self.affixes._ids_after(mark, kind) for mark, kind in affixes(short)])
        by_word = batches.nest(kinds.T, 1)
        ids = self.words.ids(list(map(str.lower, words)))
        inputs = [ids, self.characters.encode_characters(short), by_word]
        inputs += [] if self.vectors is None else [self._pretrained(words)]
        return numbers.with_rows(Tokens(numbers.values, tuple(inputs)))

    def layer(self, word_size: int, character_size: int) -> tuple[Layer, int]:
        """A new layer that gives each token a vector, and the width of that."""
        word_size, character_size = checks.size("word_size", word_size), checks.size("character_size", character_size)
        characters = Embedding(len(self.characters), _CHARACTER_WIDTH, initializer=Normal(0.5))
        branches: list[Layer] = [
            Sequential(WordDropout(self.words, _WORD_DROPOUT), Embedding(len(self.words), word_size)),
            Sequential(characters, Bidirectional(LSTM(_CHARACTER_WIDTH, character_size), output="final")),
            Sequential(Embedding(len(self.affixes), _AFFIX_WIDTH), SumPool()),
        ]
        width = word_size + 2 * character_size + _AFFIX_WIDTH
        if self.vectors is not None:
            branches.append(Dense(self.vectors.size, word_size))
            width += word_size
        return OncePerWord(Sequential(Parallel(*branches), Concat())), width
