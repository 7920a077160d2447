"""Words coloured by their scores, for notebooks, web pages and terminals."""

import html
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..printing import printable
from ..simplemath import checks

_FOR, _AGAINST = (244, 140, 60), (90, 160, 225)  # Orange and blue: distinct to colour-blind eyes, legible under black.


class HeatMap:
    """A score for each word: orange speaks for the label, blue against it, and the strongest is the darkest.

    A notebook shows it in colour, and so does `print` in a terminal. Elsewhere, or with NO_COLOR set, `print` writes
    each word's score after it. Iterating gives pairs (word, score).

    Attributes:
        words, scores: a list of strings and an array.
        label: what is explained, if anything is to be named.
        bias: the part of the explained score that no word accounts for.

    >>> heat = HeatMap(["not", "bad"], [0.5, -1.25], label="good")
    >>> heat.top(1), heat.to_text()
    ([('not', 0.5)], 'good: not[+0.50] bad[-1.25]')
    """

    def __init__(self, words: Iterable[str], scores: ArrayLike, label: Any = None, bias: float = 0.0) -> None:
        if isinstance(words, str):
            raise ValueError(f"expected a list of words, got the string {words!r:.60}")
        self.words, self.scores = list(map(str, words)), np.array(checks.numbers("scores", scores), np.float64)
        self.label, self.bias = label, float(bias)
        if self.scores.shape != (len(self.words),):
            raise ValueError(f"expected one score for each of {len(self.words)} words, got shape {self.scores.shape}")
        if not np.isfinite(self.scores).all():
            raise ValueError(f"expected finite scores, got {self.scores[~np.isfinite(self.scores)][0]}")

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[tuple[str, float]]:
        return zip(self.words, self.scores.tolist(), strict=True)

    def top(self, count: int = 5) -> list[tuple[str, float]]:
        """The words that speak most for the label, strongest first."""
        return sorted(self, key=lambda pair: -pair[1])[: checks.size("count", count, 0)]

    def _cells(self) -> Iterator[tuple[str, float, list[int]]]:
        """Each word, made printable, with its score and its red, green and blue."""
        largest = np.abs(self.scores).max(initial=0) or 1
        for word, score in self:
            full = _FOR if score > 0 else _AGAINST
            yield printable(word), score, [round(255 + (part - 255) * abs(score) / largest) for part in full]

    def _heading(self) -> list[str]:
        return [] if self.label is None else [f"{printable(self.label)}:"]

    def to_text(self) -> str:
        """Each word with its score in brackets."""
        return " ".join(self._heading() + [f"{word}[{score:+.2f}]" for word, score, _ in self._cells()])

    def to_ansi(self) -> str:
        """With the escape codes of a terminal that has 256 colours."""
        cells = []
        for word, _, colour in self._cells():
            red, green, blue = (max(0, round((part - 55) / 40)) for part in colour)  # The levels are 0, 95, 135 … 255.
            cells.append(f"\x1b[38;5;16;48;5;{16 + 36 * red + 6 * green + blue}m{word}\x1b[0m")
        return " ".join(self._heading() + cells)

    def to_html(self) -> str:
        """One paragraph, in which pointing at a word shows its score. Words and label are escaped."""
        cells = [
            f'<span title="{score:+.3g}" style="background:#{bytes(colour).hex()};color:#000;padding:.1em .2em;'
            f'border-radius:.2em">{html.escape(word)}</span>'
            for word, score, colour in self._cells()
        ]
        parts = [f"<b>{html.escape(heading)}</b>" for heading in self._heading()] + cells
        # The classes keep a notebook from typesetting what stands between two dollar signs.
        return f'<p dir="auto" class="tex2jax_ignore mathjax_ignore" style="line-height:1.8">{" ".join(parts)}</p>'

    _repr_html_ = to_html

    def __str__(self) -> str:
        coloured = sys.stdout and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        return self.to_ansi() if coloured and os.environ.get("TERM") != "dumb" else self.to_text()

    def __repr__(self) -> str:
        return f"<HeatMap {self.to_text()}>"
