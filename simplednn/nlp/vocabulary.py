"""The map from words to ids."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..saveable import Saveable
from ..simplemath import Ragged, checks, random
from ..simplemath.ragged import rows_of
from . import strings


class Vocabulary(Saveable):
    """Gives each word an id. Id 0 is null (the id of `None`, for "no word here") and id 1 is any unknown word.

    Words follow from id 2, the most frequent first, and ties in the order met. `len` counts all ids, so it is the
    size for an `Embedding`; iterating gives only the words.

    Args:
        sentences: lists of tokens.
        min_count: rarer words are left unknown.
        max_words: keep only this many of the most frequent words.

    >>> vocabulary = Vocabulary([["to", "be", "or", "not", "to", "be"]])
    >>> vocabulary.encode([["be", "quick"], ["to"]]).tolist()
    [array([3, 1]), array([2])]
    """

    NULL, UNKNOWN, FIRST_WORD = 0, 1, 2

    def __init__(self, sentences: Iterable[Sequence[str]] = (), *, min_count: int = 1, max_words: int | None = None):
        self._set([], [0, 0])
        self.update(sentences, min_count=min_count, max_words=max_words)

    def _set(self, words: list[str], counts: list[int]) -> None:
        self._words, self._counts = words, counts
        self._ids: dict[str | None, int] = {None: self.NULL}
        self._ids.update(zip(words, itertools.count(self.FIRST_WORD)))
        self._tables: dict[str, Any] = {}  # Derived when needed, and forgotten at every change.

    @classmethod
    def from_counts(cls, counts: Mapping[str, int], *, min_count: int = 1, max_words: int | None = None) -> Self:
        vocabulary = cls()
        vocabulary._grow(Counter(counts), min_count, max_words)
        return vocabulary

    @classmethod
    def from_characters(cls, words: Iterable[str], *, min_count: int = 1) -> Self:
        """The vocabulary of the characters of these words, for `encode_characters`."""
        return cls.from_counts(Counter(strings.join(list(words))[0]), min_count=min_count)

    # Growth. An id, once given, never changes.

    def add(self, word: str, count: int = 1) -> int:
        """Count a word, give it the next id if it has none, and return its id."""
        if not isinstance(word, str):
            raise ValueError(f"expected words to be strings, got {word!r:.60}")
        count, number = checks.size("count", count, 0), self._ids.setdefault(word, len(self))
        if number == len(self):
            self._words.append(str(word))
            self._counts.append(0)
        self._counts[number] += count
        self._tables = {}
        return number

    def update(self, sentences: Iterable[Sequence[str]], *, min_count: int = 1, max_words: int | None = None) -> None:
        """Count more text, and add the new words that it has `min_count` times, up to `max_words` in all."""
        self._grow(Counter(strings.flatten(sentences)[0]), min_count, max_words)

    def _grow(self, counts: Counter[Any], min_count: int, max_words: int | None) -> None:
        min_count = checks.size("min_count", min_count, 0)
        limit = np.inf if max_words is None else checks.size("max_words", max_words, 0)
        counts.pop(None, None)
        strings.join(list(counts))  # Refuses what is no string before anything has changed.
        for word, count in counts.most_common():
            if word in self._ids or (count >= min_count and len(self._words) < limit):
                self.add(word, count)

    # Look-up

    @property
    def words(self) -> list[str]:
        """In the order of their ids: `words[0]` has id 2."""
        return list(self._words)

    @property
    def counts(self) -> np.ndarray:
        """How often each id's word was seen; 0 for null and unknown."""
        if "counts" not in self._tables:
            self._tables["counts"] = checks.read_only(np.array(self._counts, np.int64))
        return self._tables["counts"]

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __contains__(self, word: object) -> bool:
        return word is not None and word in self._ids

    def __getitem__(self, word: str | None) -> int:
        return self._ids.get(word, self.UNKNOWN)

    def ids(self, tokens: Sequence[str | None]) -> np.ndarray:
        """The ids of one list of tokens."""
        if isinstance(tokens, str):
            raise ValueError(f"expected a list of tokens, got the string {tokens!r:.60}")
        if not set(map(type, tokens)) <= {str, type(None)}:  # Or ids given by mistake would all be unknown words.
            strings.join([token for token in tokens if token is not None])
        return np.fromiter(map(self._ids.get, tokens, itertools.repeat(self.UNKNOWN)), np.int64, len(tokens))

    def _ids_after(self, mark: str, ends: Iterable[str]) -> np.ndarray:
        """The id of `mark + end` for each end, without making those strings."""
        if (known := self._tables.get(f"after {mark}")) is None:
            known = {word[len(mark) :]: self._ids[word] for word in self._words if word.startswith(mark)}
            self._tables[f"after {mark}"] = known
        return np.fromiter(map(known.get, ends, itertools.repeat(self.UNKNOWN)), np.int64)

    def encode(self, sentences: Iterable[Sequence[str]]) -> Ragged:
        """The ids of many lists of tokens."""
        tokens, offsets = strings.flatten(sentences)
        return Ragged.unchecked(self.ids(tokens), offsets)

    def encode_characters(self, words: Sequence[str]) -> Ragged:
        """For each word, the ids of its characters."""
        if (table := self._tables.get("characters")) is None:
            known = {ord(word): self._ids[word] for word in self._words if len(word) == 1}
            table = np.full(max(known, default=0) + 2, self.UNKNOWN, np.int64)  # The last serves all higher ones.
            table[list(known)] = list(known.values())
            self._tables["characters"] = table
        codes, offsets = strings.code_points(words)
        return Ragged.unchecked(table.take(codes, mode="clip"), offsets)

    def decode(self, ids: Any) -> list[str | None]:
        """The words of one sequence of ids, with `None` for null and for unknown."""
        if type(ids) is Ragged or np.ndim(ids) != 1:
            raise ValueError("expected the ids of one sequence; decode a batch with map(vocabulary.decode, batch)")
        numbers = (checks.indices("ids", ids, len(self)) - self.FIRST_WORD).tolist()
        return [self._words[number] if number >= 0 else None for number in numbers]

    def dropout(
        self, ids: Any, rate: float = 0.0, *, alpha: float = 0.0, rng: np.random.Generator | None = None
    ) -> Any:
        """Word dropout: a copy of an array or `Ragged` of ids, some replaced by unknown so that its vector is trained.

        Args:
            rate: the chance of any id being replaced.
            alpha: a word seen n times is also replaced with the chance alpha / (alpha + n).
            rng: by default the library's generator; in a layer, pass `current_pass().rng`.
        """
        rows = checks.indices("ids", rows_of(ids), len(self))
        kept: Any = 1 - checks.fraction("rate", rate)
        if checks.non_negative("alpha", alpha):
            counts = self.counts[rows]
            kept = kept * np.where(rows == self.NULL, 1, counts / (alpha + counts))
        dropped = np.where((rng or random.generator()).random(rows.shape) < kept, rows, self.UNKNOWN)
        return ids.with_rows(dropped) if isinstance(ids, Ragged) else dropped

    def __getstate__(self) -> dict[str, Any]:
        utf8, lengths = strings.pack(self._words)
        return {"utf8": utf8, "lengths": lengths, "counts": strings.narrowed(self.counts)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._set(strings.unpack(state["utf8"], state["lengths"]), state["counts"].tolist())
        if len(self._ids) + 1 != len(self._counts) or len(self._ids) - 1 != len(self._words):
            raise ValueError("the vocabulary's words and counts do not match")

    def __repr__(self) -> str:
        return f"<Vocabulary of {len(self._words)} words>"
