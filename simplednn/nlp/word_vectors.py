"""A table of pretrained word vectors."""

import functools
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..initializers import Normal
from ..layers import Embedding
from ..saveable import Saveable
from ..simplemath import checks
from . import strings
from .vocabulary import Vocabulary

_NUMBERS_AT_ONCE = 2**18  # A table may be larger than memory, so it is never copied whole.


class Coverage(NamedTuple):
    """How much of a vocabulary has a pretrained vector."""

    found: int
    missing: list[str]  # The words without one.
    token_share: float  # The share of the counted text that the found words make up.

    def __str__(self) -> str:
        total = self.found + len(self.missing)
        return f"{self.found} of {total} words found ({self.token_share:.1%} of tokens), {len(self.missing)} missing"


class WordVectors(Saveable):
    """Words and their float32 vectors, which `load_vectors` reads from files. It is indexed and iterated as a dict is.

    >>> vectors = WordVectors(["cat", "dog", "car"], [[1, 0], [4, 3], [0, 1]])
    >>> vectors["dog"], [word for word, cosine in vectors.nearest("cat")]
    (array([4., 3.], dtype=float32), ['dog', 'car'])
    """

    def __init__(self, words: Iterable[str], vectors: ArrayLike) -> None:
        words, table = list(words), checks.numbers("the vectors", vectors)
        strings.join(words)  # Refuses what is no string.
        if table.ndim != 2 or len(table) != len(words) or not table.shape[1]:
            raise ValueError(f"expected a vector for each of the {len(words)} words, got the shape {table.shape}")
        with np.errstate(over="ignore"):
            table = np.array(table, np.float32, order="C")
        if not (finite := np.isfinite(table).all(axis=1)).all():
            raise ValueError(f"the vector of {words[finite.argmin()]!r} is not finite")
        rows = {word: row for row, word in enumerate(words)}
        if len(rows) < len(words):
            raise ValueError(f"got the word {next(w for i, w in enumerate(words) if rows[w] != i)!r} more than once")
        self._rows, self._table = rows, checks.read_only(table)

    @classmethod
    def unchecked(cls, rows: dict[str, int], table: np.ndarray) -> Self:
        """From each word's row, in order, and a float32 table, with no copy."""
        vectors = object.__new__(cls)
        vectors._rows, vectors._table = rows, checks.read_only(table)
        return vectors

    @property
    def vectors(self) -> np.ndarray:
        """The read-only table, (words, size)."""
        return self._table

    @functools.cached_property
    def words(self) -> tuple[str, ...]:
        """In the order of the table's rows."""
        return tuple(self._rows)

    @property
    def size(self) -> int:
        return self._table.shape[1]

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __contains__(self, word: object) -> bool:
        return word in self._rows

    def __getitem__(self, word: str) -> np.ndarray:
        return np.array(self._table[self._rows[word]])

    def get(self, word: str, default: Any = None) -> Any:
        return self[word] if word in self._rows else default

    @functools.cached_property
    def _uncomposed(self) -> dict[str, str]:
        """The words that are not in Unicode's composed form (NFC), by that form. The first of several counts."""
        odd = [word for word in self._rows if not unicodedata.is_normalized("NFC", word)]
        return {unicodedata.normalize("NFC", word): word for word in reversed(odd)}

    def _get_composed(self, word: str) -> np.ndarray | None:
        """The vector of a word in NFC, however the table spells it."""
        return self.get(word if word in self._rows else self._uncomposed.get(word, word))

    def runs(self) -> Iterator[slice]:
        """The rows, in runs that are small enough to copy."""
        step = max(_NUMBERS_AT_ONCE // self.size, 1)
        return (slice(start, start + step) for start in range(0, len(self), step))

    @functools.cached_property
    def _norms(self) -> np.ndarray:
        norms = np.empty(len(self))
        for run in self.runs():
            norms[run] = np.linalg.norm(self._table[run].astype(np.float64), axis=1)
        return np.where(norms > 0, norms, 1)

    def nearest(self, query: str | ArrayLike, count: int = 10) -> list[tuple[str, float]]:
        """The words closest to a vector or to another word, and their cosines with it, the highest first."""
        count = min(checks.size("count", count), len(self) - isinstance(query, str))
        vector = checks.numbers("the query", self[query] if isinstance(query, str) else query).astype(np.float64)
        if vector.shape != (self.size,) or not np.isfinite(vector).all():
            raise ValueError(f"expected a word or a vector of {self.size} finite numbers, got {vector!r:.80}")
        cosines = self._table @ (vector / (np.linalg.norm(vector) or 1)).astype(np.float32) / self._norms
        if isinstance(query, str):
            cosines[self._rows[query]] = -np.inf
        best = np.flatnonzero(cosines >= np.partition(cosines, -count)[-count]) if count else np.zeros(0, int)
        best = best[np.argsort(-cosines[best], kind="stable")[:count]]
        return [(self.words[row], float(np.clip(cosines[row], -1, 1))) for row in best]

    def embedding(
        self, vocabulary: Vocabulary, *, lowercase: bool = False, dtype: DTypeLike = np.float32
    ) -> tuple[Embedding, Coverage]:
        """A layer for the vocabulary's ids that starts from these vectors, and how many of its words they cover.

        Missing words and unknown start random: normal, with the root mean square of the vectors found. Null is zero.

        Args:
            lowercase: a missing word takes the vector of its lower-case form, if there is one.
        """
        if not isinstance(vocabulary, Vocabulary):
            raise ValueError(f"expected a Vocabulary, got a {type(vocabulary).__name__}")
        words, find = vocabulary.words, self._rows.get
        rows = np.array([find(word, find(word.lower(), -1) if lowercase else -1) for word in words], np.int64)
        ids, found = np.flatnonzero(rows >= 0) + vocabulary.FIRST_WORD, self._table[rows[rows >= 0]]
        spread = float(np.sqrt(np.square(found, dtype=np.float64).mean())) if len(found) else 0.0
        layer = Embedding(
            len(vocabulary), self.size, null_id=vocabulary.NULL, initializer=Normal(spread or 0.1), dtype=dtype
        )
        layer.weight.value[ids] = found
        share = vocabulary.counts[ids].sum() / max(vocabulary.counts.sum(), 1)
        return layer, Coverage(len(ids), [words[i] for i in np.flatnonzero(rows < 0)], float(share))

    def __deepcopy__(self, memory: Any) -> Self:
        """They cannot be changed, and may be larger than memory."""
        return self

    def __getstate__(self) -> dict[str, Any]:
        utf8, lengths = strings.pack(self.words)
        return {"utf8": utf8, "lengths": lengths, "vectors": np.asarray(self._table)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        WordVectors.__init__(self, strings.unpack(state["utf8"], state["lengths"]), state["vectors"])

    def __repr__(self) -> str:
        return f"<WordVectors of {len(self)} words, size {self.size}>"
